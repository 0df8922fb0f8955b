"""The estimators, nulls and classical methods of `mmdkit test`, and Gram matrices as input."""

import itertools

import h5py
import numpy as np
import pytest
from plain_mmd import centred, exact_p, gram, median_distance, save_pair, save_table, unbiased
from scipy import integrate, stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

CLASSICAL = ["ks", "hotelling", "fr-wolf", "fr-smirnov", "hall-tajvidi", "biau-gyorfi"]


def normal_pair(m, n, d, shift=0.4, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(m, d)), random.normal(size=(n, d)) + shift


def run(mmdkit, x, y, *options, **settings):
    return mmdkit.answer("test", *save_pair(mmdkit.folder, x, y), *options, **settings)


def first(m, n):
    return np.arange(m + n) < m


def core(x, y, kernel="gaussian"):
    """The matrix of h, with a zero diagonal."""
    z, m = np.vstack([x, y]), len(x)
    k = gram(z, kernel, median_distance(z))
    h = k[:m, :m] + k[m:, m:] - k[:m, m:] - k[m:, :m]
    return h - np.diag(np.diag(h))


def test_biased_estimator_is_tested_over_all_labelings(mmdkit):
    x, y = normal_pair(4, 6, 2)
    k = gram(np.vstack([x, y]))
    result = run(mmdkit, x, y, "--estimator", "biased", "--bandwidth", 1)
    assert result["statistic"] == pytest.approx(centred(k, first(4, 6)))
    assert result["p_value"] == pytest.approx(exact_p(lambda labels: centred(k, labels), first(4, 6)))


@pytest.mark.parametrize("kernel", ["gaussian", "energy", "linear", "polynomial"])
def test_normal_null_uses_the_paired_estimator_and_its_variance(mmdkit, kernel):
    x, y = normal_pair(170, 170, 3, shift=0.1)
    means = core(x, y, kernel).sum(axis=1) / 169
    variance = 4 * ((means**2).mean() - means.mean() ** 2) / 170
    result = run(mmdkit, x, y, "--null", "normal", "--kernel", kernel)
    assert (result["estimator"], result["null"], result["permutations"]) == ("paired", "normal", 0)
    assert result["statistic"] == pytest.approx(means.mean(), rel=1e-9)
    assert result["variance"] == pytest.approx(variance, rel=1e-9)
    assert result["p_value"] == pytest.approx(stats.norm.sf(means.mean() / variance**0.5))
    assert result["threshold"] == pytest.approx(stats.norm.isf(0.05) * variance**0.5)


def test_paired_estimator_is_permuted_by_swaps_within_pairs(mmdkit):
    x, y = normal_pair(7, 7, 2, shift=0.8)
    h = core(x, y)
    draws = np.array(
        [signs @ h @ signs / 42 for signs in map(np.array, itertools.product([1, -1], repeat=7))]
    )
    result = run(mmdkit, x, y, "--estimator", "paired", "--out", "out")
    assert result["exact"] and result["p_value"] == pytest.approx(np.mean(draws >= draws[0] - 1e-12))
    with h5py.File(mmdkit.folder / "out/result.h5") as file:
        assert np.sort(file["null"]) == pytest.approx(np.sort(draws[1:]))


def test_linear_estimator_is_a_mean_over_disjoint_pairs(mmdkit):
    # With Y constant at 0, only the pairing of the four rows of X matters, and there are three.
    x = np.array([0.3, 0.9, 2.0, 3.5])

    def h(a, b):
        return np.exp(-((a - b) ** 2) / 2) + 1 - np.exp(-(a**2) / 2) - np.exp(-(b**2) / 2)

    pairings = [np.array([h(*x[[0, j]]), h(*np.delete(x, [0, j]))]) for j in (1, 2, 3)]
    result = run(mmdkit, x, np.zeros(4), "--estimator", "linear", "--bandwidth", 1)
    (terms,) = (terms for terms in pairings if terms.mean() == pytest.approx(result["statistic"]))
    assert result["variance"] == pytest.approx(terms.var(ddof=1) / 2)
    assert result["null"] == "normal" and result["mmd2_biased"] is None


def test_linear_estimator_finds_the_population_value(mmdkit):
    x, y = normal_pair(40001, 40001, 1, shift=1.0)
    result = run(mmdkit, np.sort(x, axis=0), np.sort(y, axis=0), "--estimator", "linear", "--bandwidth", 1)
    truth = 2 / 3**0.5 * (1 - np.exp(-1 / 6))
    assert abs(result["mmd2"] - truth) < 4 * result["variance"] ** 0.5 < 0.03


@pytest.mark.parametrize(("null", "threshold"), [("hoeffding", 0.219), ("mcdiarmid", 0.154)])
def test_bounds_have_the_published_thresholds(mmdkit, null, threshold):
    x, y = normal_pair(1000, 1000, 1, shift=2.0)
    result = run(mmdkit, x, y, "--null", null)
    assert result["threshold"] == pytest.approx(threshold, abs=5e-4)
    assert result["reject"] and result["statistic"] > result["threshold"] and "loose" in result["caveat"]
    at_its_p = run(mmdkit, x, y, "--null", null, "--alpha", result["p_value"])
    assert at_its_p["threshold"] == pytest.approx(result["statistic"])


def test_gamma_null_has_the_moments_of_the_formula(mmdkit):
    x, y = normal_pair(90, 130, 4, shift=0.15)
    z, count = np.vstack([x, y]), 220
    k = gram(z, sigma=median_distance(z)) - np.eye(count)
    mean = (1 / 90 + 1 / 130) * (1 - k.sum() / (count * (count - 1)))
    hsic = (k**2).sum() + k.sum() ** 2 / ((count - 1) * (count - 2)) - 2 * (k @ k).sum() / (count - 2)
    variance = 2 * hsic / (count * (count - 3)) * (1 / (90 * 89) + 1 / (130 * 129) + 2 / (90 * 130))
    null = stats.gamma(mean**2 / variance, scale=variance / mean)
    result = run(mmdkit, x, y, "--null", "gamma")
    assert result["statistic"] == result["mmd2_biased"]
    assert (result["p_value"], result["threshold"]) == pytest.approx(
        (null.sf(result["statistic"]), null.isf(0.05))
    )


def test_ks_agrees_with_scipy_and_allows_for_ties(mmdkit):
    x, y = (sample.ravel() for sample in normal_pair(5, 7, 1, shift=1.0))
    reference = stats.ks_2samp(x, y, method="exact")
    result = run(mmdkit, x, y, "--method", "ks")
    assert (result["statistic"], result["p_value"]) == pytest.approx((reference.statistic, reference.pvalue))
    assert result["kernel"] is None and result["mmd2"] is None

    z = np.round(np.concatenate([x, y]))
    grid = z[:, None] <= np.unique(z)
    tied = exact_p(lambda labels: abs(grid[labels].mean(0) - grid[~labels].mean(0)).max(), first(5, 7))
    assert run(mmdkit, z[:5], z[5:], "--method", "ks")["p_value"] == pytest.approx(tied)


def t_squared(z, in_x, ridge=False):
    x, y = z[in_x], z[~in_x]
    pooled = np.atleast_2d((len(x) - 1) * np.cov(x.T) + (len(y) - 1) * np.cov(y.T)) / (len(z) - 2)
    pooled += ridge * np.linalg.eigvalsh(pooled)[-1] * np.eye(len(pooled))
    gap = x.mean(0) - y.mean(0)
    return len(x) * len(y) / len(z) * gap @ np.linalg.solve(pooled, gap)


def test_hotelling_on_one_feature_is_students_t_test(mmdkit):
    x, y = normal_pair(20, 31, 1)
    reference = stats.ttest_ind(x.ravel(), y.ravel())
    result = run(mmdkit, x + 1e6, y + 1e6, "--method", "hotelling")
    assert (result["statistic"], result["details"]["f_p_value"]) == pytest.approx(
        (reference.statistic**2, reference.pvalue)
    )


@pytest.mark.parametrize("features", [3, 9, 40])
def test_hotelling_agrees_with_the_textbook_formula(mmdkit, features):
    x, y = normal_pair(4, 6, features)
    z, wide = np.vstack([x, y]), features >= 9
    result = run(mmdkit, x, y, "--method", "hotelling")
    assert result["statistic"] == pytest.approx(t_squared(z, first(4, 6), wide))
    assert result["p_value"] == pytest.approx(exact_p(lambda labels: t_squared(z, labels, wide), first(4, 6)))
    if wide:
        assert list(result["details"]) == ["ridge"] and "no F test" in result["caveat"]
    else:
        assert result["details"]["f_p_value"] == pytest.approx(stats.f.sf(result["statistic"] * 6 / 24, 3, 6))


def test_hotelling_leaves_out_redundant_features(mmdkit):
    x, y = normal_pair(15, 12, 2)
    padded = [np.column_stack([1e-6 * part, part.sum(axis=1), np.full(len(part), 0.1)]) for part in (x, y)]
    result = run(mmdkit, *padded, "--method", "hotelling")
    assert result["statistic"] == pytest.approx(t_squared(np.vstack([x, y]), first(15, 12)))
    assert result["details"]["f_df1"] == 2 and any("2 of 4" in warning for warning in result["warnings"])


def test_wolf_counts_the_runs_on_the_spanning_tree(mmdkit):
    x, y = normal_pair(5, 6, 2, shift=1.5)
    z = np.vstack([x, y])
    a, b = minimum_spanning_tree(cdist(z, z)).nonzero()
    runs = np.array(
        [1 + (np.isin(a, rows) != np.isin(b, rows)).sum() for rows in itertools.combinations(range(11), 5)]
    )
    result = run(mmdkit, x, y, "--method", "fr-wolf")
    assert (result["statistic"], result["p_value"]) == (runs[0], pytest.approx(np.mean(runs <= runs[0])))
    assert result["details"]["z"] == pytest.approx((runs[0] - runs.mean()) / runs.std())
    assert np.mean(runs < result["threshold"]) <= 0.05 < np.mean(runs <= result["threshold"])


def test_smirnov_walks_the_tree_with_short_branches_first(mmdkit):
    # A path 0..4 with a twig on its middle. From either end the order is X X Y (twig: X) Y Y, or
    # Y Y Y (twig: X) X X, where the gaps reach 2/3 and 1. With the twig last they would both be 2/3.
    x, y = [[0, 0], [1, 0], [2, 0.9]], [[2, 0], [3, 0], [4, 0]]
    found = {run(mmdkit, x, y, "--method", "fr-smirnov", "--seed", seed)["statistic"] for seed in range(6)}
    assert sorted(found) == pytest.approx([2 / 3, 1])
    x, y = normal_pair(20, 30, 1)
    on_a_line = run(mmdkit, x, y, "--method", "fr-smirnov")["statistic"]
    assert on_a_line == pytest.approx(stats.ks_2samp(x.ravel(), y.ravel()).statistic)


def test_hall_tajvidi_by_hand(mmdkit):
    # Each row's two nearest are its partner and then the other sample: counts 0 and 1 against 2/3 and 4/3.
    result = run(mmdkit, [0.0, 1.0], [10.0, 12.0], "--method", "hall-tajvidi")
    assert (result["statistic"], result["p_value"]) == pytest.approx((2 * (4 / 9 + 1 / 9), 2 / 6))


def test_biau_gyorfi_by_hand(mmdkit):
    # floor(4^0.8) = 3 cells of width 3, which hold 3, 1 and 0 of the four X, and 1, 1 and 3 of the five Y.
    result = run(mmdkit, [0.0, 1, 2, 4], [2.5, 5, 7, 8, 9], "--method", "biau-gyorfi")
    assert result["statistic"] == pytest.approx((3 / 4 - 1 / 5) + (1 / 4 - 1 / 5) + 3 / 5)


def test_parzen_is_the_integral_of_the_squared_difference(mmdkit):
    x, y = np.array([0.0, 1, 1.5]), np.array([0.5, 3, 4, 4.2])
    result = run(mmdkit, x, y, "--method", "parzen")
    window = stats.norm(scale=result["details"]["window"]).pdf
    integral = integrate.quad(lambda t: (window(t - x).mean() - window(t - y).mean()) ** 2, -20, 25)[0]
    assert result["details"]["l2_squared"] == pytest.approx(integral)


def test_classical_methods_honour_strata_and_subjects(mmdkit):
    z = np.random.default_rng(1).normal(size=(12, 2))
    in_x, site = np.arange(12) % 2 == 0, np.arange(12) // 6
    name = save_table(mmdkit.folder, z, group=np.where(in_x, "a", "b"), site=site, who=np.arange(12) // 2)
    for option, column, other, blocks in [
        ("--strata", "site", "who", site),
        ("--subject", "who", "site", np.arange(12) // 2),
    ]:
        result = mmdkit.result(
            "test", name, "--by", "group", "--method", "hotelling", option, column, "--ignore", other
        )
        assert result["p_value"] == pytest.approx(exact_p(lambda labels: t_squared(z, labels), in_x, blocks))


@pytest.mark.parametrize(
    "choice",
    [
        *(("--method", name) for name in CLASSICAL),
        ("--null", "gamma"),
        ("--null", "normal"),
        ("--estimator", "linear"),
    ],
)
def test_equal_rows_show_no_difference(mmdkit, choice):
    assert not run(mmdkit, np.full(12, 0.3), np.full(12, 0.3), *choice)["reject"]


@pytest.mark.parametrize(
    "choice",
    [
        ("--method", "hall-tajvidi"),
        ("--method", "hotelling"),
        ("--null", "gamma"),
        ("--estimator", "paired"),
        ("--estimator", "linear"),
    ],
)
def test_the_layout_changes_no_bit(mmdkit, choice):
    x, y = normal_pair(230, 230, 5, shift=0.05)
    assert run(mmdkit, x, y, *choice, "--threads", 2) == run(mmdkit, x, y, *choice, "--threads", 1, ranks=3)


@pytest.mark.parametrize(
    ("shape", "options", "alternative"),
    [
        ((5, 5, 2), "--method ks", "fr-smirnov"),
        ((5, 6, 2), "--estimator paired", "--estimator unbiased"),
        ((5, 6, 2), "--null hoeffding", "--null permutation"),
        ((3, 3, 2), "--estimator linear", "at least 4"),
        ((5, 5, 2), "--null mcdiarmid --kernel energy", "--kernel gaussian"),
        ((5, 5, 2), "--null gamma --estimator paired", "--estimator biased"),
        ((5, 5, 2), "--method hotelling --null normal", "--method mmd"),
        ((5, 5, 2), "--method fr-wolf --bandwidth 2", "--method mmd"),
        ((5, 5, 31), "--method biau-gyorfi", "--top-variance"),
        ((10001, 10000, 1), "--method fr-wolf", "at most 20,000 rows"),
        ((2501, 2500, 1), "--method hall-tajvidi", "at most 5,000 rows"),
    ],
)
def test_a_method_that_does_not_apply_names_the_alternative(mmdkit, shape, options, alternative):
    assert alternative in mmdkit.error(
        2, "test", *save_pair(mmdkit.folder, *normal_pair(*shape)), *options.split()
    )


def save_gram(mmdkit, k, groups, column_order=None):
    order = range(len(k)) if column_order is None else column_order
    lines = [",".join(["id", "class", *(f"s{j}" for j in order)])]
    lines += [",".join([f"s{i}", group, *map(repr, k[i, order].tolist())]) for i, group in enumerate(groups)]
    (mmdkit.folder / "gram.csv").write_text("\n".join(lines) + "\n")
    return "gram.csv", "--by", "class", "--kernel", "precomputed"


def test_gram_columns_follow_the_chosen_rows_on_any_layout(mmdkit):
    random = np.random.default_rng(2)
    z, groups = random.normal(size=(480, 3)), np.array(list("abc" * 160))
    k = gram(z, sigma=2.0)
    choice = "--groups", "c", "a"
    gram_run = "test", *save_gram(mmdkit, k, groups, random.permutation(480)), *choice
    rows_run = "test", save_table(mmdkit.folder, z, group=groups), "--by", "group", "--bandwidth", 2, *choice
    for options in [(), ("--null", "gamma"), ("--null", "normal"), ("--estimator", "linear")]:
        from_gram, from_rows = mmdkit.answer(*gram_run, *options), mmdkit.answer(*rows_run, *options)
        for key in ("mmd2", "statistic", "variance", "p_value"):
            assert from_gram[key] == pytest.approx(from_rows[key], rel=1e-8)
    assert mmdkit.answer(*gram_run) == mmdkit.answer(*gram_run, ranks=3)


def test_a_large_gram_matrix_is_read_in_tiles(mmdkit):
    z, in_x = np.random.default_rng(3).normal(size=(1500, 2)), np.arange(1500) % 3 == 0
    k = gram(z)
    with h5py.File(mmdkit.folder / "gram.h5", "w") as file:
        file["k"], file["class"] = k, np.where(in_x, 0, 1)
    arguments = "test", "gram.h5:/k", "--by", "class", "--kernel", "precomputed", "--permutations", 19
    result = mmdkit.answer(*arguments, "--memory", "8M", ranks=2)
    assert result["mmd2"] == pytest.approx(unbiased(k, in_x), abs=1e-13)
    assert result == mmdkit.answer(*arguments)


def test_what_is_no_gram_matrix_is_refused(mmdkit):
    z = np.random.default_rng(4).normal(size=(6, 2))
    k, groups = gram(z), "aaabbb"
    assert "square" in mmdkit.error(3, "test", *save_gram(mmdkit, k, groups, range(5)))
    assert "distances" in mmdkit.error(3, "test", *save_gram(mmdkit, cdist(z, z), groups))
    assert "--transform" in mmdkit.error(2, "test", *save_gram(mmdkit, k, groups), "--transform", "zscore")
    k[1, 4] += 0.01
    message = mmdkit.error(3, "test", *save_gram(mmdkit, k, groups))
    assert "symmetric" in message and '"s1"' in message and '"s4"' in message
