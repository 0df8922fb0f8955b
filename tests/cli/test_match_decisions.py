"""`mmdkit match`: names as evidence, recodings level by level, pins of conversions, and --apply."""

import csv
import datetime
import shlex

import numpy as np
import pytest
from pytest import approx
from test_match import write

JOBS = ["clerk", "nurse", "pilot", "baker", "judge", "miner"]
CODES = dict(zip(JOBS, ["k4", "k1", "k6", "k2", "k5", "k3"], strict=True))
SHARES = [0.4, 0.14, 0.14, 0.14, 0.14, 0.04]


def match(mmdkit, a, b, *options, **settings):
    return mmdkit.answer("match", write(mmdkit, "a.csv", a), write(mmdkit, "b.csv", b), *options, **settings)


def by_a(result):
    return {pair["a"]: pair for pair in result["matches"]}


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def staff(rng, rows, ages=(30, 35, 40, 45, 50, 55)):
    job = rng.choice(6, rows, p=SHARES)
    return {"job": [JOBS[k] for k in job], "age": (np.take(ages, job) + rng.normal(0, 5, rows)).round()}


def coded(table):
    return {"code": [CODES[job] for job in table["job"]], "years": table["age"]}


def test_equal_names_settle_columns_that_are_alike(mmdkit):
    rng = np.random.default_rng(1)
    a, b = ({name: rng.normal(size=150) for name in names} for names in ("pqrstuvw", "wvutsrqp"))
    pairs = match(mmdkit, a, b)["matches"]
    assert [(pair["a"], pair["ambiguous"]) for pair in pairs] == [
        (pair["b"], False) for pair in pairs
    ] and len(pairs) == 8
    assert any(pair["a"] != pair["b"] for pair in match(mmdkit, a, b, "--names", "ignore")["matches"])
    for p, q, partner, is_ambiguous in ("visits", "alerts", "visits", True), ("x1", "x2", "x2", False):
        pair = by_a(match(mmdkit, {p: a["p"], q: a["q"] + 9}, {p: b["p"] + 9, q: b["q"]}))[p]
        assert (pair["b"], pair["ambiguous"]) == (partner, is_ambiguous)


@pytest.mark.parametrize("seed", range(3))
def test_the_other_columns_tell_levels_of_like_shares_apart(mmdkit, seed):
    rng = np.random.default_rng(seed)
    pair = by_a(match(mmdkit, staff(rng, 2000), coded(staff(rng, 1500))))["job"]
    assert {level["a"]: (level["b"], level["doubtful"]) for level in pair["recoding"]} == {
        job: (code, False) for job, code in CODES.items()
    }
    assert not pair["ambiguous"]


def test_levels_that_nothing_tells_apart_are_doubtful_until_pinned(mmdkit):
    rng = np.random.default_rng(4)
    ages = 30, 40, 40, 50, 60, 70
    a, b = staff(rng, 2000, ages), staff(rng, 1500, ages)
    pair = by_a(match(mmdkit, a, coded(b)))["job"]
    assert pair["ambiguous"] and {level["a"] for level in pair["recoding"] if level["doubtful"]} == {
        "nurse",
        "pilot",
    }

    apply = "match", "a.csv", "b.csv", "--apply", "c.csv"
    refusal = mmdkit.error(2, *apply)
    assert "--pin-level job=nurse=" in refusal.replace("'", "") and not (mmdkit.folder / "c.csv").exists()
    mmdkit.error(2, *apply, "--pin", "job=code")
    mmdkit.run(*apply, "--pin", "job=code", "--pin-level", "job=nurse=k1")
    assert [row["job"] for row in rows_of(mmdkit.folder / "c.csv")] == b["job"]
    mmdkit.run(*apply, "--force", *shlex.split(refusal.partition("add them:")[2]))


@pytest.mark.parametrize("options", [(), ("--id", "key")])
def test_rows_of_equal_ids_settle_a_recoding_and_two_counters_do_not(mmdkit, options):
    rng = np.random.default_rng(5)
    a = staff(rng, 600, ages=[40] * 6) | {"key": [f"p{i}" for i in range(600)]}
    order = rng.permutation(600)[:400]
    b = {name: np.take(cells, order) for name, cells in (coded(a) | {"key": a["key"]}).items()}
    pair = by_a(match(mmdkit, a, b, *options))["job"]
    assert {level["a"]: level["b"] for level in pair["recoding"]} == CODES and not pair["ambiguous"]
    assert by_a(match(mmdkit, a, b | {"key": a["key"][:400]}, *options))["job"]["ambiguous"]


def test_a_match_that_its_own_test_rejects_is_not_sure(mmdkit):
    rng = np.random.default_rng(6)
    a, b = {"mass": rng.normal(size=2000)}, {"calls": rng.normal(0.4, 1, 2000)}
    assert by_a(match(mmdkit, a, b))["mass"]["ambiguous"]
    assert not by_a(match(mmdkit, a, b, "--pin", "mass=calls"))["mass"]["ambiguous"]


def test_an_exchange_rate_is_found_and_a_pin_keeps_its_conversion(mmdkit):
    rng = np.random.default_rng(7)
    dollars, euros = rng.lognormal(3, 0.4, (2, 3000)) * [[1], [0.92]]
    for a, b in (dollars, euros), ([f"${x:.2f}" for x in dollars], [f"€{x:.2f}" for x in euros]):
        pair = by_a(match(mmdkit, {"usd": a}, {"eur": b}))["usd"]
        # The ratio of two means of 3,000 such values is good to about 1%.
        assert pair["units"]["factor"] == approx(0.92, rel=0.03) and pair["ambiguous"]
    pinned = by_a(mmdkit.result("match", "a.csv", "b.csv", "--pin", "usd=eur", "--pin-units", "usd=0.92"))[
        "usd"
    ]
    assert (
        pinned["units"] == {"factor": 0.92, "offset": 0} and pinned["converted"] and not pinned["ambiguous"]
    )

    celsius = rng.normal(15, 8, (2, 500))
    pair = by_a(match(mmdkit, {"c": celsius[0]}, {"f": 1.8 * celsius[1] + 32}, "--pin", "c=f"))["c"]
    assert pair["units"] == approx({"factor": 1.8, "offset": 32}) and pair["converted"]


def test_a_flipped_sign_is_sure_where_the_shape_tells_and_proposed_where_a_shift_fits_too(mmdkit):
    rng = np.random.default_rng(10)
    a, truth = (
        {"balance": rng.normal(200, 900, n).round(2), "refund": -rng.lognormal(3, 0.7, n).round(2)}
        for n in (3000, 2500)
    )
    truth["balance"][0] = 0
    pairs = by_a(match(mmdkit, a, {"balance": 0 - truth["balance"], "refund": -100 * truth["refund"]}))
    assert [(pairs[name]["units"]["factor"], pairs[name]["ambiguous"]) for name in a] == [
        (-1, True),
        (-100, False),
    ]
    apply = ("match", "a.csv", "b.csv", "--pin", "balance=balance", "--apply", "c.csv")
    assert mmdkit.error(2, *apply).strip().endswith("--pin-units balance=-1")
    assert not mmdkit.result(*apply, "--pin-units", "balance=-1")["joint"]["reject"]
    rows = rows_of(mmdkit.folder / "c.csv")
    assert all([float(row[name]) for row in rows] == list(truth[name]) for name in a)
    assert rows[0]["balance"] == "0.00"


def test_a_symmetric_column_about_zero_keeps_its_sign(mmdkit):
    rng = np.random.default_rng(11)
    a, b = ({f"x{k}": rng.normal(0, scale * 3.0**k, 400) for k in range(4)} for scale in (1, 1e6))
    assert [pair["units"]["factor"] > 0 for pair in match(mmdkit, a, b)["matches"]] == [True] * 4


@pytest.mark.parametrize(("shift", "factor"), [(273.15, 1), (410, 1), (0, 13)])
def test_a_pin_does_not_make_sure_a_conversion_that_is_rejected_or_may_be_drift(mmdkit, shift, factor):
    a, b = np.random.default_rng(12).normal(0, 900, (2, 8000))
    # Kelvins fit the first shift by accident, and nearly fit the second, as 12 does the factor.
    b = b * factor + shift
    pair = by_a(match(mmdkit, {"x": a}, {"x": b}, "--pin", "x=x"))["x"]
    assert pair["ambiguous"] and not (pair["converted"] and pair["p_value"] <= 0.002)
    if shift == 410:
        assert "units" not in pair
        error = mmdkit.error(2, "match", "a.csv", "b.csv", "--pin", "x=x", "--apply", "c.csv")
        assert "x=FACTOR,OFFSET" in error and not (mmdkit.folder / "c.csv").exists()


def test_a_pin_does_not_apply_a_recoding_that_its_test_rejects(mmdkit):
    a = {"plan": np.repeat(["Basic", "Plus", "Pro"], [1800, 900, 300])}
    b = {"tariff": np.repeat(["k2", "k3", "k1"], [1950, 750, 300])}
    pair = by_a(match(mmdkit, a, b, "--pin", "plan=tariff"))["plan"]
    assert pair["p_value"] <= 0.002 and all(level["doubtful"] for level in pair["recoding"])
    apply = ("match", "a.csv", "b.csv", "--pin", "plan=tariff", "--apply", "c.csv")
    mmdkit.run(*apply, *shlex.split(mmdkit.error(2, *apply).split("add them:")[1]))
    assert rows_of(mmdkit.folder / "c.csv")[0] == {"plan": "Basic"}


def test_the_joint_test_sees_wrong_units(mmdkit):
    a, b = np.random.default_rng(13).normal(size=(2, 500))
    assert match(mmdkit, {"x": a}, {"x": b}, "--pin", "x=x", "--pin-units", "x=1,1")["joint"]["reject"]


@pytest.mark.parametrize("codes", [((-1, 0, 1), (1, -1)), ((1, 0, 2), (1, 2))])
def test_codes_that_look_like_yes_and_no_do_not_displace_the_better_recoding(mmdkit, codes):
    rng = np.random.default_rng(14)
    plan, active = rng.choice(3, (2, 2500), p=[0.6, 0.3, 0.1]), rng.choice(2, (2, 2500), p=[0.7, 0.3])
    a = {"plan": np.take(["Basic", "Plus", "Pro"], plan[0]), "active": np.take(["yes", "no"], active[0])}
    pairs = by_a(match(mmdkit, a, {"tariff": np.take(codes[0], plan[1]), "on": np.take(codes[1], active[1])}))
    assert [
        (pairs[name]["b"], tuple(int(level["b"]) for level in pairs[name]["recoding"])) for name in a
    ] == [
        ("tariff", codes[0]),
        ("on", codes[1]),
    ]


def test_apply_writes_b_in_the_terms_of_a_and_drift_finds_nothing(mmdkit):
    rng = np.random.default_rng(8)

    def export(rows):
        return staff(rng, rows) | {
            "kg": rng.normal(75, 9, rows).round(1),
            "hired": [
                datetime.date(2001, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(0, 7000, rows)
            ],
            "sex": list(rng.choice(["Male", "Female", ""], rows, p=[0.6, 0.35, 0.05])),
        }

    a, truth = export(1500), export(1200)
    b = coded(truth) | {
        "start": truth["hired"],
        "grams": truth["kg"] * 1000,
        "gender": [sex[:1] for sex in truth["sex"]],
        "badge": [f"{i:020}" for i in range(1200)],
    }
    for table in a, truth:
        table["hired"] = [day.strftime("%d/%m/%Y") for day in table["hired"]]
    match(mmdkit, a, b, "--apply", "c.csv", "--id", "badge", ranks=2)
    rows = rows_of(mmdkit.folder / "c.csv")
    assert list(rows[0]) == [*a, "badge"]
    for name, cells in (truth | {"badge": b["badge"]}).items():
        kind = float if name in ("age", "kg") else str
        assert [kind(row[name]) for row in rows] == list(cells)
    assert not mmdkit.result("drift", "a.csv", "c.csv", "--ignore", "badge")["changed"]


def test_mistakes_are_named_and_cost_no_file(mmdkit):
    rng = np.random.default_rng(9)
    match(mmdkit, staff(rng, 300), coded(staff(rng, 300)))
    before = (mmdkit.folder / "b.csv").read_bytes()
    for words, options in [
        ("input", "--apply b.csv --force"),
        ("plain text", "--apply c.csv.gz"),
        ("--pin-units", "--apply c.csv --rescale"),
        ("--pin A=B", "--pin-units age=2"),
        ("other than 0", "--pin age=years --pin-units age=0"),
        ("--pin-level", "--pin job=code --pin-units job=2"),
        ('"cook"', "--pin job=code --pin-level job=cook=k1"),
        ("contradicts", "--pin job=code --pin-level job=clerk=k1 --pin-level job=nurse=k1"),
    ]:
        assert words in mmdkit.error(2, "match", "a.csv", "b.csv", *options.split())
    assert (mmdkit.folder / "b.csv").read_bytes() == before
