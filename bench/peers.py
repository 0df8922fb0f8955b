"""mmdkit beside R's kernlab, energy and vegan, and scikit-bio, with a check that they agree.

mmdkit is timed as a whole process. The peers are timed in memory, without their start-up or reading,
and each at its best: PERMANOVA is given its distances, and scikit-bio has scikit-bio-binaries.
"""

import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import best_of, heading, mmdkit, row
from scipy.spatial.distance import pdist
from skbio.stats.distance import DistanceMatrix, permanova

FEATURES = 16
# Rscript comes from the peers' environment, and not from the system.
RSCRIPT = Path(sys.executable).with_name("Rscript")
R_PROGRAM = """
read <- function(path) matrix(readBin(path, "double", file.size(path) / 8), ncol = {features}, byrow = TRUE)
z <- read("z.raw"); group <- gl(2, nrow(z) / 2); x <- z[group == 1, ]; y <- z[group == 2, ]
invisible(loadNamespace("{package}"))
{beforehand}
seconds <- system.time(value <- {call})[["elapsed"]]
cat(seconds, format(value, digits = 17))
"""
# From the pooled rows and their groups, a time and a figure.
Peer = Callable[[np.ndarray, np.ndarray], tuple[float, float]]


def in_r(call: str, beforehand: str = "") -> Peer:
    def run(z: np.ndarray, _group: np.ndarray) -> tuple[float, float]:
        package = call.split("::")[0]
        program = R_PROGRAM.format(features=FEATURES, package=package, call=call, beforehand=beforehand)
        with tempfile.TemporaryDirectory() as folder:
            z.tofile(Path(folder, "z.raw"))
            seconds, value = map(float, subprocess.check_output([RSCRIPT, "-e", program], cwd=folder).split())
        return seconds, value

    return run


def scikit_bio(z: np.ndarray, group: np.ndarray) -> tuple[float, float]:
    distances = DistanceMatrix(pdist(z))
    return best_of(2, lambda: permanova(distances, group, permutations=999)["test statistic"])


def race(
    name: str, peer: Peer, rows: int, line: str, figure: Callable[[dict[str, Any]], float], groups: int = 2
) -> None:
    group = np.repeat(np.arange(groups), rows)
    z = np.random.default_rng(0).standard_normal((groups * rows, FEATURES)) + 0.1 * group[:, None]
    with tempfile.NamedTemporaryFile(suffix=".h5") as file:
        with h5py.File(file.name, "w") as opened:
            opened.update(z=z, group=group)
        ours, result = mmdkit(*line.split(), f"{file.name}:/z", repeats=3)
    theirs, value = peer(z, group)
    if not math.isclose(figure(result), value, rel_tol=1e-8):
        raise SystemExit(f"{name} gives {value}, and mmdkit {figure(result)}")
    row(
        f"`{line}` on {groups} groups of {rows:,} × {FEATURES}",
        f"{ours:.3f} s",
        f"{name}, {theirs:.2f} s",
        f"{theirs / ours:.1f}",
    )


if __name__ == "__main__":
    heading("Work", "mmdkit", "Peer", "Ratio")
    race(
        "R's kernlab",
        in_r("kernlab::mmdstats(kernlab::kmmd(x, y, kpar = list(sigma = 0.03125)))[1]^2"),
        5000,
        "test --by group --gamma 0.03125 --permutations 0",
        lambda result: result["mmd2_biased"],
    )
    race(
        "R's energy",
        in_r("energy::eqdist.etest(z, c(1000, 1000), R = 999)$statistic / 500"),
        1000,
        "test --by group --kernel energy",
        lambda result: result["mmd2_biased"],
    )
    vegan = in_r("vegan::adonis2(d ~ group, permutations = 999, parallel = 2)$F[1]", "d <- dist(z)")
    for name, peer, rows, groups in [
        ("R's vegan", vegan, 1000, 2),
        ("scikit-bio", scikit_bio, 1000, 2),
        ("scikit-bio", scikit_bio, 2000, 4),
    ]:
        line = "associate --with group --permanova"
        race(name, peer, rows, line, lambda result: result["terms"][0]["f"], groups)
