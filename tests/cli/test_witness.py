"""`explain`'s scores of single samples, `--each`, and the names of genes."""

import csv
import itertools
import shutil

import h5py
import numpy as np
import pytest
from background import answer_after_stops
from plain_mmd import gram, save_pair, save_table
from report_page import Page, labels
from scipy import stats

QUICK = "--permutations", 19
BY_GROUP = "--by", "group", "--bandwidth", 1.5, *QUICK


def column(result, key):
    return np.array([row[key] for row in result["witness"]], dtype=float)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_the_p_value_has_the_mean_and_variance_of_all_relabelings(mmdkit):
    z = np.random.default_rng(0).normal(size=(11, 2)) + (np.arange(11) < 5)[:, None]
    result = mmdkit.result("explain", *save_pair(mmdkit.folder, z[:5], z[5:]), "--bandwidth", 1.5)
    k = gram(z, sigma=1.5)
    expected = []
    for i in range(11):
        own = [j for j in range(11) if j != i and (j < 5) == (i < 5)]
        sums = [sum(picked) for picked in itertools.combinations(np.delete(k[i], i), len(own))]
        expected.append(stats.norm.sf(k[i, own].sum(), np.mean(sums), np.std(sums)))
    p = np.maximum(expected, np.where(np.arange(11) < 5, 1 / 210, 1 / 252))
    assert column(result, "p_value") == pytest.approx(p)
    steps = p * 11 / stats.rankdata(p)
    assert column(result, "p_adjusted") == pytest.approx([steps[p >= value].min() for value in p])


def test_a_row_is_compared_with_the_other_subjects_of_its_stratum(mmdkit):
    random = np.random.default_rng(1)
    donor = np.r_[np.arange(13), np.arange(13), random.integers(13, size=374)]
    in_x = np.where(donor < 4, np.arange(400) % 26 < 13, donor % 2 == 0)
    order = np.argsort(~in_x, kind="stable")
    donor, in_x, z = donor[order], in_x[order], random.normal(size=(400, 3))
    site = np.where(donor == 12, 2, donor // 2 % 2)
    table = save_table(mmdkit.folder, z, group=np.where(in_x, "a", "b"), donor=donor, site=site)
    line = "explain", table, *BY_GROUP, "--subject", "donor", "--strata", "site"
    result = mmdkit.answer(*line)
    k = gram(z, sigma=1.5)

    def mean_with(i, side):
        others = (in_x == side) & (site == site[i]) & (donor != donor[i])
        means = [k[i, others & (donor == one)].mean() for one in set(donor[others])]
        return np.mean(means) if means else np.nan

    expected = [mean_with(i, True) - mean_with(i, False) for i in range(400)]
    assert column(result, "value") == pytest.approx(expected, abs=1e-12, nan_ok=True)
    assert result["compared"] == [np.sum(in_x & (site < 2)), np.sum(~in_x)]
    summary = mmdkit.run(*line).stdout
    assert (
        f"of which {result['compared'][0]} count" in summary and "no evidence that other subjects" in summary
    )
    assert mmdkit.answer(*line, ranks=3) == result


def test_matched_pairs_are_compared_with_the_other_pairs(mmdkit):
    z = np.random.default_rng(2).normal(size=(16, 2))
    table = save_table(mmdkit.folder, z, group=np.repeat(["a", "b"], 8), pair=np.arange(16) % 8)
    k = gram(z, sigma=1.5) * (np.arange(16)[:, None] % 8 != np.arange(16) % 8)
    found = column(mmdkit.result("explain", table, *BY_GROUP, "--strata", "pair"), "value")
    assert found == pytest.approx((k[:, :8].sum(1) - k[:, 8:].sum(1)) / 7)


def test_noise_is_not_separated_and_a_swapped_label_shows(mmdkit):
    random = np.random.default_rng(3)
    areas, p_values = [], []
    for _ in range(8):
        result = mmdkit.result(
            "explain", *save_pair(mmdkit.folder, *random.normal(size=(2, 20, 500))), *QUICK
        )
        values = column(result, "value")
        areas.append(np.mean(values[:20, None] > values[20:]))
        p_values += list(column(result, "p_value"))
    assert np.mean(areas) == pytest.approx(0.5, abs=0.12) and np.mean(np.array(p_values) <= 0.05) < 0.1
    x, y = random.normal(size=(2, 20, 2000))
    x[1:, :400] += 1
    values = column(mmdkit.result("explain", *save_pair(mmdkit.folder, x, y), *QUICK), "value")
    assert values[0] < 0 < values[1:20].min()


def test_responders_are_told_from_the_rest_of_their_group(mmdkit):
    x, y = np.random.default_rng(4).normal(size=(2, 500, 10))
    x[:60] += 3
    called = column(mmdkit.result("explain", *save_pair(mmdkit.folder, x, y), *QUICK), "p_adjusted") <= 0.05
    assert called[:60].all() and called[60:500].mean() < 0.02


def test_each_level_is_explained_as_if_alone(mmdkit):
    random = np.random.default_rng(5)
    kind, group = np.repeat(["t", "b", "rare"], [40, 30, 3]), np.resize(["x", "y"], 73)
    z = random.normal(size=(73, 30))
    z[(kind == "b") & (group == "x"), :3] += 4
    table = save_table(mmdkit.folder, z, id=[f"c{i}" for i in range(73)], group=group, kind=kind)
    line = "explain", table, "--by", "group", "--transform", "none", "--permutations", 199
    result = mmdkit.answer(*line, "--each", "kind", "--out", "out")
    tests = {test["each"]: test for test in result["tests"]}
    assert tests["b"]["reject"] and not tests["t"]["reject"] and tests["rare"]["status"] == "skipped"
    assert result["p_value"] == 2 * tests["b"]["p_value"]
    for level in "tb":
        alone = mmdkit.result(*line, "--where", f"kind={level}")
        assert tests[level]["mmd2"] == pytest.approx(alone["mmd2"])
        for key in "witness", "features":
            own = [row for row in result[key] if row["each"] == level]
            assert own == [pytest.approx(row | {"each": level}) for row in alone[key]]
    assert all(row["value"] is None for row in result["witness"] if row["each"] == "rare")
    assert "differ in 1 of 2 levels of kind; most in b" in Page(mmdkit.folder / "out/report.html").finding
    shutil.rmtree(mmdkit.folder / "out")
    stops, found = answer_after_stops(mmdkit, *line, "--each", "kind", ranks=2)
    assert stops > 0 and found == result
    assert "--where" in mmdkit.error(2, *line, "--each", "kind", "--select", 2)


def test_genes_are_shown_by_the_names_of_a_map_or_of_the_file(mmdkit):
    z, group = np.random.default_rng(6).normal(size=(30, 60)), np.repeat(["a", "b"], 15)
    z[:15, 7] += 6
    symbols = [f"GENE{k}" for k in range(60)]
    lines = ["entrez,probe,Gene Symbol", *(f"{k},g{k},{symbols[k]}" for k in range(59))]
    (mmdkit.folder / "map.csv").write_text("\n".join(lines))
    table = save_table(mmdkit.folder, z, group=group)
    with h5py.File(mmdkit.folder / "cells.h5ad", "w") as file:
        file["X"] = z
        frames = {
            "obs": {"_index": np.arange(30), "group": group},
            "var": {"_index": [f"g{k}" for k in range(60)], "gene_symbols": [*symbols[:59], ""]},
        }
        for frame, columns in frames.items():
            file.create_group(frame).attrs["column-order"] = list(columns)[1:]
            for name, values in columns.items():
                file[frame][name] = np.array(values).astype("S")
    for source in [table, "--map", "map.csv"], ["cells.h5ad"], ["cells.h5ad", "--map", "gene_symbols"]:
        result = mmdkit.result("explain", *source, "--by", "group", "--out", "out", "--force")
        named = {row["name"]: row["symbol"] for row in result["features"]}
        assert named == {f"g{k}": symbols[k] for k in range(59)} | {"g59": None}
        page = Page(mmdkit.folder / "out/report.html")
        assert "GENE7 [g7]" in page.finding and "GENE7" in labels(page.figure("size against evidence"))
    [point] = [row for row in rows_of(mmdkit.folder / "out/figure_features.tsv") if row["label"] == "GENE7"]
    assert float(point["x"]) == pytest.approx(z[:15, 7].mean() - z[15:, 7].mean())
    (mmdkit.folder / "other.csv").write_text("probe,gene\n1007_s_at,DDR1\n")
    assert "1007_s_at" in mmdkit.error(3, "explain", table, "--by", "group", "--map", "other.csv")


def test_three_a_side_are_only_ranked(mmdkit):
    x, y = np.random.default_rng(7).normal(size=(2, 3, 200))
    x[:, 42] += 20
    summary = mmdkit.run("explain", *save_pair(mmdkit.folder, x, y)).stdout
    assert "they are only ranked, and feature 42 comes first" in summary


def test_no_sample_is_called_among_three_a_side(mmdkit):
    """The other five samples can be labelled in ten ways."""
    x, y = np.random.default_rng(0).normal(size=(2, 3, 50))
    result = mmdkit.result("explain", *save_pair(mmdkit.folder, x, y + 5))
    assert [row["p_value"] for row in result["witness"]] == pytest.approx([0.1] * 6)
