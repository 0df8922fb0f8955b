"""The Python package on arrays: a small call, large ones beside the command, and the wait after Ctrl-C."""

import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import harness
import numpy as np

sys.path.append(str(Path(__file__).resolve().parent.parent / "build/python"))
import mmdkit  # noqa: E402

random = np.random.default_rng(0)


def pair(rows: int, features: int) -> list[np.ndarray]:
    return [random.standard_normal((rows, features)) + shift for shift in (0.0, 0.1)]


def wait_after_signal(call: Callable[[], object], delay: float = 0.8) -> float:
    """From the signal to the exception; 0 if the call ends first."""
    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
    start = time.perf_counter()
    timer.start()
    try:
        call()
        timer.cancel()
    except KeyboardInterrupt:
        return time.perf_counter() - start - delay
    return 0.0


def main() -> None:
    functions = {
        name: partial(getattr(mmdkit, name), quiet=True) for name in mmdkit.__all__ if name.isalpha()
    }
    harness.heading("Work", "In Python", "The command on `.npy` files", "With `--out`")
    for features in (10, 1000):
        seconds, _ = harness.best_of(50, partial(functions["test"], *pair(50, features)))
        harness.row(f"`test`, 50 × {features:,}", f"{1000 * seconds:.1f} ms", "", "")
    with tempfile.TemporaryDirectory() as folder:
        for command, rows, features in [("test", 5000, 64), ("test", 1000, 12600), ("kmm", 10000, 8)]:
            arrays, files = pair(rows, features), [f"{folder}/x.npy", f"{folder}/y.npy"]
            for file, array in zip(files, arrays, strict=True):
                np.save(file, array)
            runs = [
                harness.best_of(2, partial(functions[command], *arrays)),
                harness.mmdkit(command, *files, repeats=2),
                harness.mmdkit(command, *files, "--out", f"{folder}/out", "--force", repeats=2),
            ]
            harness.row(f"`{command}`, {rows:,} × {features:,}", *(f"{run[0]:.2f} s" for run in runs))
    commands = "test", "sweep", "compare", "explain", "match", "kmm"
    print()
    harness.heading("Wait after Ctrl-C", *commands)
    for rows, features in [(200_000, 8), (20_000, 2000)]:
        arrays = pair(rows, features)
        waits = [wait_after_signal(partial(functions[command], *arrays)) for command in commands]
        harness.row(f"{rows:,} × {features:,}", *(f"{wait:.1f} s" for wait in waits))


if __name__ == "__main__":
    main()
