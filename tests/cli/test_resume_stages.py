"""Kernel mean matching and the faster tests, stopped by signals and resumed on other layouts."""

import itertools
import json
import signal

import pytest
from background import Job


@pytest.mark.parametrize(
    ("samples", "command"),
    [
        (2500, "kmm --bandwidth 2 --ridge 0"),
        (1000, "kmm --bandwidth 2 --min-ess 0.9"),
        (15000, "test --landmarks 48 --permutations 3100"),
        (8000, "test --bins 40"),
    ],
)
def test_a_stopped_run_goes_on_to_the_same_bits(mmdkit, samples, command):
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", samples, "--features", 8, "--effect", 0.02)
    arguments = *command.split(), "data.h5", "--by", "class"
    expected = mmdkit.answer(*arguments)
    resumable = *arguments, "--out", "out", "--resume", "--checkpoint-every", 0, "--threads", 1
    stops = 0
    for ranks in itertools.islice(itertools.cycle([None, 3]), 4):
        with Job(mmdkit, *resumable, ranks=ranks) as job:
            job.wait_for_progress()
            job.process.send_signal(signal.SIGUSR1)
            stops += job.finish()[0] == 75
    mmdkit.run(*resumable)
    found = json.loads((mmdkit.folder / "out/result.json").read_text())
    del found["run"]
    assert stops > 0 and found == expected
