"""Landmarks on a million rows a side, the cost of bins, and the baseline for bench/power.cpp."""

import os
import runpy
import tempfile

import numpy as np
from harness import best_of, mmdkit, normal_pair, peak_megabytes


def million_rows(folder: str) -> None:
    inputs = normal_pair(folder, 1_000_000, 32)
    seconds, result = mmdkit("test", *inputs, "--landmarks", 256, "--permutations", 199)
    print(f"1,000,000 x 32 a side, 256 landmarks: {seconds:.1f} s, {peak_megabytes(result):.0f} MB")


def bins(folder: str) -> None:
    command = ["test", *normal_pair(folder, 20_000, 16), "--bandwidth", "4"]
    statistic = mmdkit(*command, "--permutations", 0, repeats=2)[0]
    for name, options in [("rows", ""), ("64 bins", "--bins 64")]:
        seconds = mmdkit(*command, *options.split(), repeats=2)[0]
        print(
            f"20,000 x 16 a side, 999 permutations of {name}: {seconds / statistic:.2f} times one statistic"
        )


def power_baseline() -> None:
    if "MMDKIT_BASELINE" not in os.environ:
        return
    permutation_test = runpy.run_path(os.environ["MMDKIT_BASELINE"])["permutation_test"]
    x, y = np.random.default_rng(0).standard_normal((2, 4096, 16))
    seconds = best_of(3, lambda: permutation_test(x, y, [5.54], 199))[0]
    print(f"NumPy baseline on the problem of the power benchmark: {1000 * seconds:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        million_rows(scratch)
        bins(scratch)
    power_baseline()
