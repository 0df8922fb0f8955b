"""Fixtures for the tests that run mmdkit as a user would."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

# Let mpirun start anywhere, with more ranks than cores, and without probing for network hardware.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


class Mmdkit:
    """Runs mmdkit in a scratch folder; under mpirun when `ranks` is given."""

    def __init__(self, folder):
        self.folder = folder
        self.executable = os.environ.get("MMDKIT", str(ROOT / "build/bin/mmdkit"))
        self.environment = {**os.environ, **MPI_ENVIRONMENT}

    def command(self, *arguments, ranks=None):
        launcher = ["mpirun", "-np", str(ranks)] if ranks else []
        return [*launcher, self.executable, *map(str, arguments)]

    def attempt(self, *arguments, ranks=None, timeout=180):
        return subprocess.run(
            self.command(*arguments, ranks=ranks),
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def run(self, *arguments, code=0, **settings):
        done = self.attempt(*arguments, **settings)
        assert done.returncode == code, done.stderr
        return done

    def result(self, *arguments, **settings):
        return json.loads(self.run(*arguments, "--json", **settings).stdout)

    def answer(self, *arguments, **settings):
        """The result without `run`: the part that no layout may change."""
        result = self.result(*arguments, **settings)
        del result["run"]
        return result

    def error(self, code, *arguments, **settings):
        """The one message of a run that fails with `code` and prints no result."""
        done = self.run(*arguments, code=code, **settings)
        assert done.stdout == ""
        assert done.stderr.count("mmdkit: ") == 1, done.stderr
        assert "HDF5-DIAG" not in done.stderr
        return done.stderr[done.stderr.index("mmdkit: ") :]


@pytest.fixture
def mmdkit(tmp_path):
    return Mmdkit(tmp_path)


@pytest.fixture
def data():
    """The folder of public data sets, which is not part of the project."""
    if not os.environ.get("MMDKIT_DATA"):
        pytest.skip("MMDKIT_DATA is not set")
    return Path(os.environ["MMDKIT_DATA"]).resolve()
