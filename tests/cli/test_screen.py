"""`screen` of groups against a control and within parts, and the control that `compare` shares."""

import json

import h5py
import numpy as np
import pytest
from background import answer_after_stops
from plain_mmd import gram, save_table, u_centred, unbiased
from report_page import Page
from scipy.stats import ks_2samp
from screen_data import error_rates, save_screen, simulate

AGAINST = "--by", "group", "--control", 0


def screen_of(mmdkit, *arguments, **settings):
    values, columns = simulate(*arguments, **settings)
    return save_screen(mmdkit.folder / "screen.h5", values, **columns), values, columns


def by_group(tests):
    return {int(test["group"]): test for test in tests}


def benjamini_hochberg(p):
    return [min(1, *(q * len(p) / np.sum(p <= q) for q in p[p >= own])) for own in p]


def shuffled_statistics(k, in_x, strata, count=2000):
    """The statistic of the observed labels and of plain shuffles within strata."""
    random, labels = np.random.default_rng(0), np.tile(in_x, (count + 1, 1))
    blocks, shares = np.zeros(len(k)) if strata is None else strata, np.zeros(len(k))
    for rows in (blocks == block for block in np.unique(blocks)):
        labels[1:, rows], shares[rows] = random.permuted(labels[1:, rows], axis=1), in_x[rows].mean()
    marked = np.nonzero(labels)[1].reshape(len(labels), -1)
    if strata is None:
        k = k - np.diag(np.diag(k))
    within = np.array([k[rows[:, None], rows].sum() for rows in marked])
    if strata is not None:
        form = within - 2 * (k @ shares)[marked].sum(axis=1) + shares @ k @ shares
        return form / np.sum((in_x - shares) ** 2) ** 2
    across, m, n = k.sum(axis=0)[marked].sum(axis=1) - within, in_x.sum(), (~in_x).sum()
    return within / (m * (m - 1)) + (k.sum() - within - 2 * across) / (n * (n - 1)) - 2 * across / (m * n)


def check_against_shuffles(test, k, in_x, strata):
    observed, *draws = shuffled_statistics(k, in_x, strata)
    assert test["mmd2"] == pytest.approx(unbiased(k, in_x), rel=1e-9, abs=1e-13)
    assert test["statistic"] == pytest.approx(observed, rel=1e-9, abs=1e-13)
    if strata is not None:
        observed, *draws = shuffled_statistics(u_centred(k, strata), in_x, strata)
    # Twenty draws that reach the observed one give p to about a quarter of itself.
    assert 0.4 < (test["p_value"] + 0.001) / (np.mean(np.array(draws) >= observed) + 0.001) < 2.5
    z = (observed - np.mean(draws)) / np.std(draws)
    assert test["z"] == pytest.approx(z, rel=0.1 if test["permutations"] > 3000 else 0.4, abs=0.3)


@pytest.mark.parametrize(
    ("controls", "kernel", "design"),
    [
        (400, "gaussian", ""),
        (400, "energy", "--strata lane"),
        (400, "polynomial", "--strata lane"),
        (400, "linear", ""),
        (100, "gaussian", "--strata lane"),
    ],
)
def test_groups_and_decoys_follow_the_definitions(mmdkit, controls, kernel, design):
    # With a large shift, the spread of the draws depends on how many of the group's own rows they mark.
    name, z, columns = screen_of(mmdkit, 1, 4, controls, (20, 50), hits=2, shift=4, lane_effect=0.5)
    options = "--kernel", kernel, *(design or "--strata none").split()
    result = mmdkit.result("screen", name, *AGAINST, *options, "--decoys", "guide", "--out", "out")
    k = gram(z, kernel, result["kernel"]["bandwidth"] or 1)
    group, lane = columns["group"], columns["lane"]
    for level, test in by_group(result["tests"]).items():
        rows = np.isin(group, [0, level])
        assert (test["m"], test["n"], test["d"]) == (np.sum(group == level), controls, 5)
        check_against_shuffles(
            test, k[np.ix_(rows, rows)], group[rows] == level, lane[rows] if design else None
        )

    decoys = np.genfromtxt(mmdkit.folder / "out/decoys.tsv", names=True, delimiter="\t")
    assert result["decoys"]["tests"] == len(decoys) == controls // 25
    assert result["decoys"]["rejected"] == np.sum(decoys["p_value"] <= 0.05)
    rows = group == 0
    for decoy in decoys[[0, -1]]:
        in_x = columns["guide"][rows] == decoy["group"]
        check_against_shuffles(decoy, k[np.ix_(rows, rows)], in_x, lane[rows] if design else None)

    # The sizes are those of `test`, for a group and for a decoy.
    if result["kernel"]["bandwidth"]:
        options += "--bandwidth", result["kernel"]["bandwidth"]
    alone = mmdkit.result("test", name, "--by", "group", "--groups", 1, 0, *options, "--permutations", 0)
    first = by_group(result["tests"])[1]
    assert [first["difference"], first["share"]] == pytest.approx(
        [alone["difference"], alone["share"]], rel=1e-9
    )
    split = save_screen(mmdkit.folder / "split.h5", z[rows], side=in_x, lane=lane[rows])
    alone = mmdkit.result("test", split, "--by", "side", *options, "--permutations", 0)
    assert decoys[-1]["difference"] == pytest.approx(alone["difference"], rel=1e-8)


def test_groups_of_several_tiles_and_strata_without_controls(mmdkit):
    values, columns = simulate(2, 2, 1300, (150, 160), hits=1, shift=3, lane_effect=0.5)
    group, lane = columns["group"], columns["lane"]
    lane[np.flatnonzero(group == 1)[:7]] = 9
    lane[[0, 1, *np.flatnonzero(group == 1)[7:12]]] = 8
    name = save_screen(mmdkit.folder / "screen.h5", values, **columns)
    result = mmdkit.result(
        "screen", name, *AGAINST, "--strata", "lane", "--bandwidth", 3, "--permutations", 3999
    )
    rows = group < 2
    check_against_shuffles(result["tests"][0], gram(values[rows], sigma=3), group[rows] == 1, lane[rows])
    assert any("in 1 test, some rows lie in strata" in warning for warning in result["warnings"])


@pytest.mark.parametrize("controls", [60, 420])
def test_subjects_give_the_exact_test_of_their_units(mmdkit, controls):
    name, _, _ = screen_of(mmdkit, 3, 3, controls, (12, 30), hits=1, shift=3, donors=6)
    options = "--subject", "donor", "--bandwidth", 3
    result = mmdkit.result("screen", name, *AGAINST, *options)
    for level, test in by_group(result["tests"]).items():
        alone = mmdkit.result("test", name, "--by", "group", "--groups", level, 0, *options)
        for key in "mmd2", "mmd2_biased", "difference", "share", "p_value", "permutations", "exact":
            assert test[key] == pytest.approx(alone[key], rel=1e-9), key
    assert result["discoveries"] == 0 and result["permutations_needed"] is None
    assert any("more permutations cannot help" in warning for warning in result["warnings"])


def test_draws_stop_at_twenty_that_reach_the_observed_statistic(mmdkit):
    name, _, _ = screen_of(mmdkit, 4, 12, 60, (20, 20), hits=6, shift=0.9)
    options = "--bandwidth", 3, "--permutations", 1999, "--strata", "none"
    tests = by_group(mmdkit.result("screen", name, *AGAINST, *options)["tests"])
    mmdkit.run("compare", name, "--by", "group", "--against", 0, *options, "--out", "all")
    with h5py.File(mmdkit.folder / "all/result.h5") as file:
        null = file["null"][:]
    for level, draws in enumerate(null, 1):
        test = tests[level]
        reached = np.flatnonzero(draws >= test["mmd2"]) + 1
        stop = reached[19] if len(reached) >= 20 else None
        assert test["p_value"] == pytest.approx(20 / stop if stop else (1 + len(reached)) / 2000)
        assert test["permutations"] == (max(stop, 99) if stop else 1999)
        used = draws[: test["permutations"]]
        assert test["z"] == pytest.approx((test["mmd2"] - used.mean()) / used.std(ddof=1))
    assert {99, 1999} < {test["permutations"] for test in tests.values()}


def test_each_part_is_tested_by_itself_under_one_correction(mmdkit):
    name, z, columns = screen_of(mmdkit, 5, 3, 200, (40, 60), hits=1, shift=2, lane_effect=1)
    group, lane = columns["group"], columns["lane"]
    result = mmdkit.result("screen", name, *AGAINST, "--each", "lane", "--min-size", 8)
    k = gram(z, sigma=result["kernel"]["bandwidth"])
    made = [test for test in result["tests"] if test["status"] == "ok"]
    assert 0 < len(made) < len(result["tests"]) == 12 and result["tests"][: len(made)] == made
    for test in result["tests"]:
        rows = np.isin(group, [0, int(test["group"])]) & (lane == int(test["each"]))
        assert test["m"] == np.sum(group[rows] > 0)
        if test["m"] < 8:
            assert "--min-size 8" in test["reason"] and test["p_value"] is test["reject"] is None
        else:
            assert test["mmd2"] == pytest.approx(unbiased(k[np.ix_(rows, rows)], group[rows] > 0))
    p = np.array([test["p_value"] for test in made])
    assert [test["p_adjusted"] for test in made] == pytest.approx(benjamini_hochberg(p))
    assert [test["z"] for test in made] == sorted((test["z"] for test in made), reverse=True)
    assert result["discoveries"] == sum(test["p_adjusted"] <= 0.05 for test in made) > 0

    alone = mmdkit.result(
        "screen", name, "--by", "group", "--groups", 1, 0, "--each", "lane", "--bandwidth", 2
    )
    test = alone["tests"][0]
    rows = (group < 2) & (lane == int(test["each"]))
    assert test["mmd2"] == pytest.approx(unbiased(gram(z[rows], sigma=2), group[rows] == 1))


@pytest.mark.parametrize(("sites", "listed"), [(10, 100), (900, 900)])
def test_absent_groups_are_listed_unless_they_would_outnumber_the_rows(mmdkit, sites, listed):
    # Each site has five controls, and five rows of a group that no other site has.
    site = np.repeat(np.arange(sites), 10)
    group = np.tile(np.repeat([0, 1], 5), sites) * (site + 1)
    z = np.random.default_rng(1).normal(size=(len(site), 2))
    name = save_screen(mmdkit.folder / "screen.h5", z, group=group, site=site)
    result = mmdkit.result("screen", name, *AGAINST, "--each", "site", "--bandwidth", 1, "--memory", "64M")
    made = [test for test in result["tests"] if test["status"] == "ok"]
    assert (len(made), len(result["tests"])) == (sites, listed)
    for test in made[:5]:
        rows = site == int(test["each"])
        assert int(test["group"]) == int(test["each"]) + 1
        assert test["mmd2"] == pytest.approx(unbiased(gram(z[rows]), group[rows] > 0))
    assert any("809,100 combinations" in warning for warning in result["warnings"]) == (sites == 900)


def test_several_controls_count_as_one(mmdkit):
    z, group = np.random.default_rng(6).normal(size=(40, 2)), np.tile(["a", "NA", "b", "safe"], 10)
    table = save_table(mmdkit.folder, z, group=group)
    controls = "--control", "NA", "--control", "safe"
    result = mmdkit.result("screen", table, "--by", "group", *controls, "--groups", "b", "--bandwidth", 1)
    [test] = result["tests"]
    assert (result["against"], test["group"], test["n"]) == ("NA + safe", "b", 20)
    assert test["mmd2"] == pytest.approx(unbiased(gram(z[group != "a"]), group[group != "a"] == "b"))


def test_equal_rows_are_all_ties(mmdkit):
    group = np.repeat([0, 1, 2], [400, 30, 50])
    name = save_screen(mmdkit.folder / "same.h5", np.full((480, 2), 0.1), group=group)
    for kernel in "gaussian", "polynomial":
        tests = mmdkit.result("screen", name, *AGAINST, "--kernel", kernel)["tests"]
        assert [(test["p_value"], test["z"]) for test in tests] == [(1, 0)] * 2


def test_it_says_how_many_permutations_would_do(mmdkit):
    name, _, _ = screen_of(mmdkit, 7, 60, 400, (20, 30), hits=2, shift=3)
    few = mmdkit.result("screen", name, *AGAINST, "--permutations", 199)
    assert few["discoveries"] == 0 and few["permutations_needed"] == 60 / (2 * 0.05) - 1
    assert any("--permutations 599" in warning for warning in few["warnings"])
    enough = mmdkit.result("screen", name, *AGAINST, "--permutations", 599)
    assert enough["discoveries"] == 2 and enough["permutations_needed"] is None
    none = mmdkit.result("screen", name, *AGAINST, "--permutations", 0)["tests"]
    assert {test["group"] for test in none[:2]} == {"1", "2"} and none[0]["p_value"] is None


def test_the_level_and_the_false_discovery_rate_hold_with_unequal_groups_and_lanes(mmdkit):
    name, _, _ = screen_of(mmdkit, 8, 1000, 2000, (5, 60), hits=100, shift=2, lane_effect=0.7)
    line = "screen", name, *AGAINST, "--permutations", 999
    level, false_share, power = error_rates(mmdkit.result(*line, "--strata", "lane"), 100)
    # Three standard errors of 900 tests, and of 90 discoveries.
    assert 0.028 < level < 0.072 and false_share < 0.12 and power > 0.7
    # Without the strata the lanes triple the level, so the simulation does test them.
    assert error_rates(mmdkit.result(*line[:-1], 99, "--strata", "none"), 100)[0] > 0.15


def test_the_level_holds_with_donors(mmdkit):
    # Each part has donors and controls of its own, so that the tests are independent.
    parts = [simulate(seed, 1, 80, (40, 40), donors=10) for seed in range(400)]
    columns = {key: np.concatenate([part[1][key] for part in parts]) for key in ("group", "donor")}
    values = np.vstack([part[0] for part in parts])
    name = save_screen(mmdkit.folder / "screen.h5", values, part=np.arange(len(values)) // 120, **columns)
    line = "screen", name, *AGAINST, "--each", "part", "--permutations", 99
    # Three standard errors of 400 tests.
    for options in ("--subject", "donor"), ("--subject", "donor", "--replicates", 4):
        assert 0.017 < error_rates(mmdkit.result(*line, *options), 0)[0] < 0.083
    assert error_rates(mmdkit.result(*line, "--strata", "donor"), 0)[0] > 0.15


def test_decoys_expose_a_batch_effect_in_the_headline(mmdkit):
    values, columns = simulate(10, 5, 800, (30, 40), hits=1, shift=3, lane_effect=1)
    columns["guide"] = columns["lane"] * 8 + columns["guide"] % 8
    name = save_screen(mmdkit.folder / "screen.h5", values, **columns)
    line = "screen", name, *AGAINST, "--decoys", "guide", "--permutations", 199
    assert "the decoys show that this rate does not hold" in mmdkit.run(*line, "--strata", "none").stdout
    assert mmdkit.result(*line, "--strata", "lane")["decoys"]["failed"] is False


@pytest.mark.parametrize("design", ["--strata lane --decoys guide", "--subject donor"])
def test_the_layout_changes_no_bit(mmdkit, design):
    values, columns = simulate(11, 5, 2400, (20, 40), hits=2, donors=6)
    columns["group"][:300] = 1
    columns["guide"] %= 9
    name = save_screen(mmdkit.folder / "screen.h5", values, **columns)
    line = "screen", name, *AGAINST, *design.split(), "--permutations", 1099
    expected = mmdkit.answer(*line, "--threads", 1)
    assert mmdkit.answer(*line, "--threads", 2, ranks=3) == expected
    # The least memory that it takes, in which the groups come one by one.
    memory = "1M"
    while (done := mmdkit.attempt(*line, "--json", "--memory", memory)).returncode == 4:
        memory = done.stderr.split("--memory ")[-1].split(",")[0]
    assert {**json.loads(done.stdout), "run": None} == {**expected, "run": None}


def test_a_stopped_screen_goes_on_to_the_same_bits(mmdkit):
    name, _, _ = screen_of(mmdkit, 12, 80, 1000, (30, 120), hits=20)
    line = "screen", name, *AGAINST, "--strata", "lane", "--permutations", 4999
    expected = mmdkit.answer(*line)
    stops, found = answer_after_stops(mmdkit, *line, ranks=2)
    assert stops > 0 and found == expected


def test_the_report_of_many_tests_is_small_and_finds_hits_that_are_alike(mmdkit):
    random = np.random.default_rng(13)
    group = np.repeat(np.arange(3001), [400] + [30] * 4 + [5] * 2996)
    values = random.standard_normal((len(group), 4))
    for level, feature in (1, 0), (2, 1), (3, 0), (4, 1):
        values[group == level, feature] += 3
    names = np.where(group == 1, "<b>&1", group.astype(str))
    name = save_screen(mmdkit.folder / "screen.h5", values, group=names, guide=np.arange(len(group)) % 20)
    mmdkit.run("screen", name, *AGAINST, "--decoys", "guide", "--alpha", 0.1, "--out", "out")
    page = Page(mmdkit.folder / "out/report.html")
    assert len(page.source) < 500_000 and "of 3,000 tests show a difference" in page.finding
    assert len(page.figures) == 5 and "Besag and Clifford" in page.methods
    lines = (mmdkit.folder / "out/figure_resemblance.tsv").read_text().splitlines()[1:]
    alike = {(row, column): float(value) for row, column, value, _ in (line.split("\t") for line in lines)}
    assert alike["<b>&1", "group 3"] > 0.9 and alike["group 2", "group 4"] > 0.9
    assert alike["group 2", "group 3"] < 0.6


@pytest.mark.parametrize(
    ("code", "options", "words"),
    [
        (2, "", "nothing says what to screen"),
        (2, "--control 7", 'no sample has "7"'),
        (2, "--control 0 --control 1 --control 2", "names every group"),
        (2, "--each lane", "choose two with --groups"),
        (2, "--each group", "both name"),
        (2, "--each tissue --control 0", '--each names "tissue"'),
        (2, "--each lane --decoys guide", "give it with --control"),
        (2, "--control 0 --map probes.csv", "add --sets"),
        (2, "--control 0 --kernel precomputed", "precomputed"),
        (3, "--control 0 --min-size 50", "fewer than --min-size 50"),
    ],
)
def test_mistakes_are_named(mmdkit, code, options, words):
    name, _, _ = screen_of(mmdkit, 14, 2, 30, (10, 10))
    assert words in mmdkit.error(code, "screen", name, "--by", "group", *options.split())


@pytest.mark.parametrize("options", ["--kernel energy", "--bandwidth 3", "--bandwidth 3 --strata lane"])
def test_compare_with_a_shared_control_gives_the_estimates_and_the_null_of_test(mmdkit, options):
    values, columns = simulate(15, 2, 3000, (20, 40), hits=1, shift=0.5, lane_effect=0.3)
    name = save_screen(mmdkit.folder / "screen.h5", values, **columns)
    options = "--by", "group", *options.split(), "--permutations", 19_999
    shared = mmdkit.result("compare", name, *options, "--against", 0, "--out", "shared")
    alone = mmdkit.result("test", name, *options, "--groups", 1, 0, "--out", "alone")
    assert sum(shared["run"]["tiles"]) < sum(alone["run"]["tiles"]) / 10
    for key in "mmd2", "mmd2_biased", "variance", "statistic", "difference", "share":
        assert shared["comparisons"][0][key] == pytest.approx(alone[key], rel=1e-10), key
    with (
        h5py.File(mmdkit.folder / "shared/result.h5") as ours,
        h5py.File(mmdkit.folder / "alone/result.h5") as its,
    ):
        draws, their_draws = ours["null"][0], its["null"][:]
    # The labelings are others, from the same distribution.
    assert ks_2samp(draws, their_draws).pvalue > 0.001
    reached, made = np.sum(draws >= alone["statistic"]), shared["comparisons"][0]["permutations"]
    assert shared["comparisons"][0]["p_value"] == (20 / made if reached == 20 else (1 + reached) / (1 + made))
