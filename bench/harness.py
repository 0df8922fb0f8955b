"""What the benchmarks share: the executable, timed runs of it, normal test data, and tables."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

MMDKIT = os.environ.get("MMDKIT", str(Path(__file__).resolve().parent.parent / "build/bin/mmdkit"))
MPI_ENVIRONMENT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def best_of(repeats: int, work: Callable[[], Any]) -> tuple[float, Any]:
    """The shortest wall time of some calls, and the last one's value."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - start)
    return min(times), value


def mmdkit(
    *arguments: object, ranks: int = 1, repeats: int = 1, program: str = MMDKIT
) -> tuple[float, dict[str, Any]]:
    """The wall time of the whole process, start-up and reading included, and its result."""
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-np", str(ranks)] if ranks > 1 else []
    command = [*launcher, program, *map(str, arguments), "--json", "--quiet"]
    seconds, output = best_of(
        repeats, lambda: subprocess.check_output(command, env=os.environ | MPI_ENVIRONMENT)
    )
    return seconds, json.loads(output)


def row(*cells: object) -> None:
    """Of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


def peak_megabytes(result: dict[str, Any]) -> float:
    return result["run"]["peak_memory_bytes"] / 2**20


def normal_pair(folder: str, rows: int, features: int, shift: float = 0.0) -> list[str]:
    """Writes two standard normal samples of `rows` each, and returns them as inputs."""
    path, random = Path(folder, f"normal-{rows}x{features}.h5"), np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        file["x"] = random.standard_normal((rows, features))
        file["y"] = random.standard_normal((rows, features)) + shift
    return [f"{path}:/x", f"{path}:/y"]
