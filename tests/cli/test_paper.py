"""What --out gives for a paper: figures as files, their numbers, and a methods paragraph that fits."""

import csv
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from plain_mmd import save_table
from pytest import approx
from report_page import Page, labels, named_points

VALUES = np.random.default_rng(0).normal(size=(48, 3)) + [0, 0.2, 0.6] * (np.arange(48) % 2)[:, None]
COLUMNS = {
    "id": [f"=s<{i}>" for i in range(48)],
    "group": ["a", "b"] * 24,
    "pair": [f"p{i // 2}" for i in range(48)],
    "donor": [f"d{i % 12}" for i in range(48)],
}


def result_folder(mmdkit, command, *more):
    name = save_table(mmdkit.folder, VALUES, **COLUMNS)
    return mmdkit.result(
        command, name, "--by", "group", *more, "--out", "out", "--force"
    ), mmdkit.folder / "out"


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize(
    "line",
    ["test", "sweep", "compare", "explain", "study --repeats 3", "kmm --groups a b", "match --split 0.5"],
)
def test_each_figure_is_a_file_and_a_table(mmdkit, line):
    if line.startswith("match"):
        result = mmdkit.result(*line.split(), save_table(mmdkit.folder, VALUES), "--out", "out")
    else:
        result, _ = result_folder(mmdkit, *line.split())
    out = mmdkit.folder / "out"
    names = [name for name in result["run"]["files"] if name.endswith(".svg")]
    for name, figure in zip(names, Page(out / "report.html").figures.values(), strict=True):
        picture = ElementTree.parse(out / name).getroot()
        assert [text.text for text in picture.findall(".//{http://www.w3.org/2000/svg}text")] == labels(
            figure
        )
        assert rows_of((out / name).with_suffix(".tsv"))


def test_the_tables_of_a_test_hold_its_numbers(mmdkit):
    result, out = result_folder(mmdkit, "test")
    [row] = rows_of(out / "test.tsv")
    assert (row["a"], row["b"]) == ("a", "b")
    assert all(float(row[key]) == result[key] for key in ("m", "share", "difference", "p_value"))

    drawn = named_points(Page(out / "report.html").figure("samples"))
    points = rows_of(out / "figure_samples.tsv")
    assert len(points) == 48
    for point in points:
        assert (float(point["x"]), float(point["y"])) == approx(drawn[point["label"].lstrip("'")], abs=0.01)

    *bins, threshold, observed = rows_of(out / "figure_null.tsv")
    edges = [float(bins[0]["x_low"]), *(float(part["x_high"]) for part in bins)]
    with h5py.File(out / "result.h5") as file:
        assert [float(part["y"]) for part in bins] == list(np.histogram(file["null"], edges)[0])
    assert (float(threshold["x"]), float(observed["x"])) == (result["threshold"], result["statistic"])


def test_the_balance_is_in_the_order_of_the_summary(mmdkit):
    _, out = result_folder(mmdkit, "kmm", "--groups", "a", "b")
    before = [abs(float(row["before"])) for row in rows_of(out / "balance.tsv")]
    assert before == sorted(before, reverse=True)


@pytest.mark.parametrize(
    ("line", "said", "unsaid"),
    [
        (
            "test --subject none --strata none",
            "999 random permutations",
            "drawn at random|unit|level of|swapped",
        ),
        ("test --subject pair", "two samples of one “pair” were only swapped", "unit|interval"),
        ("test --subject donor", "Whole units were permuted", "swapped"),
        ("test --strata pair --permutations 0", "compared only within", "permut"),
        ("sweep --kernel polynomial", "polynomial", "Euclidean"),
        ("explain --kernel energy", "own one-dimensional", "bandwidth"),
        ("compare --subject none --strata none", "until 20 permutations", "swapped|unit"),
        ("study --methods hotelling --repeats 3", "Hotelling", "kernel"),
    ],
)
def test_the_methods_describe_only_what_was_done(mmdkit, line, said, unsaid):
    methods = Page(result_folder(mmdkit, *line.split())[1] / "report.html").methods
    assert said in methods
    assert [words for words in unsaid.split("|") if words in methods] == []
