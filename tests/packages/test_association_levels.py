"""Seeded levels and powers of `associate`. docs/commands/associate.md has rates from many more runs."""

import cases  # noqa: F401  (It finds the package.)
import pytest
from association_designs import EFFECTS, NULLS, groups, rejections

RUNS = 150
# A true rate of 6% stays under this in 99.7% of sets of so many runs.
MOST = 0.12


@pytest.mark.parametrize("name", NULLS)
def test_a_null_term_is_seldom_rejected(name):
    assert max(rate for rate, _ in rejections(NULLS[name], RUNS).values()) < MOST


def test_five_wide_samples_among_twenty_are_rejected_about_twice_as_often():
    assert rejections((groups, [5, 20], [2, 1]), RUNS)["group"][0] < 0.17


def test_unequal_spread_misleads_permutations():
    assert rejections((groups, [10, 40], [2, 1]), 30, null="permutation")["group"][0] > 0.5


@pytest.mark.parametrize("name", EFFECTS)
def test_flips_find_what_permutations_find(name):
    flips, permutations = (
        rejections(EFFECTS[name], 40, null=null).popitem()[1][0] for null in ("flips", "permutation")
    )
    assert flips > max(0.2, permutations - 0.13)
