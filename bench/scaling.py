"""scaling.py [PART...]: how a run behaves on several ranks, with checkpoints and in little memory.

strong       100,000 against 100,000 rows on 1, 2, ... ranks, up to the CPUs at hand, beside what the
             machine gives to as many separate runs; start it on an idle machine
weak         the same work for each rank: the rows grow with the root of the ranks
checkpoints  their fraction of a run's time
balance      tiles and bytes of each rank at 2 to 64 ranks; these are counts, so ranks may share CPUs
rows         memory and bytes of each rank for 6 million named rows with landmarks, at 1 to 64 ranks
tcp          two network namespaces against shared memory; needs root
stream       a data set of over 2^31 bytes under --memory 256M
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import MMDKIT, mmdkit, normal_pair, peak_megabytes

FEATURES = 16
ONE_THREAD = ("--threads", 1)
RANK_COUNTS = [2**power for power in range(len(os.sched_getaffinity(0)).bit_length())]


def answer(result: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in result.items() if key != "run"}


def require_same(results: list[dict[str, Any]]) -> None:
    if any(answer(result) != answer(results[0]) for result in results):
        sys.exit("The layouts disagree.")


def side_by_side(copies: int, command: tuple[object, ...]) -> float:
    """The wall time of the slowest of some separate runs, which share only the machine."""
    with ThreadPoolExecutor(copies) as pool:
        return max(pool.map(lambda _: mmdkit(*command)[0], range(copies)))


def strong(folder: str) -> None:
    command = ("test", *normal_pair(folder, 100_000, FEATURES), *ONE_THREAD)
    runs = [mmdkit(*command, ranks=ranks) for ranks in RANK_COUNTS]
    require_same([result for _, result in runs])
    for ranks, (seconds, result) in zip(RANK_COUNTS, runs, strict=True):
        speed_up = runs[0][0] / seconds
        print(f"{ranks} ranks: {seconds:.1f} s, {speed_up:.2f}x, {peak_megabytes(result):.0f} MB a rank")
        if ranks > 1:
            print(f"{ranks} separate runs: {ranks * runs[0][0] / side_by_side(ranks, command):.2f}x")


def weak(folder: str) -> None:
    times = []
    for ranks in RANK_COUNTS:
        size = round(70_000 * ranks**0.5)
        times.append(mmdkit("test", *normal_pair(folder, size, FEATURES), *ONE_THREAD, ranks=ranks)[0])
        print(f"{ranks} ranks, {2 * size:,} rows: {times[-1]:.1f} s, efficiency {times[0] / times[-1]:.2f}")


def checkpoints(folder: str) -> None:
    command = ("test", *normal_pair(folder, 100_000, FEATURES), *ONE_THREAD)
    run = mmdkit(*command, "--out", Path(folder, "out"), "--checkpoint-every", 2, ranks=2)[1]["run"]
    cost = f"{run['checkpoint_seconds']:.3f} s, {run['checkpoint_seconds'] / run['seconds']:.2%} of the run"
    print(f"200,000 rows, {run['checkpoints']} checkpoints, one every 2 s: {cost}")


def balance(folder: str) -> None:
    inputs = normal_pair(folder, 18_000, FEATURES)
    results = []
    for ranks in (2, 4, 16, 64):
        results.append(mmdkit("test", *inputs, "--bandwidth", 4, *ONE_THREAD, ranks=ranks)[1])
        tiles, sent = results[-1]["run"]["tiles"], results[-1]["run"]["bytes_sent"]
        mean = sum(tiles) / ranks
        work = f"{mean:,.0f} tiles a rank, the busiest {max(tiles) / mean:.3f}x that"
        print(f"{ranks} ranks: {work}; at most {max(sent) / 2**20:.1f} MB sent by one")
    require_same(results)


def rows(folder: str) -> None:
    path = Path(folder, "rows.h5")
    mmdkit("generate", "mean-shift", path, "--samples", 3_000_000, "--features", 4)
    results = []
    for ranks in (1, 4, 16, 64):
        results.append(mmdkit("test", path, "--by", "class", "--landmarks", 8, *ONE_THREAD, ranks=ranks)[1])
        peak = peak_megabytes(results[-1])
        sent = max(results[-1]["run"]["bytes_sent"]) / 2**20
        memory = f"{peak:.0f} MB on the largest, {peak / peak_megabytes(results[0]):.0%} of one's"
        print(f"{ranks} ranks: {memory}; at most {sent:.1f} MB sent by one", flush=True)
    require_same(results)


def tcp(folder: str) -> None:
    command = ["test", *normal_pair(folder, 50_000, FEATURES), "--threads", "1"]
    local = mmdkit(*command, ranks=2)[1]
    launcher = [str(Path(__file__).with_name("two-hosts")), "1"]
    remote = json.loads(subprocess.check_output([*launcher, MMDKIT, *command, "--json", "--quiet"]))
    require_same([local, remote])
    print(f"TCP: {remote['run']['seconds']:.2f} s; shared memory: {local['run']['seconds']:.2f} s")


def stream(folder: str) -> None:
    inputs = normal_pair(folder, 1_000, 140_000)
    runs = {memory: mmdkit("test", *inputs, "--memory", memory) for memory in ("256M", "8G")}
    require_same([result for _, result in runs.values()])
    for memory, (seconds, result) in runs.items():
        print(f"2.24 GB under --memory {memory}: {seconds:.1f} s, {peak_megabytes(result):.0f} MB")


PARTS: list[Callable[[str], None]] = [strong, weak, checkpoints, balance, rows, tcp, stream]

if __name__ == "__main__":
    by_name = {part.__name__: part for part in PARTS}
    if not set(sys.argv[1:]) <= set(by_name):
        sys.exit(__doc__)
    for name in sys.argv[1:] or by_name:
        print(f"# {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            by_name[name](scratch)
