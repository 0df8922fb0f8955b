"""Times the reading of a 200 MB numeric CSV file beside pandas.read_csv, and of a tenth of its rows.

mmdkit is timed as a whole `mmdkit inspect` process, which also starts up and scans the values. pandas is
timed on read_csv alone. Each time is the best of five, from the page cache.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_of, mmdkit

COLUMNS = 1000
ROWS = 21_000
REPEATS = 5


def write_table(path: Path, rows: int) -> Path:
    """Row by row, since a child's peak memory starts at that of its parent."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        print(",".join(f"g{j}" for j in range(COLUMNS)), file=file)
        for _ in range(rows):
            np.savetxt(file, random.normal(size=(1, COLUMNS)), fmt="%.6f", delimiter=",")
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
    print(f"{large.stat().st_size / 1e6:.0f} MB, {ROWS} x {COLUMNS}; pandas {pd.__version__}: {theirs:.2f} s")
    print(f"mmdkit on {result['run']['threads']} threads: {ours:.2f} s, {theirs / ours:.1f} times as fast")
    print(f"mmdkit on 1 thread: {alone:.2f} s, {theirs / alone:.1f} times as fast")
    print(f"peak memory {peak / 1e6:.0f} MB, {peak / values.nbytes:.2f} times the matrix")
    print(f"a tenth of the rows: {tenth:.3f} s, so ten times the rows take {ours / tenth:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(
            write_table(Path(folder, "large.csv"), ROWS), write_table(Path(folder, "small.csv"), ROWS // 10)
        )
