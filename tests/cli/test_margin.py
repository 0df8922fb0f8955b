"""The bound on the share, and what --margin concludes from it."""

import numpy as np
import pytest
from plain_mmd import gram, save_pair, save_table
from pytest import approx
from report_page import Page
from scipy import stats
from scipy.spatial.distance import pdist
from test_sizes import sites, sizes, table_of

QUICK = "--permutations", 0


def upper_bound(k, in_x, strata):
    """By leaving each unit out in turn."""
    share, parts, counts = sizes(k, in_x, strata)[1], [], np.array([in_x.sum(), (~in_x).sum()])
    for side in (in_x, ~in_x):
        kept = [np.arange(len(k)) != i for i in np.flatnonzero(side)]
        shares = [sizes(k[np.ix_(rest, rest)], in_x[rest], strata[rest])[1] for rest in kept]
        parts.append((len(shares) - 1) * np.var(shares))
    freedom = sum(parts) ** 2 / (np.square(parts) / (counts - 1)).sum()
    reach = stats.t.isf(0.05, freedom) ** 2 * sum(parts)
    q = reach / max(share + (1 / counts).sum() / 4, 1e-12)
    return share + q / 2 + np.sqrt(q**2 / 4 + reach)


def shifted(mmdkit, rows, shift, seed=0):
    x, y = np.random.default_rng(seed).normal(size=(2, rows, 4))
    return save_pair(mmdkit.folder, x, y + shift)


def test_a_small_sample_by_hand(mmdkit):
    line = "test", *save_pair(mmdkit.folder, np.arange(10) / 3, np.arange(10) / 3 + 1), "--bandwidth", 1
    result = mmdkit.result(*line, "--margin", 0.1)
    assert (result["share"], result["share_upper"]) == approx((0.036450424, 0.374052534), abs=1e-9)
    assert (result["equivalent"], result["margin_verdict"]) == (False, "undecided")
    plain = mmdkit.result(*line)
    assert plain["share_upper"] == result["share_upper"] and "equivalent" not in plain


@pytest.mark.parametrize(
    ("rows", "strata", "options"),
    [
        (40, 1, ()),
        (40, 12, ()),
        (160, 3, ()),
        (60, 1, ("--bins", 12)),
        (40, 1, ("--landmarks", 40)),
        (40, 3, ("--landmarks", 40)),
    ],
)
def test_the_bound_is_that_of_the_jackknife(mmdkit, rows, strata, options):
    values, in_x, site = sites(rows, strata=strata)
    line = table_of(mmdkit, values, in_x, **({"strata": site} if strata > 1 else {}))
    result = mmdkit.result("test", *line, "--bandwidth", 1, *options)
    assert result["share_upper"] == approx(upper_bound(gram(values), in_x, site), rel=1e-5)


def test_subjects_are_left_out_whole(mmdkit):
    units, in_x, site = sites(30, strata=2)
    rows = np.r_[units, units + np.random.default_rng(1).normal(size=units.shape)]
    line = table_of(mmdkit, rows, np.r_[in_x, in_x], strata=np.r_[site, site], subject=np.r_[0:30, 0:30])
    k = gram(rows).reshape(2, 30, 2, 30).mean(axis=(0, 2))
    result = mmdkit.result("test", *line, "--bandwidth", 1, ranks=2)
    assert result["share_upper"] == approx(upper_bound(k, in_x, site))


@pytest.mark.parametrize("strata", [(), ("--strata", "site")])
def test_a_large_reference_gives_the_bound_of_a_test(mmdkit, strata):
    group = np.r_[np.zeros(1200, int), np.arange(60) % 3 + 1]
    values = np.random.default_rng(2).normal(size=(1260, 3)) + 0.3 * group[:, None]
    name = save_table(mmdkit.folder, values, group=group, site=np.resize(list("pqrs"), 1260))
    line = name, "--by", "group", "--bandwidth", 2, *QUICK, *strata
    pair = mmdkit.result("compare", *line, "--against", 0)["comparisons"][1]
    assert pair["share_upper"] == approx(mmdkit.result("test", *line, "--groups", 2, 0)["share_upper"])


@pytest.mark.parametrize(("rows", "strata", "shift"), [(15, 1, 0.6), (60, 1, 0.2), (30, 5, 0.4)])
def test_the_bound_covers_the_true_share(mmdkit, rows, strata, shift):
    # Under the linear kernel the difference is the squared distance of the means, and V the total variance.
    truth = 3 * shift**2 / (3 * shift**2 + 4 * 3)
    random, bounds = np.random.default_rng(rows), []
    group, site = np.arange(20 * rows) // rows, np.arange(20 * rows) % strata
    for _ in range(30):
        values = random.normal(size=(len(group), 3)) + (shift * (group % 2) + 3 * site)[:, None]
        name = save_table(mmdkit.folder, values, group=group, site=site)
        design = "--strata" if strata > 1 else "--ignore", "site"
        pairs = mmdkit.result("compare", name, "--by", "group", *design, "--kernel", "linear", *QUICK)
        bounds += [p["share_upper"] for p in pairs["comparisons"] if int(p["a"]) ^ 1 == int(p["b"])]
    assert len(bounds) == 300
    assert np.mean(np.array(bounds) < truth) < 0.075 and np.median(bounds) < truth + 0.2


@pytest.mark.parametrize("command", ["test", "sweep"])
@pytest.mark.parametrize(
    ("rows", "shift", "verdict", "words"),
    [
        (600, 0.1, "under", "is shown to be under the margin of 2%"),
        (200, 1.0, "over", "is shown to be over the margin of 2%"),
        (12, 0.0, "undecided", "cannot tell whether the difference is under the margin of 2%"),
    ],
)
def test_the_finding_ends_in_one_of_three_ways(mmdkit, command, rows, shift, verdict, words):
    line = command, *shifted(mmdkit, rows, shift), "--margin", 0.02, "--permutations", 99
    result = mmdkit.result(*line, "--out", "out")
    assert (result["margin_verdict"], result["equivalent"]) == (verdict, verdict == "under")
    assert (result["samples_needed"] is not None) == (verdict == "undecided")
    assert words in mmdkit.run(*line).stdout.split("\n  ")[0]
    assert words in Page(mmdkit.folder / "out/report.html").finding


def test_the_sample_size_that_is_named_mostly_settles_it(mmdkit):
    def result(rows, seed):
        return mmdkit.result("test", *shifted(mmdkit, rows, 0, seed), "--margin", 0.01, *QUICK)

    # The size assumes that the estimate is right.
    pilot = min((result(25, seed) for seed in range(12)), key=lambda pilot: abs(pilot["share"]))
    rows = pilot["samples_needed"] // 2
    assert np.mean([result(rows, seed)["equivalent"] for seed in range(20, 40)]) >= 0.6
    assert np.mean([result(rows // 4, seed)["equivalent"] for seed in range(20, 40)]) < 0.6


def test_a_sweep_needs_every_kernel_to_be_under(mmdkit):
    random = np.random.default_rng(0)
    x, y = 5.0 * random.integers(4, size=(2, 400, 1)) + random.normal(size=(2, 400, 1)) * [[[0.05]], [[1.0]]]
    line = *save_pair(mmdkit.folder, x, y), "--margin", 0.02, *QUICK
    assert mmdkit.result("test", *line)["share_upper"] < 0.02
    swept = mmdkit.result("sweep", *line, "--bandwidths", "0.3,6")
    assert [point["equivalent"] for point in swept["sweep"]] == [False, True]
    assert swept["margin_verdict"] == "over"


def test_compare_lists_the_groups_that_may_be_pooled(mmdkit):
    site = np.repeat(["p", "q", "r", "far", "few"], [400, 400, 400, 400, 6])
    values = np.random.default_rng(0).normal(size=(len(site), 4)) + (site == "far")[:, None]
    line = "compare", save_table(mmdkit.folder, values, site=site), "--by", "site", "--margin", 0.02, *QUICK
    pooled, over, undecided = mmdkit.run(*line).stdout.split("\n\n")[1].splitlines()[-3:]
    assert pooled.startswith("May be pooled") and pooled.endswith(": p + q + r.")
    assert "p and far (at least" in over and "p and few (up to" in undecided
    pairs = mmdkit.result(*line)["comparisons"]
    assert [pair["a"] + pair["b"] for pair in pairs if pair["equivalent"]] == ["pq", "pr", "qr"]


def test_a_group_that_is_like_the_rest_is_not_said_to_pool_with_it(mmdkit):
    site = np.repeat(["low", "middle", "high"], 400)
    values = np.random.default_rng(0).normal(size=(1200, 1)) + np.repeat([-0.4, 0, 0.4], 400)[:, None]
    line = "compare", save_table(mmdkit.folder, values, site=site), "--by", "site", "--margin", 0.02, *QUICK
    summary = mmdkit.run(*line, "--against", "rest").stdout
    assert "middle and rest. The rest is a mixture" in summary and "May be pooled" not in summary


@pytest.mark.parametrize("command", ["test", "compare"])
def test_a_kernel_too_narrow_to_see_anything_certifies_nothing(mmdkit, command):
    x, y = np.random.default_rng(0).normal(size=(2, 100, 4))
    line = command, *save_pair(mmdkit.folder, x, y + 100), "--permutations", 0, "--bandwidth", 0.5
    # These groups have nothing in common, so theirs is the largest share that the kernel can give.
    alike = np.mean([(np.exp(-2 * pdist(side, "sqeuclidean"))).mean() for side in (x, y)])
    ceiling = alike / (2 - alike)
    assert "nothing in common" in mmdkit.run(*line, "--margin", 3 * ceiling).stdout
    assert "nothing in common" in mmdkit.run(*line, "--margin", 1.01 * ceiling).stdout
    assert "nothing in common" not in mmdkit.run(*line, "--margin", 0.99 * ceiling).stdout
    result = mmdkit.result(*line, "--margin", 3 * ceiling)
    [judged] = result.get("comparisons", [result])
    assert judged["share_upper"] < 3 * ceiling and judged["margin_verdict"] == "undecided"


@pytest.mark.parametrize("margin", [0.005, 0.05, 0.3])
def test_a_row_of_a_sweep_is_equivalent_only_if_its_kernel_could_see_the_margin(mmdkit, margin):
    x, y = np.random.default_rng(0).normal(size=(2, 300, 4))
    pair, widths = save_pair(mmdkit.folder, x, y), [0.001, 0.1, 0.3, 0.5, 1, 3]
    options = "--margin", margin, *QUICK
    rows = mmdkit.result("sweep", *pair, "--bandwidths", ",".join(map(str, widths)), *options)["sweep"]

    for width, row in zip(widths, rows, strict=True):
        alike = np.mean([np.exp(-pdist(side, "sqeuclidean") / (2 * width**2)).mean() for side in (x, y)])
        assert row["equivalent"] == (row["share_upper"] <= margin < alike / (2 - alike)), width
        assert row["equivalent"] == mmdkit.result("test", *pair, "--bandwidth", width, *options)["equivalent"]
    assert rows[0]["share_upper"] <= margin and not rows[0]["equivalent"]
    assert any(row["equivalent"] for row in rows)
    summary = mmdkit.run("sweep", *pair, "--bandwidths", "0.001,3", *options).stdout
    assert "says nothing of fine structure: at 1 narrow bandwidth" in summary


@pytest.mark.parametrize("command", ["test", "sweep", "compare"])
def test_a_verdict_on_landmarks_says_so(mmdkit, command):
    line = command, *shifted(mmdkit, 100, 1), "--margin", 0.02, "--permutations", 19
    assert "the exact share may be" in mmdkit.run(*line, "--landmarks", 8).stdout
    assert "the exact share may be" not in mmdkit.run(*line).stdout


@pytest.mark.parametrize("command", ["test", "compare"])
def test_groups_that_were_made_to_agree_prove_nothing(mmdkit, command):
    x, y = np.random.default_rng(0).normal(size=(2, 30, 200))
    line = command, *save_pair(mmdkit.folder, x, y), "--margin", 0.02, *QUICK
    assert "proves nothing" not in mmdkit.run(*line).stdout
    save_pair(mmdkit.folder, x - x.mean(axis=0), y - 0.5 * y.mean(axis=0))
    assert "proves nothing" in mmdkit.run(*line).stdout


def test_a_design_without_a_bound_is_refused(mmdkit):
    values, _, _ = sites(20)
    paired = "test", *table_of(mmdkit, values, np.arange(20) < 10, subject=np.arange(20) % 10)
    assert mmdkit.result(*paired)["share_upper"] is None
    assert "independent groups" in mmdkit.error(2, *paired, "--margin", 0.1)
    assert "at least three" in mmdkit.error(2, "sweep", *shifted(mmdkit, 2, 0), "--margin", 0.1)
    pair = shifted(mmdkit, 20, 0)
    assert "--method" in mmdkit.error(2, "test", *pair, "--margin", 0.1, "--method", "ks")
    assert "such as 0.02" in mmdkit.error(2, "test", *pair, "--margin", 2)
    assert "0.05 for 5%" in mmdkit.error(2, "test", *pair, "--margin", "5%")
