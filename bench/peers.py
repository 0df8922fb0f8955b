"""mmdkit beside R's kernlab and energy packages on the same data, with a check that they agree.

mmdkit is timed as a whole process. The peers are timed in memory, without R's start-up or reading.
"""

import math
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import heading, mmdkit, row

FEATURES = 16
R_PROGRAM = """
read <- function(path) matrix(readBin(path, "double", file.size(path) / 8), ncol = {features}, byrow = TRUE)
x <- read("x.raw"); y <- read("y.raw")
invisible(loadNamespace("{package}"))
seconds <- system.time(value <- {call})[["elapsed"]]
cat(seconds, format(value, digits = 17))
"""


def race(package: str, call: str, rows: int, options: str) -> None:
    """`call` is R code that gives the biased MMD^2 of x and y."""
    with tempfile.TemporaryDirectory() as folder:
        random = np.random.default_rng(0)
        for name, shift in (("x", 0.0), ("y", 0.1)):
            values = random.standard_normal((rows, FEATURES)) + shift
            values.tofile(Path(folder, f"{name}.raw"))
            np.save(Path(folder, name), values)
        ours, result = mmdkit("test", f"{folder}/x.npy", f"{folder}/y.npy", *options.split(), repeats=3)
        program = R_PROGRAM.format(features=FEATURES, package=package, call=call)
        theirs, value = map(float, subprocess.check_output(["Rscript", "-e", program], cwd=folder).split())
    if not math.isclose(result["mmd2_biased"], value, rel_tol=1e-8):
        raise SystemExit(f"{package} gives {value}, and mmdkit {result['mmd2_biased']}")
    work = f"`test {options}` on {rows:,} × {FEATURES}"
    row(work, f"{ours:.3f} s", f"R's {package}, {theirs:.1f} s", f"{theirs / ours:.0f}")


if __name__ == "__main__":
    heading("Work", "mmdkit", "Peer", "Ratio")
    race(
        "kernlab",
        "kernlab::mmdstats(kernlab::kmmd(x, y, kpar = list(sigma = 0.03125)))[1]^2",
        5000,
        "--gamma 0.03125 --permutations 0",
    )
    race(
        "energy",
        "energy::eqdist.etest(rbind(x, y), c(1000, 1000), R = 999)$statistic / 500",
        1000,
        "--kernel energy --permutations 999",
    )
