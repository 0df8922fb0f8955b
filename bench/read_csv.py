#!/usr/bin/env python3
"""Times the reading of a 200 MB numeric CSV file beside pandas.read_csv, and of a tenth of its rows.

mmdkit is timed as a whole `mmdkit inspect` process, which also starts up and scans the values.
pandas is timed on read_csv alone. Each time is the best of five, from the page cache.
The files are kept for later runs.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

COLUMNS = 1000
ROWS = 21_000


def write_table(path: Path, rows: int) -> None:
    values = np.random.default_rng(0).normal(size=(rows, COLUMNS))
    header = ",".join(f"g{j}" for j in range(COLUMNS))
    partial = path.with_suffix(".partial")
    np.savetxt(partial, values, fmt="%.6f", delimiter=",", header=header, comments="")
    partial.rename(path)


def best_of_five(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def time_mmdkit(executable: str, path: Path, *options: str) -> tuple[float, dict[str, Any]]:
    command = [executable, "inspect", str(path), "--json", *options]
    seconds, output = best_of_five(lambda: subprocess.check_output(command))
    return seconds, json.loads(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mmdkit", default="build/bin/mmdkit")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "mmdkit-read-csv")
    parser.add_argument("--prepare", action="store_true", help="only write the files")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    large, small = options.folder / "large.csv", options.folder / "small.csv"
    for path, rows in [(large, ROWS), (small, ROWS // 10)]:
        if not path.exists():
            write_table(path, rows)
    if options.prepare:
        return

    # mmdkit goes first, since a child's peak memory starts at that of its parent.
    ours, result = time_mmdkit(options.mmdkit, large)
    alone, _ = time_mmdkit(options.mmdkit, large, "--threads", "1")
    tenth, _ = time_mmdkit(options.mmdkit, small)
    theirs, frame = best_of_five(lambda: pd.read_csv(large))
    found = result["inputs"][0]
    assert (found["samples"], found["features"]) == frame.shape
    assert np.allclose(
        [found["minimum"], found["maximum"]], [frame.values.min(), frame.values.max()], rtol=1e-14
    )

    peak, matrix = result["run"]["peak_memory_bytes"], 8 * ROWS * COLUMNS
    print(f"{large.stat().st_size / 1e6:.0f} MB, {ROWS} x {COLUMNS}; pandas {pd.__version__}: {theirs:.2f} s")
    print(f"mmdkit on {result['run']['threads']} threads: {ours:.2f} s, {theirs / ours:.1f} times as fast")
    print(f"mmdkit on 1 thread: {alone:.2f} s, {theirs / alone:.1f} times as fast")
    print(f"peak memory {peak / 1e6:.0f} MB, {peak / matrix:.2f} times the matrix")
    print(f"a tenth of the rows: {tenth:.3f} s, so ten times the rows take {ours / tenth:.1f} times as long")


if __name__ == "__main__":
    main()
