"""scripts/reproduce runs, on a few repetitions. Its full run is too long for the test suite."""

import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from test_kmm import learn, shifted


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
    assert [row[0] for row in rows[-16:-2:2]] == ["One feature", *["All features"] * 3, *["Labels"] * 3]


@pytest.mark.parametrize("learner", ["ridge", "svc"])
def test_the_learners_of_the_experiments_are_those_of_kmm(mmdkit, monkeypatch, learner):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from reproduction.learners import Classifier, Regression

    x, y = shifted(120, 200, 2)
    labels = np.sin(2 * np.r_[x, y].sum(1))
    labels, kind, unit = (
        (np.sign(labels), Classifier, 1) if learner == "svc" else (labels, Regression, labels[120:].var())
    )
    result, fits = learn(mmdkit, x, labels, y, "--learner", learner, "--bandwidth", 1, "--penalty", 1)
    twin = kind(np.c_[x, labels[:120]], np.c_[y, labels[120:]], 0.5)
    for key, weights, _ in fits:
        # One test row may lie on the boundary.
        close = {"abs": 1.1 / 200} if learner == "svc" else {"rel": 1e-3}
        assert twin.error(weights) * unit == pytest.approx(result["learner"][key], **close)
