"""The default test: its views against plain NumPy, where it says a difference lies, and its verdicts."""

import csv
import itertools

import numpy as np
import pytest
from background import stopping_after
from plain_mmd import (
    all_labelings,
    centred_labels,
    exact_p,
    gram,
    median_distance,
    save_pair,
    save_table,
    studentised,
    unbiased,
    within_strata,
)
from pytest import approx
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from screen_data import save_screen


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def view_of(result, name):
    return next(view for view in result["views"] if view["view"] == name)


def scale_count(z, sigma):
    squared = pdist(z) ** 2
    for count in range(10):
        k = np.exp(-squared * 4 ** (count + 1) / (2 * sigma**2))
        if (len(z) - 1) * k.mean() ** 2 < 3 * (k**2).mean():
            return count
    return 10


def plain_views(z):
    """Each view's statistic as a function of the labels, under its name, bandwidth and weight."""
    sigma = median_distance(z)
    ranks = stats.rankdata(z, axis=0) - (len(z) + 1) / 2
    pairs = itertools.combinations_with_replacement(range(z.shape[1]), 2)
    products = np.column_stack([ranks[:, a] * ranks[:, b] for a, b in pairs])

    def largest(table):
        return lambda in_x: abs(centred_labels(in_x) @ stats.zscore(table)).max()

    def at(width):
        k = gram(z, sigma=width)
        return lambda in_x: unbiased(k, in_x)

    widths = [sigma / 2**s for s in range(1, 1 + scale_count(z, sigma))]
    return [
        ("kernel", sigma, 2, at(sigma)),
        *[("scales", width, 1, at(width)) for width in widths],
        ("spread", sigma, 1, largest(gram(z, sigma=sigma).sum(1))),
        ("features", None, 1, largest(z)),
        ("pairs", None, 1, largest(products)),
    ]


@pytest.mark.parametrize(("seed", "m", "n"), [(0, 6, 6), (1, 4, 9), (2, 7, 5)])
def test_every_view_and_the_score_are_those_of_the_definitions(mmdkit, seed, m, n):
    z, in_x = normal(seed, m + n, 2), np.arange(m + n) < m
    z[:m, 1] += 0.8
    result = mmdkit.result("test", *save_pair(mmdkit.folder, z[:m], z[m:]))
    labelings, expected = [in_x, *all_labelings(in_x)], plain_views(z)
    assert result["exact"] and len(result["views"]) == len(expected) > 4
    scores = 0
    for name, width, weight, statistic in expected:
        values = np.array([statistic(labels) for labels in labelings])
        (view,) = [v for v in result["views"] if v["view"] == name and v["bandwidth"] == approx(width)]
        assert view["p_value"] == approx(np.mean(values[1:] >= values[0] - 1e-7 * values.std()))
        shape = 4 / max(stats.skew(values[1:]), 0.05) ** 2
        over_mean = 1 + (values - values[1:].mean()) / values[1:].std() / np.sqrt(shape)
        scores += weight / stats.norm.sf((np.cbrt(over_mean) - 1 + 1 / (9 * shape)) * 3 * np.sqrt(shape))
    assert result["p_value"] == approx(np.mean(scores[1:] >= scores[0] * (1 - 1e-7)))
    assert [view["p_value"] for view in result["views"]] == sorted(v["p_value"] for v in result["views"])


@pytest.mark.parametrize(
    "options", ["--bandwidth median", "--kernel gaussian", "--views kernel", "--gamma 0.1"]
)
def test_a_named_kernel_gives_the_test_of_that_kernel(mmdkit, options):
    pair = save_pair(mmdkit.folder, normal(0, 30, 3), normal(1, 25, 3))
    default, named = mmdkit.result("test", *pair), mmdkit.result("test", *pair, *options.split())
    assert named["options"]["views"] == "kernel" and [view["view"] for view in named["views"]] == ["kernel"]
    if "gamma" not in options:
        assert named["p_value"] == view_of(default, "kernel")["p_value"]
        assert [named[key] for key in ("mmd2", "share", "kernel")] == [
            default[key] for key in ("mmd2", "share", "kernel")
        ]


def test_the_views_follow_the_options_and_the_data(mmdkit):
    def kinds(*arguments):
        return {view["view"] for view in mmdkit.result("test", *arguments)["views"]} - {"scales"}

    narrow = save_pair(mmdkit.folder, normal(0, 12, 3), normal(1, 12, 3))
    wide = save_pair(mmdkit.folder, normal(0, 12, 129), normal(1, 12, 129), "wide.h5")
    assert kinds(*wide) == {"kernel", "spread", "features"}
    assert kinds(*narrow, "--distance", "manhattan") == {"kernel", "spread"}
    assert kinds(*narrow, "--views", "Pairs,spread") == {"spread", "pairs"}
    assert kinds(*narrow, "--kernel", "energy", "--views", "all") == {"kernel", "spread", "features", "pairs"}
    assert "gaussian" in mmdkit.error(2, "test", *narrow, "--kernel", "energy", "--views", "scales")
    assert "--method" in mmdkit.error(2, "test", *narrow, "--method", "hotelling", "--views", "spread")
    assert "128" in mmdkit.error(2, "test", *wide, "--views", "pairs")
    assert "pairs" in mmdkit.error(2, "test", *narrow, "--views", "genes")


def changed(kind):
    """Two samples that differ in one way, which the median kernel hardly sees."""
    x, y = normal(3, 2, 150, 30)
    if kind == "features":
        x, y = 1000 * x, 1000 * y
        x[:, 7], y[:, 7] = x[:, 7] / 1e4, y[:, 7] / 1e4 + 1
    elif kind == "spread":
        y *= 1.12
    elif kind == "pairs":
        y[:, 5] = 0.8 * y[:, 2] + 0.6 * y[:, 5]
    else:
        x, y = x[:, :1], np.round(2 * y[:, :1]) / 2 + y[:, 1:2] / 50
    return x, y


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("features", "in g7 (higher in b)"),
        ("spread", "in the spread (wider in b)"),
        ("pairs", "in how g2 and g5 go together (more positively in b)"),
        ("scales", "at a fine scale"),
    ],
)
def test_the_summary_says_where_the_difference_lies(mmdkit, kind, words):
    table = save_table(mmdkit.folder, np.vstack(changed(kind)), group=np.repeat(["a", "b"], 150))
    line = "test", table, "--by", "group", "--transform", "none"
    summary = " ".join(mmdkit.run(*line, "--out", "out").stdout.split())
    result = mmdkit.result(*line)
    assert result["reject"] and result["views"][0]["view"] == kind
    assert view_of(result, "kernel")["p_value"] > 0.05
    assert f"a and b differ (p = {result['p_value']}). The difference lies most clearly {words}" in summary
    assert (mmdkit.folder / "out/figure_views.svg").exists()


def test_a_large_shift_is_not_called_fine(mmdkit):
    x, y = normal(0, 2, 500, 5)
    y[:, 4] += 10
    assert "at a fine scale" not in mmdkit.run("test", *save_pair(mmdkit.folder, x, y)).stdout


@pytest.mark.parametrize("bins", ["0", "14"])
def test_strata_take_the_u_centred_statistic_at_their_own_median(mmdkit, bins):
    site, in_x = np.array([0, 0, 1, 1, 1, *[0] * 5, *[1] * 4]), np.arange(14) < 5
    z = normal(5, 14, 3) + 20 * site[:, None]
    table = save_table(mmdkit.folder, z, group=np.where(in_x, "a", "b"), site=site)
    result = mmdkit.result("test", table, "--by", "group", "--strata", "site", "--bins", bins)
    sigma = np.median(np.concatenate([pdist(z[site == level]) for level in (0, 1)]))
    assert result["exact"] and result["kernel"]["bandwidth"] == approx(sigma)
    for view in result["views"]:
        if view["view"] in ("kernel", "scales"):
            k = gram(z, sigma=view["bandwidth"])
            assert view["p_value"] == approx(
                exact_p(lambda labels, k=k: within_strata(k, labels, site), in_x, site)
            )


@pytest.mark.parametrize("rows_of_unit", [3, 50])
def test_subjects_take_the_studentised_statistic_in_every_command(mmdkit, rows_of_unit):
    subject = np.repeat(np.arange(11), [2] * 4 + [2 * rows_of_unit] * 7)
    in_x, z = np.arange(11) < 4, normal(6, len(subject), 1) + normal(7, 11, 1)[subject]
    table = save_table(mmdkit.folder, z, group=np.where(in_x[subject], "a", "b"), donor=subject)
    line = table, "--by", "group", "--subject", "donor"
    means = np.equal.outer(np.arange(11), subject) / np.bincount(subject)[:, None]

    def expected(sigma):
        k = means @ gram(z, sigma=sigma) @ means.T
        return approx(exact_p(lambda labels: studentised(k, labels), in_x))

    result = mmdkit.result("explain", *line)
    assert {view["view"] for view in result["views"]} == {"kernel", "scales"}
    assert all(view["p_value"] == expected(view["bandwidth"]) for view in result["views"])
    assert result["features"][0]["p_value"] == expected(result["features"][0]["bandwidth"])
    assert mmdkit.result("test", *line, "--bandwidth", 2)["p_value"] == expected(2)
    assert mmdkit.result("test", *line, "--bandwidth", 2, "--landmarks", 64)["p_value"] == expected(2)
    assert mmdkit.result("compare", *line, "--bandwidth", 2)["p_value"] == expected(2)


@pytest.mark.parametrize("paired", [False, True])
def test_subjects_with_equal_replicates_have_the_view_of_their_means(mmdkit, paired):
    unit, in_x = np.repeat(np.arange(12), 3), np.arange(12) < 6
    donor = np.arange(12) % 6 if paired else np.arange(12)
    z = normal(1, 36, 40) + normal(2, 12, 40)[donor][unit]
    z[:18, 7] += 5
    table = save_table(mmdkit.folder, z, group=np.where(in_x[unit], "a", "b"), donor=donor[unit])
    result = mmdkit.result("test", table, "--by", "group")
    means = z.reshape(12, 3, 40).mean(1)
    means -= np.tile(means[:6] + means[6:], (2, 1)) / 2 if paired else means.mean(0)
    sums = means / np.sqrt((means**2).sum(0))
    expected = exact_p(lambda labels: abs(labels @ sums).max(), in_x, donor if paired else np.zeros(12))
    assert view_of(result, "features")["p_value"] == approx(expected)
    assert view_of(result, "features")["feature"].endswith("7") and result["reject"]


@pytest.mark.parametrize("subjects", [14, 1100])
def test_a_change_within_subjects_is_found_beside_large_differences_between_them(mmdkit, subjects):
    z = 10 * np.tile(normal(3, subjects, 4), (2, 1)) + normal(4, 2 * subjects, 4) / 3
    z[subjects:, 2] += 1.2
    time, donor = np.repeat(["pre", "post"], subjects), np.tile(np.arange(subjects), 2)
    result = mmdkit.result("explain", save_table(mmdkit.folder, z, time=time, donor=donor), "--by", "time")
    assert view_of(result, "features")["feature"].endswith("2") and result["p_value"] < 0.01
    assert [one["name"][-1] for one in result["features"] if one["p_adjusted"] < 0.01] == ["2"]


def test_two_levels_of_a_category_are_not_said_to_go_together(mmdkit):
    level = np.repeat(list("uvwuvw"), [100, 100, 100, 140, 140, 20])
    table = save_table(mmdkit.folder, normal(5, 600, 1), group=np.repeat(["a", "b"], 300), kind=level)
    summary = mmdkit.run("test", table, "--by", "group", "--views", "kernel,pairs").stdout
    assert "kind" in summary.split("Chosen")[0] and "go together" not in summary


def test_bins_are_the_default_for_many_rows_and_leave_the_estimates_exact(mmdkit):
    x, y = normal(0, 1300, 4), normal(1, 1000, 4)
    y[:, 3] += 0.3
    pair = save_pair(mmdkit.folder, x, y)
    binned, by_rows = mmdkit.result("test", *pair), mmdkit.result("test", *pair, "--bins", 0)
    assert 240 <= binned["bins"] <= 256 and by_rows["bins"] == 0 and not binned["approximate"]
    k = gram(np.vstack([x, y]), sigma=binned["kernel"]["bandwidth"])
    assert binned["mmd2"] == approx(unbiased(k, np.arange(2300) < 1300), abs=1e-14)
    assert binned["kernel"] == by_rows["kernel"] and binned["variance"] == approx(by_rows["variance"])
    assert view_of(binned, "features")["feature"] == view_of(by_rows, "features")["feature"]
    assert binned["p_value"] == by_rows["p_value"] == 0.001
    mmdkit.run("test", *pair, "--out", "out")
    assert "whole bins were permuted" in (mmdkit.folder / "out/report.html").read_text()


def test_a_group_of_a_few_rows_is_tested_against_very_many(mmdkit):
    result = mmdkit.result("test", *save_pair(mmdkit.folder, normal(0, 12, 4) + 1.5, normal(1, 5000, 4)))
    assert result["p_value"] == 0.001 and result["bins"] > 250


@pytest.mark.parametrize(
    ("rows", "options"), [(700, ""), (2400, ""), (2400, "--strata site"), (2400, "--subject donor")]
)
def test_the_views_give_the_same_bits_on_any_layout_and_after_a_stop(mmdkit, rows, options):
    z, donor = normal(2, rows, 40 if options else 6), np.arange(rows) // 2 % (rows // 2)
    cells = save_screen(mmdkit.folder / "cells.h5", z, group=donor % 2, site=donor % 3, donor=donor)
    line = "test", cells, "--by", "group", "--permutations", 199, *options.split()
    expected = mmdkit.answer(*line, "--threads", 1)
    assert len(expected["views"]) > 2 and (expected["bins"] > 0) == (rows > 2000)
    assert mmdkit.answer(*line, "--threads", 2, ranks=3) == expected
    least = mmdkit.error(4, *line, "--memory", "1M").split("--memory ")[1].split()[0].strip(",;")
    assert mmdkit.answer(*line, "--memory", least) == expected
    with stopping_after(mmdkit, 12):
        mmdkit.run(*line, "--out", "out", code=75)
    assert mmdkit.answer(*line, "--out", "out", "--resume", ranks=2) == expected


def groups_table(mmdkit, samples, **columns):
    names = np.repeat([f"G{i:02}" for i in range(len(samples))], [len(sample) for sample in samples])
    return save_table(mmdkit.folder, np.vstack(samples), group=names, **columns), "--by", "group"


def test_compare_draws_on_until_the_correction_can_be_passed(mmdkit):
    line = groups_table(mmdkit, [normal(i, 30, 2) + 10 * min(i, 10) for i in range(12)])
    result = mmdkit.result("compare", *line)
    *apart, alike = result["comparisons"]
    assert all(pair["reject"] for pair in apart) and len(apart) == 65
    assert alike["reject"] is False and alike["permutations"] < 999
    capped = mmdkit.result("compare", *line, "--permutations", 999, "--fail-on-difference", code=3)
    assert capped["reject"] is None and max(pair["permutations"] for pair in capped["comparisons"]) == 999
    assert "cannot be tested" in mmdkit.run("compare", *line, "--permutations", 999).stdout


def test_a_lone_hit_is_found_among_many_groups_and_among_many_features(mmdkit):
    group = np.repeat(np.arange(601), [400] + [5] * 600)
    cells = save_screen(
        mmdkit.folder / "cells.h5", normal(0, len(group), 3) + 10 * (group == 77)[:, None], group=group
    )
    tests = mmdkit.result("screen", cells, "--by", "group", "--control", 0)["tests"]
    assert [test["group"] for test in tests if test["reject"]] == ["77"]
    assert np.median([test["permutations"] for test in tests]) < 200

    x, y = normal(1, 2, 20, 1500)
    y[:, 9] += 10
    features = mmdkit.result("explain", *save_pair(mmdkit.folder, x, y))["features"]
    assert features[0]["p_adjusted"] <= 0.05 < features[1]["p_adjusted"]


def test_a_screen_finds_one_feature_and_the_spread_as_its_own_tests_do(mmdkit):
    group = np.repeat(np.arange(7), [800] + [60] * 6)
    z, lane = normal(0, len(group), 40), np.arange(len(group)) % 3
    z[group == 2, 11] += 0.8
    z[group == 5] *= 1.12
    cells = save_screen(mmdkit.folder / "cells.h5", z + 5 * lane[:, None], group=group, lane=lane)
    line = "screen", cells, "--by", "group", "--control", 0, "--strata", "lane", "--bandwidth", 9, "--views"
    shared, own = (
        {test["group"]: test for test in mmdkit.result(*line, views)["tests"]}
        for views in ("all", "kernel,spread,features,pairs")
    )
    assert {name: test["view"] for name, test in shared.items() if test["reject"]} == {
        "2": "features",
        "5": "spread",
    }
    for name, view in ("2", "features"), ("5", "spread"):
        # Both take a thousand draws or more, whose mean and deviation are good to a few per cent.
        assert view_of(shared[name], view)["z"] == approx(view_of(own[name], view)["z"], rel=0.15)
    assert view_of(shared["2"], "features")["feature"] == view_of(own["2"], "features")["feature"]


@pytest.mark.parametrize(
    ("options", "subjects", "noun"),
    [
        ("", range(6), "samples"),
        ("--subject id", [0, 1, 2, 3, 4] * 2, "subjects"),
        ("--subject id", np.arange(24) // 4, "subjects"),
    ],
)
def test_a_design_that_cannot_reject_says_so(mmdkit, options, subjects, noun):
    side = np.arange(len(subjects)) >= len(subjects) // 2
    columns = {"id": [f"s{subject}" for subject in subjects]} if options else {}
    table = save_table(
        mmdkit.folder, normal(0, len(side), 3) + 50 * side[:, None], group=np.where(side, "b", "a"), **columns
    )
    line = "test", table, "--by", "group", *options.split()
    result, summary = mmdkit.result(*line), " ".join(mmdkit.run(*line).stdout.split())
    assert result["reject"] is None and result["share"] > 0.5
    assert f"cannot be tested: there are too few {noun}" in summary and "No difference" not in summary
    assert f"at least 4 {noun} in each group, or 6 matched pairs" in summary
    mmdkit.run(*line, "--fail-on-difference", "--out", "out", code=3)
    mmdkit.run(*line, "--fail-on-difference", "--out", "out", "--resume", code=3)


def test_a_small_level_gets_the_permutations_that_it_needs(mmdkit):
    pair = save_pair(mmdkit.folder, normal(0, 20, 2), normal(1, 20, 2) + 5)
    assert mmdkit.result("test", *pair, "--alpha", 0.0005)["reject"]
    assert mmdkit.result("test", *pair, "--alpha", 0.0005, "--permutations", 999)["reject"] is None


def test_all_of_very_many_labelings_count_in_a_view(mmdkit):
    """There are 184,756, in two rounds. The view of one feature ranks them by the gap of the means."""
    x, y = normal(0, 10, 1), normal(1, 10, 1) + 0.7
    result = mmdkit.result("test", *save_pair(mmdkit.folder, x, y), "--permutations", 200_000)
    z = np.vstack([x, y])[:, 0]
    gaps = np.abs((z - z.mean())[np.array(list(itertools.combinations(range(20), 10)))].sum(axis=1))
    [found] = [view["p_value"] for view in result["views"] if view["view"] == "features"]
    assert result["exact"] and found == approx(np.mean(gaps >= gaps[0] - 1e-9), abs=1e-5)


def plain_separability(z, in_x):
    sigma, best = median_distance(z), 0.5
    for scale in range(1 + scale_count(z, sigma)):
        k = gram(z, sigma=sigma / 2**scale) - np.eye(len(z))
        to_x, to_y = (k @ side / (side.sum() - side) for side in (in_x * 1, ~in_x * 1))
        scores = (to_x - to_y) / (to_x + to_y)
        best = max(best, np.mean(np.greater.outer(scores[in_x], scores[~in_x])))
    return best


@pytest.mark.parametrize(
    ("spread", "features", "bins"), [(1.0, 6, 0), (1.4, 6, 0), (3.0, 6, 0), (1.1, 40, 0), (1.1, 40, 30)]
)
def test_separability_is_the_area_under_the_curve_of_the_witness(mmdkit, spread, features, bins):
    """With 40 features it takes the test's own distances, whose order the bins change."""
    x, y = normal(0, 70, features), spread * normal(1, 110, features)
    pair = save_pair(mmdkit.folder, x, y)
    result = mmdkit.result("test", *pair, "--views", "kernel,scales", "--bins", bins)
    assert result["separability"] == approx(
        plain_separability(np.vstack([x, y]), np.arange(180) < 70), abs=1e-3
    )


@pytest.mark.parametrize("command", ["test", "test --bandwidth median", "sweep", "compare"])
def test_groups_that_can_be_told_apart_are_never_under_the_margin(mmdkit, command):
    x, y = normal(0, 2, 700, 2)
    x[:, 1] = np.round(1.5 * x[:, 1]) / 1.5
    line = *command.split(), *groups_table(mmdkit, [x, y]), "--margin", 0.05
    result = mmdkit.result(*line, "--fail-on-difference", code=6)
    verdict = result["comparisons"][0] if command == "compare" else result
    assert (
        verdict["margin_verdict"] == "separable"
        and verdict["separability"] > 0.75
        and not verdict["equivalent"]
    )
    summary = mmdkit.run(*line).stdout
    assert "eparable" in summary and "May be pooled" not in summary


def test_a_feature_in_small_units_keeps_groups_from_being_under_the_margin(mmdkit):
    line = groups_table(mmdkit, changed("features"))
    result = mmdkit.result("test", *line, "--transform", "none", "--margin", 0.05)
    assert result["share_upper"] < 0.05 and result["margin_verdict"] == "separable"


def test_a_margin_decides_the_exit_status(mmdkit):
    pair = save_pair(mmdkit.folder, normal(0, 900, 3), normal(1, 900, 3) + 0.15)
    line = "test", *pair, "--fail-on-difference", "--margin"
    assert mmdkit.result(*line, 0.05)["reject"]
    assert mmdkit.result(*line, 0.004, code=6)["margin_verdict"] == "undecided"


def test_far_groups_do_not_hide_the_difference_of_two_near_ones(mmdkit):
    far = [normal(i, 200, 5) + 100 * i for i in (2, 3, 4)]
    line = groups_table(mmdkit, [normal(0, 200, 5), 1.5 * normal(1, 200, 5), *far])
    near = mmdkit.result("compare", *line, "--margin", 0.008)["comparisons"][0]
    assert near["share_upper"] < 0.008 and near["reject"] and near["margin_verdict"] == "over"


def test_the_table_of_distances_has_the_roots_of_the_differences(mmdkit):
    samples = [normal(0, 8, 10), normal(1, 8, 10), normal(2, 200, 10) + 0.4]
    line = groups_table(mmdkit, samples, site=np.arange(216) % 2)
    pairs = mmdkit.result("compare", *line, "--strata", "site", "--out", "out")["comparisons"]
    with open(mmdkit.folder / "out/distances.tsv") as file:
        table = np.array([row[1:] for row in csv.reader(file, delimiter="\t")][1:], float)
    assert table == approx(squareform([max(pair["difference"], 0) ** 0.5 for pair in pairs]))
