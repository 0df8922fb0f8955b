"""`mmdkit kmm` as a tool for estimates: who is weighted, the corrected effect, gaps and sampling weights."""

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import cdist
from test_match import write


def table(x, **more):
    return {f"x{j}": column for j, column in enumerate(x.T)} | more


def kmm(mmdkit, train, test, *options, **settings):
    return mmdkit.answer(
        "kmm", write(mmdkit, "train.csv", train), write(mmdkit, "test.csv", test), *options, **settings
    )


@pytest.mark.parametrize("levels", [("0", "1"), ("train", "test"), ("Control", "drug"), ("other", "treated")])
def test_the_names_settle_who_is_weighted(mmdkit, levels):
    x = np.random.default_rng(1).normal(size=(60, 1))
    for order in levels, levels[::-1]:
        write(mmdkit, "all.csv", table(x, arm=np.repeat(order, 30)))
        assert mmdkit.result("kmm", "all.csv", "--by", "arm")["groups"] == list(levels)


@pytest.mark.parametrize("levels", [("north", "south"), ("2", "1")])
def test_other_names_need_groups(mmdkit, levels):
    write(mmdkit, "all.csv", table(np.random.default_rng(2).normal(size=(60, 1)), arm=np.repeat(levels, 30)))
    assert "--groups" in mmdkit.error(2, "kmm", "all.csv", "--by", "arm")


def test_the_effect_is_the_fit_plus_the_weighted_residuals_at_any_scale(mmdkit):
    rng = np.random.default_rng(3)
    x, z = rng.normal(size=(200, 3)), rng.normal(0.6, 1, (100, 3))
    y, t = (rows.sum(1) + rows[:, 0] ** 2 + rng.normal(size=len(rows)) for rows in (x, z))
    result = kmm(mmdkit, table(x, y=y), table(z, y=t), "--outcome", "y")
    design, target, weights = (
        np.c_[np.ones(200), x],
        np.c_[np.ones(100), z],
        np.array(result["weights"]) / 200,
    )
    fit = np.linalg.lstsq(design, y, rcond=None)[0]
    factors = weights + np.linalg.pinv(design).T @ (target.mean(0) - weights @ design)
    variance = (factors * (y - design @ fit)) @ (factors * (y - design @ fit)) * 200 / 196 + (
        t - target @ fit
    ).var(ddof=1) / 100
    effect = result["effect"]
    assert effect["weighted"] == approx((t - target @ fit).mean() - weights @ (y - design @ fit))
    assert effect["standard_error"] == approx(np.sqrt(variance))
    tiny = kmm(mmdkit, table(x, y=y * 1e-170), table(z, y=t * 1e-170), "--outcome", "y", ranks=2)["effect"]
    assert np.array(tiny["interval"]) * 1e170 == approx(effect["interval"])


@pytest.mark.parametrize("has_outcomes", [True, False])
def test_the_interval_covers_under_poor_overlap(mmdkit, has_outcomes):
    rng = np.random.default_rng(4)
    effects = []
    for _ in range(30):
        x, z = rng.normal(size=(200, 20)), rng.normal(0.5, 1, (100, 20))
        more = {"y": z.sum(1) + 1 + rng.normal(size=100)} if has_outcomes else {}
        effects.append(
            kmm(mmdkit, table(x, y=x.sum(1) + rng.normal(size=200)), table(z, **more), "--outcome", "y")[
                "effect"
            ]
        )
    truth = 1 if has_outcomes else 10
    # Under 25 of 30 would be a 1-in-300 event at 95%.
    assert sum(low <= truth <= high for low, high in (effect["interval"] for effect in effects)) >= 25
    errors = [effect["estimate"] - truth for effect in effects]
    assert np.sqrt(np.mean(np.square(errors))) == approx(
        np.mean([effect["standard_error"] for effect in effects]), rel=0.4
    )


def test_missingness_is_balanced(mmdkit):
    rng = np.random.default_rng(5)
    train, test = (
        {
            "age": rng.normal(4000, 900, 600),
            "pay": ["" if i < gaps else rng.normal(5000, 900) for i in range(600)],
        }
        for gaps in (30, 72)
    )
    write(mmdkit, "new.csv", {"age": [4000], "pay": [5000]})
    result = kmm(mmdkit, train, test, "--missing", "mean", "--at", "new.csv")
    assert np.sum(result["weights"][:30]) / 600 == approx(0.12, abs=0.01)
    assert result["balance"][-1]["feature"] == "pay is missing" and len(result["weights_at"]) == 1


def test_identical_rows_get_equal_weights(mmdkit):
    rng = np.random.default_rng(6)
    x, z = rng.integers(0, 5, (2500, 2)), rng.binomial(4, 0.7, (200, 2))
    result = kmm(mmdkit, table(x), table(z), "--ridge", 0, "--bandwidth", 1)
    assert len({(*row, weight) for row, weight in zip(x, result["weights"], strict=True)}) == 25
    assert kmm(mmdkit, table(x), table(z), "--ridge", 0, "--bandwidth", 1, ranks=3) == result


def test_a_sampling_weight_counts_as_copies_of_a_test_row(mmdkit):
    rng = np.random.default_rng(7)
    x, z, copies = rng.normal(size=(120, 2)), rng.normal(0.4, 1, (80, 2)), rng.integers(0, 4, 80)
    train, options = table(x, y=x.sum(1) ** 2), ("--bandwidth", 1, "--tolerance", 1e-12, "--outcome", "y")
    weighted = kmm(mmdkit, train, table(z, w=copies), "--weights", "w", *options)
    copied = kmm(mmdkit, train, table(np.repeat(z, copies, 0)), *options)
    assert weighted["weights"] == approx(copied["weights"], abs=1e-3)
    for part in (
        lambda r: r["mmd2_before"],
        lambda r: r["effect"]["estimate"],
        lambda r: r["balance"][0]["ks_before"],
    ):
        assert part(weighted) == approx(part(copied), rel=1e-4)


def test_the_ridge_draws_the_weights_to_the_training_rows_own(mmdkit):
    rng = np.random.default_rng(8)
    x, z, own = rng.normal(size=(50, 1)), rng.normal(0.4, 1, (40, 1)), rng.uniform(1, 9, 50)
    result = kmm(
        mmdkit,
        table(x, w=own),
        table(z),
        "--weights",
        "w",
        "--ridge",
        1e6,
        "--bandwidth",
        1,
        "--tolerance",
        0,
    )
    assert result["weights"] == approx(own / own.mean(), abs=1e-3)
    contrast, pooled = np.r_[own / own.sum(), -np.ones(40) / 40], np.r_[x, z]
    assert result["mmd2_before"] == approx(contrast @ np.exp(-((pooled - pooled.T) ** 2) / 2) @ contrast)
    assert result["mmd2"] == approx(result["mmd2_before"], rel=1e-3)
    write(mmdkit, "train.csv", table(x, w=[-1, *own[1:]]))
    assert "positive" in mmdkit.error(3, "kmm", "train.csv", "test.csv", "--weights", "w")


def test_steps_in_single_precision_end_on_the_exact_objective_and_gap(mmdkit):
    rng = np.random.default_rng(9)
    x, z = rng.normal(size=(4096, 32)), rng.normal(0.1, 1, (300, 32))
    np.save(mmdkit.folder / "x.npy", x)
    np.save(mmdkit.folder / "z.npy", z)
    arguments = "kmm", "x.npy", "z.npy", "--bandwidth", 8, "--ridge", 10, "--tolerance", 1e-12
    result = mmdkit.answer(*arguments)
    pooled, weights = np.r_[x, z], np.array(result["weights"])
    contrast = np.r_[weights / 4096, -np.ones(300) / 300]
    sums = np.concatenate(
        [np.exp(-cdist(rows, pooled, "sqeuclidean") / 128) @ contrast for rows in np.array_split(pooled, 8)]
    )
    assert result["converged"] and result["mmd2"] == approx(contrast @ sums, abs=1e-13)
    # At the minimum, every weight that is off its bounds has the same gradient.
    assert np.ptp((4096 * sums[:4096] + 10 * weights)[weights > 0]) < 1e-3
    assert mmdkit.answer(*arguments, "--memory", "100M", "--threads", 1, ranks=2) == result


def test_repeated_rows_of_a_subject_leave_the_interval_as_it_is(mmdkit):
    rng = np.random.default_rng(9)
    x, z = rng.normal(size=(60, 2)), rng.normal(0.3, 1, (40, 2))
    sides = [
        table(rows, y=rows.sum(1) + rng.normal(size=len(rows)), patient=first + np.arange(len(rows)))
        for rows, first in ((x, 100), (z, 200))
    ]
    fourfold = [{name: np.repeat(cells, 4) for name, cells in side.items()} for side in sides]
    options = "--outcome", "y", "--bandwidth", 1.5, "--tolerance", 1e-12
    once = kmm(mmdkit, *sides, *options, "--ridge", 0.5)["effect"]
    # Four copies of each row need four times the ridge to get the same weights.
    repeated = kmm(mmdkit, *fourfold, *options, "--ridge", 2)
    assert repeated["options"]["subject"] == "patient"
    assert repeated["effect"]["interval"] == approx(once["interval"], abs=1e-4)
    as_rows = kmm(mmdkit, *fourfold, *options, "--ridge", 2, "--subject", "none")["effect"]
    assert as_rows["standard_error"] == approx(once["standard_error"] / 2, rel=0.05)
