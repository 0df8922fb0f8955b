"""Landmarks on many rows, the cost of bins, and the baseline for bench/power.cpp."""

import tempfile

import numpy as np
from baseline.testing import permutation_test
from harness import best_of, heading, mmdkit, normal_pair, peak_megabytes, row


def landmarks(folder: str) -> None:
    for command, rows, features, shift, options in [
        ("test", 1_000_000, 32, 0.0, "--landmarks 256 --permutations 199"),
        ("kmm", 100_000, 8, 0.5, "--landmarks 256 --tolerance 1e-4"),
    ]:
        seconds, result = mmdkit(command, *normal_pair(folder, rows, features, shift), *options.split())
        work = f"`{command} {options}` on {rows:,} × {features}"
        row(work, f"{seconds:.1f} s and {peak_megabytes(result):.0f} MB")


def bins(folder: str) -> None:
    command = ["test", *normal_pair(folder, 20_000, 16), "--bandwidth", "4"]
    statistic = mmdkit(*command, "--permutations", 0, repeats=2)[0]
    plain, binned = mmdkit(*command, "--bins", 0)[0], mmdkit(*command, repeats=2)[0]
    row(
        "999 permutations of 20,000 × 16",
        f"{binned / statistic:.2f} times the cost of one statistic; {plain / statistic:.1f} with `--bins 0`",
    )


def power_baseline() -> None:
    x, y = np.random.default_rng(0).standard_normal((2, 4096, 16))
    seconds = best_of(2, lambda: permutation_test(x, y, [5.54], 199))[0]
    row("NumPy on the problem of `bench/run power`", f"{1000 * seconds:.0f} ms")


if __name__ == "__main__":
    heading("Work", "Result")
    with tempfile.TemporaryDirectory() as scratch:
        landmarks(scratch)
        bins(scratch)
    power_baseline()
