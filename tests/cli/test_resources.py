"""--memory, --dry-run, and what mmdkit makes of the way it was launched."""

import os
import re
import subprocess

import numpy as np
import pytest

TEST = ("test", "data.h5", "--by", "class")
MEGABYTE = 2**20


@pytest.fixture
def small(mmdkit):
    mmdkit.run("generate", "blobs", "data.h5", "--samples", 20)
    return mmdkit


def test_a_memory_cap_changes_no_bit(mmdkit):
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", 2000, "--samples-y", 18000, "--effect", 0.05)
    capped = mmdkit.result(*TEST, "--permutations", 99, "--memory", "256M")
    assert capped.pop("run")["peak_memory_bytes"] < 256 * MEGABYTE
    assert capped == mmdkit.answer(*TEST, "--permutations", 99)


def test_the_figure_in_a_refusal_is_enough_to_stream_more_than_it(mmdkit):
    mmdkit.run("generate", "variance", "data.h5", "--samples", 140, "--features", 40000)
    needed = re.search(r"allow --memory (\d+)M", mmdkit.error(4, *TEST, "--memory", "2M", "--threads", 2))[1]
    streamed = mmdkit.result(*TEST, "--memory", f"{needed}M", "--threads", 2)
    peak = streamed.pop("run")["peak_memory_bytes"]
    assert peak < min((int(needed) + 64) * MEGABYTE, (mmdkit.folder / "data.h5").stat().st_size)
    assert streamed == mmdkit.answer(*TEST)


def test_text_that_does_not_fit_is_sent_to_convert(mmdkit):
    (mmdkit.folder / "data.csv").write_text((",".join("12345" * 400) + "\n") * 2500)
    assert "mmdkit convert" in mmdkit.error(4, "test", "data.csv", "data.csv", "--memory", "32M")
    assert (
        mmdkit.result("convert", "data.csv", "data.h5", "--memory", "16M")["run"]["peak_memory_bytes"]
        < 80 * MEGABYTE
    )


@pytest.mark.parametrize(
    "variables, ranks",
    [({"SLURM_MEM_PER_NODE": "2000"}, 2), ({"SLURM_MEM_PER_CPU": "500", "SLURM_CPUS_PER_TASK": "2"}, None)],
)
def test_the_default_memory_follows_the_slurm_allocation(small, variables, ranks):
    small.environment.update(variables)
    assert 800 < small.result(*TEST, ranks=ranks)["run"]["memory_bytes"] / MEGABYTE < 1000 - 64


def test_a_dry_run_estimates_a_long_run_quickly_and_writes_nothing(mmdkit):
    mmdkit.run("generate", "laplace", "data.h5", "--samples", 150_000)
    result = mmdkit.result(*TEST, "--dry-run", "--out", "out", "--threads", 1)
    run = result["run"]
    # The tiles that it did, at the pace that it did them, bound the estimate whatever the machine's load.
    all_tiles = (300_000 / 144) ** 2 / 2
    assert 20 * run["seconds"] < run["estimated_seconds"] < 1.1 * run["seconds"] * all_tiles / run["tiles"][0]
    assert run["estimated_memory_bytes"] > 300_000 * 999 / 8
    assert "#SBATCH --cpus-per-task=1" in run["sbatch"] and "p_value" not in result
    assert not (mmdkit.folder / "out").exists()


def test_the_allocation_that_a_dry_run_asks_for_is_enough(small):
    summary = small.run(*TEST, "--dry-run", "--threads", 1, ranks=2).stdout
    asked = dict(re.findall(r"#SBATCH --([\w-]+)=(\S+)", summary))
    assert (asked["nodes"], asked["ntasks-per-node"], asked["time"]) == ("1", "2", "00:06:00")
    small.environment.update(SLURM_MEM_PER_CPU=asked["mem-per-cpu"][:-1], SLURM_CPUS_PER_TASK="1")
    assert (
        small.result(*TEST, ranks=2)["run"]["peak_memory_bytes"] < int(asked["mem-per-cpu"][:-1]) * MEGABYTE
    )


def test_launch_mistakes_are_pointed_out_but_stay_out_of_the_result(small):
    expected = small.answer(*TEST)
    cpus = sorted(os.sched_getaffinity(0))
    assert small.run(*TEST).stderr == ""
    assert "lower --threads" in small.run(*TEST, "--threads", len(cpus) + 1).stderr
    if len(cpus) > 1:
        bound = subprocess.run(
            ["taskset", "-c", str(cpus[0]), *small.command(*TEST, "--threads", 2)],
            cwd=small.folder,
            capture_output=True,
            text=True,
        )
        assert "bound to one core; give mpirun --bind-to none" in bound.stderr
    small.environment["SLURM_STEP_NUM_TASKS"] = "4"
    assert "4 copies were started, but MPI did not join them" in small.run(*TEST).stderr
    assert small.answer(*TEST) == expected


def test_ranks_share_the_tiles_evenly(mmdkit):
    mmdkit.run("generate", "laplace", "data.h5", "--samples", 144 * 15)
    run = mmdkit.result(*TEST, "--bandwidth", 1, "--permutations", 0, ranks=3)["run"]
    assert sum(run["tiles"]) == 30 * 31 // 2 and max(run["tiles"]) <= 1.1 * np.mean(run["tiles"])
    assert min(run["bytes_sent"]) > 0
