"""`mmdkit match` on columns, against the quadratic formulas in NumPy."""

import csv
import datetime
import itertools
from collections import Counter

import h5py
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata


def write(mmdkit, name, columns, delimiter=","):
    items = list(columns.items()) if isinstance(columns, dict) else columns
    with open(mmdkit.folder / name, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow([header for header, _ in items])
        writer.writerows(itertools.zip_longest(*(cells for _, cells in items), fillvalue=""))
    return name


def match(mmdkit, a, b, *options, **settings):
    return mmdkit.answer("match", write(mmdkit, "a.csv", a), write(mmdkit, "b.csv", b), *options, **settings)


def failure(mmdkit, code, a, b, *options):
    return mmdkit.error(code, "match", write(mmdkit, "a.csv", a), write(mmdkit, "b.csv", b), *options)


def mapping(result, key="matches"):
    return {pair["a"]: pair["b"] for pair in result[key]}


def described(result, side, key):
    return {attribute["name"]: attribute[key] for attribute in result[f"attributes_{side}"]}


def gaussian_gram(rows, sigma=None):
    distances = pdist(np.reshape(rows, (len(rows), -1)))
    sigma = sigma or np.median(distances[distances > 0])
    return np.exp(-0.5 * (squareform(distances) / sigma) ** 2)


def biased_mmd2(gram, m):
    return gram[:m, :m].mean() + gram[m:, m:].mean() - 2 * gram[:m, m:].mean()


def unbiased_mmd2(gram, m):
    n = len(gram) - m
    within = (gram[:m, :m].sum() - m) / (m * (m - 1)) + (gram[m:, m:].sum() - n) / (n * (n - 1))
    return within - 2 * gram[:m, m:].mean()


def varied(rng, rows):
    return {
        "normal": rng.normal(size=rows),
        "cauchy": rng.standard_cauchy(rows) + 4,
        "ties": rng.integers(0, 4, rows).astype(float),
        "stamp": 1.7e9 + rng.normal(size=rows),
        "sparse": np.where(rng.random(rows) < 0.8, 0, rng.lognormal(3, 2, rows)),
    }


def mixed(rng, rows):
    numbers = varied(rng, rows)
    return {
        **numbers,
        "gappy": ["" if rng.random() < 0.3 else x for x in rng.normal(30, 5, rows)],
        "colour": rng.choice(["red", "green", "blue"], rows),
        "day": [datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(0, 900, rows)],
        "mail": ["".join(rng.choice(list("abcdefgh"), 7)) + "@example.org" for _ in range(rows)],
    }


@pytest.mark.parametrize("sigma", [None, 0.02, 1.0])
def test_the_cost_matrix_and_assignment_equal_numpy(mmdkit, sigma):
    rng = np.random.default_rng(1)
    a, b = varied(rng, 300), dict(reversed(varied(rng, 220).items()))
    del b["ties"]
    result = match(mmdkit, a, b, "--bandwidth", sigma or "median", "--max-cost", 9, "--out", "out")

    costs = np.array(
        [[biased_mmd2(gaussian_gram(np.r_[x, y], sigma), 300) for y in b.values()] for x in a.values()]
    )
    with h5py.File(mmdkit.folder / "out/result.h5") as stored:
        np.testing.assert_allclose(stored["costs"], costs, rtol=0, atol=1e-9)
    table = np.loadtxt(mmdkit.folder / "out/costs.tsv", skiprows=1, usecols=range(1, 5))
    np.testing.assert_allclose(table, costs, rtol=0, atol=1e-9)
    assert result["total_cost"] == pytest.approx(costs[linear_sum_assignment(costs)].sum(), abs=1e-8)
    assert result["unmatched_a"] == ["ties"]
    for pair in result["matches"]:
        i, j = list(a).index(pair["a"]), list(b).index(pair["b"])
        runner_up = min(np.delete(costs[i], j).min(), np.delete(costs[:, j], i).min())
        assert pair["margin"] == pytest.approx(runner_up - costs[i, j], abs=1e-8)
    with open(mmdkit.folder / "out/matches.tsv") as file:
        assert {row["a"]: row["b"] for row in csv.DictReader(file, delimiter="\t")} == mapping(result)


def test_hdf5_columns_with_missing_cells_equal_numpy(mmdkit):
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(1500, 2)) + [0, 3], rng.normal(size=(1301, 2)) + [3, 0]
    x[::7, 0] = np.nan
    with h5py.File(mmdkit.folder / "d.h5", "w") as file:
        file["x"], file["y"] = x, y
    result = mmdkit.result("match", "d.h5:/x", "d.h5:/y", "--bandwidth", 2, "--permutations", 0)
    assert mapping(result) == {"0": "1", "1": "0"}
    present = x[~np.isnan(x[:, 0]), 0]
    expected = biased_mmd2(gaussian_gram(np.r_[present, y[:, 1]], 2), len(present))
    assert result["matches"][0]["cost"] == pytest.approx(expected, abs=1e-10)
    assert result["matches"][0]["p_value"] is None and result["joint"] is None

    with h5py.File(mmdkit.folder / "d.h5", "r+") as file:
        file["y"][5, 1] = np.inf
    assert "d.h5:/y" in mmdkit.error(3, "match", "d.h5:/x", "d.h5:/y")


def test_categories_and_text_equal_their_kernels(mmdkit):
    def ngrams(text):
        marked = f"^{text}$"
        return Counter([*text, *(marked[i : i + n] for n in (2, 3) for i in range(len(marked) - n + 1))])

    def kernel(x, y):
        return sum(count * ngrams(y)[gram] for gram, count in ngrams(x).items())

    names = ["ågesta", "angra-1", "angra-2", "beznau", "biblis a", "asco-1", "åsa", "bruce 3"]
    gram = np.array([[kernel(x, y) / np.sqrt(kernel(x, x) * kernel(y, y)) for y in names] for x in names])
    a, b = {"kind": list("aaab"), "name": names[:4]}, {"title": names[4:], "sort": list("ABBB")}
    pairs = match(mmdkit, a, b, "--max-cost", 2)["matches"]
    assert [(pair["b"], pair["type"]) for pair in pairs] == [("sort", "category"), ("title", "text")]
    assert [pair["cost"] for pair in pairs] == pytest.approx([0.5, biased_mmd2(gram, 4)])
    assert pairs[0]["p_value"] == pytest.approx(34 / 70)  # Fisher's exact test


def test_small_samples_are_enumerated(mmdkit):
    result = match(mmdkit, {"x": [0, 1]}, {"y": [10, 11, 12, 13]}, "--bandwidth", 1, "--max-cost", 2)
    assert result["matches"][0]["p_value"] == pytest.approx(1 / 15)


def test_constant_and_empty_columns_get_a_status(mmdkit):
    rng = np.random.default_rng(3)
    a, b = ({"one": [7] * 80, "none": [], "p": rng.normal(size=80), "q": rng.normal(9, 1, 80)} for _ in "ab")
    result = match(mmdkit, a, b)
    assert mapping(result) == {"p": "p", "q": "q"}
    assert described(result, "a", "status") == {
        "one": "constant",
        "none": "empty",
        "p": "matched",
        "q": "matched",
    }
    assert result["unmatched_b"] == ["one", "none"] and result["suggested"] == []
    assert mapping(match(mmdkit, a, b, "--pin", "one=one"))["one"] == "one"


def test_like_columns_are_ambiguous_until_pinned(mmdkit):
    rng = np.random.default_rng(4)
    a, b = ({name: rng.normal(size=200) for name in names} for names in (["p", "q=1"], ["r=2", "s"]))
    assert [pair["ambiguous"] for pair in match(mmdkit, a, b)["matches"]] == [True, True]
    pinned = match(mmdkit, a, b, "--pin", "q=1=r=2")
    assert mapping(pinned) == {"p": "s", "q=1": "r=2"}
    assert [pair["ambiguous"] for pair in pinned["matches"]] == [False, False]


def test_a_column_with_no_allowed_partner_is_left(mmdkit):
    a, b = {"p": range(30), "q": range(30), "kind": list("ab") * 15}, {"r": range(30)}
    result = match(mmdkit, a, b, "--forbid", "p=r")
    assert mapping(result) == {"q": "r"} and result["unmatched_a"] == ["p", "kind"]


def test_the_joint_test_sees_a_changed_correlation(mmdkit):
    rng = np.random.default_rng(5)

    def table(correlation):
        x = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 300)
        return {
            "height": 1.7 + 0.1 * x[:, 0],
            "income": 5e4 + 1e4 * x[:, 1],
            "sex": rng.choice(["f", "m"], 300),
        }

    a, b = table(0.8), table(-0.8)
    result = match(mmdkit, a, b)
    assert mapping(result) == {name: name for name in a}
    pooled = {name: np.r_[a[name], b[name]] for name in a}
    features = [
        rankdata(pooled["height"]) / 600,
        rankdata(pooled["income"]) / 600,
        *(pooled["sex"] == s for s in "fm"),
    ]
    assert result["joint"]["mmd2"] == pytest.approx(unbiased_mmd2(gaussian_gram(np.transpose(features)), 300))
    assert match(mmdkit, a, b, "--ignore", "sex")["joint"]["reject"]
    assert not match(mmdkit, a, table(0.8))["joint"]["reject"]


def test_few_values_are_still_numbers(mmdkit):
    values = np.tile([0, 1, 2], 20)
    result = match(mmdkit, {"x": values}, {"y": values + 0.001})
    assert [(pair["b"], pair["type"]) for pair in result["matches"]] == [("y", "number")]
    as_codes = match(
        mmdkit, {"x": values}, {"y": values + 0.0}, "--type", "x=category", "--type", "y=category"
    )
    assert [(pair["type"], pair["cost"]) for pair in as_codes["matches"]] == [("category", 0)]


SPELLINGS = [
    "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%-m/%-d/%y", "%d-%b-%y", "%B %-d, %Y", "%d%^b%Y:00:00:00",
    "%a, %d %b %Y 00:00:00 GMT", "%Y-%m-%dT01:30:00.000+01:30", "%m/%d/%Y 12:00 AM",
]  # fmt: skip


def test_dates_read_the_same_in_every_spelling(mmdkit):
    rng = np.random.default_rng(6)
    a, b = {}, {}
    for i, spelling in enumerate(SPELLINGS):
        a[f"iso{i}"] = [
            datetime.date(1975 + 4 * i, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(0, 999, 40)
        ]
        b[f"other{i}"] = [day.strftime(spelling) for day in a[f"iso{i}"]]
    result = match(mmdkit, a, b, "--permutations", 0)
    assert mapping(result) == dict(zip(a, b, strict=True))
    assert {(pair["type"], pair["cost"]) for pair in result["matches"]} == {("date", 0)}


def test_dates_that_read_both_ways_are_not_guessed(mmdkit):
    a, b = (
        {"iso": ["2021-03-04", "2021-05-06", "2021-01-02"]},
        {"when": ["03/04/2021", "05/06/2021", "01/02/2021"]},
    )
    assert "--type when=date-mdy" in failure(mmdkit, 3, a, b)
    assert match(mmdkit, a, b, "--type", "when=date-mdy")["matches"][0]["cost"] == 0


@pytest.mark.parametrize(("good", "bad"), [("41", "4o"), ("41", "inf"), ("2021-02-20", "2021-02-30")])
def test_a_stray_cell_never_retypes_a_column(mmdkit, good, bad):
    table = {"x": range(21), "age": [good] * 12 + [bad] + [good] * 8}
    assert f'a.csv: row 13 of column "age" holds "{bad}"' in failure(mmdkit, 3, table, table)
    assert described(match(mmdkit, table, table, "--na", bad), "a", "missing")["age"] == 1


def test_a_small_sample_of_many_categories_finds_the_large_one(mmdkit):
    rng = np.random.default_rng(7)
    towns = [f"town-{letter}{i}" for letter in "abcde" for i in range(60)]
    a, b = (
        {"town": rng.choice(towns, 40)},
        {"kind": rng.choice(["x", "y"], 3000), "place": rng.choice(towns, 3000)},
    )
    result = match(mmdkit, a, b)
    assert described(result, "a", "type") == {"town": "text"} and mapping(result) == {"town": "place"}
    assert result["matches"][0]["runner_up"] is None


def test_rescale_matches_other_units(mmdkit):
    rng = np.random.default_rng(8)

    def table():
        gain = np.where(rng.random(3000) < 0.92, 0, rng.gamma(4, 1000, 3000))
        return np.array([rng.normal(15, 8, 3000), rng.uniform(0, 40, 3000), gain, rng.standard_cauchy(3000)])

    a = dict(zip(["celsius", "km", "dollars", "ratio"], table(), strict=True))
    changed = table() * [[1.8], [1000], [100], [100]] + [[32], [0], [0], [0]]
    b = dict(zip(["fahrenheit", "metres", "cents", "per cent"], changed, strict=True))
    assert "celsius" in match(mmdkit, a, b, "--permutations", 0)["unmatched_a"]
    result = match(mmdkit, a, b, "--rescale", "--permutations", 99)
    assert mapping(result) == dict(zip(a, b, strict=True))
    assert result["matches"][0]["units"] == pytest.approx({"factor": 1.8, "offset": 32}, rel=0.05)
    assert not result["joint"]["reject"]


def test_repeated_and_odd_names_are_kept_apart(mmdkit):
    a = [("x", range(40)), ("x", range(100, 140)), ('=<b>é,"', range(500, 540))]
    result = match(mmdkit, a, {"r": range(500, 540), "q": range(100, 140), "p": range(40)})
    assert mapping(result) == {"x#1": "p", "x#2": "q", '=<b>é,"': "r"}
    assert any('"x"' in warning for warning in result["warnings"])


def test_input_options_select_rows_and_columns(mmdkit):
    a = {"id": [f"s{i}" for i in range(40)], "x": [*range(20), *range(900, 920)], "y": range(40)}
    b = {"id": [f"t{i}" for i in range(20)], "z": range(20)}
    write(mmdkit, "sheet.csv", {"id": a["id"] + b["id"], "keep": ["yes"] * 20 + ["no"] * 20 + ["yes"] * 20})
    result = match(mmdkit, a, b, "--sheet", "sheet.csv", "--where", "keep=yes", "--ignore", "y,id")
    assert described(result, "a", "count") == {"x": 20}
    assert [(pair["b"], pair["cost"]) for pair in result["matches"]] == [("z", 0)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--pin", "p=r", "--pin", "p=s"], "contradicts"),
        (["--pin", "p=r", "--pin", "q=r"], "contradicts"),
        (["--pin", "p=r", "--forbid", "p=r"], "both --pin and --forbid"),
        (["--pin", "p=nope"], '"nope"'),
        (["--pin", "p"], "A=B"),
        (["--pin", "kind=r"], "--type"),
        (["--pin", "none=r"], "no values"),
        (["--type", "nope=text"], '"nope"'),
        (["--type", "p=colour"], "category"),
        (["--ignore", "nope"], '"nope"'),
        (["--max-cost", "-1"], "--max-cost"),
        (["--bandwidth", "0"], "--bandwidth"),
        (["--split", "0.5"], "one input"),
        (["--by", "kind", "--rescale"], "--rescale"),
    ],
)
def test_wrong_usage_is_named(mmdkit, options, words):
    a = {"p": range(9), "q": range(9), "kind": list("abc") * 3, "none": []}
    assert words in failure(mmdkit, 2, a, {"r": np.arange(9) / 2, "s": range(9)}, *options)


@pytest.mark.parametrize("options", [[], ["--bandwidth", 3]])
def test_the_layout_changes_no_bit(mmdkit, options):
    rng = np.random.default_rng(9)
    a, b = mixed(rng, 1400), mixed(rng, 600)
    options = [*options, "--permutations", 99]
    alone = match(mmdkit, a, b, *options, "--threads", 2)
    assert mapping(alone) == {name: name for name in a}
    assert match(mmdkit, a, b, *options, "--threads", 1, "--memory", "100M", ranks=3) == alone


def test_the_summary_gives_pairs_leftovers_and_verdict(mmdkit):
    write(mmdkit, "a.csv", {"age": range(50), "far": range(900, 950), "kind": list("ab") * 25})
    write(mmdkit, "b.csv", {"years": range(50), "off": range(-900, -850)}, delimiter=";")
    summary = mmdkit.run("match", "a.csv", "b.csv").stdout
    assert summary.startswith("Matched 1 of")
    for words in ("years", "Too costly", '(category): "kind"', "No difference detected"):
        assert words in summary
