"""beside.py [WORKLOAD...]: three large runs with default options.

If MMDKIT_OTHER names another mmdkit, it takes turns with this one, on those and on the race's workloads, and
their results must agree.
"""

import os
import subprocess
from functools import partial

from harness import MMDKIT, heading, mmdkit, peak_megabytes, row
from workloads import DEFAULTS, RACE, Workload, chosen

OTHER = os.environ.get("MMDKIT_OTHER")
USAGE_ERROR = 2


def measure(name: str, workload: Workload) -> None:
    times: dict[str, list[float]] = {"ours": [], "other": []}
    with workload.saved() as (_, arguments):
        run = partial(mmdkit, *arguments)
        for _turn in range(1 if name in DEFAULTS else 3):
            try:
                other = run(program=OTHER) if OTHER else None
            except subprocess.CalledProcessError as error:
                if error.returncode != USAGE_ERROR:
                    raise
                return row(name, workload.size, "", "", "lacks it", "")
            seconds, result = run(program=MMDKIT)
            times["ours"].append(seconds)
            if other:
                times["other"].append(other[0])
                workload.require_agreement(result, workload.figure(other[1]))
    ours = min(times["ours"])
    beside = [f"{min(times['other']):.2f} s", f"{min(times['other']) / ours:.2f}"] if OTHER else []
    row(name, workload.size, f"{ours:.2f} s", f"{peak_megabytes(result):.0f} MB", *beside)


if __name__ == "__main__":
    workloads = chosen(DEFAULTS | RACE if OTHER else DEFAULTS)
    heading("Workload", "Size", "mmdkit", "Peak memory", *(["The other", "Ratio"] if OTHER else []))
    for name, workload in workloads.items():
        measure(name, workload)
