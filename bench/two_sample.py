"""The test's growth with its size, single precision, and the cost of many comparisons."""

import tempfile
from pathlib import Path

import h5py
import numpy as np
from harness import heading, mmdkit, normal_pair, peak_megabytes, row


def growth(folder: str) -> None:
    heading("Rows", "Features", "Permutations", "Time", "Peak memory")
    cases = [(2000, 64, 999), (20000, 64, 999), (2000, 640, 999), (2000, 64, 9999)]
    for rows, features, permutations in cases:
        inputs = normal_pair(folder, rows, features)
        seconds, result = mmdkit(
            "test", *inputs, "--permutations", permutations, repeats=1 if rows > 2000 else 2
        )
        row(
            f"{rows:,}", features, f"{permutations:,}", f"{seconds:.2f} s", f"{peak_megabytes(result):.0f} MB"
        )


def single_precision(folder: str) -> None:
    cases = [(20000, 16, "--bandwidth 4 --permutations 0"), (1000, 12600, "")]
    for rows, features, options in cases:
        arguments = ["test", *normal_pair(folder, rows, features), *options.split()]
        double, exact = mmdkit(*arguments, repeats=2)
        single, rounded = mmdkit(*arguments, "--precision", "single", repeats=2)
        error = abs(rounded["mmd2"] - exact["mmd2"])
        row(
            f"`--precision single` on {rows:,} × {features:,}",
            f"{double / single:.1f} times as fast; `mmd2` moves by {error:.0e}",
        )


def many_groups(folder: str) -> None:
    path = Path(folder, "groups.h5")
    with h5py.File(path, "w") as file:
        file["values"] = np.random.default_rng(0).standard_normal((2000, 12600))
        file["site"], file["half"] = np.arange(2000) // 100, np.arange(2000) // 1000
    pairs, _ = mmdkit("compare", f"{path}:/values", "--by", "site", repeats=2)
    pooled, _ = mmdkit("test", f"{path}:/values", "--by", "half", repeats=2)
    row(
        "`compare` of 20 groups of 100 × 12,600", f"{pairs:.2f} s, {pairs / pooled:.2f} times one pooled test"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        growth(scratch)
        print()
        heading("Work", "Result")
        single_precision(scratch)
        many_groups(scratch)
