"""What a figure's markers mean, and what its table keeps."""

from xml.etree import ElementTree

import numpy as np
import pytest
from plain_mmd import save_table
from report_page import Page, labels, marker_centre, vertices
from test_witness import rows_of


def looks_of(figure):
    """For each marker with a tooltip, its colour and its corners about its centre."""
    return {
        path.findtext("title"): (
            group.get("fill"),
            *np.sign(np.round(vertices(path) - marker_centre(path))).ravel(),
        )
        for group in figure.iter("g")
        for path in group.findall("path[title]")
    }


@pytest.mark.parametrize("levels", [9, 30])
def test_each_level_of_a_map_has_its_own_marker_and_name(mmdkit, levels):
    kind = [f"k{i % levels}" for i in range(3 * levels)]
    z = np.random.default_rng(0).normal(size=(len(kind), 4))
    table = save_table(mmdkit.folder, z, id=[f"s{i}" for i in range(len(kind))], kind=kind)
    mmdkit.run("associate", table, "--with", "kind", "--permutations", 19, "--out", "out")
    named = {row["label"]: row["series"] for row in rows_of(mmdkit.folder / "out/figure_samples.tsv")}
    assert named == {f"s{i}": f"kind: {level}" for i, level in enumerate(kind)}
    figure = Page(mmdkit.folder / "out/report.html").figure("The samples")
    looks = looks_of(figure)
    assert len({looks[f"s{i}"] for i in range(levels)}) == min(levels, 25)
    assert ("6 other levels" in labels(figure)) == (levels == 30)


def test_the_map_of_a_test_has_only_the_samples_that_count(mmdkit):
    columns = {
        "id": [f"s{i}" for i in range(30)],
        "group": ["a"] * 20 + ["b"] * 10,
        "site": [0] * 8 + [1] * 22,
    }
    table = save_table(mmdkit.folder, np.random.default_rng(3).normal(size=(30, 3)), **columns)
    summary = mmdkit.run("test", table, "--by", "group", "--strata", "site", "--out", "out").stdout
    assert "a (20 samples, of which 12 count) against b (10 samples)" in summary
    assert [row["label"] for row in rows_of(mmdkit.folder / "out/figure_samples.tsv")] == columns["id"][8:]


def test_unrelated_changes_do_not_resemble_each_other(mmdkit):
    group = np.repeat(np.arange(9), 200)
    z = np.random.default_rng(1).normal(size=(len(group), 10))
    for level in range(1, 9):
        z[group == level, level] += 3
    names = ["none" if level == 0 else f"p{level}\uffff" for level in group]
    table = save_table(mmdkit.folder, z, group=names)
    mmdkit.run("screen", table, "--by", "group", "--control", "none", "--permutations", 199, "--out", "out")
    cells = rows_of(mmdkit.folder / "out/figure_resemblance.tsv")
    apart = [float(cell["value"]) for cell in cells if cell["row"] != cell["column"]]
    assert len(apart) == 56 and abs(np.mean(apart)) < 0.03
    ElementTree.parse(mmdkit.folder / "out/figure_resemblance.svg")


def test_patients_as_distributions_of_cells(mmdkit):
    random = np.random.default_rng(2)
    patient = np.repeat(np.arange(12), 30)
    z = random.normal(size=(360, 3)) * np.where(patient < 6, 1, 3)[:, None]
    columns = {
        "patient": [f"p{k}" for k in patient],
        "diagnosis": np.where(patient < 6, "well", "ill"),
        "age": np.where(patient == 3, "", 40 + patient),
    }
    table = save_table(mmdkit.folder, z, **columns)
    line = "compare", table, "--by", "patient", "--permutations", 0
    mmdkit.run(*line, "--show", "diagnosis,age", "--out", "out")
    strips = [row for row in rows_of(mmdkit.folder / "out/figure_distances.tsv") if row["row"] == "diagnosis"]
    assert {row["column"]: row["value"] for row in strips} == dict(
        zip(*list(columns.values())[:2], strict=True)
    )
    figure = Page(mmdkit.folder / "out/report.html").figure("How far apart")
    looks = looks_of(figure)
    assert len({looks["well"], looks["ill"], looks["40"], looks["51"]}) == 4 and "age up to 51" in labels(
        figure
    )
    given = "out/distances.tsv", "--distance", "precomputed", "--sheet", "out/groups.tsv"
    [term] = mmdkit.result("associate", *given, "--with", "diagnosis", "--permanova")["terms"]
    assert term["p_value"] < 0.01 and term["r2"] > 0.5
    assert "is both" in mmdkit.error(
        3, "compare", table, "--by", "diagnosis", "--show", "patient", "--ignore", "age"
    )
