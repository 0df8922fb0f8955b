"""--memory, --dry-run, and what mmdkit makes of the way it was launched."""

import json
import math
import os
import re
import resource
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import Job

TEST = ("test", "data.h5", "--by", "class")
MEGABYTE = 2**20
CPUS = os.sched_getaffinity(0)
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


@pytest.fixture
def small(mmdkit):
    mmdkit.run("generate", "blobs", "data.h5", "--samples", 20)
    return mmdkit


def without_progress(errors):
    """On a busy machine even a small run lasts long enough to show its progress."""
    return re.sub(r"(?m)^\[[\d:]+\] .*\n", "", errors)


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
    # The tiles that it did bound the estimate on any machine: they took under the whole run's time, and the
    # pass is cut short only after a good part of a second.
    scale = (300_000 / 144) ** 2 / 2 / run["tiles"][0]
    assert scale > 1 and 0.25 * scale < run["estimated_seconds"] < 1.1 * run["seconds"] * scale
    assert run["estimated_memory_bytes"] > 300_000 * 999 / 8
    assert "#SBATCH --cpus-per-task=1" in run["sbatch"] and "p_value" not in result
    assert not (mmdkit.folder / "out").exists()


def test_the_allocation_that_a_dry_run_asks_for_is_enough(small):
    run = small.result(*TEST, "--dry-run", "--threads", 1, ranks=2)["run"]
    asked = dict(re.findall(r"#SBATCH --([\w-]+)=(\S+)", "\n".join(run["sbatch"])))
    minutes = math.ceil(1.5 * run["estimated_seconds"] / 60) + 5
    assert (asked["nodes"], asked["ntasks-per-node"], asked["time"]) == ("1", "2", f"00:{minutes:02}:00")
    assert "#SBATCH --nodes=1" in small.run(*TEST, "--dry-run").stdout
    small.environment.update(SLURM_MEM_PER_CPU=asked["mem-per-cpu"][:-1], SLURM_CPUS_PER_TASK="1")
    assert (
        small.result(*TEST, ranks=2)["run"]["peak_memory_bytes"] < int(asked["mem-per-cpu"][:-1]) * MEGABYTE
    )


def test_the_allocation_also_admits_a_plan_that_is_larger_than_the_peak(mmdkit):
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", 60)
    line = *TEST, "--permutations", 99999, "--threads", 1
    (asked,) = re.findall(r"--mem-per-cpu=(\d+)M", mmdkit.run(*line, "--dry-run").stdout)
    assert int(asked) < 500
    mmdkit.environment.update(SLURM_MEM_PER_CPU=asked, SLURM_CPUS_PER_TASK="1")
    assert mmdkit.result(*line)["permutations"] == 99999


def test_a_dry_run_that_stops_early_asks_for_no_part_of_the_cap(mmdkit):
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", 30000, "--features", 16)
    run = mmdkit.result("kmm", "data.h5", "--by", "class", "--dry-run", "--memory", "16G", "--threads", 1)[
        "run"
    ]
    assert run["estimated_memory_bytes"] < 1024 * MEGABYTE


def test_launch_mistakes_are_pointed_out_but_stay_out_of_the_result(small):
    expected = small.answer(*TEST)
    cpus = sorted(os.sched_getaffinity(0))
    assert without_progress(small.run(*TEST).stderr) == ""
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


@pytest.mark.parametrize("variables", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "cores"}])
def test_pinned_threads_are_as_many_as_free_ones(small, variables):
    threads = small.result(*TEST)["run"]["threads"]
    small.environment.update(variables)
    done = small.run(*TEST, "--json")
    assert (json.loads(done.stdout)["run"]["threads"], without_progress(done.stderr)) == (threads, "")


@needs_two_cpus
@pytest.mark.parametrize("policy, ranks, threads", [("true", 2, 1), ("master", None, 2), ("close", None, 2)])
def test_pinning_holds_unless_it_crowds_threads_on_one_cpu(mmdkit, policy, ranks, threads):
    mmdkit.run("generate", "laplace", "data.h5", "--samples", 2000)
    mmdkit.environment["OMP_PROC_BIND"] = policy
    with Job(mmdkit, *TEST, "--out", "out", "--threads", threads, ranks=ranks) as job:
        job.wait_until_held()
        tasks = [int(task.name) for rank in job.rank_ids() for task in Path(f"/proc/{rank}/task").iterdir()]
        allowed = [os.sched_getaffinity(task) for task in (job.rank_ids() if ranks else tasks)]
    if policy == "close":
        assert {len(cpus) for cpus in allowed} == {1} and len(set().union(*allowed)) == 2
    else:
        assert all(cpus == CPUS for cpus in allowed)


@needs_two_cpus
def test_a_rank_that_mpirun_binds_to_one_core_is_pointed_out(small):
    def errors(*launcher):
        command = [*launcher, *small.command(*TEST)]
        done = subprocess.run(
            command, cwd=small.folder, env=small.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return without_progress(done.stderr)

    warning = "a rank is bound to 1 of the"
    assert warning in errors("mpirun", "-np", "1", "--bind-to", "hwthread")
    assert errors("mpirun", "-np", "1", "--bind-to", "none") == ""
    # As Open MPI 5 starts a rank: first bound by the launcher, then under one that had only that CPU itself.
    version_5, one_cpu = ("setsid", "env", "PRTE_LAUNCHED=1"), ("taskset", "-c", str(min(CPUS)))
    assert warning in errors(*version_5, *one_cpu)
    assert errors(*one_cpu, "setsid", "--fork", "--wait", *version_5[1:]) == ""


@pytest.mark.parametrize("variable", ["PALS_RANKID", "ALPS_APP_PE", "PALS_LOCAL_SIZE"])
def test_a_copy_from_a_launcher_of_cray_is_noticed(small, variable):
    small.environment[variable] = "2"
    assert "several copies were started, but MPI did not join them" in small.run(*TEST).stderr


@pytest.mark.parametrize("ranks", [None, 2])
def test_there_may_be_more_inputs_than_open_files(mmdkit, ranks):
    names = []
    for number, values in enumerate(np.random.default_rng(0).normal(size=(150, 4, 3))):
        names.append(f"{number}.npy" if number % 3 == 0 else f"{number}.h5")
        if number % 3 == 0:
            np.save(mmdkit.folder / names[-1], values)
            continue
        with h5py.File(mmdkit.folder / names[-1], "w") as file:
            file.create_dataset("x", data=values, compression="gzip" if number % 3 == 1 else None)
    line = "compare", *names, "--against", "rest", "--permutations", 0
    done = subprocess.run(
        mmdkit.command(*line, "--json", ranks=ranks),
        cwd=mmdkit.folder,
        env=mmdkit.environment,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    del result["run"]
    assert result == mmdkit.answer(*line)


def test_ranks_share_the_tiles_evenly(mmdkit):
    mmdkit.run("generate", "laplace", "data.h5", "--samples", 144 * 15)
    run = mmdkit.result(*TEST, "--bandwidth", 1, "--permutations", 0, ranks=3)["run"]
    assert sum(run["tiles"]) == 30 * 31 // 2 and max(run["tiles"]) <= 1.1 * np.mean(run["tiles"])
    assert min(run["bytes_sent"]) > 0
