"""Every command keeps --memory from the first byte read to the last one written."""

import json
import re
import subprocess
import sys

import h5py
import numpy as np
import pytest

# All sizes are in megabytes.
MEGABYTE = 2**20
OVERHEAD = 64

# A process counts the peak of the one that started it as its own, so a small one stands between.
WATCHER = """
import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss // 1024, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""

# The sizes of the groups, and the features.
SHAPES = {
    "wide": ([6, 6], 60_000),
    "large": ([200, 200], 30_000),
    "long": ([150_000, 150_000], 2),
    "middling": ([2500, 2500], 4),
    "columns": ([6, 6], 1000),
    "groups": ([3] * 300, 2),
    "screen": ([400] + [5] * 2000, 3),
    "line": ([100_000], 1),
}

RUNS = [
    "test large.h5 --by class --permutations 99",
    "test large.h5 --by class --permutations 99 --transform rank",
    "test wide.h5 --by class --landmarks 8",
    "test long.h5 --by class --landmarks 8 --permutations 19",
    "test middling.h5 --by class --method fr-wolf --permutations 19",
    "sweep middling.h5 --by class --permutations 99",
    "compare groups.h5 --by class --permutations 0",
    "screen screen.h5 --by class --control g0 --permutations 99",
    "explain wide.h5 --by class --permutations 19",
    "study large.h5 --by class --size 10 --repeats 5 --permutations 19",
    "fit line.h5:/values --permutations 3",
    "drift long.h5 --by class",
    "match columns.h5:/0 columns.h5:/1 --permutations 0",
    "match middling.h5 middling.h5 --by class --permutations 19",
    "kmm wide.h5 --by class --groups g0 g1",
    "kmm long.h5 --by class --groups g0 g1 --landmarks 16 --label target --penalty 1",
    "associate middling.h5 --with class --covariates target --permutations 199",
    "inspect large.h5",
]
# These write one file, and have neither --out nor --dry-run.
WRITERS = ["convert large.h5 copy.h5", "generate variance new.h5 --samples 200 --features 30000"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    random = np.random.default_rng(0)
    for name, (sizes, features) in SHAPES.items():
        values = random.standard_normal((sum(sizes), features), dtype=np.float32)
        with h5py.File(folder / f"{name}.h5", "w") as file:
            if name == "columns":
                file["0"], file["1"] = np.split(values, 2)
                continue
            file["values"] = values
            file["class"] = np.repeat([f"g{group}".encode() for group in range(len(sizes))], sizes)
            file["target"] = values[:, 0] > 0
    return folder


def words_of(line, inputs, ranks=None):
    words = [
        inputs / word if word.split(".h5")[0] in SHAPES and ".h5" in word else word for word in line.split()
    ]
    return [*words, "--threads", 1 if ranks else 2]


def watched(mmdkit, *arguments, ranks=None):
    """The finished process, and the peak resident size of its largest rank as the system saw it."""
    command = [sys.executable, "-S", "-c", WATCHER, *mmdkit.command(*arguments, ranks=ranks)]
    done = subprocess.run(command, cwd=mmdkit.folder, env=mmdkit.environment, capture_output=True, text=True)
    return done, int(done.stderr.splitlines()[-1])


def figure(pattern, message):
    number, unit = re.search(pattern + r" ([\d.]+)([MG])", message).groups()
    return int(float(number) * (1024 if unit == "G" else 1))


def test_the_table_has_every_command(mmdkit):
    listed = set(re.findall(r"^  ([a-z]+)  ", mmdkit.run("--help").stdout, re.MULTILINE))
    assert listed == {line.split()[0] for line in RUNS + WRITERS}


@pytest.mark.parametrize(("line", "ranks"), [*((line, None) for line in RUNS), (RUNS[6], 2), (RUNS[8], 2)])
def test_a_run_keeps_the_least_cap_that_it_accepts(mmdkit, inputs, line, ranks):
    words = [*words_of(line, inputs, ranks), "--out", "out"]
    cap, named = 1, []
    while True:
        done, peak = watched(mmdkit, *words, "--memory", f"{cap}M", ranks=ranks)
        assert peak <= cap + OVERHEAD, done.stderr
        if done.returncode != 4:
            break
        named.append(figure("allow --memory", done.stderr))
        cap = max(figure("needs at least", done.stderr), cap) + 1
    assert done.returncode == 0, done.stderr
    assert all(cap <= figure for figure in named)

    reported = json.loads((mmdkit.folder / "out/result.json").read_text())["run"]["peak_memory_bytes"]
    assert reported / MEGABYTE == pytest.approx(peak, rel=0.1)
    estimate = mmdkit.result(*words, "--force", "--memory", f"{cap}M", "--dry-run", ranks=ranks)["run"]
    assert estimate["estimated_memory_bytes"] / MEGABYTE == pytest.approx(peak, rel=0.25)


@pytest.mark.parametrize("line", WRITERS)
def test_a_file_larger_than_the_cap_is_written_within_it(mmdkit, inputs, line):
    done, peak = watched(mmdkit, *words_of(line, inputs), "--memory", "8M")
    assert done.returncode == 0, done.stderr
    assert peak <= 8 + OVERHEAD < (mmdkit.folder / line.split()[2]).stat().st_size / MEGABYTE


@pytest.mark.parametrize("scratch", [".", "missing"])
def test_rows_that_are_ranked_whole_stream_to_the_same_bits(mmdkit, scratch):
    mmdkit.run("generate", "variance", "data.h5", "--samples", 80, "--features", 9000)
    line = "test", "data.h5", "--by", "class", "--transform", "rank", "--permutations", 19
    expected = mmdkit.answer(*line)
    mmdkit.environment["TMPDIR"] = scratch
    assert mmdkit.answer(*line, "--memory", "9M", "--threads", 1) == expected


def test_a_finished_result_is_printed_again_within_the_cap(mmdkit, inputs):
    words = [*words_of(RUNS[6], inputs), "--out", "out", "--resume", "--memory", "96M"]
    mmdkit.run(*words)
    done, peak = watched(mmdkit, *words, "--json")
    assert done.stdout == (mmdkit.folder / "out/result.json").read_text()
    assert peak < OVERHEAD


def test_many_subjects_are_planned_by_their_bins(mmdkit):
    """A table for 1,024 single subjects would not fit, but so many as these are binned."""
    values = np.random.default_rng(0).standard_normal((2400, 3))
    rows = [f"{'ab'[i // 1200]},s{i // 2},{x},{y},{z}" for i, (x, y, z) in enumerate(values)]
    (mmdkit.folder / "cells.csv").write_text("\n".join(["arm,donor,x,y,z", *rows]))
    line = "test", "cells.csv", "--by", "arm", "--subject", "donor", "--threads", 2
    assert mmdkit.result(*line, "--memory", "100M")["p_value"] == mmdkit.result(*line)["p_value"]
