"""The power of the default test, beside that of one kernel and of permuted rows. Arguments name problems."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import heading, mmdkit, row
from problems import GENERATED, LARGE, Problem

REPEATS = 200


def power(problem: Problem, line: str) -> str:
    def rejects(seed: int) -> bool:
        command, *options = line.split()
        with tempfile.TemporaryDirectory() as folder:
            for name, sample in zip("xy", problem(np.random.default_rng(seed)), strict=True):
                np.save(f"{folder}/{name}.npy", sample)
            inputs = f"{folder}/x.npy", f"{folder}/y.npy"
            return bool(mmdkit(command, *inputs, *options, "--seed", seed, "--threads", 1)[1]["reject"])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return f"{np.mean(list(pool.map(rejects, range(REPEATS)))):.2f}"


def table(problems: dict[str, Problem], lines: list[str]) -> None:
    heading("Problem", *(f"`{line}`" for line in lines))
    for name, problem in problems.items():
        if name in sys.argv[1:] or len(sys.argv) == 1:
            row(name, *(power(problem, line) for line in lines))


if __name__ == "__main__":
    table(GENERATED, ["test", "test --views kernel"])
    table(LARGE, ["test", "test --bins 0", "sweep", "sweep --bins 0"])
