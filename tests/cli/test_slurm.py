"""The scripts in jobs/ and the examples in config/, on a real Slurm of two nodes.

MMDKIT_WITH_SLURM names a program that runs its arguments inside a throw-away cluster.
"""

import csv
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from background import holding
from conftest import ROOT

COMMANDS = ["test", "sweep", "compare", "associate", "screen", "match", "kmm"]

SHELL_FUNCTIONS = """
set -eu
await() { for _ in $(seq 3000); do "$@" && return; sleep 0.05; done; echo "waited in vain: $*" >&2; exit 1; }
queue_is_empty() { [[ -z $(squeue -h) ]]; }
is_pending() { [[ $(squeue -hj "$1" -o %T) == PENDING ]]; }
"""


@pytest.fixture
def slurm(mmdkit):
    if not os.environ.get("MMDKIT_WITH_SLURM"):
        pytest.skip("MMDKIT_WITH_SLURM is not set, so there is no Slurm to run on")

    def run(script):
        environment = {**os.environ, "MMDKIT": mmdkit.executable, "ROOT": str(ROOT), "OMPI_MCA_pml": "ob1"}
        command = [
            os.environ["MMDKIT_WITH_SLURM"],
            "bash",
            "-c",
            f"{SHELL_FUNCTIONS}{script}\nawait queue_is_empty",
        ]
        done = subprocess.run(
            command, cwd=mmdkit.folder, env=environment, capture_output=True, text=True, timeout=400
        )
        logs = "".join(path.read_text() for path in sorted(mmdkit.folder.rglob("*.log")))
        assert done.returncode == 0, done.stderr + logs
        print(logs)
        return logs

    return run


def stored(mmdkit, folder):
    result = json.loads((mmdkit.folder / folder / "result.json").read_text())
    return result, result.pop("run")


def test_each_job_script_runs_its_example(mmdkit, slurm):
    mmdkit.run("generate", "cohort", "cohort.h5", "--samples", 100, "--features", 20)
    mmdkit.run("generate", "regression", "regression.h5")
    slurm("\n".join(f'sbatch --mem=2G "$ROOT/jobs/{command}.sbatch"' for command in COMMANDS))
    for command in COMMANDS:
        result, run = stored(mmdkit, f"results/{command}")
        assert (run["ranks"], run["threads"]) == (2 if command == "match" else 4, 2)
        assert run["memory_bytes"] < 2 * 2**30
        assert result == mmdkit.answer(command, "--config", ROOT / f"config/{command}.ini", "--out", command)


def test_a_signalled_job_requeues_itself_and_a_cancelled_one_does_not(mmdkit, slurm):
    """Each job is held until its signal comes. The requeued one finds the file `held`, and runs through."""
    mmdkit.run("generate", "cohort", "cohort.h5", "--samples", 500, "--features", 4)
    variables = shlex.join(f"{name}={value}" for name, value in holding(mmdkit.folder, 5).items())
    logs = slurm(f"""
        submit() {{
          env {variables} sbatch --parsable --ntasks-per-node=1 --cpus-per-task=1 "$ROOT/jobs/test.sbatch" \
            "$ROOT/config/test.ini" --out "$1"
        }}
        job=$(submit cancelled)
        await test -e held
        scancel "$job"
        await queue_is_empty
        rm held
        job=$(submit requeued)
        await test -e held
        scancel --signal=USR1 "$job"
        await is_pending "$job"
        sleep 2  # The usual wait lets the old credential lapse. Cut it short, but not to the same second.
        scontrol update job="$job" StartTime=now
    """)
    assert logs.count("Requeuing job") == 1
    assert not (mmdkit.folder / "cancelled/result.json").exists()
    result, run = stored(mmdkit, "requeued")
    assert run["resumed"] and result == mmdkit.answer("test", "--config", ROOT / "config/test.ini")


def test_the_array_gathers_one_table_and_shows_what_failed(mmdkit, slurm):
    mmdkit.run("generate", "cohort", "cohort.h5", "--samples", 40, "--features", 20)
    (mmdkit.folder / "list.txt").write_text(
        (ROOT / "config/array.txt").read_text() + "\r\n'no such $(file).h5'\r\n"
    )
    logs = slurm('"$ROOT/jobs/submit-array" test "$ROOT/config/test.ini" list.txt "my runs" --partition=test')
    with (mmdkit.folder / "my runs/summary.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert [row["status"] for row in rows] == ["finished"] * 3 + ["unfinished"]
    assert "no such $(file).h5: cannot open" in logs
    energy = mmdkit.result(
        "test", "--config", ROOT / "config/test.ini", "--kernel", "energy", "--transform", "zscore"
    )
    assert (rows[1]["kernel.name"], float(rows[1]["mmd2"])) == ("energy", energy["mmd2"])


@pytest.fixture
def cohort(mmdkit):
    mmdkit.run("generate", "cohort", "cohort.h5", "--samples", 40, "--features", 20)


@pytest.mark.usefixtures("cohort")
def test_every_job_of_an_array_is_placed_alike_and_needs_no_exported_variable(mmdkit, slurm):
    (mmdkit.folder / "list.txt").write_text("--seed 1\n")
    wrapper = mmdkit.folder / "chosen mmdkit"
    wrapper.write_text(f'#!/bin/sh\necho "threads: $OMP_NUM_THREADS"; exec "{mmdkit.executable}" "$@"\n')
    wrapper.chmod(0o755)
    logs = slurm("""
        scontrol create PartitionName=short Nodes=ALL
        submit() { "$ROOT/jobs/submit-array" test "$ROOT/config/test.ini" list.txt "$@"; }
        MMDKIT="$PWD/chosen mmdkit" SBATCH_EXPORT=NONE submit a -p short -A lab --mem-per-cpu=300M
        submit b --mem 1G --part short -Alab
        await queue_is_empty
        cp "$WITH_SLURM_DIR/log/jobs.txt" .
    """)
    jobs = (mmdkit.folder / "jobs.txt").read_text()
    assert (
        re.findall(r"JobState=(\w+) Partition=(\w+) .* Account=(\w*)", jobs)
        == [("COMPLETED", "short", "lab")] * 4
    )
    assert logs.count("threads: 2") == 1


@pytest.mark.usefixtures("cohort")
def test_one_task_runs_mmdkit_twice_and_under_any_kind_of_mpi(mmdkit, slurm):
    slurm("""
        twice='for n in 1 2; do "$MMDKIT" test cohort.h5 --by class --out $0$n; done'
        for kind in pmix pmi2; do srun --mpi=$kind -n1 bash -ec "$twice" $kind; done
    """)
    assert len(list(mmdkit.folder.glob("pmi*/result.json"))) == 4


@pytest.mark.usefixtures("cohort")
@pytest.mark.parametrize("setting", ["MMDKIT_MPI=none", "SLURM_MPI_TYPE=cray_shasta"])
def test_the_kind_of_mpi_can_be_set_and_one_that_joins_nothing_is_noticed(slurm, setting):
    assert "4 copies were started, but MPI did not join" in slurm(
        f'{setting} sbatch "$ROOT/jobs/test.sbatch"'
    )


@pytest.mark.usefixtures("cohort")
def test_installed_scripts_find_the_installed_command_and_configs(mmdkit, slurm):
    build = Path(mmdkit.executable).parents[1]
    subprocess.run(
        ["cmake", "--install", build, "--component", "command", "--prefix", mmdkit.folder / "opt"], check=True
    )
    slurm("""
        unset MMDKIT
        sbatch --export=NONE --mem-per-cpu=500M opt/share/mmdkit/jobs/test.sbatch
        opt/share/mmdkit/jobs/submit-array test opt/share/mmdkit/config/{test.ini,array.txt} array
    """)
    assert stored(mmdkit, "results/test")[1]["ranks"] == 4
    assert (mmdkit.folder / "array/summary.tsv").read_text().count("\tfinished") == 3
