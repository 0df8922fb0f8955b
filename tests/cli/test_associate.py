"""`associate` against projections of the whole kernel matrix, vegan's figures and simulations."""

import itertools
import json
import subprocess

import numpy as np
import pytest
from background import answer_after_stops
from plain_mmd import gram, save_table
from pytest import approx
from report_page import Page, labels, named_points
from scipy.interpolate import CubicSpline
from scipy.spatial.distance import cdist
from tabular import warned, write

QUICK = "--permutations", 0


def indicators(column):
    return (np.asarray(column)[:, None] == np.unique(column)).astype(float)


def spline(x):
    """The natural cubic splines that are 1 at one knot and 0 at the others."""
    return CubicSpline(np.quantile(x, [0, 1 / 3, 2 / 3, 1]), np.eye(4), bc_type="natural")(x)


def projected(k, *blocks):
    z = np.column_stack([np.ones(len(k)), *blocks])
    hat = z @ np.linalg.pinv(z, rcond=1e-10)
    return (hat * k).sum(), round(hat.trace())


def figures(k, term, *others):
    (whole, rank), (without, lesser) = projected(k, term, *others), projected(k, *others)
    ss, df, total = whole - without, rank - lesser, k.trace() - projected(k)[0]
    noise = df * (k.trace() - whole) / (len(k) - rank)
    return {"df": df, "ss": ss, "r2": ss / total, "r2_adjusted": (ss - noise) / total, "f": ss / noise}


def assert_figures(found, expected):
    assert {key: found[key] for key in expected} == approx(expected, rel=1e-8, abs=1e-11)


def study(rows, seed=0, batches=4):
    """The disease is commoner in some batches, and in the old."""
    random = np.random.default_rng(seed)
    batch, age = random.integers(batches, size=rows), random.uniform(20, 80, rows).round(1)
    ill = random.random(rows) < 0.1 + 0.4 * batch / batches + age / 200
    values = random.normal(size=(rows, 3)) + np.c_[batch % 4, ill, np.sin(age / 15)]
    return values, {"batch": [f"b{b}" for b in batch], "state": np.where(ill, "ill", "well"), "age": age}


def test_the_dune_meadows_as_vegan_has_them(mmdkit, data):
    result = mmdkit.result(
        "associate", next(data.rglob("dune.csv.gz")), "--sheet", next(data.rglob("dune_sites.csv.gz")),
        "--with", "Management,A1", "--distance", "bray-curtis", "--kernel", "squared", "--linear",
        "--permutations", 9999,
    )  # fmt: skip
    management, soil = ([term[key] for key in ("ss", "r2", "f", "p_value")] for term in result["terms"])
    assert management[:3] == approx([1.1865292223, 0.2759998107, 2.482755651], abs=1e-9)
    assert soil[:3] == approx([0.4408892431, 0.1025557107, 2.767618966], abs=1e-9)
    assert 0.002 < management[3] < 0.015 and 0.01 < soil[3] < 0.035


@pytest.mark.parametrize("kernel", ["gaussian", "energy", "linear", "polynomial"])
@pytest.mark.parametrize("rows", [30, 333])
def test_each_term_is_taken_given_the_others(mmdkit, kernel, rows):
    values, columns = study(rows)
    line = "associate", save_table(mmdkit.folder, values, **columns), "--with", "batch,age,state"
    result = mmdkit.result(*line, "--kernel", kernel, "--permutations", 19)
    k = gram(values, kernel, result["kernel"]["bandwidth"])
    blocks = [indicators(columns["batch"]), spline(columns["age"]), indicators(columns["state"])]
    for i, term in enumerate(result["terms"]):
        assert_figures(term, figures(k, blocks[i], *blocks[:i], *blocks[i + 1 :]))
        assert term["r2_alone"] == approx(figures(k, blocks[i])["r2"])
    whole, rank = projected(k, *blocks)
    assert result["residual"] == approx({"df": rows - rank, "ss": k.trace() - whole})
    assert [term["type"] for term in result["terms"]] == ["category", "number", "category"]


def test_a_lone_factor_of_many_levels(mmdkit):
    values, columns = study(400, batches=90)
    name = save_table(mmdkit.folder, values, batch=columns["batch"])
    [term] = mmdkit.result("associate", name, "--with", "batch", "--bandwidth", 1)["terms"]
    assert_figures(term, figures(gram(values), indicators(columns["batch"])))
    assert term["p_value"] == 0.001


def test_subjects_strata_and_a_linear_covariate(mmdkit):
    units, columns = study(60)
    subject = np.r_[0:60, 0:60, 0:25]
    values = units[subject] + np.random.default_rng(1).normal(size=(145, 3))
    by_row = {name: np.asarray(column)[subject] for name, column in columns.items()}
    name = save_table(mmdkit.folder, values, donor=subject, **by_row)
    line = "associate", name, "--with", "state", "--covariates", "age", "--linear", "--strata", "batch"
    result = mmdkit.result(*line, "--subject", "donor", "--bandwidth", 1)
    means = indicators(subject) / np.bincount(subject)
    blocks = indicators(columns["state"]), columns["age"], indicators(columns["batch"])
    assert_figures(result["terms"][0], figures(means.T @ gram(values) @ means, *blocks))
    assert (result["n"], result["units"], result["warnings"]) == (145, 60, [])
    assert mmdkit.result(*line)["units"] == 60


@pytest.mark.parametrize(
    ("term", "other", "role"),
    [("aabbccc", None, None), ("aabbabb", "pppqqqq", "strata"), ("aabbabb", "pppqqqq", "covariates")]
    + [("abcabca", "ppqqrrr", "covariates")],
)
def test_p_is_near_that_of_all_permutations(mmdkit, term, other, role):
    values = np.random.default_rng(3).normal(size=(7, 2)) + 1.5 * indicators(list(term))[:, :2]
    k, given = gram(values, sigma=2), indicators(list(other or "p" * 7))
    residual = indicators(list(term)) - given @ np.linalg.pinv(given) @ indicators(list(term))
    orders = [list(order) for order in itertools.permutations(range(7))]
    orders = [order for order in orders if role != "strata" or (given[order] == given).all()]
    with np.errstate(all="ignore"):
        f = np.array([figures(k, residual[order], given)["f"] for order in orders])
    exact = np.mean(np.isfinite(f) & (f >= f[0] - 1e-9))

    name = save_table(mmdkit.folder, values, term=list(term), **({"other": list(other)} if other else {}))
    design = (f"--{role}", "other") if other else ()
    line = "associate", name, "--with", "term", *design, "--bandwidth", 2, "--permutations", 19999
    line += "--null", "permutation"
    assert mmdkit.result(*line)["terms"][0]["p_value"] == approx(exact, abs=4 * np.sqrt(exact / 20000))


def test_level_and_power_under_confounding(mmdkit):
    def rejected(effect, runs, *options):
        random, found = np.random.default_rng(0), []
        for _ in range(runs):
            age = random.uniform(-2, 2, 80)
            ill = random.random(80) < 0.2 + 0.17 * age**2
            values = random.normal(size=(80, 4)) + np.c_[age**2, age, effect * ill, effect * ill]
            name = save_table(mmdkit.folder, values, ill=ill, age=age)
            line = "associate", name, "--with", "ill", "--permutations", 99, "--threads", 1, *options
            found.append(mmdkit.result(*line)["terms"][0]["reject"])
        return np.mean(found)

    assert rejected(0, 200, "--covariates", "age") < 0.09
    assert rejected(1, 20, "--covariates", "age") >= 0.8
    # The simulation is hard enough to need the spline.
    assert rejected(0, 20, "--covariates", "age", "--linear") > 0.5


def test_spread_is_tested_apart_from_place(mmdkit):
    def run(scales, seed):
        level = np.repeat([0, 1, 2, 3], [5, 15, 40, 2])
        noise = np.random.default_rng(seed).normal(size=(62, 30)) * np.array(scales)[level, None]
        name = save_table(mmdkit.folder, noise + 3 * level[:, None], level=level)
        line = "associate", name, "--with", "level", "--kernel", "linear", "--permutations", 199
        return mmdkit.result(*line, "--threads", 1), line, [noise[level == i] for i in range(3)]

    result, line, parts = run([1, 1, 1.5, 1], 0)
    variances = [row["variance"] for row in result["spread"]]
    assert variances == approx([*(part.var(axis=0, ddof=1).sum() for part in parts), None])
    assert "levels of level differ in spread (p = 0.005)" in mmdkit.run(*line).stdout
    alike = [run([1] * 4, seed)[0]["terms"][0]["spread_p_value"] for seed in range(100)]
    assert np.mean(np.array(alike) <= 0.05) <= 0.11


def test_confounded_terms(mmdkit):
    values, columns = study(60)
    site = ["north" if batch < "b2" else "south" for batch in columns["batch"]]
    name = save_table(mmdkit.folder, values, site=site, **columns)
    line = "associate", name, "--ignore", "age"
    message = mmdkit.error(3, *line, "--with", "state,site,batch")
    assert '"site" is wholly confounded with "batch":' in message
    assert 'with the strata "batch"' in mmdkit.error(3, *line, "--with", "site", "--strata", "batch")
    partly = *line, "--with", "batch", "--covariates", "site"
    assert "partly confounded with site" in (summary := mmdkit.run(*partly).stdout)
    assert "only 2 of its 3 degrees of freedom" in summary
    [term] = mmdkit.result(*partly)["terms"]
    assert term["r2_shared"] == approx(term["r2_alone"] - term["r2"]) and term["r2_shared"] > 0.1


def test_a_term_that_was_corrected_for_is_pointed_out(mmdkit):
    values, columns = study(60)
    line = "associate", save_table(mmdkit.folder, values, batch=columns["batch"]), "--with", "batch"
    assert "correction" not in mmdkit.run(*line).stdout
    levels = indicators(columns["batch"])
    save_table(mmdkit.folder, values - levels @ np.linalg.pinv(levels) @ values, batch=columns["batch"])
    assert "as after a correction" in mmdkit.run(*line, "--bandwidth", 10).stdout


def test_how_columns_are_read(mmdkit):
    values, _ = study(48)
    day = np.arange(48) * 7 % 45
    dates = np.datetime64("2021-03-01") + day
    name = save_table(mmdkit.folder, values, dose=day % 4, plate=day % 12 + 1, day=day, date=dates)

    def read(column, *options):
        result = mmdkit.result("associate", name, "--with", column, *options, *QUICK, "--bandwidth", 1,
                               "--ignore", "dose,plate,day,date")  # fmt: skip
        [term] = result["terms"]
        return term["type"], term["df"], warned(result, f"--type {column}=category"), term["r2"]

    assert read("dose")[:3] == ("category", 3, False)
    assert read("dose", "--type", "dose=number", "--linear")[:3] == ("number", 1, False)
    assert read("plate")[:3] == ("category", 11, False)
    assert read("plate", "--type", "plate=number")[:3] == ("number", 3, False)
    assert read("date") == ("date", 3, False, approx(figures(gram(values), spline(day))["r2"]))


def test_a_sheet_as_a_spreadsheet_saves_it(mmdkit):
    values, columns = study(30)
    ids, dates = [f"s{i}" for i in range(30)], np.datetime64("2021-03-01") + np.arange(30) * 11 % 70
    name = save_table(mmdkit.folder, values, id=ids)
    rows = list(zip(ids, columns["age"].tolist(), dates.tolist(), strict=True))
    write(mmdkit, "clean.csv", [("id", "age", "seen"), *rows[1:], ("s0", "", rows[0][2])])
    cells = [f"{i};{str(age).replace('.', ',') if i != 's0' else 'NA'};{d:%d.%m.%Y}" for i, age, d in rows]
    write(mmdkit, "saved.csv", "\r\n".join(["ID;Age;Seen", *cells[::-1], ";;"]))
    clean, saved = (
        mmdkit.result("associate", name, "--sheet", sheet, "--with", "age,seen")
        for sheet in ("clean.csv", "saved.csv")
    )
    assert saved["terms"] == clean["terms"] and clean["n"] == 29 and warned(saved, "s0", "age")


def test_a_precomputed_distance(mmdkit):
    values, columns = study(25)
    line = "--with", "batch", "--covariates", "age", "--ignore", "state", "--kernel", "squared", "--distance"
    name = save_table(mmdkit.folder, values, **columns)
    direct = mmdkit.result("associate", name, *line, "manhattan")
    name = save_table(mmdkit.folder, cdist(values, values, "cityblock"), **columns)
    assert mmdkit.result("associate", name, *line, "precomputed")["terms"][0] == approx(direct["terms"][0])


@pytest.mark.parametrize(
    ("terms", "null"), [("batch", "permutation"), ("age,state", "permutation"), ("batch,age,state", "flips")]
)
def test_the_same_bits_on_any_layout_and_after_stops(mmdkit, terms, null):
    values, columns = study(1500)
    values = np.random.default_rng(1).permutation(values)
    name = save_table(mmdkit.folder, values, **{term: columns[term] for term in terms.split(",")})
    line = "associate", name, "--with", terms, "--permutations", 799, "--null", null
    expected = mmdkit.answer(*line, "--threads", 1)
    assert mmdkit.answer(*line, "--threads", 3, "--memory", "48M") == expected
    stops, found = answer_after_stops(mmdkit, *line, ranks=3)
    assert stops > 0 and found == expected


def test_the_report_has_the_shares_and_a_map_for_each_term(mmdkit):
    values, columns = study(60)
    name = save_table(mmdkit.folder, values, **columns)
    result = mmdkit.result("associate", name, "--with", "batch,age", "--covariates", "state", "--out", "out")
    page = Page(mmdkit.folder / "out/report.html")
    share = result["terms"][0]["r2_adjusted"]
    assert f"batch accounts for an estimated {100 * share:.1f}% of the variation, given age" in page.finding
    assert {"batch", "age"} <= set(labels(page.figure("each term")))
    first, second = page.figure("The samples").iter("svg")
    assert "batch: b0" in labels(first) and f"age up to {columns['age'].max():g}" in labels(second)
    assert len(named_points(first)) == len(named_points(second)) == 60
    assert "“state” (covariate; category, 2 levels)" in page.methods


@pytest.mark.parametrize(
    ("code", "options", "words"),
    [
        (2, "", "--with COL"),
        (2, "--with bach", '"batch"'),
        (2, "--with batch --covariates batch", "named twice"),
        (2, "--with batch --type aeg=number", "no input has such a column"),
        (2, "--with batch --type batch=factor", "category"),
        (3, "--with batch --type batch=number", "not a finite number"),
        (3, "--with batch --where batch=b1", 'the same "batch"'),
        (3, "--with tag", 'no two samples have the same "tag"'),
        (2, "--with batch --with-pca 2", "--with-data"),
        (3, "--with age --covariates batch --strata pair", "leaves no variation"),
    ],
)
def test_a_design_that_cannot_be_tested_is_refused(mmdkit, code, options, words):
    values, columns = study(12)
    more = {"tag": list("abcdefghijkl"), "pair": list("aabbccddefgh")}
    name = save_table(mmdkit.folder, values, id=[f"s{i}" for i in range(12)], **columns, **more)
    assert words in mmdkit.error(code, "associate", name, *options.split())


def test_equal_samples_are_refused_and_a_perfect_fit_is_not(mmdkit):
    level = np.arange(12) % 3
    line = "associate", "table.csv", "--with", "level"
    save_table(mmdkit.folder, np.ones(12), level=level)
    assert "no variation" in mmdkit.error(3, *line)
    save_table(mmdkit.folder, level, level=level)
    [term] = mmdkit.result(*line)["terms"]
    assert term["r2"] == approx(1) and term["f"] is None and term["reject"] and term["spread_p_value"] == 1


def test_a_test_with_covariates_points_here(mmdkit):
    assert "mmdkit associate" in mmdkit.error(2, "test", "x.csv", "--by", "class", "--covariates", "age")


def test_a_piped_table_is_never_joined_by_position_beside_its_key(mmdkit):
    random = np.random.default_rng(0)
    keys, u, order = 7000 + random.permutation(900)[:40], random.normal(size=40), random.permutation(40)
    (mmdkit.folder / "u.csv").write_text("SEQN,u\n" + "".join(f"{keys[i]},{u[i]}\n" for i in range(40)))
    second = "SEQN,v\n" + "".join(f"{keys[i]},{2 * u[i]}\n" for i in order)

    def piped(*options):
        command = mmdkit.command("associate", "u.csv", "--with-data", "-", "--permanova", "--json", *options)
        return subprocess.run(command, cwd=mmdkit.folder, input=second, capture_output=True, text=True)

    for options in [(), ("--id", "SEQN"), ("--with-id", "SEQN")]:
        refused = piped(*options)
        assert refused.returncode == 3 and "--id SEQN and --with-id SEQN" in refused.stderr
    joined = json.loads(piped("--id", "SEQN", "--with-id", "SEQN").stdout)
    assert joined["terms"][0]["correlation"] == approx(1)
