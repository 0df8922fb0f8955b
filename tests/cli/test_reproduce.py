"""scripts/reproduce runs, on a few repetitions. Its full run is too long for the test suite."""

import subprocess
import sys

import pytest
from conftest import ROOT


def tables(mmdkit, *arguments, code=0, **environment):
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/reproduce", *arguments],
        env={**mmdkit.environment, "MMDKIT": mmdkit.executable, **environment},
        capture_output=True,
        text=True,
    )
    assert done.returncode == code, done.stderr
    return [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if line.startswith("| ")]


def test_the_witness_is_near_the_exact_one(mmdkit):
    _, exact, found = tables(mmdkit, "witness", MMDKIT_DATA="")
    # Four standard errors of a difference of two means of 10,000 kernel values.
    assert list(map(float, found[1:])) == pytest.approx(list(map(float, exact[1:])), abs=0.02)
    assert tables(mmdkit, "microarrays", code=2, MMDKIT_DATA="") == []


def test_experiments_on_the_public_data_give_their_tables(mmdkit, data):
    rows = tables(mmdkit, "assignment", "kmm-toy", "breast-cancer", "--repeats", "1", MMDKIT_DATA=str(data))
    assert ["PROTEINS", "1", "100.0", "100.0"] in rows
    assert [row[0] for row in rows[-7:]] == ["One feature", *["All features"] * 3, *["Labels"] * 3]
