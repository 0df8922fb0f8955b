"""Kernel mean matching and the faster tests, stopped at counted rounds and resumed on other layouts."""

import pytest
from background import answer_after_stops


@pytest.mark.parametrize(
    ("samples", "command"),
    [
        (600, "kmm --bandwidth 2 --ridge 0"),
        (300, "kmm --bandwidth 2 --min-ess 0.9"),
        (15000, "test --landmarks 48 --permutations 3100"),
        (1000, "test --bins 40"),
    ],
)
def test_a_stopped_run_goes_on_to_the_same_bits(mmdkit, samples, command):
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", samples, "--features", 8, "--effect", 0.02)
    arguments = *command.split(), "data.h5", "--by", "class"
    expected = mmdkit.answer(*arguments)
    stops, found = answer_after_stops(mmdkit, *arguments, ranks=3)
    assert stops > 0 and found == expected


def test_a_stopped_run_with_series_goes_on_to_the_same_bits(mmdkit):
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", 20000, "--features", 3, "--effect", 0.1)
    arguments = "kmm", "data.h5", "--by", "class"
    expected = mmdkit.answer(*arguments)
    stops, found = answer_after_stops(mmdkit, *arguments, ranks=3)
    assert stops > 0 and found == expected
