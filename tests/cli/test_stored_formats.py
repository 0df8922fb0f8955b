"""What a release stored must open in every later one. Never write these fixtures anew: add a migration.

scripts/pin-release describes the folders fixtures/release-*.
"""

import csv
import ctypes
import ctypes.util
import itertools
import json
import math
import os
import re
import shutil
import struct

import h5py
import numpy as np
import pytest
from background import NEVER, stopping_after
from conftest import ROOT
from plain_mmd import save_pair, unbiased
from pytest import approx

FIXTURES = ROOT / "tests/fixtures"
# Other CPUs round differently: (relative, absolute).
ROUNDING = 1e-9, 1e-12
# Single precision keeps fewer digits, and a solver may stop anywhere within its tolerance.
COARSE_ROUNDING = 1e-4, 1e-6
# These keys are no estimates: they word something, or tell how the run went.
NO_ESTIMATES = "run|version|warnings|notes"
# These follow from random draws, which may change wherever the checkpoint does not hold them.
DRAWN = r"(\w+_)?p_\w+|reject\w*|threshold|z|discover\w+"


def each_pinned(name, pattern):
    paths = sorted(FIXTURES.glob(f"release-*/{pattern}"))
    assert paths
    return pytest.mark.parametrize(name, paths, ids=lambda path: f"{path.parents[1].name}-{path.stem}")


def copy_inputs(mmdkit, pinned):
    shutil.copytree(pinned.parents[1] / "inputs", mmdkit.folder, dirs_exist_ok=True)


def rounding_of(result):
    coarse = result["command"] in ("fit", "kmm") or result["options"].get("precision") == "single"
    return COARSE_ROUNDING if coarse else ROUNDING


def changes(old, new, rounding, skipped="", place=""):
    """Each old value that `new` lacks or has changed, but for the keys that match `skipped`."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{place}/{key} is gone"
            elif not re.fullmatch(skipped, key):
                yield from changes(value, new[key], rounding, skipped, f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, rounding, skipped, f"{place}/{index}")
    elif {type(old), type(new)} in ({float}, {float, int}):
        if new != approx(old, *rounding, nan_ok=True):
            yield f"{place} was {old}, and is {new}"
    elif type(old) is not type(new) or old != new:
        yield f"{place} was {old!r}, and is {new!r}"


def has_other_statistic(result):
    """Before 0.4, the labelings were ranked otherwise under strata and subjects."""
    options = result["options"]
    return result["version"] < "0.4" and bool(options.get("strata") or options.get("subject"))


def reach_between(old, new):
    """How far apart the weights of two runs of `kmm` may lie that took other steps to one optimum, or 0.

    The ridge makes the objective strongly convex, so a gap g puts them within m sqrt(g / ridge) of it.
    """
    gaps = old.get("duality_gap"), new.get("duality_gap")
    if not new.get("ridge") or gaps[0] == approx(gaps[1], rel=1e-3, abs=1e-12):
        return 0
    assert new["converged"] and max(gaps) <= old["tolerance"] * old["objective_before"]
    assert new["objective"] == approx(old["objective"], abs=max(gaps))
    reach = old["m"] * sum(math.sqrt(gap / new["ridge"]) for gap in gaps)
    assert math.dist(*([weight or 0 for weight in one["weights"]] for one in (old, new))) <= reach
    return reach


def assert_same_estimates(old, new):
    """The pass of `test` and `sweep` takes all labelings at once, so its checkpoint fixes the p-values."""
    holds_draws = old["command"] in ("test", "sweep") and not has_other_statistic(old)
    skipped = NO_ESTIMATES if holds_draws else f"{NO_ESTIMATES}|{DRAWN}"
    rounding = rounding_of(old)
    if old["version"] < "0.4":
        # The interval covered too seldom, and a test that could not reject said that it did not.
        skipped += "|interval|reject" if new.get("testable") is False else "|interval"
        # A sample counted towards its own witness, and the power's interval took subsamples as independent.
        skipped += "|witness|different_(low|high)"
    if old["command"] == "kmm" and old["version"] < "0.4":
        # The solver took other steps to the same optimum, and the effect was not corrected by regression.
        skipped += "|iterations"
        if reach := reach_between(old, new):
            rounding, skipped = (rounding[0], reach / math.sqrt(old["m"])), skipped + "|weights"
        old, new = ({key: value for key, value in one.items() if key != "effect"} for one in (old, new))
    if old["command"] == "screen" and has_other_statistic(old):
        skipped += "|permutations"
        old, new = (
            one | {"tests": sorted(one["tests"], key=lambda test: test["group"])} for one in (old, new)
        )
    assert list(changes(old, new, rounding, skipped)) == []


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
    if (folder / "result.h5").exists():
        with h5py.File(folder / "result.h5") as file:
            found |= {name: file[name][()].tolist() for name in file}
    return found


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def stages_in(checkpoint):
    parts, offset = [], 32
    while offset < len(checkpoint):
        (size,) = struct.unpack_from("<q", checkpoint, offset)
        offset += 16 + size
        parts.append(checkpoint[offset - size : offset])
    return {key.decode(): state for key, state in zip(parts[::2], parts[1::2], strict=True)}


def with_stages(checkpoint, stages):
    """A checkpoint of the same format, with other stages and sound checksums."""
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits_withSeed
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64
    written = checkpoint[:24] + struct.pack("<q", len(stages))
    checksum = xxh3(written, len(written), 0)
    for key, state in stages.items():
        for part in key.encode(), state:
            checksum = xxh3(part, len(part), checksum)
            written += struct.pack("<qQ", len(part), checksum) + part
    return written


def without_options(arguments):
    """The command and its inputs, with only those options that do not decide the answer."""
    kept = list(itertools.takewhile(lambda word: not word.startswith("--"), arguments))
    for name, value in itertools.pairwise(arguments):
        if name in ("--out", "--threads", "--memory", "--simd"):
            kept += name, value
    return kept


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


def resume(mmdkit, checkpoint, arguments, status):
    put_checkpoint(mmdkit, checkpoint)
    result = mmdkit.result(*arguments, "--resume", code=status)
    assert result["run"]["resumed"]
    return result


def both_ways(mmdkit, stored, stages, pinned):
    """The result, tables and arrays of a run from these stages, and of one from their fingerprints alone."""
    for kept in stages, {key: state for key, state in stages.items() if key.startswith("fingerprint/")}:
        result = resume(mmdkit, with_stages(stored, kept), pinned["arguments"], pinned["status"])
        yield result, tables_and_arrays(mmdkit.folder / "out")


def is_computed_again(pinned):
    """Whether nothing that the checkpoint holds can be used."""
    result = pinned["result"]
    lacks_sizes = result["version"] in ("0.1.0", "0.2.0") and result["command"] == "compare"
    has_margin = result["version"] < "0.4" and result["options"].get("margin") is not None
    is_corrected = result["command"] == "compare" and (has_other_statistic(result) or has_margin)
    return lacks_sizes or is_corrected or "comparisons with the reference" in pinned["stages"]


def lacks_sums(pinned):
    """Whether the stored pass lacks the sums over subgroups, which then take a pass of their own."""
    result = pinned["result"]
    is_early = result["version"] in ("0.1.0", "0.2.0") and pinned["stages"] == ["sums/gaussian"]
    return is_early and result["options"]["strata"] is not None


def given_up(pinned):
    """The stages whose method has changed, and which are not read."""
    keys = "blocks of controls|comparisons with the reference" if is_computed_again(pinned) else "spread .*"
    keys = {"match": ".*conversions|.*pair tests|.*sums/.*", "drift": ".*"}.get(
        pinned["result"]["command"], keys
    )
    keys += "|witness|.*random sets"
    if pinned["result"]["command"] == "kmm" and pinned["result"]["version"] < "0.4":
        keys += r"|.*/\d+"
    if has_other_statistic(pinned["result"]) and pinned["result"]["options"]["subject"]:
        keys += "|sums/.*"
    return [stage for stage in pinned["stages"] if re.fullmatch(keys, stage)]


@each_pinned("checkpoint", "stopped/*.bin")
def test_a_checkpoint_of_the_release_saves_work_and_goes_on_to_its_estimates(mmdkit, checkpoint):
    copy_inputs(mmdkit, checkpoint)
    pinned, stored = run_of(checkpoint), checkpoint.read_bytes()
    stages = stages_in(stored)
    # On one thread each round is then one tile or task, and `checkpoints` counts the rounds.
    with stopping_after(mmdkit, NEVER):
        (result, files), (afresh, files_afresh) = both_ways(mmdkit, stored, stages, pinned)
    assert_same_estimates(pinned["result"], result)
    # The stored draws may be others than today's: a large reference is now shared, and features stop early.
    has_other_draws = checkpoint.stem in ("compare-against", "explain-selection")
    drawn = f"{DRAWN}|null|figure_.*" if has_other_draws else "figure_convergence.tsv|duality_gaps"
    relative, absolute = rounding_of(result)
    if reach := reach_between(afresh, result):
        # A weight that moves at all may change its bar of the histogram.
        absolute, drawn = reach, drawn + "|figure_weights.tsv"
    assert list(changes(files_afresh, files, (relative, absolute), drawn)) == []
    if is_computed_again(pinned) or given_up(pinned) or lacks_sums(pinned):
        put_checkpoint(mmdkit, stored)
        assert "computed again" in mmdkit.run(*pinned["arguments"], "--resume", code=pinned["status"]).stderr
    if lacks_sums(pinned):
        whole_pass = sum(afresh["run"]["tiles"])
        assert whole_pass < sum(result["run"]["tiles"]) < 2 * whole_pass
    elif not is_computed_again(pinned) and given_up(pinned) != pinned["stages"]:
        assert result["run"]["checkpoints"] < afresh["run"]["checkpoints"]


@each_pinned("checkpoint", "stopped/*.bin")
def test_a_checkpoint_of_the_release_brings_its_own_options(mmdkit, checkpoint):
    """An option that is left out and differs from its default is what a change of that default leaves."""
    copy_inputs(mmdkit, checkpoint)
    pinned = run_of(checkpoint)
    result = resume(mmdkit, checkpoint.read_bytes(), without_options(pinned["arguments"]), pinned["status"])
    assert_same_estimates(pinned["result"], result)


@each_pinned("checkpoint", "stopped/*.bin")
def test_a_damaged_stage_in_a_checkpoint_of_the_release_is_refused(mmdkit, checkpoint):
    """This also shows that each stage is read: one whose key had changed would silently start over."""
    copy_inputs(mmdkit, checkpoint)
    pinned, stored = run_of(checkpoint), checkpoint.read_bytes()
    stages = stages_in(stored)
    assert pinned["stages"] and with_stages(stored, stages) == stored
    statuses = {}
    read = [stage for stage in pinned["stages"] if stage not in given_up(pinned)]
    for stage in read:
        put_checkpoint(mmdkit, with_stages(stored, stages | {stage: b"x"}))
        statuses[stage] = mmdkit.attempt(*pinned["arguments"], "--resume").returncode
    assert statuses == dict.fromkeys(read, 3)


def put_finished(mmdkit, finished):
    """Returns the folder, its result and its arguments. The files get one time, which git does not keep."""
    copy_inputs(mmdkit, finished)
    out = shutil.copytree(finished, mmdkit.folder / "out")
    for path in sorted(out.iterdir(), key=lambda path: path.name == "result.json"):
        os.utime(path, (1e9, 1e9))
    stored = json.loads((finished / "result.json").read_text())
    return out, stored, [word for word in stored["run"]["command_line"][1:] if word != "--json"]


@each_pinned("finished", "finished/*")
def test_a_result_folder_of_the_release_is_finished_until_it_is_forced(mmdkit, finished):
    out, stored, arguments = put_finished(mmdkit, finished)
    assert mmdkit.result(*arguments, "--resume") == stored
    assert mmdkit.result(*without_options(arguments), "--resume") == stored
    assert "--force" in mmdkit.error(2, *arguments)
    assert "--seed" in mmdkit.error(2, *arguments, "--resume", "--seed", 1)
    assert files_in(out) == files_in(finished)

    result = mmdkit.result(*arguments, "--force")
    assert "</html>" in (out / "report.html").read_text(encoding="utf-8")
    assert json.loads((out / "result.json").read_text()) == result
    assert set(result["run"]["files"]) == files_in(out).keys()


def test_a_stored_run_on_wide_sparse_rows_notices_a_changed_entry(mmdkit):
    _, _, arguments = put_finished(mmdkit, FIXTURES / "release-0.3/finished/test-sparse")
    with open(mmdkit.folder / "sparse-y.mtx", "r+") as file:
        file.seek(len(file.read()) - 2)
        file.write("9")
    assert "checksum" in mmdkit.error(2, *arguments, "--resume")


def test_what_a_user_did_in_a_folder_of_a_release_without_checksums_is_kept(mmdkit):
    out, stored, _ = put_finished(mmdkit, FIXTURES / "release-0.1/finished/kmm")
    assert "an input itself" in mmdkit.error(2, "fit", "out/weights.tsv", "--out", "out", "--force")
    stored["run"]["files"] += "mine.tsv", "../x.npy", "figure_/../../y.tsv"
    (out / "figure_").mkdir()
    for path in out / "mine.tsv", mmdkit.folder / "y.tsv", out / "weights.tsv":
        path.write_text("mine")
    (out / "result.json").write_text(json.dumps(stored))
    for path in out / "mine.tsv", mmdkit.folder / "y.tsv", out / "result.json":
        os.utime(path, (1e9, 1e9))
    mmdkit.run("test", "x.npy", "y.npy", "--out", "out", "--force")
    assert not (out / "balance.tsv").exists()
    assert {(out / name).read_text() for name in ("mine.tsv", "weights.tsv", "../y.tsv")} == {"mine"}
    assert (mmdkit.folder / "x.npy").exists()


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
    assert_same_estimates(RESULT, result)


def test_a_result_of_format_1_is_read_whole(mmdkit, values):
    (mmdkit.folder / "out").mkdir()
    shutil.copy(FIXTURES / "result-v1.json", mmdkit.folder / "out/result.json")
    assert mmdkit.result(*RESUME) == RESULT
