"""How many columns, groups and classes of graphs `match` pairs rightly, on the public data."""

import os
import tempfile
from pathlib import Path

import pandas as pd
from harness import heading, mmdkit, row


def share_right(label: str, count: int, runs: list[dict]) -> None:
    right = sum(pair["a"] == pair["b"].removeprefix("b.") for run in runs for pair in run["matches"])
    row(label, len(runs), f"{right / (count * len(runs)):.2%}")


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


if __name__ == "__main__" and "MMDKIT_DATA" in os.environ:
    heading("Data", "Repetitions", "Right")
    with tempfile.TemporaryDirectory() as scratch:
        accuracy(scratch, Path(os.environ["MMDKIT_DATA"]))
