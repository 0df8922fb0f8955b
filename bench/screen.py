"""`screen`: groups against a control, with strata and on two ranks; pathways; and beside pertpy.

Arguments choose among the sections: groups, large, sets and pertpy.
"""

import importlib.util
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import best_of, heading, mmdkit, peak_megabytes, row


def perturbed_cells(folder: str, groups: int, controls: int) -> list[str]:
    """Groups of 100 x 50 in four lanes, a tenth of them shifted. Returns the arguments that name them."""
    path, random = Path(folder, "cells.h5"), np.random.default_rng(0)
    group = np.repeat(np.arange(groups + 1), [controls] + [100] * groups)
    with h5py.File(path, "w") as file:
        file["z"] = random.standard_normal((len(group), 50)) + 0.2 * (group % 10 == 1)[:, None]
        file["group"], file["lane"] = group, random.integers(0, 4, len(group))
    return [f"{path}:/z", "--by", "group"]


def timed(name: str, *arguments: object, ranks: int = 1, repeats: int = 1) -> None:
    seconds, result = mmdkit(*arguments, ranks=ranks, repeats=repeats)
    found = f"; {result['discoveries']} discoveries" if "discoveries" in result else ""
    row(name, f"{seconds:.1f} s and {peak_megabytes(result):.0f} MB{found}")


def groups(folder: str) -> None:
    line = "screen", *perturbed_cells(folder, 500, 5000), "--kernel", "energy", "--control", 0
    timed("500 groups against 5,000 controls, energy kernel, 4 strata", *line, "--strata", "lane", repeats=2)
    timed("Without strata, on one rank of one thread", *line, "--threads", 1)
    timed("On two such ranks", *line, "--threads", 1, ranks=2)
    line = "compare", *perturbed_cells(folder, 50, 5000), "--kernel", "energy", "--against", 0
    timed("50 of the groups by `compare --against`, 999 permutations", *line)


def large(folder: str) -> None:
    line = "screen", *perturbed_cells(folder, 2500, 20_000), "--control", 0, "--memory", "2G"
    timed("2,500 groups against 20,000 controls, under `--memory 2G`", *line)


def sets(_: str) -> None:
    if "MMDKIT_DATA" not in os.environ:
        return print("sets skipped: MMDKIT_DATA is not set")
    data = Path(os.environ["MMDKIT_DATA"])
    timed(
        "WikiPathways on the bladder arrays",
        *("screen", data / "microarray/bladder_dyrskjot2004.csv.gz", "--ignore", "class"),
        *("--sheet", data / "microarray/bladder_dyrskjot2004_samples.csv.gz"),
        *("--by", "cancer", "--groups", "Cancer", "Normal", "--min-size", 10),
        *("--sets", data / "genesets/wikipathways_20201010.gmt.gz"),
        *("--map", data / "genesets/hgu133a_probe_to_entrez.csv.gz"),
    )


def pertpy(folder: str) -> None:
    if importlib.util.find_spec("pertpy") is None:
        return print("pertpy skipped: run this with a Python that has it")
    anndata, tools = importlib.import_module("anndata"), importlib.import_module("pertpy").tl
    cells = perturbed_cells(folder, 3, 500)
    ours, result = mmdkit("screen", *cells, "--control", 0, "--kernel", "energy", "--permutations", 1000)
    with h5py.File(Path(folder, "cells.h5")) as file:
        table: Any = anndata.AnnData(
            obs={"group": file["group"][:].astype(str)}, obsm={"X_pca": file["z"][:]}
        )
    peer = tools.DistanceTest("edistance", n_perms=1000, obsm_key="X_pca")
    theirs, found = best_of(1, lambda: peer(table, groupby="group", contrast="0", show_progressbar=False))
    gap = max(abs(test["mmd2_biased"] - found.loc[test["group"], "distance"]) for test in result["tests"])
    row(
        "3 groups against 500 controls, 1,000 permutations",
        f"{ours:.2f} s; pertpy {theirs:.1f} s, and the distances differ by at most {gap:.1e}",
    )


if __name__ == "__main__":
    heading("Work", "Result")
    for section in groups, large, sets, pertpy:
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                section(scratch)
