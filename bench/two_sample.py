"""The test's growth with its size, single precision, and the cost of many comparisons."""

import os
import tempfile
from pathlib import Path

import h5py
import numpy as np
from harness import mmdkit, normal_pair, peak_megabytes


def growth(folder: str) -> None:
    cases = [(2000, 64, 999), (20000, 64, 999), (2000, 640, 999), (2000, 64, 9999)]
    for rows, features, permutations in cases:
        inputs = normal_pair(folder, rows, features)
        seconds, result = mmdkit(
            "test", *inputs, "--permutations", permutations, repeats=1 if rows > 2000 else 5
        )
        size = f"{rows:,} rows a side, {features} features, {permutations:,} permutations"
        print(f"{size}: {seconds:.2f} s, {peak_megabytes(result):.0f} MB")


def single_precision(folder: str) -> None:
    cases = [(20000, 16, "--bandwidth 4 --permutations 0"), (2000, 12600, "")]
    for rows, features, options in cases:
        arguments = ["test", *normal_pair(folder, rows, features), *options.split()]
        double, exact = mmdkit(*arguments, repeats=3)
        single, rounded = mmdkit(*arguments, "--precision", "single", repeats=3)
        error = abs(rounded["mmd2"] - exact["mmd2"])
        print(f"{rows:,} x {features:,} in single precision: {double / single:.2f}x, mmd2 off by {error:.0e}")


def many_groups(folder: str) -> None:
    path = Path(folder, "groups.h5")
    with h5py.File(path, "w") as file:
        file["values"] = np.random.default_rng(0).standard_normal((2000, 12600))
        file["site"], file["half"] = np.arange(2000) // 100, np.arange(2000) // 1000
    pairs, _ = mmdkit("compare", f"{path}:/values", "--by", "site", repeats=3)
    pooled, _ = mmdkit("test", f"{path}:/values", "--by", "half", repeats=3)
    print(f"190 pairs of 20 groups, 100 x 12,600 each: {pairs:.2f} s, {pairs / pooled:.2f}x one pooled test")


def prostate() -> None:
    if "MMDKIT_DATA" in os.environ:
        path = Path(os.environ["MMDKIT_DATA"], "microarray/prostate_singh2002.csv.gz")
        print(f"102 x 12,600 from a gzipped CSV: {mmdkit('test', path, '--by', 'class', repeats=5)[0]:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        growth(scratch)
        single_precision(scratch)
        many_groups(scratch)
    prostate()
