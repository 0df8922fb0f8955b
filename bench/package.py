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


def longest_wait(call: Callable[[], object]) -> float:
    """From the signal to the exception, over a few moments of the call."""
    waits = [0.0]
    for delay in (0.05, 0.4, 1.1, 2.3):
        timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
        start = time.perf_counter()
        timer.start()
        try:
            call()
            timer.cancel()
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - start - delay)
    return max(waits)


def main() -> None:
    functions = {
        name: partial(getattr(mmdkit, name), quiet=True) for name in mmdkit.__all__ if name.isalpha()
    }
    for features in (10, 1000):
        seconds, _ = harness.best_of(200, partial(functions["test"], *pair(50, features)))
        print(f"test, 50 against 50 rows of {features}: {1000 * seconds:.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        for command, rows, features in [
            ("test", 5000, 64),
            ("test", 1000, 12600),
            ("sweep", 3000, 16),
            ("kmm", 10000, 8),
        ]:
            arrays, files = pair(rows, features), [f"{folder}/x.npy", f"{folder}/y.npy"]
            for file, array in zip(files, arrays, strict=True):
                np.save(file, array)
            ours, _ = harness.best_of(5, partial(functions[command], *arrays))
            bare, _ = harness.mmdkit(command, *files, repeats=5)
            full, _ = harness.mmdkit(command, *files, "--out", f"{folder}/out", "--force", repeats=5)
            times = f"{ours:.3f} s; the command {bare:.3f} s, with --out {full:.3f} s"
            print(f"{command}, {rows} x {features} a side: {times}")
    for rows, features in [(200_000, 8), (20_000, 2000)]:
        arrays = pair(rows, features)
        for command in ("test", "sweep", "compare", "explain", "match", "kmm"):
            wait = longest_wait(partial(functions[command], *arrays))
            print(f"Ctrl-C in {command}, {rows} x {features}: {wait:.2f} s")


if __name__ == "__main__":
    main()
