"""`mmdkit test`."""

import json

import h5py
import numpy as np
import pytest
from plain_mmd import (
    centred,
    exact_p,
    gram,
    jackknife,
    jackknife_parts,
    median_distance,
    save_pair,
    save_table,
    unbiased,
)
from pytest import approx
from scipy.stats import t as student


def pair(mmdkit, x, y):
    return save_pair(mmdkit.folder, np.array(x, float), np.array(y, float))


def normal_pair(mmdkit, m, n, d):
    z = np.random.default_rng(m).standard_normal((m + n, d))
    z[m:] += 0.02
    return z, pair(mmdkit, z[:m], z[m:])


def test_equal_samples_give_a_negative_estimate(mmdkit):
    inputs = pair(mmdkit, range(4), range(4))
    result = mmdkit.result("test", *inputs, "--bandwidth", 1)
    assert result["mmd2"] == approx(-0.324885704821, abs=1e-12)
    assert result["mmd2_biased"] == approx(0, abs=1e-15)
    assert result["p_value"] == 1
    summary = mmdkit.run("test", *inputs, "--bandwidth", 1).stdout
    assert "negative" in summary and "No difference detected" in summary


def test_a_large_offset_costs_no_digits(mmdkit):
    x = np.arange(4) + 1.7e9
    result = mmdkit.result("test", *pair(mmdkit, x, x + 0.5), "--bandwidth", 1)
    assert result["mmd2"] == approx(-0.291385187643, abs=1e-12)
    assert result["mmd2_biased"] == approx(0.033500517178, abs=1e-12)


def test_ties_count_and_zero_distances_do_not(mmdkit):
    inputs = pair(mmdkit, [0] * 18 + [1] * 2, [0] * 14 + [1] * 6)
    result = mmdkit.result("test", *inputs, "--permutations", 99999)
    assert result["kernel"]["bandwidth"] == 1
    assert result["mmd2"] == approx(0.019052199635, abs=1e-12)
    assert result["p_value"] == approx(0.2351, abs=0.005)  # Fisher's exact test; 4 standard errors.


def test_p_is_never_zero(mmdkit):
    arguments = ["test", *pair(mmdkit, range(50), range(1000, 1050)), "--permutations", 99]
    assert mmdkit.result(*arguments)["p_value"] == 0.01
    assert "smallest possible" in mmdkit.run(*arguments).stdout
    mmdkit.run(*arguments, "--fail-on-difference", code=6)


def test_few_labelings_are_enumerated(mmdkit):
    result = mmdkit.result("test", *pair(mmdkit, range(4), range(100, 104)))
    assert (result["exact"], result["p_value"], result["reject"]) == (True, 2 / 70, True)
    result = mmdkit.result("test", *pair(mmdkit, [0, 1], range(10, 14)), "--bandwidth", 1)
    assert result["mmd2"] == approx(0.956759250071, abs=1e-12)
    assert (result["p_value"], result["variance"], result["interval"]) == (1 / 15, None, None)


@pytest.mark.parametrize("last, warned", [(0.7, False), (0.1, True)], ids=["all but one", "all"])
def test_equal_rows_tie(mmdkit, last, warned):
    result = mmdkit.result("test", *pair(mmdkit, [0.1] * 4, [0.1] * 3 + [last]))
    assert result["mmd2"] == approx(0, abs=1e-15)
    assert result["p_value"] == 1
    assert any("all rows are equal" in warning for warning in result["warnings"]) == warned


def test_one_row_is_refused_and_three_cannot_reject(mmdkit):
    assert "at least 2" in mmdkit.error(3, "test", *pair(mmdkit, [1], range(50)))
    result = mmdkit.result("test", *pair(mmdkit, [0, 1, 2], [7, 8, 9]))
    assert (result["p_value"], result["threshold"]) == (0.1, None)
    assert any("cannot go below 0.1" in warning for warning in result["warnings"])


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "imq", "energy", "linear", "polynomial"])
def test_each_kernel_follows_its_definition(mmdkit, kernel):
    z, inputs = normal_pair(mmdkit, 100, 61, 7)
    result = mmdkit.result("test", *inputs, "--kernel", kernel)
    k, in_x = gram(z, kernel, median_distance(z)), np.arange(161) < 100
    assert (result["m"], result["n"], result["d"]) == (100, 61, 7)
    assert result["mmd2"] == approx(unbiased(k, in_x), abs=1e-13)
    assert result["mmd2_biased"] == approx(centred(k, in_x), abs=1e-13)
    assert result["variance"] == approx(jackknife(k, in_x), rel=1e-9)
    parts = np.array(jackknife_parts(k, in_x))
    freedom = parts.sum() ** 2 / np.sum(parts**2 / [99, 60])
    reach = student.ppf(0.975, freedom) * parts.sum() ** 0.5
    half = reach**2 / (2 * (centred(k, in_x) - min(unbiased(k, in_x), 0)))
    assert result["interval"] == approx(unbiased(k, in_x) + np.array([-reach, half + np.hypot(half, reach)]))
    assert result["reject"] == (result["statistic"] > result["threshold"])

    k, in_x = gram(z[:9], kernel, median_distance(z[:9])), np.arange(9) < 5
    result = mmdkit.result("test", *pair(mmdkit, z[:5], z[5:9]), "--kernel", kernel)
    assert result["p_value"] == approx(exact_p(lambda labels: unbiased(k, labels), in_x))


@pytest.mark.parametrize("factor", [0.05, 100])
def test_narrow_and_wide_bandwidths_keep_their_p_values(mmdkit, factor):
    z, inputs = normal_pair(mmdkit, 6, 5, 20)
    sigma = factor * median_distance(z)
    k, in_x = gram(z, sigma=sigma), np.arange(11) < 6
    np.fill_diagonal(k, 0)
    scale = np.ptp(k[np.triu_indices(11, 1)])
    result = mmdkit.result("test", *inputs, "--bandwidth", repr(sigma))
    assert result["mmd2"] == approx(unbiased(k, in_x), rel=1e-9, abs=0)
    assert result["p_value"] == approx(exact_p(lambda labels: unbiased(k, labels) / scale, in_x))


def test_two_distant_clusters_keep_their_digits(mmdkit):
    z = np.random.default_rng(0).standard_normal((300, 9))
    z[::2] += 1e9
    for kernel in ("gaussian", "laplacian"):
        result = mmdkit.result("test", *pair(mmdkit, z[:140], z[140:]), "--bandwidth", 3, "--kernel", kernel)
        assert result["mmd2"] == approx(unbiased(gram(z, kernel, 3), np.arange(300) < 140), abs=1e-14)


def test_single_precision_is_close_and_says_so(mmdkit):
    _, inputs = normal_pair(mmdkit, 400, 300, 200)
    exact = mmdkit.result("test", *inputs)["mmd2"]
    for permutations in (0, 99):
        single = mmdkit.result("test", *inputs, "--precision", "single", "--permutations", permutations)
        assert 0 < abs(single["mmd2"] - exact) < 1e-7
    assert "single precision" in mmdkit.run("test", *inputs, "--precision", "single").stdout


@pytest.mark.parametrize(
    "shape, options",
    [
        ((130, 100, 300), []),  # Two tile rows, so the third rank has no rows.
        ((1900, 1300, 5), ["--permutations", 99]),
        ((700, 500, 600), ["--precision", "single"]),
    ],
)
def test_any_layout_gives_the_same_bits(mmdkit, shape, options):
    arguments = ["test", *normal_pair(mmdkit, *shape)[1], *options]
    expected = mmdkit.answer(*arguments, "--threads", 1)
    assert mmdkit.answer(*arguments, "--threads", 3) == expected
    for ranks, threads in ((2, 2), (3, 1), (5, 1)):
        assert mmdkit.answer(*arguments, "--threads", threads, ranks=ranks) == expected


def test_instruction_sets_agree_to_rounding(mmdkit):
    _, inputs = normal_pair(mmdkit, 200, 200, 30)
    best, portable = mmdkit.result("test", *inputs), mmdkit.result("test", *inputs, "--simd", "portable")
    assert portable["run"]["simd"] == "portable"
    assert portable["mmd2"] == approx(best["mmd2"], abs=1e-15)
    assert portable["p_value"] == best["p_value"]


def test_gamma_is_scikit_learns(mmdkit):
    inputs = pair(mmdkit, range(4), range(2, 9))
    assert mmdkit.answer("test", *inputs, "--gamma", 0.125) == mmdkit.answer(
        "test", *inputs, "--bandwidth", 2
    )


def test_the_command_line_wins_over_a_config_file(mmdkit):
    table = save_table(mmdkit.folder, range(30), kind=["a", "b c", "d"] * 10)
    (mmdkit.folder / "run.ini").write_text(
        f'\ufeff; A comment\r\n[test]\r\ninput = {table}\r\nBy = kind\r\ngroups = d "b c"\r\n'
        "kernel = Laplacian  # Another\r\npermutations = 19\r\nfail_on_difference = no\r\n"
    )
    result = mmdkit.result("test", "--config", "run.ini", "--permutations", 39)
    assert (result["groups"], result["kernel"]["name"], result["permutations"]) == (
        ["d", "b c"],
        "laplacian",
        39,
    )
    (mmdkit.folder / "run.ini").write_text("permutatons = 19\n")
    assert "permutatons" in mmdkit.error(2, "test", table, "--config", "run.ini")


def test_out_holds_the_result_and_the_null_statistics(mmdkit):
    result = mmdkit.result("test", *normal_pair(mmdkit, 30, 20, 3)[1], "--views", "kernel", "--out", "result")
    assert json.loads((mmdkit.folder / "result/result.json").read_text()) == result
    with h5py.File(mmdkit.folder / "result/result.h5") as file:
        assert (1 + np.sum(file["null"][:] >= result["mmd2"])) / 1000 == result["p_value"]


@pytest.mark.parametrize(
    "options, named",
    [
        ("--bandwidth 0", "positive"),
        ("--bandwidth -1", "positive"),
        ("--bandwidth wide", "wide"),
        ("--bandwidth nan", "nan"),
        ("--gamma 0", "--gamma"),
        ("--gamma 1 --bandwidth 1", "keep one"),
        ("--gamma 1 --kernel imq", "gaussian"),
        ("--kernel energy --bandwidth 2", "no bandwidth"),
        ("--kernel rbf", "gaussian"),
        ("--alpha 1", "--alpha"),
        ("--permutations -5", "--permutations"),
        ("--permutations 1e12", "--permutations"),
        ("--degree 0", "--degree"),
        ("--seed 1 --seed 2", "more than once"),
        ("--perm 9", "--perm"),
    ],
)
def test_wrong_usage_is_refused_before_any_file_is_read(mmdkit, options, named):
    assert named in mmdkit.error(2, "test", "no.csv", "such.csv", *options.split())


def test_overflow_is_an_error_on_any_rank(mmdkit):
    y = np.ones((300, 5))
    y[-40, 0] = 1e30
    inputs = pair(mmdkit, np.zeros((200, 5)), y)
    assert "overflows single" in mmdkit.error(3, "test", *inputs, "--precision", "single", ranks=3)
    inputs = pair(mmdkit, [1e100, 2e100], [1e100, 3e100])
    assert "overflow" in mmdkit.error(3, "test", *inputs, "--kernel", "polynomial")


def test_help_shows_examples_and_defaults(mmdkit):
    text = mmdkit.run("test", "--help").stdout
    assert "Examples:" in text and "(default: 999)" in " ".join(text.split())


def test_prostate_tumours_differ_from_normal_tissue(mmdkit, data):
    path = data / "microarray/prostate_singh2002.csv.gz"
    cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
    z, in_x = cells[:, 2:].astype(float), cells[:, 1] == cells[0, 1]
    result = mmdkit.answer("test", path, "--by", "class")
    assert result["kernel"]["bandwidth"] == approx(median_distance(z), rel=1e-14)
    assert result["mmd2"] == approx(unbiased(gram(z, sigma=median_distance(z)), in_x), abs=1e-14)
    assert result["p_value"] == 0.001
    assert mmdkit.answer("test", path, "--by", "class", ranks=3) == result
