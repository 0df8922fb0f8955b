"""The pickle and the RDS file of each release open whole, and can be saved as a result folder."""

import json
import os
import subprocess
import sys

import pytest
from conftest import ROOT
from test_r import run_r  # It also puts the built Python package on the path.

# Each holds the test of {0, 2} against {1, 5} under the linear kernel, whose MMD^2 is 0 + 5 - 2 * 3.
each_release = pytest.mark.parametrize(
    "packed", sorted(ROOT.glob("tests/fixtures/release-*/packed")), ids=lambda path: path.parent.name
)


def assert_whole(folder):
    result = json.loads((folder / "result.json").read_text())
    assert result["mmd2"] == -1.0
    assert {"test.tsv", "figure_null.svg", "result.h5", "report.html"} <= set(result["run"]["files"])
    assert sorted(result["run"]["files"]) == sorted(os.listdir(folder))


@each_release
def test_a_pickle_opens(tmp_path, packed):
    code = f"""
import pickle, pathlib
result = pickle.loads(pathlib.Path("{packed}/result.pickle").read_bytes())
assert sorted(result.arrays["null"]) == [-5.5, -5.5, -1, 6.5, 6.5]
for _ in range(2):
    result.save("saved", force=True)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert_whole(tmp_path / "saved")


@each_release
def test_an_rds_file_opens(tmp_path, packed):
    run_r(f'library(mmdkit)\nmmd_save(readRDS("{packed}/result.rds"), "saved")', tmp_path)
    assert_whole(tmp_path / "saved")
