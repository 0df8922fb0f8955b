"""`mmdkit match` on tables as they are exported: amounts, short years, other units and recoded levels."""

import datetime
import sys

import numpy as np
import pytest
from conftest import ROOT
from pytest import approx
from scipy.stats import fisher_exact
from test_match import biased_mmd2, described, failure, gaussian_gram, mapping, match

QUICK = "--permutations", 0


def pair_of(result, name):
    return next(pair for pair in result["matches"] + result["suggested"] if pair["a"] == name)


def recoding_of(pair):
    return {levels["a"]: levels["b"] for levels in pair["recoding"]}


def test_a_column_of_few_cells_gains_nothing_from_its_wider_cap(mmdkit):
    full, sparse = range(1, 21), [3, 7, 11, 15, 19]
    assert mapping(match(mmdkit, {"a": full}, {"sparse": sparse, "same": full})) == {"a": "same"}
    # Its cap still serves it where there is no better partner.
    result = match(
        mmdkit, {"a": range(100, 400), "b": range(300)}, {"a": range(100, 400), "few": [10, 50, 90]}
    )
    assert mapping(result) == {"a": "a", "b": "few"} and pair_of(result, "b")["cost"] > 0.1 + 2 / 300


@pytest.mark.parametrize("values", [[0.1, 0.2, 0.3], [0.1] * 9 + [0.2]])
def test_a_copy_in_single_precision_is_no_difference(mmdkit, values):
    x = np.tile(values, 20)
    result = match(mmdkit, {"x": x}, {"y": x.astype("f4").astype(float)})
    assert mapping(result) == {"x": "y"} and result["joint"]["p_value"] == 1


AMOUNTS = [
    lambda x: f"${x:,.2f}",
    lambda x: f"{'-' * (x < 0)}£{abs(x):,.2f}",
    lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")),
    lambda x: f"USD {x}",
    lambda x: f"{x}%",
    lambda x: f"({-x:,.2f})" if x < 0 else f"{x:,.2f}",
    lambda x: f"$ ({-x:,.2f})" if x < 0 else f"$ {x:,.2f}" if x else "$ -",
    lambda x: f"{abs(x)}{'-' * (x < 0)}",
]


def test_amounts_read_as_the_bare_numbers(mmdkit):
    base = np.array([-0.82, 1.5, 0, 50195.49, 23.9, -1200, 7, 300.25])
    a = {f"a{k}": [round(float(x) * (k + 1), 2) for x in base] for k in range(len(AMOUNTS))}
    b = {f"b{k}": [*map(style, a[f"a{k}"])] for k, style in enumerate(AMOUNTS)}
    result = match(mmdkit, a, b, *QUICK)
    assert mapping(result) == dict(zip(a, b, strict=True))
    assert {(pair["type"], pair["cost"], pair["n"]) for pair in result["matches"]} == {("number", 0, 8)}


def test_two_currencies_are_not_one_column_of_numbers(mmdkit):
    table = {"fee": [f"${x}" for x in range(20)] + ["€3"]}
    assert '"€3"' in failure(mmdkit, 3, table, table)


@pytest.mark.parametrize(("first", "last"), [(1925, 2005), (1940, 1965), (2015, 2045), (1920, 1933)])
def test_two_digit_years_find_their_century(mmdkit, first, last):
    days = [datetime.date(year, 11, 26) for year in range(first, last + 1)]
    result = match(mmdkit, {"iso": days}, {"short": [day.strftime("%d-%b-%y") for day in days]}, *QUICK)
    (pair,) = result["matches"]
    # Only the other table can tell that the last run is not 2020 to 2033.
    assert pair["cost"] == approx(0, abs=1e-12) and pair["converted"] == (first == 1920)


def test_codes_are_no_dates(mmdkit):
    table = {"tumour": ["8140/3", "8500/3", "8140/1"] * 9, "month": ["2021/3", "2020/11", "2021/4"] * 9}
    result = match(mmdkit, table, table, *QUICK)
    assert (
        described(result, "a", "type") == {"tumour": "category", "month": "date"} and not result["warnings"]
    )


def people(rng, rows):
    return {
        "kg": rng.normal(75, 12, rows).round(1),
        "share": rng.beta(2, 5, rows).round(3),
        "pay": rng.lognormal(10, 0.5, rows).round(),
        "sex": rng.choice(["Male", "Female"], rows),
        "state": rng.choice(["Never-married", "Married-civ", "Widowed"], rows, p=[0.5, 0.45, 0.05]),
        "region": rng.choice(["north", "south", "east", "west"], rows, p=[0.55, 0.25, 0.15, 0.05]),
        "day": [datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(0, 900, rows)],
    }


def exported(table):
    codes = {"north": 3, "south": 1, "east": 4, "west": 2}
    return {
        "lb": (table["kg"] / 0.45359237).round(),
        "per cent": [f"{100 * share:.1f}%" for share in table["share"]],
        "yen": (table["pay"] * 137.4).round(),
        "s": [sex[0] for sex in table["sex"]],
        "marital": [state.replace("-", " ") for state in table["state"]],
        "zone": [codes[region] for region in table["region"]],
        "serial": [(day - datetime.date(1899, 12, 30)).days for day in table["day"]],
    }


def test_other_units_and_recodings_are_matched_and_shown(mmdkit):
    rng = np.random.default_rng(1)
    a, b = people(rng, 900), exported(people(rng, 700))
    result = match(mmdkit, a, b, "--permutations", 99, "--out", "out")
    assert mapping(result) == dict(zip(a, b, strict=True)) and not result["joint"]["reject"]
    assert all(pair["converted"] for pair in result["matches"])
    assert [pair["a"] for pair in result["matches"] if pair["ambiguous"]] == ["pay", "region"]
    # No other column tells the regions apart, and at these sizes 25% and 15% could be exchanged.
    assert [level["a"] for level in pair_of(result, "region")["recoding"] if level["doubtful"]] == [
        "south",
        "east",
    ]

    units = {name: tuple(pair_of(result, name)["units"].values()) for name in ("kg", "share", "pay", "day")}
    assert units == {
        "kg": approx((2.2046226, 0)),
        "share": (100, 0),
        "pay": approx((137.4, 0), rel=0.05),
        "day": (1, 25569),
    }
    assert recoding_of(pair_of(result, "sex")) == {"Male": "M", "Female": "F"}
    assert recoding_of(pair_of(result, "region")) == {"north": "3", "south": "1", "east": "4", "west": "2"}
    weight = pair_of(result, "kg")
    gram = gaussian_gram(np.r_[a["kg"], b["lb"] * 0.45359237], weight["bandwidth"])
    assert weight["cost"] == approx(biased_mmd2(gram, 900), abs=1e-8)

    # With two levels the test is Fisher's, here from 99 permutations.
    males = [np.sum(a["sex"] == "Male"), b["s"].count("M")]
    fisher = fisher_exact([[males[0], 900 - males[0]], [males[1], 700 - males[1]]])[1]
    assert pair_of(result, "sex")["p_value"] == approx(fisher, abs=0.15)

    summary = mmdkit.run("match", "a.csv", "b.csv", *QUICK).stdout
    assert "B = 2.2046 A" in summary and '"Never-married" = "Never married"' in summary
    assert "B = 2.2046 A" in (mmdkit.folder / "out/report.html").read_text()
    del result["options"]
    again = match(mmdkit, a, b, "--permutations", 99, ranks=2)
    assert again == result | {"options": again["options"]}


def test_conversions_on_little_evidence_are_only_suggested(mmdkit):
    rng = np.random.default_rng(2)
    a = {
        "kg": rng.normal(75, 12, 30),
        "celsius": rng.normal(5, 4, 400),
        "colour": rng.choice(list("rgb"), 400),
    }
    b = {"lb": rng.normal(165, 26, 30), "f": rng.normal(41, 7.2, 400), "size": rng.choice(list("sml"), 400)}
    result = match(mmdkit, a, b, *QUICK)
    assert result["matches"] == [] and mapping(result, "suggested") == dict(zip(a, b, strict=True))
    assert pair_of(result, "celsius")["units"] == {"factor": 1.8, "offset": 32}


@pytest.mark.parametrize("options", [[], ["--rescale"]])
def test_a_conversion_never_displaces_a_plain_match(mmdkit, options):
    rng = np.random.default_rng(3)
    x = rng.gamma(9, 1, 500)
    result = match(
        mmdkit, {"x": x}, {"times ten": 10 * x, "drifted": rng.gamma(9, 1.12, 500)}, *options, *QUICK
    )
    assert mapping(result) == {"x": "drifted"} and result["matches"][0]["ambiguous"]
    assert [row["candidate"] for row in result["candidates"] if row["name"] == "x"] == ["times ten"]


def test_rescale_pairs_no_salary_with_a_flag(mmdkit):
    rng = np.random.default_rng(4)
    a, b = {"salary": rng.lognormal(10, 0.5, 300)}, {"flag": (rng.random(300) < 0.3).astype(int)}
    assert match(mmdkit, a, b, "--rescale", *QUICK)["matches"] == []


def test_many_rare_levels_match_only_if_they_are_shared(mmdkit):
    rng = np.random.default_rng(5)
    a, b = ({name: rng.choice([f"{name}{k}" for k in range(40)], 900)} for name in ("town", "firm"))
    assert match(mmdkit, a, b, *QUICK)["matches"] == []


def test_a_loose_match_among_close_ones_and_leftovers_is_ambiguous(mmdkit):
    x = np.random.default_rng(7).normal(size=2000)
    a = {"p": x + 50, "q": x + 100, "r": x - 100, "loose": x}
    b = a | {"loose": x + 0.4}
    for more, ambiguous in [({}, []), ({"kind": list("ab") * 1000}, ["loose"])]:
        matches = match(mmdkit, a, b | more, *QUICK)["matches"]
        assert len(matches) == 4 and [pair["a"] for pair in matches if pair["ambiguous"]] == ambiguous


def test_each_column_lists_its_next_best_candidates(mmdkit):
    x = np.random.default_rng(6).normal(size=200)
    result = match(
        mmdkit, {"x": x}, {f"plus {k}": x + k for k in (2, 0, 4, 1, 3)}, "--forbid", "x=plus 2", *QUICK
    )
    listed = [
        (row["rank"], row["candidate"], row["converted"])
        for row in result["candidates"]
        if row["input"] == "A"
    ]
    assert listed == [(1, "plus 1", False), (2, "plus 3", False), (3, "plus 4", False)]


def test_messy_exports_of_public_tables(mmdkit, data):
    sys.path.append(str(ROOT / "bench"))
    import messy_exports

    tallies = [messy_exports.tally(data, name, range(6), mmdkit.folder) for name in messy_exports.SOURCES]
    total = sum(tallies[1:], tallies[0])
    assert total["found"] >= 0.9 * total["true"] and total["wrong"] <= 0.02 * total["sure"]
