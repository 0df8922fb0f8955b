"""`mmdkit drift`, against the quadratic formulas, SciPy's exact test and planted changes."""

import csv
import datetime
import itertools
import shlex

import numpy as np
import pytest
from pytest import approx
from report_page import Page, text_of
from scipy.stats import fisher_exact
from test_match import gaussian_gram, unbiased_mmd2, write

WORDS = "late broken fine parcel refund please call again thanks never".split()


def inputs(mmdkit, a, b):
    return write(mmdkit, "a.csv", a), write(mmdkit, "b.csv", b)


def drift(mmdkit, a, b, *options, **settings):
    return mmdkit.answer("drift", *inputs(mmdkit, a, b), *options, **settings)


def by_name(result):
    return {column["name"]: column for column in result["columns"]}


def drifted(result):
    return {column["name"] for column in result["columns"] if column["drifted"]}


def days(first_year, offsets):
    return [datetime.date(first_year, 1, 1) + datetime.timedelta(int(offset)) for offset in offsets]


def with_gaps(rng, cells, share):
    return ["" if rng.random() < share else cell for cell in cells]


def orders(rng, rows):
    return {
        "age": rng.integers(18, 80, rows),
        "price": rng.lognormal(3, 1, rows).round(2),
        "rebate": np.where(rng.random(rows) < 0.9, 0, rng.gamma(2, 9, rows).round(2)),
        "weight": with_gaps(rng, rng.normal(30, 5, rows).round(1), 0.05),
        "plan": rng.choice(["Basic", "Plus", "Gold"], rows, p=[0.6, 0.3, 0.1]),
        "born": days(1950, rng.integers(0, 18000, rows)),
        "remark": [" ".join(rng.choice(WORDS, 6)) for _ in range(rows)],
    }


def test_the_figures_equal_numpy_and_scipy(mmdkit):
    rng = np.random.default_rng(1)
    x, y = rng.standard_cauchy(300) + 1.7e9, 2 * rng.standard_cauchy(200) + 1.7e9
    u, v = rng.choice(list("abc"), 340), rng.choice(list("aabc"), 210)
    result = drift(mmdkit, {"x": x, "kind": u}, {"x": y, "kind": v})
    number, kind = by_name(result)["x"], by_name(result)["kind"]

    assert number["mmd2"] == approx(unbiased_mmd2(gaussian_gram(np.r_[x, y]), 300), abs=1e-8)
    assert kind["mmd2"] == approx(unbiased_mmd2(np.equal.outer(np.r_[u, v], np.r_[u, v]), 340))
    assert (number["missing_a"], number["missing_b"]) == approx((40 / 340, 10 / 210))
    assert number["p_missing"] == approx(fisher_exact([[40, 300], [10, 200]])[1])
    assert (number["median_b"], number["mean_b"]) == approx((np.median(y), y.mean()), abs=1e-5)
    assert (number["iqr_a"], number["sd_a"]) == approx((np.ptp(np.percentile(x, [25, 75])), x.std(ddof=1)))
    shares = {row["level"]: (row["share_a"], row["share_b"]) for row in result["levels"]}
    assert shares == {level: approx(((u == level).mean(), (v == level).mean())) for level in "abc"}

    assert number["p_value"] == 3 * min(number["p_missing"], number["p_distribution"], number["p_levels"])
    low, high = sorted([number, kind], key=lambda column: column["p_value"])
    assert low["p_adjusted"] == approx(min(2 * low["p_value"], high["p_value"]) / 0.8)
    assert result["p_value"] == approx(min(low["p_adjusted"], result["joint"]["p_value"] / 0.2))


@pytest.mark.parametrize("gaps", [(0, 1), (3, 3), (40, 2), (1, 29), (0, 30)])
def test_the_missing_share_gets_fishers_test(mmdkit, gaps):
    a, b = (
        {"x": [""] * k + [1] * (rows - k), "y": [1] * rows} for k, rows in zip(gaps, (45, 30), strict=True)
    )
    expected = fisher_exact([[gaps[0], 45 - gaps[0]], [gaps[1], 30 - gaps[1]]])[1]
    assert by_name(drift(mmdkit, a, b))["x"]["p_missing"] == approx(expected)


def test_small_tables_are_enumerated(mmdkit):
    x, y = [0.5, 1.5, 1.5, 4.0], [1.5, 3.0, 5.0, 6.5, 9.0]
    gram = gaussian_gram(np.r_[x, y])
    orders = [[*first, *sorted(set(range(9)) - set(first))] for first in itertools.combinations(range(9), 4)]
    statistics = np.array([unbiased_mmd2(gram[np.ix_(order, order)], 4) for order in orders])
    result = drift(mmdkit, {"x": x}, {"x": y})
    assert result["p_value"] == approx(np.mean(statistics >= statistics[0] - 1e-12))
    few = drift(mmdkit, {"x": x[:3]}, {"x": y[2:]})
    assert few["p_value"] == approx(0.1) and "more rows" in few["warnings"][0]


def test_planted_changes_are_found_and_told_in_plain_terms(mmdkit):
    rng = np.random.default_rng(2)
    a, b = orders(rng, 2000), orders(rng, 1500)
    b["age"] += 8
    b["weight"] = with_gaps(rng, b["weight"], 0.2)
    b["rebate"][:200] = 12.5
    b["plan"][:15] = "Trial"
    b["remark"][:300] = [f"{remark} chatbot" for remark in b["remark"][:300]]
    result = drift(mmdkit, a, b, "--fail-on-difference", "--out", "out", code=6)
    assert drifted(result) == {"age", "weight", "rebate", "plan", "remark"} and result["reject"]

    change = {name: column["change"] for name, column in by_name(result).items()}
    gaps = [np.mean([cell == "" for cell in table["weight"]]) for table in (a, b)]
    assert change["age"].startswith(f"median {np.median(a['age']):g} -> {np.median(b['age']):g}")
    assert change["weight"] == f"missing {gaps[0]:.1%} -> {gaps[1]:.1%}" and change["rebate"].startswith(
        "the value 12.5: 0% -> 13.4%"
    )
    assert change["plan"].startswith('new "Trial" 0% -> 1%')
    assert change["remark"].startswith('with the word "chatbot" 0% -> 20%')
    assert by_name(result)["plan"]["new_levels"] == ["Trial"]
    with open(mmdkit.folder / "out/columns.tsv") as file:
        assert {row["name"]: row["change"] for row in csv.DictReader(file, delimiter="\t")} == change
    page = Page(mmdkit.folder / "out/report.html")
    assert page.finding.startswith("5 of 7 columns drifted") and "chatbot" in text_of(page.figure("before"))


def test_one_change_among_many_columns_is_found(mmdkit):
    rng = np.random.default_rng(3)
    a, b = ({f"c{j}": rng.normal(size=200).round(3) for j in range(150)} for _ in "ab")
    b["c77"] += 1
    assert drifted(drift(mmdkit, a, b)) == {"c77"}
    assert "--permutations" in drift(mmdkit, a, b, "--permutations", 999)["warnings"][0]


def test_a_change_in_the_relations_alone_is_found(mmdkit):
    rng = np.random.default_rng(4)
    x, noise = rng.normal(size=(2, 400))
    files = inputs(mmdkit, {"x": x, "y": x + noise}, {"x": x, "y": -(x + noise)})
    result = mmdkit.result("drift", *files)
    assert result["reject"] and result["joint"]["reject"] and not drifted(result)
    assert "relations" in mmdkit.run("drift", *files).stdout.splitlines()[0]


def test_columns_that_share_their_labelings_do_not_share_the_error_of_their_p_values(mmdkit):
    rng = np.random.default_rng(3)
    a, b = ({f"c{j}": rng.normal(size=100) for j in range(1500)} for _ in range(2))
    p = np.array(
        [column["p_distribution"] for column in drift(mmdkit, a, b, "--permutations", 199)["columns"]]
    )
    # Three standard errors of a share among 1,500. One error for all columns would be 0.015 by itself.
    assert np.mean(p <= 0.05) == approx(0.05, abs=0.017)


@pytest.mark.parametrize(("m", "n"), [(30, 30), (400, 300), (1500, 25)])
def test_the_p_values_of_unchanged_columns_are_uniform(mmdkit, m, n):
    rng = np.random.default_rng(5)
    kinds = [
        lambda rows: rng.standard_cauchy(rows).round(3),
        lambda rows: rng.poisson(3, rows),
        lambda rows: rng.choice(list("abcdef"), rows),
    ]
    a, b = ({f"c{j}": kinds[j % 3](rows) for j in range(150)} for rows in (m, n))
    result = drift(mmdkit, a, b, "--permutations", 199)
    p = np.array([column["p_distribution"] for column in result["columns"]])
    # Three standard errors of a share among 150.
    assert np.mean(p <= 0.1) <= 0.175 and np.mean(p <= 0.5) == approx(0.5, abs=0.125)


def test_the_level_holds_over_all_tests(mmdkit):
    rng = np.random.default_rng(6)
    options = "--alpha", 0.3, "--permutations", 199
    rejected = sum(drift(mmdkit, orders(rng, 50), orders(rng, 40), *options)["reject"] for _ in range(40))
    # At a level of 0.3, 20 of 40 would be a 1-in-150 event.
    assert 2 <= rejected < 20


def test_what_is_no_drift_is_named_and_passes(mmdkit):
    rng = np.random.default_rng(7)

    def batch(year, first):
        numbers = first + rng.permutation(300)
        return {
            **orders(rng, 300),
            "sold": days(year, rng.integers(0, 365, 300)),
            "line": numbers,
            "invoice": [f"R-{number:06}" for number in numbers],
            "customerID": rng.integers(first, first + 900, 300),
            "store_id": rng.integers(0, 4, 300),
        }

    a, b = batch(2022, 0), batch(2023, 5000)
    result = drift(mmdkit, a, b, "--fail-on-difference")
    assert result["identifiers"] == ["line", "invoice", "customerID"] and not result["changed"]
    assert by_name(result)["sold"]["status"] == "moved_on" and "store_id" in by_name(result)
    summary = mmdkit.run("drift", "a.csv", "b.csv").stdout
    assert summary.startswith("No drift detected") and "moved on" in summary and '"invoice"' in summary
    assert drifted(drift(mmdkit, a, b, "--type", "line=number")) == {"line"}


def test_lost_new_and_retyped_columns_are_named_and_fail(mmdkit):
    x = np.random.default_rng(8).normal(size=60)
    a = {"Body Mass": x, "old": x, "size": x, "void": x}
    b = {"size": ["small", "large"] * 30, "body_mass": x, "new": x, "void": x}
    options = "--fail-on-difference", "--out", "out"
    result = drift(mmdkit, a, b, *options, code=6)
    assert (result["only_a"], result["only_b"], result["reject"]) == (["old"], ["new"], False)
    assert result["changed_type"] == [{"name": "size", "a": "number", "b": "category"}]
    assert list(by_name(result)) == ["Body Mass", "void"]
    mmdkit.run("drift", "a.csv", "b.csv", *options, "--resume", code=6)
    summary = mmdkit.run("drift", "a.csv", "b.csv").stdout
    assert summary.startswith("1 column is gone, 1 is new and 1 changed type")


def test_empty_and_constant_columns(mmdkit):
    a = {"same": [7] * 40, "moved": [1] * 40, "emptied": list("ab") * 20, "filled": [], "never": []}
    b = {"same": [7] * 40, "moved": [2] * 40, "emptied": [], "filled": list("ab") * 20, "never": []}
    result = drift(mmdkit, a, b, "--out", "out")
    assert drifted(result) == {"moved", "emptied", "filled"} and result["changed_type"] == []
    assert by_name(result)["emptied"]["change"] == "missing 0% -> 100%"


def test_another_spelling_of_the_same_values_is_no_drift(mmdkit):
    rate, price = np.tile([0.1] * 9 + [0.2], 20), np.linspace(5, 4000, 200).round(2)
    born = days(1930, range(0, 20000, 100))
    a = {"rate": rate, "price": price, "born": born}
    b = {
        "rate": rate.astype("f4").astype(float),
        "price": [f"${value:,.2f}" for value in price],
        "born": [day.strftime("%d-%b-%y") for day in born],
    }
    assert drift(mmdkit, a, b)["p_value"] == 1


def test_by_divides_one_file_as_two_files_would_be(mmdkit):
    rng = np.random.default_rng(9)
    a, b, c = orders(rng, 200), orders(rng, 150), orders(rng, 10)
    whole = {"year": [2023] * 200 + [2025] * 10 + [2024] * 150} | {
        name: [*a[name], *c[name], *b[name]] for name in a
    }
    write(mmdkit, "all.csv", whole)
    result = mmdkit.result("drift", "all.csv", "--by", "year", "--groups", 2023, 2024)
    assert result["groups"] == ["2023", "2024"]
    apart = by_name(drift(mmdkit, a, b))
    for name, column in by_name(result).items():
        assert column == {
            key: approx(value) if isinstance(value, float) else value for key, value in apart[name].items()
        }
    assert "--groups" in mmdkit.error(2, "drift", "all.csv", "--by", "year")


def test_mistakes_are_named(mmdkit):
    files = inputs(mmdkit, {"x": [1, 2, 2]}, {"y": [1, 2, 2]})
    assert "mmdkit match" in mmdkit.error(3, "drift", *files)
    assert "--by" in mmdkit.error(2, "drift", "a.csv")
    assert "one input" in mmdkit.error(2, "drift", *files, "--by", "x")
    assert "--alpha" in mmdkit.error(2, "drift", *files, "--alpha", 2)
    assert "one row" in mmdkit.error(3, "drift", "a.csv", write(mmdkit, "one.csv", {"x": [1]}))
    untested = mmdkit.result("drift", "a.csv", "a.csv", "--permutations", 0)
    assert untested["p_value"] is None and untested["reject"] is None


def test_the_layout_changes_no_bit(mmdkit):
    rng = np.random.default_rng(10)
    a, b = orders(rng, 1400), orders(rng, 600)
    alone = drift(mmdkit, a, b, "--threads", 2)
    assert drift(mmdkit, a, b, "--threads", 1, "--memory", "100M", ranks=3) == alone


def test_inspect_suggests_it_for_mixed_tables(mmdkit):
    rng = np.random.default_rng(11)
    a = orders(rng, 300) | {"sold": days(2023, rng.integers(0, 30, 300))}
    b = a | {"plan": ["Gold"] * 100 + [*a["plan"][100:]], "sold": days(2024, rng.integers(0, 30, 300))}
    words = shlex.split(mmdkit.result("inspect", *inputs(mmdkit, a, b))["suggested_command"])
    assert words[1:] == ["drift", "a.csv", "b.csv"] and drifted(mmdkit.result(*words[1:])) == {"plan"}
