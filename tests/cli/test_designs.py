"""`sweep`, `compare`, `--strata` and `--subject`."""

import h5py
import numpy as np
import pytest
from plain_mmd import (
    all_labelings,
    centred,
    exact_p,
    gram,
    median_distance,
    save_pair,
    save_table,
    studentised,
    unbiased,
)
from pytest import approx
from scipy.spatial.distance import pdist


def test_groups_confounded_with_strata_are_refused(mmdkit):
    table = save_table(mmdkit.folder, range(8), group="aaaabbbb", site="ppppqqqq")
    for command in ("test", "sweep", "compare"):
        assert "cannot be told apart" in mmdkit.error(3, command, table, "--by", "group", "--strata", "site")


def test_strata_find_what_the_pooled_statistic_misses(mmdkit):
    values = [1] * 6 + [0] * 2 + [4] * 2 + [3] * 6
    table = save_table(mmdkit.folder, values, group="xxxxxxyyxxyyyyyy", site="A" * 8 + "B" * 8)
    arguments = [table, "--by", "group", "--strata", "site"]
    for result in (
        mmdkit.result("test", *arguments, "--bandwidth", 2),
        mmdkit.result("sweep", *arguments, "--bandwidths", 2)["sweep"][0],
        mmdkit.result("compare", *arguments, "--bandwidth", 2)["comparisons"][0],
    ):
        assert result["statistic"] == approx(0.071222593299, abs=1e-12)
        assert result["p_value"] == 31 / 784
    assert "0.0712" in mmdkit.run("test", *arguments, "--bandwidth", 2).stdout


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize("kernel", ["gaussian", "polynomial"])
def test_subjects_follow_the_definition(mmdkit, stratified, kernel):
    # Subjects a, b and c are in both groups. With 13 to 15 replicates, the units span several tiles.
    subjects, groups, sites = (
        list("abcdefgabchi"),
        np.array(list("xxxxxxxyyyyy")),
        np.array(list("ppqppqqppqpq")),
    )
    random = np.random.default_rng(1)
    unit = random.permutation(np.repeat(np.arange(12), 13 + np.arange(12) % 3))
    z = random.standard_normal((12, 3))[unit] + 0.3 * random.standard_normal((len(unit), 3))
    table = save_table(mmdkit.folder, z, group=groups[unit], who=np.array(subjects)[unit], site=sites[unit])
    options = ["--by", "group", "--groups", "x", "y", "--subject", "who", "--kernel", kernel]
    result = mmdkit.result("test", table, *options, "--strata", "site" if stratified else "none")

    average = np.eye(12)[unit] / np.bincount(unit)
    k, in_x = average.T @ gram(z, kernel, median_distance(z)) @ average, groups == "x"
    blocks = [who if who in "abc" else site * stratified for who, site in zip(subjects, sites, strict=True)]

    assert result["units"] == [7, 5]
    assert result["mmd2"] == approx(unbiased(k, in_x), abs=1e-13)
    assert result["mmd2_biased"] == approx(centred(k, in_x), abs=1e-13)
    assert result["statistic"] == approx(
        centred(k, in_x, sites) if stratified else unbiased(k, in_x), abs=1e-13
    )
    strata = sites if stratified else None
    assert result["p_value"] == approx(
        exact_p(lambda labels: studentised(k, labels, strata, np.array(subjects)), in_x, blocks)
    )
    assert not any("replicates" in warning for warning in result["warnings"])  # 13 to 15 in both groups.


def test_a_subject_in_two_strata_is_refused(mmdkit):
    table = save_table(mmdkit.folder, range(8), group="xyxyxyxy", who="aabbccdd", site="pppqqqqq")
    assert '"b"' in mmdkit.error(3, "test", table, "--by", "group", "--subject", "who", "--strata", "site")


def test_a_large_stratified_test_follows_the_definition(mmdkit):
    random = np.random.default_rng(2)
    sites = random.integers(3, size=3100)
    in_x = random.random(3100) < 0.3 + 0.2 * sites
    z = random.standard_normal((3100, 2)) + sites[:, None]
    table = save_table(mmdkit.folder, z, group=np.where(in_x, "x", "y"), site=sites)
    arguments = ["test", table, "--by", "group", "--strata", "site", "--bandwidth", 1]
    result = mmdkit.answer(*arguments, "--out", "result")
    assert result["statistic"] == approx(centred(gram(z), in_x, sites), abs=1e-14)
    with h5py.File(mmdkit.folder / "result/result.h5") as file:
        assert (1 + np.sum(file["null"][:] >= result["statistic"])) / 1000 == result["p_value"]
    assert mmdkit.answer(*arguments, ranks=3) == result


def test_a_sweep_follows_the_definition(mmdkit):
    z = np.random.default_rng(3).standard_normal((11, 2)) * np.repeat([1, 3], [6, 5])[:, None]
    kernels = ["gaussian", "polynomial", "laplacian"]
    result = mmdkit.result(
        "sweep", *save_pair(mmdkit.folder, z[:6], z[6:]), "--grid", 4, "--kernel", ",".join(kernels)
    )
    grid = np.geomspace(np.quantile(pdist(z), 0.01) / 2, np.quantile(pdist(z), 0.95) * 2, 4)
    points = [(name, sigma) for name in kernels for sigma in ([None] if name == "polynomial" else grid)]
    labelings = list(all_labelings(np.arange(11) < 6))
    draws = np.array(
        [[unbiased(k, labels) for labels in labelings] for k in (gram(z, *point) for point in points)]
    )
    # At the narrowest bandwidth, labelings that differ only in far rows tie to within rounding.
    draws = draws.round(13)
    p = (draws[:, None, :] >= draws[:, :, None]).mean(axis=2)
    minus_z = (draws.mean(axis=1, keepdims=True) - draws) / draws.std(axis=1, keepdims=True)
    best = [min(zip(p[:, b], minus_z[:, b], strict=True)) for b in range(len(labelings))]
    for i, (found, (name, sigma)) in enumerate(zip(result["sweep"], points, strict=True)):
        assert (found["kernel"], found["bandwidth"]) == (name, approx(sigma))
        assert found["mmd2"] == approx(draws[i, 0], abs=1e-12)
        assert found["p_value"] == approx(p[i, 0])
        assert found["p_adjusted"] == approx(np.mean([other <= (p[i, 0], minus_z[i, 0]) for other in best]))
    assert result["p_value"] == min(point["p_adjusted"] for point in result["sweep"])


@pytest.mark.parametrize(
    "options", ["--grid 0", "--bandwidths 1,0", "--bandwidths ,", "--grid 3 --bandwidths 1"]
)
def test_a_bad_grid_is_refused(mmdkit, options):
    assert "bandwidth" in mmdkit.error(2, "sweep", "x.csv", "y.csv", *options.split())


def cohort(mmdkit, sizes, d=40):
    groups = np.repeat([f"s{i}" for i in range(len(sizes))], sizes)
    z = np.random.default_rng(4).standard_normal((len(groups), d)) + (groups == "s0")[:, None]
    return z, groups, [save_table(mmdkit.folder, z, site=groups), "--by", "site"]


@pytest.mark.parametrize(
    "against, pairs",
    [
        ("all", ["s0 s1", "s0 s2", "s1 s2"]),
        ("rest", ["s0 rest", "s1 rest", "s2 rest"]),
        ("s1", ["s0 s1", "s2 s1"]),
    ],
)
def test_comparisons_share_one_bandwidth(mmdkit, against, pairs):
    z, groups, inputs = cohort(mmdkit, [30, 150, 45])
    result = mmdkit.result("compare", *inputs, "--against", against)
    k = gram(z, sigma=median_distance(z))
    assert [f"{found['a']} {found['b']}" for found in result["comparisons"]] == pairs
    for found in result["comparisons"]:
        rows = np.isin(groups, [found["a"], found["b"]]) | (against == "rest")
        assert found["mmd2"] == approx(unbiased(k[np.ix_(rows, rows)], groups[rows] == found["a"]), abs=1e-14)
    assert result["p_value"] == approx(0.001 * len(pairs))


def test_compare_names_the_groups_that_do_not_differ(mmdkit):
    z, groups, inputs = cohort(mmdkit, [20, 20, 20])
    assert (
        "No difference detected between: s1 and s2."
        in mmdkit.run("compare", *inputs, "--out", "result").stdout
    )
    with h5py.File(mmdkit.folder / "result/result.h5") as file:
        distances = file["distances"][:]
        assert file["null"].shape == (3, 999)
    assert np.loadtxt(mmdkit.folder / "result/distances.tsv", skiprows=1, usecols=(1, 2, 3)) == approx(
        distances
    )
    files = [save_table(mmdkit.folder, z[groups == group], f"{group}.csv") for group in ("s0", "s1", "s2")]
    by_file = mmdkit.result("compare", *files)["comparisons"]
    assert [max(found["mmd2"], 0) ** 0.5 for found in by_file] == approx(distances[np.triu_indices(3, 1)])


def test_compare_with_a_sweep_gives_the_sweeps_p_value(mmdkit):
    _, _, inputs = cohort(mmdkit, [10, 25, 30])
    compared = mmdkit.result("compare", *inputs, "--sweep", "--bandwidths", "3,9,27")["comparisons"][2]
    swept = mmdkit.result("sweep", *inputs, "--groups", "s1", "s2", "--bandwidths", "3,9,27")
    assert compared["p_value"] == swept["p_value"]


def test_too_few_permutations_for_the_correction_get_a_warning(mmdkit):
    _, _, inputs = cohort(mmdkit, [12] * 20, d=2)
    capped = mmdkit.result("compare", *inputs, "--permutations", 999)
    assert any("--permutations 3799 or more" in warning for warning in capped["warnings"])
    for enough in ("--permutations", 3799), ():
        assert not any("too few" in text for text in mmdkit.result("compare", *inputs, *enough)["warnings"])


def test_a_tiny_group_is_skipped(mmdkit):
    _, _, inputs = cohort(mmdkit, [10, 1, 10])
    result = mmdkit.result("compare", *inputs)
    assert [found["status"] for found in result["comparisons"]] == ["skipped", "ok", "skipped"]
    assert '"s1" has 1 row' in result["comparisons"][0]["reason"]
    assert result["comparisons"][1]["p_adjusted"] == result["comparisons"][1]["p_value"]


def test_an_unknown_group_is_refused_with_the_known_ones(mmdkit):
    assert '"s0", "s1"' in mmdkit.error(2, "compare", *cohort(mmdkit, [5, 5])[2], "--against", "s7")


def test_tasks_and_the_ring_give_the_same_bits(mmdkit):
    mmdkit.run("convert", cohort(mmdkit, [700, 500, 400, 300])[2][0], "cohort.h5")
    for command in (["compare", "--sweep"], ["sweep", "--groups", "s1", "s2"]):
        arguments = [command[0], "cohort.h5", "--by", "site", *command[1:], "--grid", 2, "--permutations", 49]
        expected = mmdkit.answer(*arguments, "--threads", 2)
        assert mmdkit.answer(*arguments, "--threads", 1, ranks=3) == expected
        # Too little memory for the table of distances, or for two tasks side by side.
        assert mmdkit.answer(*arguments, "--threads", 2, "--memory", "36M", ranks=2) == expected


def test_stem_cell_studies_differ_within_cell_types(mmdkit, data):
    values, sheet = (data / f"microarray/batches_stemcells{part}.csv.gz" for part in ("", "_samples"))
    result = mmdkit.result("compare", values, "--sheet", sheet, "--by", "study", "--strata", "celltype")
    z = np.loadtxt(values, str, delimiter=",", skiprows=1)[:, 2:].astype(float)
    _, types, studies = np.loadtxt(sheet, str, delimiter=",", skiprows=1).T
    k = gram(z, sigma=median_distance(z))
    assert len(result["comparisons"]) == 6
    for found in result["comparisons"]:
        rows = np.isin(studies, [found["a"], found["b"]])
        assert found["statistic"] == approx(
            centred(k[np.ix_(rows, rows)], studies[rows] == found["a"], types[rows])
        )
        assert found["reject"]
