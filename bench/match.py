"""Column matching: beside the quadratic formula in NumPy, on a million pairs, and on the public data."""

import os
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from harness import best_of, mmdkit, normal_pair, peak_megabytes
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
    inputs = normal_pair(folder, 500, 20)
    ours, result = mmdkit("match", *inputs, "--permutations", 0, repeats=3)
    with h5py.File(inputs[0].removesuffix(":/x")) as file:
        theirs, total = best_of(1, lambda: quadratic_total_cost(file["x"][:], file["y"][:]))
    if abs(total - result["total_cost"]) > 1e-8:
        raise SystemExit(f"NumPy gives {total}, and mmdkit {result['total_cost']}")
    print(f"20 x 20 columns of 500 rows: mmdkit {ours:.3f} s, NumPy {theirs:.2f} s, {theirs / ours:.0f}x")


def with_defaults(folder: str, distribution: str, rows: int, columns: int) -> None:
    path, draw = Path(folder, "columns.h5"), getattr(np.random.default_rng(0), f"standard_{distribution}")
    with h5py.File(path, "w") as file:
        file["x"], file["y"] = draw((rows, columns)), draw((rows, columns))
    seconds, result = mmdkit("match", f"{path}:/x", f"{path}:/y")
    size = f"{columns:,} x {columns:,} {distribution} columns of {rows:,} rows"
    print(f"{size}, default options: {seconds:.1f} s, {peak_megabytes(result):.0f} MB", flush=True)


def share_right(label: str, count: int, runs: list[dict]) -> None:
    right = sum(pair["a"] == pair["b"].removeprefix("b.") for run in runs for pair in run["matches"])
    print(f"{label}: {right / (count * len(runs)):.2%} right in {len(runs)} repetitions", flush=True)


def hidden_names(folder: str, table: pd.DataFrame, rows: int, seed: int) -> dict:
    drawn = table.sample(2 * rows, random_state=seed)
    drawn[:rows].to_csv(f"{folder}/a.csv", index=False)
    drawn[rows:].sample(frac=1, axis=1, random_state=seed).add_prefix("b.").to_csv(
        f"{folder}/b.csv", index=False
    )
    return mmdkit("match", f"{folder}/a.csv", f"{folder}/b.csv", "--permutations", 0)[1]


def accuracy(folder: str, data: Path) -> None:
    tables = [("covertype_15120", 10, 538), ("adult_train", 14, 386), ("nuclear_power_plants", 13, 402)]
    for name, columns, rows in tables:
        table = pd.read_csv(data / f"tables/{name}.csv.gz", dtype=str).iloc[:, :columns]
        share_right(name, columns, [hidden_names(folder, table, rows, seed) for seed in range(100)])
    structures = [
        ("tables/covertype_15120.csv.gz", 7, 5, "--by Cover_Type"),
        ("graphs/ENZYMES", 6, 100, ""),
        ("graphs/PROTEINS_full", 2, 50, ""),
    ]
    for name, count, repetitions, options in structures:
        arguments = ["match", data / name, *options.split(), "--split", 0.5, "--permutations", 0]
        share_right(name, count, [mmdkit(*arguments, "--seed", seed)[1] for seed in range(repetitions)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        beside_numpy(scratch)
        with_defaults(scratch, "normal", 10_000, 100)
        with_defaults(scratch, "normal", 100_000, 100)
        with_defaults(scratch, "normal", 10_000, 1000)
        with_defaults(scratch, "cauchy", 10_000, 1000)
        if "MMDKIT_DATA" in os.environ:
            accuracy(scratch, Path(os.environ["MMDKIT_DATA"]))
