"""The library on several ranks, through the programs of tests/ranks, and the build without MPI."""

import csv
import gzip
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT


def launch(mmdkit, ranks, program, *arguments):
    command = ["mpirun", "-np", str(ranks), Path(mmdkit.executable).with_name(program), *arguments]
    return subprocess.run(
        command, cwd=mmdkit.folder, env=mmdkit.environment, capture_output=True, text=True, timeout=120
    )


def assert_suite_passes(mmdkit, ranks, program, suite):
    done = launch(mmdkit, ranks, program, f"--gtest_filter={suite}.*", "--gtest_color=no")
    passes = re.findall(r"\[  PASSED  \] [1-9]", done.stdout)
    assert done.returncode == 0 and len(passes) == ranks, done.stdout + done.stderr


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_the_communicator(mmdkit, ranks):
    assert_suite_passes(mmdkit, ranks, "communicator_test", "Ranks")


def test_a_message_of_over_a_gigabyte(mmdkit):
    assert_suite_passes(mmdkit, 2, "communicator_test", "LargeMessage")


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_library_takes_samples_that_are_spread(mmdkit, ranks):
    assert_suite_passes(mmdkit, ranks, "distributed_samples_test", "SpreadSamples")


def test_a_rank_that_fails_alone_aborts_the_job_with_its_message_and_status(mmdkit):
    done = launch(mmdkit, 3, "lone_failure")
    assert done.returncode == 4
    assert done.stderr.count("mmdkit: ") == 1 and "mmdkit: rank 2 failed alone" in done.stderr


def test_every_door_and_layout_gives_the_same_bits_on_the_prostate_data(mmdkit, data):
    def findings(result):
        for view in result["views"]:
            del view["feature"]  # The values in memory have no names.
        return {key: value for key, value in result.items() if key not in ("run", "inputs")}

    path = next(data.rglob("prostate*.csv.gz"))
    with gzip.open(path, "rt", newline="") as file:
        rows = list(csv.DictReader(file))
    labels = [row.pop("class") for row in rows]
    np.array([list(row.values())[1:] for row in rows], dtype=float).tofile(mmdkit.folder / "values")

    expected = findings(mmdkit.result("test", path, "--by", "class"))
    assert (expected["m"] + expected["n"], expected["d"]) == (102, 12_600)
    assert findings(mmdkit.result("test", path, "--by", "class", ranks=3)) == expected
    for ranks in (1, 3):
        done = launch(mmdkit, ranks, "door_in_memory", "values", *labels)
        assert done.returncode == 0, done.stderr
        for rank in range(ranks):
            assert findings(json.loads((mmdkit.folder / f"rank{rank}.json").read_text())) == expected


def test_the_build_without_mpi_gives_the_same_bits(mmdkit):
    serial = ROOT / "build-serial/bin/mmdkit"
    if not serial.exists():
        pytest.skip("the preset `serial` is not built")
    assert "libmpi" not in subprocess.run(["ldd", serial], capture_output=True, text=True, check=True).stdout
    mmdkit.run("generate", "cohort", "cohort.h5")
    line = "sweep", "cohort.h5", "--by", "class", "--strata", "site"
    expected = mmdkit.answer(*line, ranks=2)
    mmdkit.executable = serial
    assert mmdkit.answer(*line) == expected
