"""The size of a difference, and the headlines that rest on it."""

import csv
import gzip

import numpy as np
import pytest
from plain_mmd import centred, gram, save_pair, save_table, unbiased
from pytest import approx
from report_page import Page

QUICK = "--permutations", 0


def sizes(k, in_x, strata, partners=()):
    """`difference` and `share` by their definitions, for a kernel between units."""
    strata = np.asarray(strata)

    def variance(side):
        cells = [np.flatnonzero(side & (strata == stratum)) for stratum in np.unique(strata)]
        blocks = [k[np.ix_(cell, cell)] for cell in cells if len(cell) > 1]
        each = [b.diagonal().mean() - b[~np.eye(len(b), dtype=bool)].mean() for b in blocks]
        return np.average(each, weights=[len(b) - 1 for b in blocks]) if blocks else variance(~side)

    # The value of a subject's two units is left out: it counts as the mean of the other pairs across.
    k, paired = k.copy(), np.zeros(k.shape, bool)
    for i, j in partners:
        paired[i, j] = True
    for i, j in partners:
        across = np.outer(in_x & (strata == strata[i]), ~in_x & (strata == strata[i]))
        k[i, j] = k[j, i] = k[across & ~paired].mean()
    c = in_x - np.array([in_x[strata == stratum].mean() for stratum in strata])
    difference = (
        centred(k, in_x, strata) - c**2 @ np.where(in_x, variance(in_x), variance(~in_x)) / (c @ c) ** 2
    )
    return difference, difference / (difference + 2 * (variance(in_x) + variance(~in_x)))


def sizes_of(result):
    return result["difference"], result["share"]


def sites(rows, features=3, seed=0, strata=4):
    """Sites that lie far apart and hold the groups in unlike shares."""
    random = np.random.default_rng(seed)
    site = random.integers(strata, size=rows)
    in_x = random.random(rows) < 0.2 + 0.6 * site / strata
    in_x[0] = True
    return random.normal(size=(rows, features)) + 2.0 * site[:, None] - 0.7 * in_x[:, None], in_x, site


def table_of(mmdkit, values, in_x, **columns):
    named = {name: [f"{name}{level}" for level in column] for name, column in columns.items()}
    name = save_table(mmdkit.folder, values, group=np.where(in_x, "x", "y"), **named)
    return name, "--by", "group", *(word for column in columns for word in (f"--{column}", column))


def test_a_small_sample_by_hand(mmdkit):
    pair = save_pair(mmdkit.folder, np.arange(4.0), np.arange(2.0, 6))
    result = mmdkit.result("test", *pair, "--bandwidth", 1)
    assert sizes_of(result) == approx((0.075274004, 0.028146552), abs=1e-9)
    assert result["difference"] == result["mmd2"]
    summary = " ".join(mmdkit.run("test", *pair, "--bandwidth", 1).stdout.split())
    assert "Between the groups 2.8% of the variation" in summary


@pytest.mark.parametrize("kernel", ["gaussian", "energy", "linear", "polynomial"])
@pytest.mark.parametrize(("rows", "strata"), [(30, 9), (400, 4)])
def test_sizes_within_strata(mmdkit, kernel, rows, strata):
    values, in_x, site = sites(rows, strata=strata)
    line = "test", *table_of(mmdkit, values, in_x, strata=site), "--kernel", kernel
    result = mmdkit.answer(*line)
    assert sizes_of(result) == approx(sizes(gram(values, kernel, result["kernel"]["bandwidth"]), in_x, site))
    assert mmdkit.answer(*line, "--threads", 3) == result


def test_a_group_without_two_rows_in_any_stratum_borrows_the_others_variance(mmdkit):
    values, _, _ = sites(20)
    in_x, site = np.arange(20) % 4 == 0, np.arange(20) // 4
    result = mmdkit.result("test", *table_of(mmdkit, values, in_x, strata=site), "--bandwidth", 1)
    assert sizes_of(result) == approx(sizes(gram(values), in_x, site))


@pytest.mark.parametrize("design", ["subject", "strata"])
def test_pairs_are_compared_with_each_other_only(mmdkit, design):
    values = [0, 10, 20, 30, 1, 11, 21, 31]
    line = table_of(mmdkit, values, np.arange(8) < 4, **{design: np.arange(8) % 4})
    result = mmdkit.result("test", *line, "--kernel", "linear")
    assert result["difference"] == approx(1) and result["mmd2"] == approx(1 - 2 * 500 / 3 / 4)
    assert "-82" not in mmdkit.run("test", *line, "--kernel", "linear").stdout


@pytest.mark.parametrize(("first", "faster"), [(20, ()), (0, ("--landmarks", 8))])
def test_paired_and_unpaired_subjects_with_replicates(mmdkit, first, faster):
    # Eight landmarks span the linear kernel's three dimensions.
    random = np.random.default_rng(1)
    subject, in_x = np.r_[0:60, first : first + 60], np.arange(120) < 60
    units = random.normal(size=(80, 3))[subject] * 3 + random.normal(size=(120, 3)) + in_x[:, None]
    noise = random.normal(size=units.shape)
    rows = np.r_[units + noise, units - noise]
    line = table_of(mmdkit, rows, np.r_[in_x, in_x], subject=np.r_[subject, subject])
    partners = [(i, i + 60 - first) for i in range(first, 60)]
    result = mmdkit.result("test", *line, "--kernel", "linear", *faster, ranks=2)
    # The linear kernel in the form that does not depend on the origin, averaged over the units.
    k = (-0.5 * gram(rows, "energy") ** 2).reshape(2, 120, 2, 120).mean(axis=(0, 2))
    assert sizes_of(result) == approx(sizes(k, in_x, np.zeros(120), partners))


def test_pairs_within_strata(mmdkit):
    values, _, _ = sites(48)
    in_x, subject = np.arange(48) < 24, np.arange(48) % 24
    line = table_of(mmdkit, values, in_x, subject=subject, strata=subject // 10)
    expected = sizes(gram(values), in_x, subject // 10, [(i, i + 24) for i in range(24)])
    assert sizes_of(mmdkit.result("test", *line, "--bandwidth", 1)) == approx(expected)


def test_landmarks_and_a_sweep_give_the_sizes_within_strata(mmdkit):
    values, in_x, site = sites(300)
    line = table_of(mmdkit, values, in_x, strata=site)
    result = mmdkit.result("test", *line, "--kernel", "linear", "--landmarks", 8)
    assert sizes_of(result) == approx(sizes(gram(values, "linear"), in_x, site))
    for point in mmdkit.result("sweep", *line, "--bandwidths", "0.5,3", ranks=2)["sweep"]:
        assert sizes_of(point) == approx(sizes(gram(values, sigma=point["bandwidth"]), in_x, site))


@pytest.mark.parametrize("rows", [80, 700])
def test_each_feature_has_its_size_and_direction_within_strata(mmdkit, rows):
    values, in_x, site = sites(rows)
    features = mmdkit.result("explain", *table_of(mmdkit, values, in_x, strata=site))["features"]
    for feature in features:
        column = values[:, [int(feature["name"][1:])]]
        assert sizes_of(feature) == approx(
            sizes(gram(column, sigma=feature["bandwidth"]), in_x, site), abs=1e-7
        )
        slope = np.linalg.lstsq(np.c_[in_x, site[:, None] == np.arange(4)], column, rcond=None)[0][0, 0]
        assert feature["mean_difference"] == approx(slope)
        assert slope < 0 < column[in_x].mean() - column[~in_x].mean()
    assert features == sorted(features, key=lambda feature: -feature["difference"])


def test_the_direction_of_a_stem_cell_gene_is_that_within_studies(mmdkit, data):
    files = (
        next(data.rglob("batches_stemcells.csv.gz")),
        "--sheet",
        next(data.rglob("batches_stemcells_samples*")),
    )
    design = "--ignore", "class", "--by", "celltype", "--groups", "Fibroblast", "hESC", "--strata", "study"
    features = mmdkit.result("explain", *files, *design, *QUICK)["features"]
    assert next(row for row in features if row["name"] == "ENSG00000165959")["mean_difference"] < 0


def test_the_leads_of_a_small_study_are_its_largest_changes(mmdkit, data):
    path = next(data.rglob("GSE42872_series_matrix.txt.gz"))
    with gzip.open(path, "rt") as file:
        rows = [line.split("\t") for line in file if line[0].isdigit()]
    change = {row[0]: abs(sum(map(float, row[1:4])) - sum(map(float, row[4:]))) for row in rows}
    features = mmdkit.result("explain", path, "--by", "description", "--top-variance", 2000)["features"]
    leads = [feature["name"] for feature in features[:50]]
    assert "8133876" in leads[:10]
    assert len(set(leads) & set(sorted(change, key=change.get)[-50:])) >= 45


def test_tiny_null_groups_neither_look_large_nor_lead(mmdkit):
    random = np.random.default_rng(3)
    counts = {"control": 300, "hit": 60} | {f"null{i}": 2 for i in range(60)}
    group = np.repeat(list(counts), list(counts.values()))
    values = random.normal(size=(len(group), 20)) + 0.4 * (group == "hit")[:, None]
    name = save_table(mmdkit.folder, values, group=group, lane=[f"L{i % 2}" for i in range(len(group))])
    line = (
        "compare",
        name,
        "--by",
        "group",
        "--strata",
        "lane",
        "--against",
        "control",
        "--permutations",
        1999,
    )
    hit, *nulls = mmdkit.result(*line, "--out", "out")["comparisons"]
    assert min(null["statistic"] for null in nulls) > hit["statistic"]
    assert abs(np.mean([null["difference"] for null in nulls])) < 0.01
    assert "largest difference is between hit and control" in Page(mmdkit.folder / "out/report.html").finding
    with (mmdkit.folder / "out/comparisons.tsv").open() as file:
        shown = list(csv.DictReader(file, delimiter="\t"))
    assert shown[0]["a"] == "hit"
    assert shown[1:] == sorted(shown[1:], key=lambda row: -float(row["difference"]))


def test_discoveries_and_the_overall_verdict_agree(mmdkit):
    group = np.repeat(np.arange(40), 15)
    values = np.random.default_rng(0).normal(size=len(group)) + 3 * (group % 2)
    name = save_table(mmdkit.folder, values, group=[f"k{level}" for level in group])
    line = "compare", name, "--by", "group", "--against", "k0", "--adjust", "bh", "--permutations", 99
    result = mmdkit.result(*line, "--fail-on-difference", code=6)
    ordered = np.sort([pair["p_value"] for pair in result["comparisons"]])
    assert result["p_value"] == approx(min(ordered * 39 / np.arange(1, 40))) and result["reject"]


@pytest.mark.parametrize("word", ["rest", "all"])
def test_a_group_with_the_name_of_a_scheme(mmdkit, word):
    line = "compare", save_table(mmdkit.folder, range(12), group=[word, "a", "b"] * 4), "--by", "group"

    def pairs(*against):
        return [(pair["a"], pair["b"], pair["n"]) for pair in mmdkit.result(*line, *against)["comparisons"]]

    assert f"--against level:{word}" in mmdkit.error(2, *line, "--against", word)
    assert pairs("--against", f"level:{word}") == [("a", word, 4), ("b", word, 4)]
    assert pairs("--against", "scheme:rest") == [(name, "rest", 8) for name in (word, "a", "b")]
    assert pairs("--against", "scheme:all") == pairs()


def test_a_wholly_negative_interval_is_explained(mmdkit):
    x = np.random.default_rng(0).normal(size=(30, 50))
    pair = save_pair(mmdkit.folder, x, x + 1e-3)
    assert mmdkit.result("test", *pair, "--out", "out")["interval"][1] < 0
    for command in "test", "explain":
        assert "No squared distance is below 0" in mmdkit.run(command, *pair).stdout
    assert "No squared distance is below 0" in Page(mmdkit.folder / "out/report.html").source


@pytest.mark.parametrize(
    ("offset", "outlier", "options"),
    [
        (1e5, 0, "--kernel polynomial --precision single"),
        (1e7, 0, "--kernel polynomial"),
        (1e9, 0, "--kernel polynomial --degree 3"),
        (0, 1e20, "--kernel energy"),
        (0, 1e20, "--kernel energy --permutations 0"),
        (1e9, 0, "--kernel polynomial --permutations 0"),
        (0, 0, "--bandwidth 1e9 --permutations 0"),
        (0, 1e12, "--kernel linear"),
        (0, 0, "--bandwidth 1e9"),
        (0, 0, "--bandwidth 1e5 --precision single"),
    ],
)
def test_rounding_that_swamps_the_statistic_is_named(mmdkit, offset, outlier, options):
    z = np.random.default_rng(0).normal(size=(60, 3)) + offset
    z[30:] += 1
    z[0, 0] += outlier
    line = *save_pair(mmdkit.folder, z[:30], z[30:]), *options.split()
    for command in "test", "compare":
        assert any("rounding swamps" in warning for warning in mmdkit.result(command, *line)["warnings"])


@pytest.mark.parametrize(
    "options", ["--precision single", "--kernel polynomial", "--kernel energy", "--bandwidth 300"]
)
def test_ordinary_data_get_no_word_about_rounding(mmdkit, options):
    z = np.random.default_rng(0).normal(size=(60, 3)) + 100
    result = mmdkit.result("test", *save_pair(mmdkit.folder, z[:30], z[30:]), *options.split())
    assert result["warnings"] == []
    if options == "--kernel energy":
        assert result["difference"] == approx(unbiased(gram(z, "energy"), np.arange(60) < 30))
