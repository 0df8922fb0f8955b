"""What a release stored must open in every later one. Never write these fixtures anew: add a migration.

scripts/pin-release made each folder fixtures/release-*, and describes it.
"""

import csv
import ctypes
import ctypes.util
import json
import re
import shutil
import struct
import subprocess

import h5py
import numpy as np
import pytest
from conftest import ROOT
from plain_mmd import save_pair, unbiased
from pytest import approx

FIXTURES = ROOT / "tests/fixtures"
# Other CPUs round differently: (relative, absolute).
ROUNDING = 1e-9, 1e-12
# Single precision keeps fewer digits, and a solver may stop anywhere within its tolerance.
COARSE_ROUNDING = 1e-4, 1e-6


def each_pinned(name, pattern):
    paths = sorted(FIXTURES.glob(f"release-*/{pattern}"))
    assert paths
    return pytest.mark.parametrize(name, paths, ids=lambda path: f"{path.parents[1].name}-{path.stem}")


def copy_inputs(mmdkit, pinned):
    shutil.copytree(pinned.parents[1] / "inputs", mmdkit.folder, dirs_exist_ok=True)


def rounding_of(result):
    coarse = result["command"] in ("fit", "kmm") or result["options"].get("precision") == "single"
    return COARSE_ROUNDING if coarse else ROUNDING


def changes(old, new, rounding, place=""):
    """Each old value that `new` lacks or has changed. It may have further keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from changes(value, new[key], rounding, f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, rounding, f"{place}/{index}")
    elif {type(old), type(new)} in ({float}, {float, int}):
        if new != approx(old, *rounding, nan_ok=True):
            yield f"{place} was {old}, and is {new}"
    elif type(old) is not type(new) or old != new:
        yield f"{place} was {old!r}, and is {new!r}"


def without_corrections(result):
    """A result less what docs/results.md lists as corrected. The right values have tests of their own."""
    options, kept = result["options"], dict(result)
    if result["command"] == "compare" and options["adjust"] == "bh":
        del kept["p_value"], kept["reject"]
    if result["command"] == "explain" and (options["strata"] or options["subject"] or result["exact"]):
        wrong = "mean_difference" if options["strata"] else None
        kept["features"] = {row["name"]: row | {wrong: None} for row in result["features"]}
    added = "give --subject subject|the weights leave an imbalance|a class has too few training rows"
    kept["warnings"] = [warning for warning in result["warnings"] if not re.search(added, warning)]
    if result["command"] == "inspect":
        kept["suggested_command"] = re.sub(
            r" --(strata|subject) \w+| --transform zscore", "", result["suggested_command"]
        )
    return kept


def assert_kept(old, new):
    old, new = without_corrections(old), without_corrections(new)
    answer = {key: value for key, value in old.items() if key not in ("run", "version")}
    assert list(changes(answer, new, rounding_of(old))) == [], old["run"]["command_line"]
    assert "version" in new and old["run"].keys() <= new["run"].keys()


def repeat(mmdkit, pinned, *more):
    result = mmdkit.result(*pinned["arguments"], *more, code=pinned["status"])
    assert_kept(pinned["result"], result)
    return result["run"]


def tables_and_arrays(folder):
    def value(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    found = {}
    for path in folder.glob("*.tsv"):
        with path.open(newline="", encoding="utf-8") as file:
            rows = csv.DictReader(file, delimiter="\t")
            found[path.name] = [{column: value(cell) for column, cell in row.items()} for row in rows]
    # The release wrote these in the order of the result's keys, and not in that of the summary.
    for name in found.keys() & {"comparisons.tsv", "balance.tsv"}:
        found[name] = {str([row.get(key) for key in ("a", "b", "feature")]): row for row in found[name]}
    with h5py.File(folder / "result.h5") as file:
        return found | {name: file[name][()].tolist() for name in file}


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def with_stage_cut(checkpoint, stage):
    """A checkpoint of format 1 with sound checksums, in which one stage's state is a single byte."""
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits_withSeed
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64
    written, offset, previous = checkpoint[:32], 32, None
    checksum = xxh3(written, len(written), 0)
    while offset < len(checkpoint):
        (size,) = struct.unpack_from("<q", checkpoint, offset)
        offset += 16 + size
        previous = part = b"x" if previous == stage.encode() else checkpoint[offset - size : offset]
        checksum = xxh3(part, len(part), checksum)
        written += struct.pack("<qQ", len(part), checksum) + part
    return written


def run_of(checkpoint):
    """Small comparisons take turns, and so read a state of their own, only under a cap as low as this."""
    pinned = json.loads(checkpoint.with_suffix(".json").read_text())
    if checkpoint.stem == "compare-in-turn":
        pinned["arguments"][pinned["arguments"].index("--memory") + 1] = "3M"
    return pinned


def put_checkpoint(mmdkit, checkpoint):
    shutil.rmtree(mmdkit.folder / "out", ignore_errors=True)
    (mmdkit.folder / "out").mkdir()
    (mmdkit.folder / "out/checkpoint").write_bytes(checkpoint)


@each_pinned("line", "lines/*.json")
def test_a_command_line_gives_every_key_of_the_release_its_value(mmdkit, line):
    copy_inputs(mmdkit, line)
    for pinned in json.loads(line.read_text()):
        repeat(mmdkit, pinned)


@each_pinned("checkpoint", "stopped/*.bin")
def test_a_checkpoint_of_the_release_goes_on_to_its_result(mmdkit, checkpoint):
    copy_inputs(mmdkit, checkpoint)
    pinned = run_of(checkpoint)
    whole = repeat(mmdkit, pinned)
    uninterrupted = tables_and_arrays(mmdkit.folder / "out")
    put_checkpoint(mmdkit, checkpoint.read_bytes())
    resumed = repeat(mmdkit, pinned, "--resume")
    assert resumed["resumed"]
    # The releases did not add up all that `difference` and `share_upper` need. Their finished comparisons,
    # and a pass within strata, are gone through once more without labelings; a half-done comparison is not.
    saved = min(pinned["tiles_saved"], 1) if pinned["arguments"][0] == "compare" else pinned["tiles_saved"]
    for_sizes = sum(whole["tiles"]) if pinned["result"]["options"].get("strata") else 0
    assert saved == 0 or sum(whole["tiles"]) + for_sizes - sum(resumed["tiles"]) >= saved
    found = tables_and_arrays(mmdkit.folder / "out")
    assert list(changes(uninterrupted, found, rounding_of(pinned["result"]))) == []


@each_pinned("checkpoint", "stopped/*.bin")
def test_each_stage_in_a_checkpoint_of_the_release_is_read(mmdkit, checkpoint):
    """A stage whose key has changed would silently start over, and still end with the right result."""
    copy_inputs(mmdkit, checkpoint)
    pinned, stored = run_of(checkpoint), checkpoint.read_bytes()
    assert pinned["stages"] and with_stage_cut(stored, "no such stage") == stored
    for stage in pinned["stages"]:
        put_checkpoint(mmdkit, with_stage_cut(stored, stage))
        command = mmdkit.command(*pinned["arguments"], "--resume")
        done = subprocess.run(command, cwd=mmdkit.folder, env=mmdkit.environment, capture_output=True)
        assert done.returncode in (1, 3), f"the run did not stumble over {stage!r}"


@each_pinned("finished", "finished/*")
def test_a_result_folder_of_the_release_is_finished_until_it_is_forced(mmdkit, finished):
    copy_inputs(mmdkit, finished)
    out = shutil.copytree(finished, mmdkit.folder / "out")
    stored = json.loads((finished / "result.json").read_text())
    arguments = [word for word in stored["run"]["command_line"][1:] if word != "--json"]

    assert mmdkit.result(*arguments, "--resume") == stored
    assert "--force" in mmdkit.error(2, *arguments)
    assert "--seed" in mmdkit.error(2, *arguments, "--resume", "--seed", 1)
    assert files_in(out) == files_in(finished)

    result = mmdkit.result(*arguments, "--force")
    assert_kept(stored, result)
    assert "</html>" in (out / "report.html").read_text(encoding="utf-8")
    assert json.loads((out / "result.json").read_text()) == result
    assert set(stored["run"]["files"]) <= set(result["run"]["files"]) == files_in(out).keys()
    assert list(changes(tables_and_arrays(finished), tables_and_arrays(out), rounding_of(stored))) == []


# The first files of format 1, whose run is given by a config file and reads wide HDF5.
RESUME = ("test", "--config", FIXTURES / "config-v1.ini", "--resume")
RESULT = json.loads((FIXTURES / "result-v1.json").read_text())


@pytest.fixture
def values(mmdkit):
    """The data of those files, by a formula that gives the same values everywhere."""
    z = np.outer(np.arange(1, 301), np.arange(1, 20_001)) ** 2 % 1009 % 7
    save_pair(mmdkit.folder, z[:160].astype("i1"), z[160:].astype("i1"), "wide.h5")
    return z.astype(float)


def test_a_checkpoint_of_format_1_from_the_middle_of_a_pass_is_resumed(mmdkit, values):
    put_checkpoint(mmdkit, (FIXTURES / "checkpoint-v1").read_bytes())
    result = mmdkit.result(*RESUME)
    norms = (values**2).sum(axis=1)
    k = np.exp((2 * values @ values.T - norms - norms[:, None]) / (2 * 500**2))
    assert result["run"]["resumed"]
    assert result["mmd2"] == approx(unbiased(k, np.arange(300) < 160), abs=1e-14)
    assert_kept(RESULT, result)


def test_a_result_of_format_1_is_read_whole(mmdkit, values):
    (mmdkit.folder / "out").mkdir()
    shutil.copy(FIXTURES / "result-v1.json", mmdkit.folder / "out/result.json")
    assert mmdkit.result(*RESUME) == RESULT
