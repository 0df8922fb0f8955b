"""What a release stored must open in every later one. Never write these fixtures anew: add a migration."""

import json
import shutil

import numpy as np
import pytest
from conftest import ROOT
from plain_mmd import save_pair, unbiased
from pytest import approx

FIXTURES = ROOT / "tests/fixtures"
RESUME = ("test", "--config", FIXTURES / "config-v1.ini", "--resume")


def write_inputs(folder):
    """The data of the fixtures, by a formula that gives the same values everywhere."""
    z = np.outer(np.arange(1, 301), np.arange(1, 20_001)) ** 2 % 1009 % 7
    save_pair(folder, z[:160].astype("i1"), z[160:].astype("i1"), "wide.h5")
    return z.astype(float)


@pytest.fixture
def values(mmdkit):
    (mmdkit.folder / "out").mkdir()
    return write_inputs(mmdkit.folder)


def test_a_checkpoint_of_format_1_from_the_middle_of_a_pass_is_resumed(mmdkit, values):
    shutil.copy(FIXTURES / "checkpoint-v1", mmdkit.folder / "out/checkpoint")
    result = mmdkit.result(*RESUME)
    norms = (values**2).sum(axis=1)
    k = np.exp((2 * values @ values.T - norms - norms[:, None]) / (2 * 500**2))
    assert result["run"]["resumed"]
    assert result["mmd2"] == approx(unbiased(k, np.arange(300) < 160), abs=1e-14)
    assert result["p_value"] == json.loads((FIXTURES / "result-v1.json").read_text())["p_value"]


def test_a_result_of_format_1_is_read_whole(mmdkit, values):
    shutil.copy(FIXTURES / "result-v1.json", mmdkit.folder / "out/result.json")
    assert mmdkit.result(*RESUME) == json.loads((FIXTURES / "result-v1.json").read_text())


def test_every_key_of_format_1_is_still_written(mmdkit, values):
    stored, result = json.loads((FIXTURES / "result-v1.json").read_text()), mmdkit.result(*RESUME)
    assert stored.keys() <= result.keys()
    for part in ("kernel", "options", "run"):
        assert stored[part].keys() <= result[part].keys()
