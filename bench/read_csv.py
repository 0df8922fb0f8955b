"""Times the reading of a 200 MB numeric CSV file beside pandas.read_csv, and of a tenth of its rows.

mmdkit is timed as a whole `mmdkit inspect` process, which also starts up and scans the values. pandas is
timed on read_csv alone. Each time is the best of two, from the page cache.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_of, heading, mmdkit, row

COLUMNS = 1000
ROWS = 21_000
REPEATS = 2


def write_table(path: Path, rows: int) -> Path:
    """A few lines over and over, since a child's peak memory starts at that of its parent."""
    values = np.random.default_rng(0).normal(size=(100, COLUMNS))
    lines = [",".join(f"{value:.6f}" for value in line) + "\n" for line in values]
    with path.open("w") as file:
        print(",".join(f"g{j}" for j in range(COLUMNS)), file=file)
        file.writelines(lines[i % len(lines)] for i in range(rows))
    return path


def measure(large: Path, small: Path) -> None:
    ours, result = mmdkit("inspect", large, repeats=REPEATS)
    alone, _ = mmdkit("inspect", large, "--threads", 1, repeats=REPEATS)
    tenth, _ = mmdkit("inspect", small, repeats=REPEATS)
    theirs, frame = best_of(REPEATS, lambda: pd.read_csv(large))
    found, values = result["inputs"][0], frame.to_numpy()
    assert (found["samples"], found["features"]) == values.shape
    assert np.allclose([found["minimum"], found["maximum"]], [values.min(), values.max()], rtol=1e-14)

    peak = result["run"]["peak_memory_bytes"]
    heading("Work", "Result")
    row(
        f"A {large.stat().st_size / 1e6:.0f} MB CSV of numbers",
        f"{ours:.2f} s, {theirs / ours:.1f} times as fast as pandas {pd.__version__}, in "
        f"{peak / values.nbytes:.2f} times the matrix's memory; {alone:.2f} s on one thread; "
        f"a tenth of the rows takes {tenth:.2f} s",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(
            write_table(Path(folder, "large.csv"), ROWS), write_table(Path(folder, "small.csv"), ROWS // 10)
        )
