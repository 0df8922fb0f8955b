"""What `mmdkit kmm` says of its weights, and does with them: balance, new rows, outcomes and learners."""

import gzip
import json

import numpy as np
import pytest
from scipy.stats import ks_2samp
from tabular import warned
from test_kmm import KERNELS, learn, read_table, save, save_table, shifted


def test_balance_has_variance_ratios_and_distances_between_distributions(mmdkit):
    x, y = (np.c_[rows[:, 0], rows[:, 1].round(), np.ones(len(rows))] for rows in shifted(300, 90, 2))
    result = mmdkit.result(*save(mmdkit, x, y))
    b = np.array(result["weights"])
    for found, u, v in zip(result["balance"][:2], x.T, y.T, strict=False):
        gaps = [np.average(u <= point, weights=b) - np.mean(v <= point) for point in np.r_[u, v]]
        assert found["ks_before"] == pytest.approx(ks_2samp(u, v).statistic)
        assert found["ks_after"] == pytest.approx(max(np.abs(gaps)))
        assert found["variance_ratio_before"] == pytest.approx(u.var(ddof=1) / v.var(ddof=1))
        assert found["variance_ratio_after"] == pytest.approx(np.cov(u, aweights=b) / v.var(ddof=1))
    assert (result["balance"][2]["variance_ratio_after"], result["balance"][2]["ks_after"]) == (None, 0)


def test_an_imbalance_that_the_kernel_cannot_see_leads_the_summary(mmdkit):
    x, y = (rows * [1e4, 1] for rows in shifted(600, 400, 2))
    command = "kmm", save_table(mmdkit, "train.csv", x), save_table(mmdkit, "test.csv", y)
    result = mmdkit.result(*command, "--transform", "none")
    assert result["mmd2"] < result["mmd2_before"] / 100
    worst = result["worst_imbalance"]
    assert worst["feature"] == "f1" and abs(worst["after"]) > 0.4
    assert warned(result, 'leave an imbalance: "f1"') and warned(result, "hide it from the kernel")
    headline = mmdkit.run(*command, "--transform", "none").stdout.split("\n\n")[1]
    assert f'{abs(worst["after"]):.2f} standard deviations, in "f1"' in headline and "effective" in headline
    assert not warned(mmdkit.result(*command), "imbalance")


def test_equal_means_do_not_pass_for_balance(mmdkit):
    x, y = shifted(500, 500, 1, shift=0)
    command = *save(mmdkit, x, y / 4), "--kernel", "linear"
    assert warned(mmdkit.result(*command), "Kolmogorov-Smirnov")
    assert 'The distribution of "0" still differs' in mmdkit.run(*command).stdout


@pytest.mark.parametrize("options", ["", "--ridge 0", "--kernel linear", "--landmarks 48 --epsilon 0.1"])
def test_the_ridge_is_raised_just_enough_for_the_effective_size(mmdkit, options):
    command = *save(mmdkit, *shifted(200, 100, 2, shift=1.5)), *options.split()
    result = mmdkit.result(*command, "--min-ess", 0.6)
    b = np.array(result["weights"])
    assert 0.6 <= b.mean() ** 2 / np.mean(b**2) <= 0.61
    if "--ridge" not in options:
        assert mmdkit.result(*command, "--ridge", result["ridge"])["weights"] == result["weights"]
    assert mmdkit.result(*command, "--min-ess", 0.001)["weights"] == mmdkit.result(*command)["weights"]


def test_what_a_floor_on_the_effective_size_leaves_is_not_blamed_on_the_samples(mmdkit):
    command = save(mmdkit, *shifted(400, 400, 1, shift=0.7))
    assert not warned(mmdkit.result(*command), "overlap")
    assert warned(mmdkit.result(*command, "--min-ess", 0.97), "overlap", "a lower --min-ess")


@pytest.mark.parametrize(
    "options",
    [
        *(f"--kernel {name}" for name in KERNELS),
        "--max-weight 2 --epsilon 0.1",
        "--landmarks 24",
        "--min-ess 0.8",
    ],
)
def test_training_rows_get_their_own_weights_as_further_rows(mmdkit, options):
    x, y = shifted(200, 150, 3)
    np.save(mmdkit.folder / "at.npy", x[::-1])
    result = mmdkit.result(*save(mmdkit, x, y), "--at", "at.npy", "--transform", "zscore", *options.split())
    # The gap bounds the miss by m sqrt(gap / ridge).
    assert result["weights_at"][::-1] == pytest.approx(result["weights"], abs=5e-3)


def test_an_earlier_fit_weights_further_rows_as_its_own_run_would(mmdkit):
    x, y = shifted(400, 300, 2)
    np.save(mmdkit.folder / "at.npy", y[:9])
    call = save(mmdkit, x, y)
    together = mmdkit.result(*call, "--at", "at.npy")
    mmdkit.run(*call, "--tolerance", 1e-10, "--out", "fit")
    further = *call, "--fitted", "fit/result.json", "--at", "at.npy"
    for ranks in (1, 2):
        kept = mmdkit.result(*further, ranks=ranks)
        assert kept["weights_at"] == together["weights_at"] and "iterations" not in kept
    assert "another --ridge" in mmdkit.error(2, *further, "--ridge", 1)
    assert "with --at" in mmdkit.error(2, *further[:-2])


def test_new_rows_get_about_the_density_ratio(mmdkit):
    x, y = shifted(2000, 2000, 1)
    points = np.linspace(-1, 1.5, 6)
    np.save(mmdkit.folder / "at.npy", points)
    result = mmdkit.result(*save(mmdkit, x, y), "--at", "at.npy", "--ridge", 1, "--out", "out")
    ratio = np.exp(points**2 / 2 - (points - 0.5) ** 2 / (2 * 0.8**2)) / 0.8
    # About three standard errors of a local ratio of two samples of 2,000.
    assert result["weights_at"] == pytest.approx(ratio, rel=0.15, abs=0.08)
    assert [float(row["weight"]) for row in read_table(mmdkit.folder / "out/weights_at.tsv")] == result[
        "weights_at"
    ]


def test_further_rows_may_lack_levels_of_a_category(mmdkit):
    x, y = shifted(90, 60, 1)
    train, test = (
        save_table(mmdkit, "train.csv", x, ["a", "b", "c"] * 30),
        save_table(mmdkit, "test.csv", y, "abbc" * 15),
    )
    at = save_table(mmdkit, "at.csv", x[1::3], "b" * 30)
    for categorical in "y", "all":
        result = mmdkit.result("kmm", train, test, "--categorical", categorical, "--at", at)
        assert result["weights_at"] == pytest.approx(result["weights"][1::3], abs=5e-3)


def test_the_effect_on_a_linear_outcome_is_exact(mmdkit):
    x, y = shifted(300, 200, 2)
    u, v = x.sum(1), y.sum(1) + 2
    inputs = save_table(mmdkit, "train.csv", x, ["NA", *u[1:]]), save_table(mmdkit, "test.csv", y, v)
    result = mmdkit.result("kmm", *inputs, "--outcome", "y")
    effect, u = result["effect"], u[1:]
    assert result["d"] == 2 and warned(result, "outcome is missing in 1 row")
    assert effect["unweighted"] == pytest.approx(v.mean() - u.mean())
    assert effect["weighted"] == pytest.approx(2) and effect["standard_error"] == pytest.approx(0, abs=1e-12)
    text = save_table(mmdkit, "text.csv", y, ["yes"] * 200)
    assert '"yes"' in mmdkit.error(3, "kmm", inputs[0], text, "--outcome", "y")
    empty = save_table(mmdkit, "empty.csv", y, ["NA"] * 200)
    assert "training rows have no values" in mmdkit.error(3, "kmm", empty, inputs[0], "--outcome", "y")


def test_lalonde_comes_near_the_experiment(mmdkit, data):
    with gzip.open(data / "kmm/lalonde_nsw_psid_cps.csv.gz", "rt") as file:
        (mmdkit.folder / "men.csv").write_text("".join(row for row in file if not row.startswith("NSW,0")))
    options = "--by source --groups CPS NSW --ignore treat --transform zscore --outcome re78 --out out"
    assert "With CPS weighted to resemble NSW" in mmdkit.run("kmm", "men.csv", *options.split()).stdout
    effect = json.loads((mmdkit.folder / "out/result.json").read_text())["effect"]
    # The experiment with its own controls gives 1,794.
    assert round(effect["unweighted"]) == -8498
    assert abs(effect["weighted"] - 1794) < effect["standard_error"] / 2 < 400


@pytest.mark.parametrize("learner", ["ridge", "svc"])
def test_cross_validation_finds_the_penalty_that_the_noise_asks_for(mmdkit, learner):
    x, y = shifted(150, 300, 2, shift=0.2)
    signal, noise = np.sin(3 * np.r_[x, y][:, 0]), np.random.default_rng(1).normal(size=450)
    clean = np.sign(signal) if learner == "svc" else signal
    options = "--learner", learner, "--force", "--threads", 1
    fixed = learn(mmdkit, x, clean, y, *options, "--penalty", 1)[0]["learner"]
    result = learn(mmdkit, x, clean, y, *options)[0]
    assert result["options"]["penalty"] == "cv"
    for key in "unweighted", "weighted":
        chosen = result["learner"][f"penalty_{key}"]
        assert chosen <= 0.01 and result["learner"][key] < fixed[key] / 2
        assert (
            learn(mmdkit, x, clean, y, *options, "--penalty", chosen)[0]["learner"][key]
            == result["learner"][key]
        )
    # For a classifier of pure noise, most penalties have about the same error.
    if learner == "ridge":
        assert (
            learn(mmdkit, x, noise, y, *options, "--penalty", "cv")[0]["learner"]["penalty_unweighted"] >= 1
        )


def test_the_change_in_error_has_the_standard_error_of_paired_losses(mmdkit):
    x, y = shifted(100, 80, 2)
    labels = np.r_[x, y][:, 0] ** 2
    result, fits = learn(mmdkit, x, labels, y, "--learner", "least-squares")
    plain, weighted = ((found.astype(float) - labels[100:]) ** 2 for _, _, found in fits)
    assert result["learner"]["difference"] == pytest.approx(np.mean(weighted - plain))
    assert result["learner"]["standard_error"] == pytest.approx(np.std(weighted - plain, ddof=1) / 80**0.5)


def test_a_class_with_few_training_rows_gets_a_warning(mmdkit):
    x, y = shifted(60, 30, 2)
    result, _ = learn(mmdkit, x, ["a"] * 58 + ["b"] * 22 + ["c"] * 10, y, "--penalty", "cv")
    assert [row["training_rows"] for row in result["learner"]["classes"]] == [58, 2, 0]
    assert warned(result, 'too few training rows: under 10 for "b", "c"')


@pytest.mark.parametrize("learner", ["ridge", "svc"])
def test_layout_changes_no_bit_of_the_further_figures(mmdkit, learner):
    x, y = shifted(150 if learner == "ridge" else 20, 50, 5)
    inputs = save(mmdkit, np.c_[x, x[:, 0] > 0, x.sum(1)], np.c_[y, y[:, 0] > 0, y.sum(1)])
    np.save(mmdkit.folder / "at.npy", y)
    options = "--label 5 --outcome 6 --at at.npy --min-ess 0.5 --penalty cv --learner".split()
    expected = mmdkit.answer(*inputs, *options, learner, "--threads", 2)
    assert mmdkit.answer(*inputs, *options, learner, "--threads", 1, ranks=2) == expected


@pytest.mark.parametrize(
    "options", ["--min-ess 1", "--min-ess 0.5 --epsilon 1", "--at z.csv --ridge 0", "--penalty vc --label y"]
)
def test_bad_requests_are_refused_before_any_file_is_read(mmdkit, options):
    assert options.split()[0] in mmdkit.error(2, "kmm", "absent.csv", "absent2.csv", *options.split())
