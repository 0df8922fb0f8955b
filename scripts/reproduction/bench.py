"""What the experiments share: the executable, the data, random numbers, and tables."""

import csv
import gzip
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

MMDKIT = Path(os.environ.get("MMDKIT", Path(__file__).resolve().parents[2] / "build/bin/mmdkit")).resolve()
NOT_CONVERGED = 5


class Bench:
    def __init__(self, scratch: Path, data: Path, repeats: int | None, seed: int) -> None:
        self.scratch, self.data, self.chosen_repeats, self.seed = scratch, data, repeats, seed
        self.random = np.random.default_rng(seed)

    def restart(self, name: str) -> None:
        """Makes the draws that follow depend on the name, and not on how many came before."""
        self.random = np.random.default_rng([self.seed, *name.encode()])

    def repeats(self, usual: int) -> int:
        return self.chosen_repeats or usual

    def run(self, *arguments: object) -> dict[str, Any]:
        """The result of an mmdkit command, with a seed of its own, on the values as they are."""
        command = [
            str(MMDKIT),
            *map(str, arguments),
            "--as-is",
            "--json",
            "--quiet",
            f"--seed={self.random.integers(2**31)}",
        ]
        done = subprocess.run(command, cwd=self.scratch, stdout=subprocess.PIPE, text=True)
        if done.returncode not in (0, NOT_CONVERGED):
            sys.exit(f"failed: {' '.join(command)}")
        return json.loads(done.stdout)

    def save(self, name: str, values: np.ndarray) -> str:
        """As an input whose columns are called 0, 1, ..."""
        np.save(self.scratch / f"{name}.npy", np.asarray(values, float))
        return f"{name}.npy"

    def table(self, name: str) -> np.ndarray:
        """A public table without its incomplete rows. Text becomes codes, in alphabetical order."""
        with gzip.open(self.data / f"{name}.csv.gz", "rt") as file:
            cells = np.array([row for row in csv.reader(file) if all(row)][1:])
        return np.column_stack([as_numbers(column) for column in cells.T])


def as_numbers(column: np.ndarray) -> np.ndarray:
    try:
        return column.astype(float)
    except ValueError:
        return np.unique(column, return_inverse=True)[1].astype(float)


def percent(fraction: Any) -> str:
    return f"{100 * fraction:.0f}"


def show(caption: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table."""
    lines = [f"| {' | '.join(map(str, row))} |" for row in [header, *rows]]
    lines.insert(1, "|---" * len(header) + "|")
    print(caption, "", *lines, "", sep="\n", flush=True)
