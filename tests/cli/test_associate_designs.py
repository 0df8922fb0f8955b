"""Formulas, repeated measures, flips and two tables in `associate`, against vegan and whole matrices."""

import csv
import itertools

import h5py
import numpy as np
import pytest
from background import answer_after_stops
from plain_mmd import gram, save_table
from pytest import approx
from report_page import Page, named_points
from scipy.spatial.distance import cdist
from tabular import warned, write
from test_associate import QUICK, assert_figures, figures, indicators, spline, study


def crossed(first, second):
    first, second = (np.reshape(block, (len(block), -1)) for block in (first, second))
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def off(rows, *blocks):
    """The projector off an intercept and the blocks."""
    z = np.column_stack([np.ones(rows), *blocks])
    return np.eye(rows) - z @ np.linalg.pinv(z, rcond=1e-10)


def term_p(k, owners, term, *others, covariance=None):
    """The rank of s'(L o R)s / s'(L o MVM)s at s = 1, among all signs that are constant for each owner."""
    m, z = off(len(k), *others), indicators(owners)
    own, v = m - off(len(k), term, *others), np.eye(len(k)) if covariance is None else covariance
    signs = np.array(list(itertools.product([1, -1], repeat=z.shape[1])))
    above, below = (((signs @ z.T @ (own * (m @ a @ m)) @ z) * signs).sum(1) for a in (k, v))
    f = np.where(below > 1e-8 * below[0], above / np.maximum(below, 1e-300), 0)
    return np.mean(f >= f[0] * (1 - 1e-10))


def table_in(mmdkit, name):
    with (mmdkit.folder / "out" / name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


# vegan 2.7-5: adonis2(dune ~ FORMULA, dune.env, by = "terms"), as degrees of freedom and sums of squares.
DUNE = {
    "Management*A1": [(3, 1.468591751793), (1, 0.440889243089), (3, 0.589176276910)],
    "A1*Management": [(1, 0.722951772627), (3, 1.186529222256), (3, 0.589176276910)],
    "Management/A1": [(3, 1.468591751793), (4, 1.03006552000)],
    "Management*Use": [(3, 1.468591751793), (2, 0.375746074820), (5, 0.792627556908)],
    "Use/Management": [(2, 0.55315071248), (8, 2.08381467104)],
    "A1+Management:A1": [(1, 0.722951772627), (3, 1.045566601929)],
}


def test_formulas_on_the_dune_meadows_as_vegan_has_them(mmdkit, data):
    def terms(formula, *options):
        result = mmdkit.result(
            "associate", next(data.rglob("dune.csv.gz")), "--sheet", next(data.rglob("dune_sites.csv.gz")),
            "--with", formula, "--distance", "bray-curtis", "--permanova", *options,
        )  # fmt: skip
        return np.array([(term["df"], term["ss"]) for term in result["terms"]])

    for (formula, expected), null in itertools.product(DUNE.items(), ["flips", "permutation"]):
        assert terms(formula, "--order", "sequential", "--null", null) == approx(
            np.array(expected), abs=1e-10
        )
    # A marginal main effect is the one that comes last, and before the interaction.
    marginal = [DUNE["A1*Management"][1], *DUNE["Management*A1"][1:]]
    assert terms("Management*A1") == approx(np.array(marginal), abs=1e-10)


@pytest.mark.parametrize("order", ["marginal", "sequential"])
def test_interactions_of_categories_and_splines(mmdkit, order):
    values, columns = study(333)
    name = save_table(mmdkit.folder, values, **columns)
    line = "associate", name, "--with", "state*(batch+age)", "--order", order, "--bandwidth", 1
    state, batch, age = indicators(columns["state"]), indicators(columns["batch"]), spline(columns["age"])
    blocks = [state, batch, age, crossed(state, batch), crossed(state, age)]
    marginal = [[1, 2], [0, 2, 4], [0, 1, 3], [0, 1, 2, 4], [0, 1, 2, 3]]
    result, k = mmdkit.result(*line), gram(values)
    assert [term["name"] for term in result["terms"]] == ["state", "batch", "age", "state:batch", "state:age"]
    noise = (off(333, *blocks) * k).sum() / result["residual"]["df"]
    for i, term in enumerate(result["terms"]):
        expected = figures(
            k, blocks[i], *(blocks[j] for j in (marginal[i] if order == "marginal" else range(i)))
        )
        assert_figures(
            term, {"df": expected["df"], "ss": expected["ss"], "f": expected["ss"] / term["df"] / noise}
        )
    assert result["residual"]["df"] == 333 - 14 and result["terms"][-1]["type"] == "interaction"


def test_a_nested_term_whose_levels_have_names_of_their_own(mmdkit):
    values, plot = study(72)[0], np.arange(72) // 6
    name = save_table(mmdkit.folder, values, area=plot // 4, plot=[f"p{p}" for p in plot])
    area, nested = mmdkit.result("associate", name, "--with", "area/plot", "--bandwidth", 1)["terms"]
    assert area["ss"] == approx(figures(gram(values), indicators(plot // 4))["ss"])
    assert_figures(nested, figures(gram(values), indicators(plot), indicators(plot // 4)))
    assert "a/b" in mmdkit.error(3, "associate", name, "--with", "area,plot")


def test_a_column_whose_name_looks_like_a_formula(mmdkit):
    random = np.random.default_rng(0)
    columns = dict(zip(["CD4", "CD8", "CD4/CD8", "dose (mg)"], random.random((4, 30)), strict=True))
    name = save_table(mmdkit.folder, random.normal(size=(30, 2)), **columns)

    def names(formula):
        return [
            term["name"]
            for term in mmdkit.result("associate", name, "--with", formula, "--linear", *QUICK)["terms"]
        ]

    assert names("CD4/CD8") == ["CD4/CD8"]
    assert names("`CD4`/`CD8`") == ["CD4", "CD4:CD8"]
    assert names("dose (mg) * `CD4/CD8`") == ["dose (mg)", "CD4/CD8", "dose (mg):CD4/CD8"]
    assert "lacks a name" in mmdkit.error(2, "associate", name, "--with", "CD4*")
    assert '"CD9"' in mmdkit.error(2, "associate", name, "--with", "CD4*CD9")


@pytest.mark.parametrize("seed", range(3))
def test_p_is_the_rank_among_all_flips(mmdkit, seed):
    random = np.random.default_rng(seed)
    values, age = random.normal(size=(12, 4)), random.random(12)
    arm, site = np.arange(12) % 3, np.arange(12) // 7
    name = save_table(mmdkit.folder, values, arm=arm, age=age, site=site)
    line = "--with", "arm,age", "--strata", "site", "--linear", "--null", "flips", "--permutations", 2047
    first, second = mmdkit.result("associate", name, *line, "--bandwidth", 2)["terms"]
    k, rows = gram(values, sigma=2), range(12)
    assert first["p_value"] == term_p(k, rows, indicators(arm), age, site)
    assert second["p_value"] == term_p(k, rows, age, indicators(arm), site)
    leverages = np.diag(off(12, age, site) - off(12, indicators(arm), age, site))
    assert first["effective_units"] == approx(4 / (leverages**2).sum()) and first["null"] == "flips"


def trial(subjects, replicates, seed=0):
    """Three visits, of which some subjects miss the last, with these numbers of rows in turn."""
    random = np.random.default_rng(seed)
    who, time = np.nonzero(np.arange(3) < 3 - (np.arange(subjects) % 4 == 3)[:, None])
    cell = np.repeat(np.arange(len(who)), np.resize(replicates, len(who)))
    means = random.normal(size=(subjects, 3))[who] + random.normal(size=(len(who), 3))
    cell = random.permutation(cell)
    return means[cell] + random.normal(size=(len(cell), 3)), cell, {"who": who, "arm": who % 2, "time": time}


@pytest.mark.parametrize("replicates", [[1], [12], [2, 30, 5, 9]])
def test_terms_between_and_within_subjects(mmdkit, replicates):
    values, cell, columns = trial(10, replicates)
    name = save_table(mmdkit.folder, values, **{key: column[cell] for key, column in columns.items()})
    line = "associate", name, "--with", "arm*time", "--subject", "who", "--bandwidth", 2, "--null", "flips"
    result = mmdkit.result(*line)
    sizes, of_rows = np.bincount(cell), gram(values, sigma=2)
    k = (indicators(cell) / sizes).T @ of_rows @ (indicators(cell) / sizes)
    who, arm, time = map(indicators, columns.values())
    both = crossed(arm, time)
    within, whole = off(len(k), who, both), off(len(k), both)
    of_replicates = (of_rows.trace() - sizes @ k.diagonal()) / max(len(cell) - len(k), 1) / sizes
    designs = [(whole - within, arm, time), (within, time, who), (within, both, who, time)]
    for term, (residual, *blocks) in zip(result["terms"], designs, strict=True):
        expected, noise = figures(k, *blocks), (residual * k).sum() / residual.trace()
        assert_figures(
            term, {"df": expected["df"], "ss": expected["ss"], "f": expected["ss"] / term["df"] / noise}
        )
        variances = np.diag(max(noise - of_replicates.mean(), 0) + of_replicates)
        assert term["p_value"] == term_p(k, columns["who"], *blocks, covariance=variances)
    assert [term["within_subjects"] for term in result["terms"]] == [False, True, True]
    assert result["residual_within"] == approx({"df": within.trace(), "ss": (within * k).sum()})
    assert result["residual"] == approx({"df": whole.trace(), "ss": (whole * k).sum()})
    assert (result["n"], result["units"]) == (len(cell), len(k))


def test_strata_that_vary_within_subjects_are_adjusted_for(mmdkit):
    values, cell, columns = trial(10, [3])
    name = save_table(mmdkit.folder, values, **{key: column[cell] for key, column in columns.items()})
    line = "associate", name, "--with", "arm", "--subject", "who"
    assert (
        mmdkit.result(*line, "--strata", "time")["terms"]
        == mmdkit.result(*line, "--covariates", "time")["terms"]
    )


def test_strata_that_are_named_like_subjects_take_one_sign_each(mmdkit):
    values, cell, columns = trial(10, [4])
    who, time = columns["who"][cell], columns["time"][cell]
    line = "associate", save_table(mmdkit.folder, values, patient=who, time=time), "--with", "time"
    [term] = mmdkit.result(*line, "--strata", "patient", "--bandwidth", 2)["terms"]
    assert term["p_value"] == term_p(gram(values, sigma=2), who, indicators(time), indicators(who))


def test_many_small_strata_are_flipped_whole(mmdkit):
    random = np.random.default_rng(0)
    pair, arm, age = np.arange(800) // 2, np.arange(800) % 2, random.random(800)
    values = random.normal(size=(800, 3)) + 3 * random.normal(size=(400, 3))[pair] + 0.3 * arm[:, None]
    name = save_table(mmdkit.folder, values, arm=arm, age=age, pair=[f"p{p}" for p in pair])
    line = "associate", name, "--with", "arm", "--covariates", "age", "--linear", "--strata", "pair"
    [term] = mmdkit.result(*line, "--bandwidth", 4)["terms"]
    assert_figures(term, figures(gram(values, sigma=4), arm, age, indicators(pair)))
    parts = np.bincount(pair, (off(800, age, indicators(pair)) @ arm) ** 2)
    assert term["effective_units"] == approx(parts.sum() ** 2 / (parts**2).sum()) and term["p_value"] == 0.001


@pytest.mark.parametrize(
    ("sizes", "null", "reject"),
    [([3, 47], "permutation", True), ([2, 2, 2, 2], "permutation", True), ([10, 10], "flips", True)]
    + [([3, 3], "permutation", None)],
)
def test_few_units_are_permuted_or_cannot_be_tested(mmdkit, sizes, null, reject):
    group = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(0).normal(size=(len(group), 4)) + 9 * np.eye(4)[group]
    line = "associate", save_table(mmdkit.folder, values, group=group), "--with", "group", "--permanova"
    [term] = mmdkit.result(*line)["terms"]
    assert (term["null"], term["reject"]) == (null, reject)
    assert ("cannot be tested" in mmdkit.run(*line).stdout) == (reject is None)


def test_the_cells_of_three_paired_patients_are_no_evidence(mmdkit):
    random = np.random.default_rng(0)
    cell = np.arange(300) // 50
    values = random.normal(size=(300, 3)) + 5 * (cell % 2)[:, None]
    name = save_table(mmdkit.folder, values, who=cell // 2, time=cell % 2, depth=random.random(300))
    for more in ("--ignore", "--covariates"):
        [term] = mmdkit.result("associate", name, "--with", "time", "--subject", "who", more, "depth")[
            "terms"
        ]
        assert term["p_value"] == approx(1 / 4, abs=0.05) and term["reject"] is None


@pytest.mark.parametrize("null", ["flips", "permutation"])
def test_the_scale_of_the_values_changes_no_p_value(mmdkit, null):
    values, columns = study(40)

    def p_values(scale):
        name = save_table(mmdkit.folder, scale * values, **columns)
        save_table(mmdkit.folder, scale * values[::-1], "second.csv")
        line = "--with", "batch,state", "--covariates", "age", "--with-data", "second.csv", "--permanova"
        terms = mmdkit.result("associate", name, *line, "--null", null, "--permutations", 99)["terms"]
        return [term[key] for term in terms for key in ("p_value", "spread_p_value", "correlation")]

    assert p_values(1e77) == approx(p_values(1)) and p_values(1e-85) == approx(p_values(1))


@pytest.mark.parametrize("null", ["flips", "permutation"])
def test_many_terms_fit_in_little_memory(mmdkit, null):
    random = np.random.default_rng(0)
    values, columns = random.normal(size=(600, 3)), random.random((100, 600))
    values[:, 0] += 3 * columns[-1]
    name = save_table(mmdkit.folder, values, **{f"c{j}": column for j, column in enumerate(columns)})
    line = "associate", name, "--with", ",".join(f"c{j}" for j in range(100)), "--linear", "--bandwidth", 1
    result = mmdkit.result(*line, "--null", null, "--permutations", 39, "--memory", "64M", "--threads", 2)
    assert_figures(result["terms"][-1], figures(gram(values), columns[-1], *columns[:-1]))
    assert result["terms"][-1]["p_value"] == 0.025 and result["run"]["peak_memory_bytes"] < 96 << 20
    assert np.mean([term["p_value"] for term in result["terms"]]) == approx(0.5, abs=0.1)


def test_the_spread_of_many_samples_is_tested_in_bins(mmdkit):
    def p_value(width, seed):
        level = np.arange(1500) % 5 == 0
        values = np.random.default_rng(seed).normal(size=(1500, 3)) * np.where(level, width, 1)[:, None]
        line = "associate", save_table(mmdkit.folder, values, level=level), "--with", "level", "--permanova"
        return mmdkit.result(*line, "--permutations", 199)["terms"][0]["spread_p_value"]

    assert p_value(1.15, 0) == 0.005
    assert np.mean([p_value(1, seed) for seed in range(20)]) == approx(0.5, abs=0.17)


@pytest.mark.parametrize(("rows", "replicates"), [(30, 1), (30, 5), (900, 1), (300, 2)])
def test_each_unit_has_its_dispersion_and_coordinates(mmdkit, rows, replicates):
    means, columns = study(rows)
    unit = np.arange(rows * replicates) % rows
    values = means[unit, :2] * [3, 1] + np.random.default_rng(1).normal(size=(len(unit), 2))
    means, state = (indicators(unit) / replicates).T @ values, columns["state"]
    key = "who" if replicates > 1 else "id"
    name = save_table(mmdkit.folder, values, **{key: [f"u{u:03}" for u in unit]}, state=state[unit])
    subjects = ("--subject", "who") if replicates > 1 else ()
    mmdkit.run("associate", name, "--with", "state", *subjects, "--permanova", "--out", "out")
    dispersion, ordination = (table_in(mmdkit, f"{table}.tsv") for table in ("dispersion", "ordination"))
    assert [row["sample"] for row in ordination] == [f"u{u:03}" for u in range(rows)]
    assert [(row["sample"], row["level"]) for row in dispersion] == [
        (f"u{u:03}", state[u]) for u in range(rows)
    ]
    distances = np.linalg.norm(off(rows, indicators(state)) @ means, axis=1)
    assert [float(row["distance"]) for row in dispersion] == approx(distances)
    # Two axes keep all distances between points of a plane.
    places = np.array([[row["component_1"], row["component_2"]] for row in ordination], float)
    assert cdist(places, places) == approx(cdist(means, means), abs=1e-6)
    assert places[:, 0].var() == approx(np.linalg.eigvalsh(np.cov(means.T, ddof=0))[-1], rel=0.01)
    [chart] = Page(mmdkit.folder / "out/report.html").figure("The samples").iter("svg")
    assert len(named_points(chart)) == min(rows, 600 if replicates == 1 else 256)


def related(rows, seed=0):
    random = np.random.default_rng(seed)
    first = random.normal(size=(rows, 4))
    return first, random.normal(size=(rows, 3)) + 0.4 * first[:, :3], [f"s{i}" for i in range(rows)]


def cosine(a, b):
    return (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum())


def u_centred(k):
    k, n = k - np.diag(k.diagonal()), len(k)
    centred = k - (k.sum(0) + k.sum(0)[:, None]) / (n - 2) + k.sum() / (n - 1) / (n - 2)
    return centred - np.diag(centred.diagonal())


@pytest.mark.parametrize("rows", [25, 450])
def test_the_rv_coefficient_and_hsic(mmdkit, rows):
    first, second, ids = related(rows)
    save_table(mmdkit.folder, first, "a.csv", id=ids)
    save_table(mmdkit.folder, second[::-1], "b.csv", id=ids[::-1])
    line = "associate", "a.csv", "--with-data", "b.csv"
    [term] = mmdkit.result(*line, "--kernel", "linear")["terms"]
    x, y = first - first.mean(0), second - second.mean(0)
    rv = ((x.T @ y) ** 2).sum() / np.sqrt(((x.T @ x) ** 2).sum() * ((y.T @ y) ** 2).sum())
    assert (term["name"], term["type"], term["correlation"]) == ("b.csv", "table", approx(rv, rel=1e-10))

    result = mmdkit.result(*line, "--with-kernel", "laplacian", "--with-bandwidth", 3)
    k, k2, m = gram(first, sigma=result["kernel"]["bandwidth"]), gram(second, "laplacian", 3), off(rows)
    expected = {"hsic": (m @ k @ m * k2).sum() / rows**2, "correlation": cosine(m @ k @ m, m @ k2 @ m)}
    assert_figures(
        result["terms"][0], expected | {"correlation_adjusted": cosine(u_centred(k), u_centred(k2))}
    )
    assert result["total"] == approx({"df": rows - 1, "ss": (m * k).sum()})


@pytest.mark.parametrize("replicates", [1, 19])
def test_two_tables_given_a_design_have_the_rank_among_all_flips(mmdkit, replicates):
    random = np.random.default_rng(0)
    who = random.permutation(np.repeat(np.arange(11), np.resize([replicates, 1 + replicates // 2], 11)))
    first, second = random.normal(size=(2, len(who), 3)) + random.normal(size=(2, 11, 3))[:, who]
    age, site = random.random(len(who)), who % 2
    save_table(mmdkit.folder, first, "a.csv", who=who, age=age, site=site)
    save_table(mmdkit.folder, second, "b.csv")
    line = "--with-data", "b.csv", "--covariates", "age", "--linear", "--strata", "site", "--subject", "who"
    line += "--kernel", "energy", "--null", "flips", "--permutations", 1023
    [term] = mmdkit.result("associate", "a.csv", *line)["terms"]
    m, z = off(len(who), age, site), indicators(who)
    plain = [m @ gram(values, "energy") @ m for values in (first, second)]
    own_parts = np.array([np.outer(part, part).ravel() for part in np.r_[m, z.T @ m]]).T
    r, own = (
        a - (own_parts @ np.linalg.lstsq(own_parts, a.ravel(), rcond=1e-9)[0]).reshape(a.shape) for a in plain
    )
    assert [term["correlation"], term["correlation_adjusted"]] == approx([cosine(*plain), cosine(r, own)])
    signs, blocks = (
        np.array(list(itertools.product([1, -1], repeat=11)))[:1024],
        np.triu(z.T @ (r * own) @ z, 1),
    )
    draws, kept = ((signs @ blocks) * signs).sum(1), np.mean(np.diag(z.T @ m @ z) / z.sum(0))
    assert term["p_value"] == (1 + np.sum(draws[1:] >= kept * draws[0])) / 1024


def test_a_second_table_of_few_samples_is_permuted(mmdkit):
    first, second, _ = related(6)
    names = save_table(mmdkit.folder, first, "a.csv"), save_table(mmdkit.folder, second, "b.csv")
    [term] = mmdkit.result("associate", names[0], "--with-data", names[1], "--kernel", "energy")["terms"]
    r, k2 = u_centred(gram(first, "energy")), gram(second, "energy")
    draws = np.array([(r * k2[np.ix_(order, order)]).sum() for order in itertools.permutations(range(6))])
    assert term["null"] == "permutation" and term["p_value"] == approx(np.mean(draws >= draws[0]), abs=0.05)


def test_the_tables_are_joined_by_id_before_they_are_prepared(mmdkit):
    first, second, ids = related(40)
    line = "--transform", "zscore", "--with-transform", "zscore", "--with-pca", 2
    save_table(mmdkit.folder, first[5:35], "a.csv", id=ids[5:35])
    save_table(mmdkit.folder, second[5:35], "b.csv", id=ids[5:35])
    [clean] = mmdkit.result("associate", "a.csv", "--with-data", "b.csv", *line)["terms"]
    save_table(mmdkit.folder, first[:35], "a.csv", id=ids[:35])
    # The second table has its samples in columns, backwards and in capitals.
    rows = [(f"f{j}", *row) for j, row in enumerate(second[:4:-1].T.tolist())]
    write(mmdkit, "b.csv", [("gene", *map(str.upper, ids[:4:-1])), *rows])
    result = mmdkit.result("associate", "a.csv", "--with-data", "b.csv", *line)
    assert result["terms"] == [approx(clean)] and result["n"] == 30 and warned(result, "5 samples", "s4")


def test_the_second_table_gets_the_defaults_of_the_first(mmdkit):
    first, second, ids = related(40)
    save_table(mmdkit.folder, first, "a.csv", id=ids)
    save_table(mmdkit.folder, second * [1, 1000, 1], "b.csv", id=ids, batch=np.arange(40) % 3)
    line = "associate", "a.csv", "--with-data", "b.csv"
    asked = mmdkit.result(*line, "--with-ignore", "batch", "--with-transform", "zscore")
    assert mmdkit.result(*line)["terms"] == [approx(asked["terms"][0])]
    assert "--with-transform none" in mmdkit.run(*line).stdout


def test_either_table_may_be_a_matrix_of_distances(mmdkit):
    first, second, ids = related(300)
    back = np.arange(300)[::-1]
    for name, values, order in (("a", first, back[::-1]), ("b", second, back)):
        names = np.array(ids)[order].tolist()
        save_table(mmdkit.folder, values[order], f"{name}.csv", id=names)
        distances = cdist(values[order], values[order], "cityblock").tolist()
        write(
            mmdkit,
            f"{name}-given.csv",
            [("id", *names), *((i, *row) for i, row in zip(names, distances, strict=True))],
        )

    def term(*given):
        files = [f"{name}-given.csv" if name in given else f"{name}.csv" for name in "ab"]
        distances = ["precomputed" if name in given else "manhattan" for name in "ab"]
        line = files[0], "--with-data", files[1], "--distance", distances[0], "--with-distance", distances[1]
        return mmdkit.result("associate", *line, "--kernel", "energy")["terms"][0] | {"name": ""}

    assert [term("a"), term("b"), term("a", "b")] == [approx(term())] * 3


@pytest.mark.parametrize(
    ("code", "ids", "options", "words"),
    [
        (3, [f"t{i}" for i in range(9)], "", "no sample in common"),
        (3, ["s0", *(f"s{i}" for i in range(8))], "", '"s0" stands for several'),
        (3, None, "", "joined by position"),
        (2, None, "--with-transform cube", "--with-transform"),
        (2, None, "--with-kernel energy --with-bandwidth 2", "leave out --with-bandwidth"),
        (2, None, "--permanova --kernel energy", "--permanova stands for"),
    ],
)
def test_a_second_table_that_does_not_fit_is_refused(mmdkit, code, ids, options, words):
    first, second, own_ids = related(12)
    save_table(mmdkit.folder, first, "a.csv", id=own_ids)
    save_table(mmdkit.folder, second[:9], "b.csv", **({"id": ids} if ids else {}))
    assert words in mmdkit.error(code, "associate", "a.csv", "--with-data", "b.csv", *options.split())


def test_subjects_and_two_tables_have_the_same_bits_on_any_layout_and_after_stops(mmdkit):
    values, cell, columns = trial(300, [1, 2])
    with h5py.File(mmdkit.folder / "trial.h5", "w") as file:
        file.update({key: column[cell] for key, column in columns.items()}, z=values)
    with h5py.File(mmdkit.folder / "wide.h5", "w") as file:
        file["z"] = np.random.default_rng(1).normal(size=(len(cell), 40))
    line = "associate", "trial.h5:/z", "--with", "arm*time", "--subject", "who", "--with-data", "wide.h5"
    expected = mmdkit.answer(*line, "--threads", 1)
    stops, found = answer_after_stops(mmdkit, *line, ranks=3)
    assert stops > 0 and found == expected


def test_a_streamed_wide_table_meets_a_narrow_one(mmdkit):
    random = np.random.default_rng(0)
    narrow, wide = random.normal(size=(2400, 2)), random.integers(0, 9, size=(2400, 2500), dtype="i1")
    with h5py.File(mmdkit.folder / "both.h5", "w") as file:
        file.update(narrow=narrow, wide=wide)
    line = (
        "associate",
        "both.h5:/narrow",
        "--with-data",
        "both.h5:/wide",
        "--kernel",
        "linear",
        "--threads",
        2,
    )
    [term] = mmdkit.result(*line, "--memory", "48M")["terms"]
    x, y = narrow - narrow.mean(0), wide - wide.mean(0)
    assert term["hsic"] == approx(((x.T @ y) ** 2).sum() / 2400**2, rel=1e-10)
    assert mmdkit.result(*line)["terms"] == [term]
