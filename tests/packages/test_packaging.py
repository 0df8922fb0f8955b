"""What holds wherever the packages are installed: any order of imports, the vignette, and one version."""

import os
import re
import subprocess
import sys

import pytest
from cases import BUILD
from conftest import ROOT
from test_r import run_r

NEIGHBOURS = "scipy.spatial, h5py"


def libraries_after(python, imports):
    """Uses all that is imported, and returns the paths of the C++ and OpenMP runtimes that were loaded."""
    code = f"""
import {imports}
assert scipy.spatial.KDTree([[0], [5]]).query([4]) == (1, 1)
assert mmdkit.test(range(9), range(9, 18), threads=2).reject
print(open("/proc/self/maps").read())
"""
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    done = subprocess.run([python, "-c", code], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"/\S*/lib(?:stdc\+\+|gomp)\.so\S*", done.stdout))


@pytest.fixture(params=["system", "conda"])
def python(request):
    """A conda environment's SciPy needs a newer libstdc++ than that of the compiler which built mmdkit."""
    if request.param == "system":
        return sys.executable
    return os.environ.get("MMDKIT_CONDA_PYTHON") or pytest.skip("MMDKIT_CONDA_PYTHON is not set")


def test_the_order_of_imports_changes_nothing(python):
    first = libraries_after(python, f"mmdkit, {NEIGHBOURS}")
    assert len(first) == 2 and first == libraries_after(python, f"{NEIGHBOURS}, mmdkit")


def test_the_vignette_runs_and_its_weights_mend_the_survey(tmp_path):
    code = f"""
knitr::knit2html("{ROOT}/r/vignettes/mmdkit.Rmd", quiet = TRUE)
cat(mean(survey$depth), weighted.mean(survey$depth, weights), mean(quakes$depth))
"""
    plain, weighted, true = map(float, run_r(code, tmp_path).split())
    assert abs(weighted - true) < abs(plain - true) / 5
    page = (tmp_path / "mmdkit.html").read_text()
    assert "<img" in page and "report.html" in page and "Warning" not in page


@pytest.mark.parametrize("name", ["CITATION.cff", "packaging/conda/recipe.yaml", "r/DESCRIPTION"])
def test_the_version_is_the_commands(mmdkit, name):
    version = re.search(r"^ *[Vv]ersion: (\S+)", (ROOT / name).read_text(), re.MULTILINE)[1]
    assert mmdkit.run("--version").stdout == f"mmdkit {version}\n"
