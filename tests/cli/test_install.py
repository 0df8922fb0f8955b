"""The examples, and what `cmake --install` and CPack deliver, used from outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import MPI_ENVIRONMENT, ROOT

BUILD = Path(os.environ.get("MMDKIT", ROOT / "build/bin/mmdkit")).parents[1]


def output(*command, **settings):
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | MPI_ENVIRONMENT, **settings
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_library_on_a_communicator_agrees_with_one_rank_and_the_command(mmdkit):
    lines = output("mpirun", "-np", "3", BUILD / "bin/on_communicator", timeout=120).splitlines()
    alone = output("mpirun", "-np", "1", BUILD / "bin/on_communicator", timeout=120).strip()
    assert len(lines) == 3 and lines.count(alone) == 2
    np.save(mmdkit.folder / "x", np.linspace(0, 1, 900))
    np.save(mmdkit.folder / "y", np.linspace(0, 1, 900) + 0.02)
    result = mmdkit.result("test", "x.npy", "y.npy")
    assert [float(figure) for figure in re.findall(r"= ([^,]+)", alone)] == pytest.approx(
        [result["mmd2"], result["p_value"]], rel=1e-9
    )


def test_a_system_without_the_calls_of_linux_gives_the_same_bits(mmdkit):
    mmdkit.run("generate", "cohort", "cohort.h5", "--samples", "60", "--features", "20")
    test = "test", "cohort.h5", "--by", "class"
    expected = mmdkit.answer(*test)
    mmdkit.executable = str(BUILD / "bin/mmdkit_portable")
    result = mmdkit.result(*test, "--out", "result")
    assert 2**20 < result.pop("run")["peak_memory_bytes"] < 2**33
    assert result == expected == mmdkit.answer(*test, ranks=2)
    assert not (mmdkit.folder / "result/.mmdkit-lock").exists()


def test_find_package_builds_the_example(prefix, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    output(
        "cmake", "-S", "examples", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path
    )
    output("cmake", "--build", "build", "--target", "four_analyses", "any_command", cwd=tmp_path)
    assert "No difference detected between: A and B." in output(tmp_path / "build/any_command")
    printed = output(tmp_path / "build/four_analyses")
    assert [float(p) <= 0.05 for p in re.findall(r"p = (\S+)", printed)] == [True, True]
    assert "column 0 is column 2" in printed


def test_the_man_page_has_every_option_of_every_command(prefix):
    page = (prefix / "share/man/man1/mmdkit.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+)  ", output(prefix / "bin/mmdkit", "--help"), re.MULTILINE)
    assert "match" in commands
    for command in commands:
        section = page.split(f'"MMDKIT {command}"')[1].split("\n.SH")[0] + page.split('"MMDKIT')[0]
        for option in re.findall(
            r"^  (--[\w-]+)", output(prefix / "bin/mmdkit", command, "--help"), re.MULTILINE
        ):
            assert option + "\\fR" in section


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ma", "match"),
        ("match a.csv --resc", "--rescale"),
        ("test --kernel l", "laplacian linear"),
        ("test da", ""),
    ],
)
def test_bash_completes(prefix, typed, offered):
    words = f"COMP_WORDS=(mmdkit {typed}); COMP_CWORD={len(typed.split())}"
    script = f"source $0; {words}; _mmdkit; echo ${{COMPREPLY[@]}}"
    assert (
        output("bash", "-c", script, prefix / "share/bash-completion/completions/mmdkit").strip() == offered
    )


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_debian_packages_name_their_dependencies(tmp_path):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (command,), (library,) = tmp_path.glob("mmdkit_*.deb"), tmp_path.glob("libmmdkit-dev_*.deb")
    assert re.search(r"libhdf5.*libopenmpi", output("dpkg-deb", "--field", command, "Depends"))
    needed = set(output("dpkg-deb", "--field", library, "Depends").strip().split(", "))
    assert needed <= set((ROOT / "scripts/packages.txt").read_text().split())
    output("dpkg-deb", "--extract", command, tmp_path / "root")
    assert output(tmp_path / "root/usr/bin/mmdkit", "--version").startswith("mmdkit ")
    for source in [*ROOT.glob("jobs/*"), *ROOT.glob("config/*")]:
        packed = tmp_path / "root/usr/share/mmdkit" / source.relative_to(ROOT)
        assert packed.read_bytes() == source.read_bytes()
        assert os.access(packed, os.X_OK) == os.access(source, os.X_OK)
