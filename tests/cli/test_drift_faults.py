"""`mmdkit drift` on planted faults, segments and batches."""

import datetime

import numpy as np
import pytest
from pytest import approx
from report_page import Page, text_of
from scipy.stats import spearmanr
from test_drift import by_name, days, drift, drifted, inputs
from test_match import write

NEW_YEAR = datetime.datetime(2024, 1, 1)


def sales(rng, rows, first_day=0):
    return {
        "order_id": [f"A{number}" for number in rng.choice(10**8, rows, replace=False)],
        "age": list(rng.integers(18, 80, rows)),
        "amount": list(rng.lognormal(3, 0.4, rows).round(2)),
        "fee": [f"${fee:.2f}" for fee in rng.gamma(4, 2, rows)],
        "plan": list(rng.choice(["Basic", "Plus", "Legacy"], rows, p=[0.6, 0.398, 0.002])),
        "born": days(1940, rng.integers(0, 22000, rows)),
        "sold": [NEW_YEAR + datetime.timedelta(first_day, int(s)) for s in rng.integers(0, 2_500_000, rows)],
    }


def first(count, change):
    return lambda cells: [*map(change, cells[:count]), *cells[count:]]


FAULTS = [
    ("age", first(15, lambda _: -999), "placeholder", "the value -999: 0% -> 2%"),
    ("amount", first(38, lambda x: round(100 * x)), "units", "values about 100 times the usual ones"),
    ("plan", first(18, lambda _: "Legacy"), "levels", '"Legacy"'),
    ("sold", first(300, lambda _: "1970-01-01 00:00:00"), "dates", "as far as 1970-01-01: 0% -> 40%"),
    ("born", first(750, lambda day: day + datetime.timedelta(21915)), "dates", "median"),
    ("born", first(1, lambda _: "1980-02-30"), "strays", "cells that are no dates 0 -> 1"),
    ("age", first(1, lambda _: "unknown"), "strays", "cells that are no finite numbers 0 -> 1"),
    ("amount", first(1, lambda _: "inf"), "strays", "cells that are no finite numbers 0 -> 1"),
    ("order_id", first(375, lambda _: ""), "missing", "missing 0% -> 50%"),
    ("order_id", first(750, lambda _: "A1"), "keys", "one and the same key"),
    ("order_id", lambda ids: ids[:720] + ids[:30], "keys", "repeated keys 0% -> 4%"),
    ("fee", first(750, lambda fee: fee.replace("$", "€")), "units", "unit $ -> €"),
]


@pytest.mark.parametrize(("column", "fault", "cause", "words"), FAULTS, ids=[fault[3] for fault in FAULTS])
def test_a_fault_is_found_with_its_cause(mmdkit, column, fault, cause, words):
    rng = np.random.default_rng(1)
    a, b = sales(rng, 4000), sales(rng, 750, first_day=30)
    result = drift(mmdkit, a, b | {column: fault(b[column])}, "--fail-on-difference", code=6)
    assert drifted(result) == {column} and result["reject"]
    assert by_name(result)[column]["cause"] == cause and words in by_name(result)[column]["change"]


def test_a_cause_is_named_only_where_it_explains_the_change(mmdkit):
    rng = np.random.default_rng(12)
    some = rng.random(2500) < 0.05
    # For each column: how it is drawn, what happens to it, and the cause.
    columns = {
        "refund": (lambda n: -rng.lognormal(3, 0.7, n).round(2), lambda x: 100 * x, "units"),
        "price": (lambda n: rng.lognormal(3, 0.7, n).round(2), lambda x: 10 * x, "units"),
        "balance": (lambda n: rng.normal(200, 900, n).round(2), lambda x: 100 * x, "units"),
        "fee": (lambda n: rng.choice([0.07, 0.29, 0.57], n), lambda x: (100 * x).round(), "units"),
        "metres": (lambda n: rng.normal(900, 90, n), lambda x: np.where(some, x / 1000, x), "units"),
        "celsius": (lambda n: rng.normal(2, 9, n).round(1), lambda x: (1.8 * x + 32).round(1), "values"),
        "level": (lambda n: rng.normal(10, 1, n), lambda x: x + 90, "values"),
        "longitude": (lambda n: rng.normal(-95, 12, n).round(4), np.round, "values"),
        "flag": (lambda n: 1 * (rng.random(n) < 0.02), lambda x: x | some, "values"),
        "capped": (lambda n: rng.normal(size=n), lambda x: np.minimum(x, 0.5), "values"),
        "stars": (lambda n: rng.integers(1, 6, n), lambda x: x + 1, "values"),
        "count": (lambda n: rng.poisson(3, n), lambda x: np.where(some, -1, x), "placeholder"),
        "mass": (lambda n: rng.normal(70, 9, n).round(1), lambda x: np.where(some, 70, x), "placeholder"),
    }
    a = {name: draw(3000) for name, (draw, _, _) in columns.items()}
    found = by_name(drift(mmdkit, a, {name: fault(draw(2500)) for name, (draw, fault, _) in columns.items()}))
    assert {name: found[name]["cause"] for name in a} == {name: row[2] for name, row in columns.items()}
    assert "about 100 times" in found["refund"]["change"] and "about 0.001 times" in found["metres"]["change"]
    assert "times" not in found["celsius"]["change"] + found["level"]["change"]


def test_a_lone_change_among_two_thousand_columns_is_found_by_drawing_on(mmdkit):
    a, b = np.random.default_rng(2).normal(size=(2, 24, 2000))
    b[:, 777] += 2.5
    np.save(mmdkit.folder / "a.npy", a)
    np.save(mmdkit.folder / "b.npy", b)
    result = mmdkit.result("drift", "a.npy", "b.npy")
    # The first 9,999 draws allow no p-value under 1e-4, and a lone one needs 0.04 / 2,000.
    assert drifted(result) == {"777"} and by_name(result)["777"]["p_distribution"] < 2e-5


def test_the_pair_whose_relation_changed_is_named_and_drawn(mmdkit):
    rng = np.random.default_rng(3)

    def table(rows, slope):
        x, y, z = rng.normal(size=(3, rows))
        return {
            "x": x,
            "other": z,
            "y": slope * x + np.sqrt(1 - slope**2) * y,
            "kind": rng.choice(list("abc"), rows),
        }

    a, b = table(1500, 0.44), table(750, 0)
    result = drift(mmdkit, a, b, "--out", "out")
    [pair] = result["relations"]
    assert (pair["a"], pair["b"]) == ("x", "y") and pair["z"] < -5 and not drifted(result)
    # The ranks are those of the pooled rows, and so not quite Spearman's.
    expected = [spearmanr(side["x"], side["y"])[0] for side in (a, b)]
    assert [pair["correlation_before"], pair["correlation_after"]] == approx(expected, abs=0.01)
    page = Page(mmdkit.folder / "out/report.html")
    assert '"x" and "y"' in page.finding and "correlation" in text_of(page.figure("relations that changed"))
    assert drift(mmdkit, a, table(750, 0.44) | {"other": rng.normal(1, 1, 750)})["relations"] == []


def test_each_names_the_segment_that_changed(mmdkit):
    rng = np.random.default_rng(4)
    a, b = (
        {"line": first_line + np.arange(n), "shop": np.arange(n) % 10, "x": rng.normal(size=n)}
        for first_line, n in ((0, 3000), (3000, 700))
    )
    b["x"][b["shop"] == 3] += 0.8
    assert not drift(mmdkit, a, b)["reject"]
    result = drift(mmdkit, a, b, "--each", "shop", "--fail-on-difference", code=6)
    assert {part["name"]: part["drifted"] for part in result["segments"] if part["reject"]} == {"3": ["x"]}
    assert [(row["segment"], row["column"]) for row in result["changes"]] == [("3", "x")]
    assert mmdkit.run("drift", "a.csv", "b.csv", "--each", "shop").stdout.startswith('Where "shop" is "3"')
    assert "--each" in mmdkit.error(2, "drift", "a.csv", "b.csv", "--each", "store")


def test_batches_give_a_time_line_from_files_or_from_one_column(mmdkit):
    rng = np.random.default_rng(5)
    months = {
        month: {"x": rng.normal(size=300), "y": rng.normal(0.6 * (month > 10), 1, 300)}
        for month in (9, 10, 11, 12)
    }
    files = [write(mmdkit, f"{month}.csv", table) for month, table in months.items()]
    result = mmdkit.answer("drift", *files, "--fail-on-difference", "--out", "out", code=6)
    batches = result["batches"]
    assert [(batch["name"], batch["reject"], batch["drifted"]) for batch in batches] == [
        ("10.csv", False, []),
        ("11.csv", True, ["y"]),
        ("12.csv", True, ["y"]),
    ]
    assert [batch["p_adjusted"] for batch in batches] == approx(
        [min(1, 3 * batch["p_value"]) for batch in batches]
    )
    assert result["groups"] == ["9.csv", "11.csv"] and Page(
        mmdkit.folder / "out/report.html"
    ).finding.startswith("2 of 3 batches")
    assert mmdkit.answer("drift", *files, "--fail-on-difference", "--threads", 1, code=6, ranks=2) == result

    order = [12, 9, 11, 10]
    write(
        mmdkit,
        "all.csv",
        {"month": np.repeat(order, 300)}
        | {name: np.concatenate([months[month][name] for month in order]) for name in "xy"},
    )
    by_column = mmdkit.result("drift", "all.csv", "--by", "month", "--against", 9)["batches"]
    assert [(batch["name"], batch["p_value"]) for batch in by_column] == [
        (batch["name"][:2], batch["p_value"]) for batch in batches
    ]
    assert "--by" in mmdkit.error(2, "drift", *files, "--against", 9)


def test_the_level_holds_over_all_batches(mmdkit):
    rng = np.random.default_rng(6)
    alarms = 0
    for _ in range(20):
        write(mmdkit, "all.csv", {"week": np.arange(13 * 30) // 30, "x": rng.normal(size=13 * 30)})
        alarms += mmdkit.result("drift", "all.csv", "--by", "week", "--against", 0, "--alpha", 0.2)["reject"]
    # At 0.2, ten of 20 would be a 1-in-400 event. Uncorrected, most runs would raise one.
    assert alarms < 10


def test_a_tiny_change_in_a_huge_table_is_negligible_but_a_few_wild_values_are_not(mmdkit):
    a, b = np.random.default_rng(7).normal(size=(2, 400_000, 2))
    b[:, 0] += 0.02
    b[:40, 1] = 99
    np.save(mmdkit.folder / "a.npy", a[:, :1])
    np.save(mmdkit.folder / "b.npy", b[:, :1])
    result = mmdkit.result("drift", "a.npy", "b.npy", "--fail-on-difference")
    assert result["columns"][0]["negligible"] and not result["changed"] and not drifted(result)
    assert drifted(mmdkit.result("drift", "a.npy", "b.npy", "--min-size", 0)) == {"0"}
    np.save(mmdkit.folder / "a.npy", a)
    np.save(mmdkit.folder / "b.npy", b)
    assert drifted(mmdkit.result("drift", "a.npy", "b.npy")) == {"1"}


@pytest.mark.parametrize("command", ["drift", "match"])
def test_no_text_of_a_single_row_is_written(mmdkit, command):
    rng = np.random.default_rng(8)

    def people(tag, plans):
        return {
            "mail": [f"secret{tag}{i}@example.org" for i in range(200)],
            "plan": [f"secret{tag}plan", *rng.choice(plans, 199, p=[0.7, 0.2, 0.1])],
            "size": [f"secret{tag}size{i}" if i % 4 == 0 else i for i in range(200)],
            "age": ["secretage" if command == "drift" else 30, *rng.integers(20, 60, 199)],
        }

    files = inputs(mmdkit, people("a", ["Basic", "Plus", "Gold"]), people("b", ["Bas", "Pl", "Go"]))
    summary = mmdkit.run(command, *files, "--out", "out").stdout
    written = summary + "".join(path.read_text(errors="ignore") for path in (mmdkit.folder / "out").iterdir())
    assert "secret" not in written.lower() and "basic" in written.lower()
