"""Column matching: beside the quadratic formula in NumPy, and on many columns."""

import tempfile
from pathlib import Path

import h5py
import numpy as np
from harness import best_of, heading, mmdkit, normal_pair, peak_megabytes, row
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist, squareform


def quadratic_total_cost(x: np.ndarray, y: np.ndarray) -> float:
    signs = np.r_[np.full(len(x), 1 / len(x)), np.full(len(y), -1 / len(y))]

    def cost(a: np.ndarray, b: np.ndarray) -> float:
        gaps = pdist(np.r_[a, b][:, None])
        kernel = squareform(np.exp(-0.5 * (gaps / np.median(gaps[gaps > 0])) ** 2))
        return signs @ kernel @ signs + signs @ signs

    costs = np.array([[cost(a, b) for b in y.T] for a in x.T])
    return costs[linear_sum_assignment(costs)].sum()


def beside_numpy(folder: str) -> None:
    inputs = normal_pair(folder, 500, 10)
    ours, result = mmdkit("match", *inputs, "--permutations", 0, repeats=3)
    with h5py.File(inputs[0].removesuffix(":/x")) as file:
        theirs, total = best_of(1, lambda: quadratic_total_cost(file["x"][:], file["y"][:]))
    if abs(total - result["total_cost"]) > 1e-8:
        raise SystemExit(f"NumPy gives {total}, and mmdkit {result['total_cost']}")
    row("`match` of 10 × 10 columns of 500 rows, no tests", f"{ours:.3f} s; NumPy {theirs:.2f} s")


def with_defaults(folder: str, distribution: str, rows: int, columns: int) -> None:
    path, draw = Path(folder, "columns.h5"), getattr(np.random.default_rng(0), f"standard_{distribution}")
    with h5py.File(path, "w") as file:
        file["x"], file["y"] = draw((rows, columns)), draw((rows, columns))
    seconds, result = mmdkit("match", f"{path}:/x", f"{path}:/y")
    size = f"{columns:,} × {columns:,} {distribution} columns of {rows:,} rows"
    row(f"`match` of {size}", f"{seconds:.1f} s and {peak_megabytes(result):.0f} MB")


if __name__ == "__main__":
    heading("Work", "Result")
    with tempfile.TemporaryDirectory() as scratch:
        beside_numpy(scratch)
        with_defaults(scratch, "normal", 10_000, 100)
        with_defaults(scratch, "normal", 10_000, 300)
        with_defaults(scratch, "cauchy", 10_000, 300)
