"""`mmdkit study`, and through it the level of every test."""

import h5py
import numpy as np
import pytest
from plain_mmd import gram, save_pair, save_table
from scipy import stats

EXACT = "mmd,biased,paired,parzen,hotelling,fr-wolf,fr-smirnov,hall-tajvidi,biau-gyorfi"


def rates(result):
    return {row["method"]: (row["same_rejected"], row["different_rejected"]) for row in result["study"]}


def null_rates(mmdkit, z, methods, *options):
    """Both groups are the same rows, so that both kinds of subsample are null: 1,000 in all."""
    arguments = "--methods", methods, "--repeats", 500, "--permutations", 39, *options
    result = mmdkit.result("study", *save_pair(mmdkit.folder, z, z), *arguments)
    return {method: np.mean(both) for method, both in rates(result).items()}


# Three standard errors of a rate of 5% in 1,000 draws.
HIGHEST = 0.071


@pytest.mark.parametrize("kind", ["smooth", "tied", "wide"])
def test_every_permutation_method_holds_its_level(mmdkit, kind):
    random = np.random.default_rng(0)
    z, methods = {
        "smooth": (random.normal(size=2000), EXACT + ",ks"),
        "tied": (random.integers(2, size=(2000, 2)), EXACT),
        "wide": (random.normal(size=(1000, 31)), "hotelling"),
    }[kind]
    found = null_rates(mmdkit, z, methods, "--size", 15)
    assert max(found.values()) < HIGHEST, found
    # Statistics that count take few values, which makes their tests conservative.
    assert min(found.values()) > 0.01 and found["hotelling"] > 0.029, found


def test_the_other_nulls_behave_as_their_caveats_say(mmdkit):
    z = np.random.default_rng(1).normal(size=(3000, 5))
    found = null_rates(mmdkit, z, "gamma,normal,hoeffding,mcdiarmid,linear", "--size", 60)
    assert 0.029 < found["gamma"] < HIGHEST and 0.029 < found["linear"] < 0.08
    assert found["normal"] < 0.025 and found["hoeffding"] == found["mcdiarmid"] == 0
    assert (
        0.029
        < null_rates(mmdkit, z, "mmd", "--estimator", "linear", "--null", "permutation")["mmd"]
        < HIGHEST
    )


def test_power_is_that_of_the_t_test_with_binomial_intervals(mmdkit):
    z = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    arguments = "--methods", "hotelling", "--size", 20, "--repeats", 400, "--permutations", 199
    (row,) = mmdkit.result("study", *save_pair(mmdkit.folder, z, z + 0.7), *arguments)["study"]
    assert (
        row["different_low"] < stats.nct.sf(stats.t.isf(0.025, 38), 38, 0.7 * 10**0.5) < row["different_high"]
    )
    interval = stats.binomtest(round(400 * row["same_rejected"]), 400).proportion_ci()
    assert (row["same_low"], row["same_high"]) == pytest.approx((interval.low, interval.high))


def test_the_curve_has_intervals_that_cover_the_power_of_new_studies(mmdkit):
    random = np.random.default_rng(6)
    options = "--methods", "hotelling", "--size", "25,10", "--repeats", 60, "--permutations", 99
    covered = []
    for _ in range(15):
        inputs = save_pair(mmdkit.folder, random.normal(size=50), random.normal(0.5, size=50))
        result = mmdkit.result("study", *inputs, *options, "--out", "out", "--force")
        for row in result["study"]:
            freedom = 2 * row["size"] - 2
            power = stats.nct.sf(stats.t.isf(0.025, freedom), freedom, 0.5 * (row["size"] / 2) ** 0.5)
            covered.append(row["different_low"] < power < row["different_high"])
    assert np.mean(covered) >= 0.9 and result["sizes"] == [10, 25]
    alone = mmdkit.result("study", *inputs, *options[:2], "--size", 25, *options[4:])
    assert alone["study"] == result["study"][1:]
    drawn = np.genfromtxt(mmdkit.folder / "out/figure_power.tsv", names=True, delimiter="\t")
    assert drawn["y_high"] == pytest.approx([100 * row["different_high"] for row in result["study"]])


def test_subjects_are_drawn_whole_and_stay_paired(mmdkit):
    random = np.random.default_rng(2)
    who, treated = np.arange(240) // 6, np.arange(240) % 2
    z = 5 * random.normal(size=(40, 1))[who] + treated[:, None] + 0.05 * random.normal(size=(240, 1))
    name = save_table(mmdkit.folder, z, group=treated, who=who)
    result = mmdkit.result(
        "study",
        name,
        "--by",
        "group",
        "--subject",
        "who",
        "--bandwidth",
        50,
        "--size",
        12,
        "--permutations",
        99,
    )
    level, power = rates(result)["mmd"]
    assert level < 0.12 and power > 0.9


def test_small_groups_are_pooled_for_the_level(mmdkit):
    x, y = np.random.default_rng(3).normal(size=(2, 12, 3))
    inputs = save_pair(mmdkit.folder, x, y + 5)
    result = mmdkit.result("study", *inputs, "--size", 10, "--permutations", 99)
    assert result["same_sources"] == [] and rates(result)["mmd"][0] < 0.12 and rates(result)["mmd"][1] == 1
    assert mmdkit.result("study", *inputs, "--repeats", 1)["size"] == 6
    assert "at most 10" in mmdkit.error(2, "study", *inputs, "--size", "5,12")
    assert "fr-smirnov" in mmdkit.error(2, "study", *inputs, "--methods", "mmd,ks")
    assert "99 or more" in mmdkit.error(2, "study", *inputs, "--permutations", 0)


def test_a_gram_matrix_gives_the_study_of_its_rows(mmdkit):
    z, groups = np.random.default_rng(4).normal(size=(60, 2)), np.arange(60) % 2
    z[groups == 1] += 0.5
    options = "--by", "group", "--size", 10, "--repeats", 40, "--methods", "mmd,gamma,linear"
    rows = mmdkit.result("study", save_table(mmdkit.folder, z, group=groups), *options, "--bandwidth", 1)
    pairs = mmdkit.result(
        "study", save_table(mmdkit.folder, gram(z), group=groups), *options, "--kernel", "precomputed"
    )
    assert rates(rows) == rates(pairs)


def test_stopping_early_changes_no_verdict(mmdkit):
    z = np.random.default_rng(8).normal(size=(200, 3))
    files = save_pair(mmdkit.folder, z[:100], z[100:] + 0.4)

    def p_values(alpha):
        mmdkit.run("study", *files, "--alpha", alpha, "--out", f"at{alpha}")
        with h5py.File(mmdkit.folder / f"at{alpha}" / "result.h5") as stored:
            return stored["different_p_values"][0]

    # At the wider level a trial stops only once 900 of its 999 draws have reached the statistic.
    stopped, whole = p_values(0.05), p_values(0.9)
    rejected = whole <= 0.05
    assert 10 < rejected.sum() < 90 and np.array_equal(stopped <= 0.05, rejected)
    assert np.array_equal(stopped[rejected], whole[rejected]) and not np.array_equal(stopped, whole)


def test_the_layout_changes_no_bit(mmdkit):
    x, y = np.random.default_rng(5).normal(size=(2, 60, 50))
    arguments = (
        "study",
        *save_pair(mmdkit.folder, x, y + 0.2),
        "--methods",
        "mmd,normal,hotelling,fr-wolf",
        "--repeats",
        5,
    )
    assert (
        mmdkit.answer(*arguments)
        == mmdkit.answer(*arguments, ranks=3)
        == mmdkit.answer(*arguments, "--memory", "6M", ranks=2)
    )


@pytest.mark.parametrize(
    ("files", "options", "power"),
    [
        (["prostate_singh2002"], "--by class --views kernel", 0.97),
        (["dlbcl_monti2005_affy"], "--by class --groups BCR OxPhos", 1.0),
        (["dlbcl_monti2005_affy", "dlbcl_rosenwald2002_cdna"], "--transform rank --ignore class", 1.0),
    ],
)
def test_reference_figures_on_the_microarrays(mmdkit, data, files, options, power):
    inputs = [data / f"microarray/{name}.csv.gz" for name in files]
    same, different = rates(mmdkit.result("study", *inputs, *options.split(), "--repeats", 300))["mmd"]
    # Three standard errors in 300 repetitions.
    assert same == pytest.approx(0.05, abs=0.038) and different == pytest.approx(power, abs=0.03)
