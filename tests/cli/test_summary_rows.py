"""Rows of totals or means at the foot of a table are no samples, and no features."""

import h5py
import numpy as np
import pytest
from tabular import GENES, QUICK, VALUES, by_class, gene_rows, sample_rows, warned, write

BY_CLASS = "--by", "class", *QUICK
FOOTS = {
    "sums": [["Total", *VALUES.sum(0)]],
    "unnamed sums": [["", *VALUES.sum(0)]],
    "rounded means": [["mean:", *VALUES.mean(0).round(1)]],
    "with a count": [["GRAND TOTAL (n = 6)", *VALUES.sum(0)]],
    "with a blank": [["Summe", "", *VALUES.sum(0)[1:]]],
    "several": [["Sum", *VALUES.sum(0)], ["Average", *VALUES.mean(0)], ["Std. dev.", *VALUES.std(0)]],
}


def with_foot(foot):
    return [*sample_rows(), *([name, "A", *numbers] for name, *numbers in foot)]


@pytest.mark.parametrize("foot", FOOTS.values(), ids=FOOTS)
def test_a_summary_changes_no_result(mmdkit, foot):
    result = mmdkit.result("test", write(mmdkit, "t.csv", with_foot(foot)), *BY_CLASS)
    assert result["mmd2"] == by_class() and warned(result, "left out", foot[0][0])


def test_a_sample_that_is_only_named_so_stays(mmdkit):
    name = write(mmdkit, "t.csv", with_foot([["Total", *VALUES[0] + 3]]))
    result = mmdkit.result("test", name, *BY_CLASS)
    assert result["inputs"][0]["samples_used"] == len(VALUES) + 1 and warned(result, "Total", "read as data")


def test_as_is_keeps_the_row(mmdkit):
    result = mmdkit.result("test", write(mmdkit, "t.csv", with_foot(FOOTS["sums"])), *BY_CLASS, "--as-is")
    assert result["inputs"][0]["samples_used"] == len(VALUES) + 1 and warned(result, "Total", "read as data")


def test_both_margins_of_a_table_of_genes_go(mmdkit):
    head, *rows = gene_rows()
    rows.append(["Total", *VALUES.sum(1)])
    name = write(mmdkit, "t.csv", [[*head, "Total"], *([*row, sum(row[1:])] for row in rows)])
    result = mmdkit.result("convert", name, "out.h5")
    assert warned(result, "Total", "other columns") and warned(result, "Total", "other rows")
    with h5py.File(mmdkit.folder / "out.h5") as file:
        assert file["data"][:] == pytest.approx(VALUES)


def test_tables_without_ids_lose_their_totals_but_not_a_level(mmdkit):
    random = np.random.default_rng(0)
    rows = [[random.choice(["low", "average"]), f"${random.integers(900, 2000):,}"] for _ in range(30)]
    amounts = [int(row[1][1:].replace(",", "")) for row in rows]
    head = ["grade", GENES[0]]
    one = write(mmdkit, "a.csv", [head, *rows, ["Total", f"${sum(amounts):,}"]])
    other = write(mmdkit, "b.csv", [head, *rows, ["average", f"${round(np.mean(amounts)):,}"]])
    assert [side["samples_used"] for side in mmdkit.result("drift", one, other)["inputs"]] == [30, 31]


def test_ranks_agree_on_the_summary(mmdkit):
    name = write(mmdkit, "t.csv", with_foot(FOOTS["several"]))
    assert mmdkit.result("test", name, *BY_CLASS, ranks=2)["mmd2"] == by_class()
