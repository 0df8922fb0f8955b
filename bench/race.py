"""race.py [WORKLOAD...]: mmdkit beside the tuned NumPy in baseline/, with a check that they agree.

mmdkit is timed as a whole process, with start-up and reading. NumPy is timed in memory, on the same cores.
Each time is the best of five.
"""

from functools import partial

import numpy as np
from baseline.tiling import CORES
from harness import best_of, heading, mmdkit, row
from workloads import RACE, Workload, chosen

REPEATS = 5


def race(name: str, workload: Workload) -> None:
    assert workload.baseline
    with workload.saved() as (data, arguments):
        ours, result = mmdkit(*arguments, repeats=REPEATS)
    theirs, figure = best_of(REPEATS, partial(workload.baseline, result, **data))
    workload.require_agreement(result, figure)
    row(name, workload.size, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.2f}")


if __name__ == "__main__":
    workloads, square = chosen(RACE), np.ones((2000, 2000))
    print(f"{CORES} cores; NumPy multiplies at {16 / best_of(3, lambda: square @ square)[0]:.0f} GFLOP/s\n")
    heading("Workload", "Size", "mmdkit", "NumPy", "Ratio")
    for name, workload in workloads.items():
        race(name, workload)
