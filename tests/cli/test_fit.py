"""`mmdkit fit` against numerical integration, and on samples of known origin."""

import h5py
import numpy as np
import pytest
from plain_mmd import median_distance, save_table
from scipy import optimize, signal, stats


def fit(mmdkit, values, model, *options, **settings):
    np.save(mmdkit.folder / "values.npy", np.asarray(values, float))
    return mmdkit.answer("fit", "values.npy", "--model", model, *options, **settings)


def distance(values, grid, masses, sigma):
    """The biased MMD^2 between a sample and masses on an even grid."""

    def kernel(gaps):
        return np.exp(-(gaps**2) / (2 * sigma**2))

    lags = (grid[1] - grid[0]) * np.arange(1 - len(grid), len(grid))
    own = signal.fftconvolve(masses, masses[::-1]) @ kernel(lags)
    return kernel(values[:, None] - values).mean() - 2 * kernel(values[:, None] - grid).mean(0) @ masses + own


FAMILIES = {
    "normal": (stats.norm, (3.0, 2.0)),
    "laplace": (stats.laplace, (3.0, 2.0)),
    "exponential": (lambda rate: stats.expon(scale=1 / rate), (0.5,)),
    "poisson": (stats.poisson, (4.0,)),
}


@pytest.mark.parametrize("model", FAMILIES)
def test_the_estimate_minimises_the_integrated_distance(mmdkit, model):
    family, truth = FAMILIES[model]
    values = family(*truth).rvs(60, random_state=1).astype(float)
    sigma = median_distance(values[:, None])
    edges = np.arange(-0.5, 60) if model == "poisson" else np.arange(-40, 50, 0.01)
    grid = (edges[1:] + edges[:-1]) / 2

    def loss(parameters):
        return distance(values, grid, np.diff(family(*parameters).cdf(edges)), sigma)

    result = fit(mmdkit, values, model, "--permutations", 0)
    found = np.array(list(result["parameters"].values()))
    # Cells of 0.01 leave errors of about 1e-6 in the integrals.
    assert result["mmd2_biased"] == pytest.approx(loss(found), abs=1e-5)
    assert optimize.approx_fprime(found, loss, 1e-6) == pytest.approx(0, abs=2e-5)
    assert all(loss(found * factor) > loss(found) for factor in (0.98, 1.02))
    assert result["converged"] and result["p_value"] is None


def test_a_tenth_of_gross_outliers_hardly_moves_the_mean(mmdkit):
    random = np.random.default_rng(2)
    values = np.r_[random.normal(5, 1, 900), random.normal(1000, 1, 99), 1e100]
    result = fit(mmdkit, values, "normal", "--permutations", 99)
    assert result["parameters"]["mean"] == pytest.approx(5, abs=0.15)
    assert result["reject"] and result["p_value"] == 0.01


@pytest.mark.parametrize("weights", [(0.5, 0.5), (0.9, 0.1), (0.1, 0.7, 0.2)])
def test_a_mixture_is_recovered(mmdkit, weights):
    random, count = np.random.default_rng(3), len(weights)
    means, sds = np.array([-3.0, 2.0, 8.0])[:count], np.array([1.0, 0.7, 1.5])[:count]
    part = random.choice(count, 5000, p=weights)
    result = fit(
        mmdkit, random.normal(means[part], sds[part]), "mixture", "--components", count, "--permutations", 39
    )
    for name, truth in [("weights", weights), ("means", means), ("sds", sds)]:
        errors = np.array(result["standard_errors"][name])
        assert np.all(abs(np.array(result["parameters"][name]) - truth) < 4 * errors) and errors.max() < 0.2


@pytest.mark.parametrize(
    ("model", "scale", "offset"), [("normal", 1e-3, 1.7e9), ("laplace", 1e12, 0), ("exponential", 1e-9, 0)]
)
def test_units_do_not_matter(mmdkit, model, scale, offset):
    values = np.random.default_rng(4).exponential(size=300)
    plain, moved = (
        fit(mmdkit, part, model, "--permutations", 0) for part in (values, values * scale + offset)
    )
    assert moved["mmd2"] == pytest.approx(plain["mmd2"], rel=1e-3)


@pytest.mark.parametrize("rate", [0.05, 3e5])
def test_poisson_rates_of_any_size(mmdkit, rate):
    result = fit(mmdkit, np.random.default_rng(5).poisson(rate, 2000), "poisson", "--permutations", 19)
    assert result["parameters"]["rate"] == pytest.approx(rate, abs=4 * (rate / 2000) ** 0.5)


@pytest.mark.parametrize("model", FAMILIES)
def test_the_bootstrap_draws_are_those_of_fresh_samples(mmdkit, model):
    family, truth = FAMILIES[model]
    samples = family(*truth).rvs((25, 100), random_state=6)
    fresh = [fit(mmdkit, values, model, "--permutations", 0)["statistic"] for values in samples]
    fit(mmdkit, samples[0], model, "--permutations", 299, "--out", "out")
    with h5py.File(mmdkit.folder / "out/result.h5") as file:
        assert stats.mannwhitneyu(fresh, file["null"][:]).pvalue > 0.005


def test_the_wrong_model_is_rejected_on_any_layout(mmdkit):
    values = np.random.default_rng(7).laplace(size=1500)
    result = fit(mmdkit, values, "normal", "--permutations", 99)
    assert result["reject"] and not fit(mmdkit, values, "laplace", "--permutations", 99)["reject"]
    assert result == fit(mmdkit, values, "normal", "--permutations", 99, ranks=3)


def test_components_too_narrow_for_the_kernel_get_a_warning(mmdkit):
    values = np.random.default_rng(8).normal(np.arange(300) % 3 * 1e5)
    result = fit(mmdkit, values, "mixture", "--components", 3, "--permutations", 0)
    assert result["parameters"]["means"] == pytest.approx([0, 1e5, 2e5], abs=10)
    assert any("--bandwidth" in warning for warning in result["warnings"])


def test_one_column_of_a_table(mmdkit):
    name = save_table(mmdkit.folder, [[np.nan, value] for value in (1, 2, 3, 4, 5)], town="abcde")
    result = mmdkit.result("fit", name, "--column", "g1", "--permutations", 0)
    assert result["parameters"]["mean"] == pytest.approx(3) and result["warnings"] == []


@pytest.mark.parametrize(
    ("values", "options", "code", "words"),
    [
        ([1, 2, 2.5, 4], "--model poisson", 3, "whole numbers"),
        ([1, 2, -3, 4], "--model exponential", 3, 'row "2"'),
        ([2, 2, 2, 2], "--model normal", 3, "every value"),
        ([1, 2, 3, 4], "--model mixture", 3, "at least 7 rows"),
        ([1, 2, 3, 4], "--model normal --components 2", 2, "--model mixture"),
        ([[1, 2], [3, 5], [4, 4], [7, 1]], "--model normal", 2, "--column"),
    ],
)
def test_what_cannot_be_fitted_is_refused(mmdkit, values, options, code, words):
    np.save(mmdkit.folder / "values.npy", np.array(values, float))
    assert words in mmdkit.error(code, "fit", "values.npy", *options.split())


def test_the_histogram_of_whole_numbers_has_one_bar_for_each(mmdkit):
    values = np.random.default_rng(0).binomial(20, 0.5, 4000)
    np.save(mmdkit.folder / "values.npy", values.astype(float))
    mmdkit.run("fit", "values.npy", "--permutations", 0, "--out", "out")
    rows = [line.split("\t") for line in (mmdkit.folder / "out/figure_model.tsv").read_text().splitlines()]
    heights = [float(row[2]) for row in rows if row[0] == "data"]
    assert heights == pytest.approx(np.bincount(values - values.min()) / 4000)
