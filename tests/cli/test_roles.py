"""What a run without options chooses: the roles of the columns, the design and the preparation."""

import json

import h5py
import numpy as np
import pytest
from plain_mmd import median_distance
from tabular import mmd2, warned, write

UNTESTED = ("--permutations", 0)
A_TO_B = ("--groups", "a", "b")
GROUPS = np.repeat(["a", "b"], 30)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def table(mmdkit, columns, name="t.csv"):
    return write(mmdkit, name, [list(columns), *zip(*columns.values(), strict=True)])


def measurements(rows=60):
    return dict(zip(["height", "width", "depth"], normal(3, rows), strict=True))


def numbered(stem, values):
    return {f"{stem}{j}": column for j, column in enumerate(values.T)}


def run(mmdkit, columns, *options, command="test", groups=GROUPS):
    file = table(mmdkit, {"arm": groups, **columns})
    return mmdkit.result(command, file, "--by", "arm", *(UNTESTED if command != "kmm" else A_TO_B), *options)


def summary(mmdkit, *options):
    return mmdkit.run("test", "t.csv", "--by", "arm", *options).stdout


def roles(result):
    return {one["column"]: one["role"] for one in result["roles"]}


def of_halves(*columns):
    rows = np.column_stack(columns)
    return mmd2(rows[: len(rows) // 2], rows[len(rows) // 2 :], median_distance(rows))


def scores(values):
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def one_hot(cells):
    return np.asarray(cells)[:, None] == np.unique(cells)


def as_options(result, *keys):
    lists = {key: np.atleast_1d(result["options"][key] or []) for key in keys}
    return [word for key, values in lists.items() for value in values for word in (f"--{key}", value)]


@pytest.mark.parametrize(
    "name, cells, role",
    [
        ("id", np.arange(60) + 1, "id"),
        ("Unnamed: 0", np.arange(60), "id"),
        ("line", np.arange(60) + 501, "id"),
        ("patient_id", np.arange(60) ** 2, "id"),
        ("OrderID", 10**18 + np.arange(60), "id"),
        ("class", np.arange(60) // 30, "label"),
        ("Metadata_dose", np.arange(60) // 30 * 2.5, "metadata"),
        ("batch", np.arange(60) // 15, "batch"),
        ("taken", 20240101 + np.arange(60) // 3, "metadata"),
    ],
)
def test_what_is_no_measurement_is_no_feature_and_the_summary_says_so(mmdkit, name, cells, role):
    result = run(mmdkit, {name: cells, **measurements()})
    assert roles(result) == {name: role} and result["mmd2"] == of_halves(*measurements().values())
    assert f'"{name}"' in summary(mmdkit) and result["warnings"] == []
    for overruling in (["--as-is"], ["--type", f"{name}=number"]):
        assert mmdkit.result("test", "t.csv", "--by", "arm", *UNTESTED, *overruling)["d"] == 4


def test_names_alone_do_not_cost_a_measurement(mmdkit):
    whole = np.random.default_rng(1).integers(1, 9, (4, 60))
    columns = dict(zip(["paid", "patients", "per_batch", "cost_per_user"], whole, strict=True))
    result = run(mmdkit, columns | {"index": normal(60), "donor": np.arange(60) % 2})
    assert result["roles"] == [] and result["d"] == 6


def test_a_mixed_table_is_read_whole(mmdkit):
    rng = np.random.default_rng(2)
    age, price = rng.integers(20, 70, 60), rng.integers(500, 3000, 60) + 0.25
    sex, plan, member = (
        rng.choice(["Male", "MALE", "Female"], 60),
        rng.choice(["x", "y", ""], 60),
        rng.random(60) < 0.4,
    )
    columns = {
        "age": age,
        "price": [f"${amount:,}" for amount in price],
        "sex": sex,
        "plan": plan,
        "member": member,
    }
    columns |= {
        "note": [f"seen {i} times" for i in range(60)],
        "day": [f"2024-03-{i % 5 + 10}" for i in range(60)],
    }
    result = run(mmdkit, columns, "--out", "out")
    expected = of_halves(scores(age), scores(price), member, one_hot(np.char.lower(sex)), one_hot(plan))
    assert result["mmd2"] == expected and result["d"] == 8 and result["warnings"] == []
    assert roles(result) == dict.fromkeys(["price", "member", "sex", "plan"], "feature") | dict.fromkeys(
        ["note", "day"], "metadata"
    )
    assert "other than 0/1 indicators" in (mmdkit.folder / "out/report.html").read_text()
    assert "nothing to do" in summary(mmdkit, *UNTESTED, "--out", "out", "--resume")
    assert run(mmdkit, columns, command="kmm")["d"] == 8
    assert run(mmdkit, columns, "--ignore", "plan")["d"] == 5

    columns["sex"] = np.char.lower(sex)
    spelt_out = as_options(result, "ignore", "categorical", "type", "transform")
    again = run(mmdkit, columns, "--as-is", *spelt_out)
    assert again["mmd2"] == expected and again["roles"] == []


def test_further_rows_are_read_as_the_samples_are(mmdkit):
    columns = {
        "line": np.arange(60),
        "plan": ["x", "y", "y", ""] * 15,
        "member": np.arange(60) % 7 < 3,
        **measurements(),
    }
    file = table(mmdkit, {name: cells[:3] for name, cells in columns.items()}, "at.csv")
    result = run(mmdkit, columns, "--at", file, command="kmm")
    assert result["weights_at"] == pytest.approx(result["weights"][:3], abs=1e-3)


def test_two_exports_pair_their_names_in_one_way(mmdkit):
    hours, weight = normal(2, 60)
    sex = np.tile(["f", "m", "m"], 20)
    a = table(
        mmdkit, {"Hours Per Week": hours[:30], "Weight (kg)": weight[:30], "Sex (f/m)": sex[:30]}, "a.csv"
    )
    b = table(
        mmdkit, {"Weight..kg.": weight[30:], "hours_per_week": hours[30:], "Sex..f.m.": sex[30:]}, "b.csv"
    )
    assert mmdkit.result("test", a, b, *UNTESTED)["mmd2"] == of_halves(
        scores(hours), scores(weight), one_hot(sex)
    )
    assert mmdkit.result("kmm", a, b)["d"] == 4
    assert len(mmdkit.result("drift", a, b, *UNTESTED)["columns"]) == 3


@pytest.mark.parametrize("cells, kind", [(["ill", "well"], "category"), ([0, 10], "number")])
def test_a_copy_of_the_groups_is_refused_with_both_readings(mmdkit, cells, kind):
    columns = {"state": np.repeat(cells, 30), **measurements()}
    assert run(mmdkit, columns, "--ignore", "state")["d"] == 3
    message = mmdkit.error(3, "test", "t.csv", "--by", "arm")
    assert "--ignore state" in message and f"--type state={kind}" in message
    assert run(mmdkit, columns, "--type", f"state={kind}")["d"] > 3


@pytest.mark.parametrize("dummies", [False, True])
def test_a_listed_category_is_balanced(mmdkit, dummies):
    north = np.arange(60) % 30 < np.repeat([10, 20], 30)
    columns = {"age": np.arange(60) % 5 * 10 + 30, "y": 6.0 * north + (GROUPS == "b"), "later": normal(60)}
    columns |= (
        {"clinic_north": north, "clinic_south": ~north}
        if dummies
        else {"clinic": np.where(north, "north", "south")}
    )
    result = run(
        mmdkit, columns, "--outcome", "y", "--features", write(mmdkit, "list", "age\nclinic\n"), command="kmm"
    )
    # Unweighted, the arms differ by 3.
    assert result["d"] == 3 and result["effect"]["weighted"] == pytest.approx(1, abs=0.15)


def test_unlike_units_are_standardised_unless_a_formula_is_named(mmdkit):
    values = normal(60, 5) * [1000, 800, 1, 1, 0.1]
    result = run(mmdkit, numbered("x", values))
    assert result["options"]["transform"] == ["zscore"] and result["mmd2"] == of_halves(scores(values))
    assert "unlike units" in summary(mmdkit)
    for named in (
        "--transform none",
        "--as-is",
        "--kernel gaussian",
        "--bandwidth median",
        "--distance euclidean",
    ):
        result = run(mmdkit, numbered("x", values), *named.split())
        assert result["options"]["transform"] == [] and result["mmd2"] == of_halves(values)


def profiles():
    rng = np.random.default_rng(3)
    components = normal(60, 12) * np.geomspace(1000, 1, 12)
    components = (components - components.mean(axis=0)) / components.std(axis=0) * np.geomspace(1000, 1, 12)
    pixels = np.minimum(rng.poisson(np.geomspace(0.02, 20, 64), (60, 64)), 16)
    return {
        "one stem": numbered("x", normal(60, 8) * np.geomspace(30, 1, 8)),
        "named components": numbered("PC", components[:, ::3]),
        "components": numbered("v", components),
        "pixels": numbered("v", pixels),
        "genotypes": numbered("v", rng.binomial(2, np.geomspace(0.01, 0.5, 100), (60, 100))),
        "genes": {
            f"{'ABC'[j % 3]}DK{j}": column
            for j, column in enumerate((normal(60, 40) * np.geomspace(500, 1, 40)).T)
        },
        "abundances": numbered("v", np.exp(normal(60, 80)) * np.geomspace(1000, 1, 80)),
        "wide": numbered("v", normal(60, 201) * np.geomspace(1000, 1, 201)),
    }


@pytest.mark.parametrize("kind", profiles())
def test_profiles_keep_their_values(mmdkit, kind):
    assert run(mmdkit, profiles()[kind])["mmd2"] == of_halves(*profiles()[kind].values())


@pytest.mark.parametrize("name", ["donor", "user_id", "id", "sample"])
@pytest.mark.parametrize("spelling", ["d{}", "{}"])
def test_replicates_become_subjects(mmdkit, name, spelling):
    columns = {name: [spelling.format(i // 6 + 101) for i in range(60)], "arm": GROUPS, **measurements()}
    line = ("test", table(mmdkit, columns), "--by", "arm")
    chosen, named = mmdkit.result(*line), mmdkit.result(*line, "--subject", name)
    assert (
        chosen["units"] == [5, 5]
        and roles(chosen) == {name: "subject"}
        and chosen["options"]["subject"] == name
    )
    assert (chosen["mmd2"], chosen["p_value"], chosen["warnings"]) == (named["mmd2"], named["p_value"], [])
    plain = mmdkit.result(*line, "--subject", "none", *UNTESTED)
    assert "units" not in plain and plain["d"] == 3


def test_before_and_after_are_paired_in_one_file_or_two(mmdkit):
    before = 10 * normal(30)
    patients = [f"p{i}" for i in range(30)]
    result = run(mmdkit, {"patient": patients * 2, "level": [*before, *before + 1]})
    assert result["options"]["subject"] == "patient"
    files = [
        table(mmdkit, {"patient": patients, "level": before + shift}, f"{shift}.csv") for shift in (0, 1)
    ]
    for line in (files, ["t.csv", "--by", "arm"]):
        assert mmdkit.result("test", *line)["reject"]
        assert not mmdkit.result("test", *line, "--subject", "none")["reject"]


def test_few_subjects_in_both_groups_are_strata(mmdkit):
    result = run(mmdkit, {"donor": [f"d{i % 3}" for i in range(60)], **measurements()})
    assert (result["options"]["strata"], result["options"]["subject"]) == ("donor", None)
    assert "in these subjects" in summary(mmdkit)


def test_batches_are_strata_or_cannot_be_told_from_the_groups(mmdkit):
    columns = {"study": np.arange(60) // 20 + 1, **measurements()}
    result = run(mmdkit, columns)
    assert result["options"]["strata"] == "study" and result["d"] == 3
    assert (
        result["difference"]
        == run(mmdkit, columns, "--as-is", "--strata", "study")["difference"]
        != result["mmd2"]
    )
    assert run(mmdkit, columns, "--where", "study=1", "--where", "study=2")["options"]["strata"] == "study"
    assert (
        run(
            mmdkit,
            columns | {"study": ["u", "v"] * 30},
            "--features",
            write(mmdkit, "list", "study\nwidth\n"),
        )["d"]
        == 3
    )
    assert (
        run(mmdkit, columns, "--strata", "none")["difference"]
        == run(mmdkit, columns, "--as-is", "--ignore", "study")["mmd2"]
    )
    assert run(mmdkit, columns | {"none": ["u", "v"] * 30}, "--strata", "none")["options"]["strata"] == "none"
    crossed = run(mmdkit, columns | {"lane": ["u", "v", ""] * 20})
    assert sorted(crossed["options"]["strata"].split(",")) == ["lane", "study"] and crossed["m"] == 30
    assert run(mmdkit, columns | {"study": np.arange(60) // 15})["options"]["strata"] is None
    assert '"arm" and "study" cannot be told apart' in summary(mmdkit)


def test_a_column_that_is_only_nested_gets_a_warning(mmdkit):
    result = run(mmdkit, {"flask": [f"f{i // 6}" for i in range(60)], **measurements()})
    assert result["d"] == 3 and result["options"]["subject"] is None and warned(result, "--subject flask")


def test_drift_compares_one_row_of_each_subject(mmdkit):
    users = np.arange(1200) // 30
    columns = {
        "user_id": users,
        "month": np.repeat(["may", "june"], 600),
        "spent": normal(40)[users] + 0.1 * normal(1200),
    }
    line = ("drift", table(mmdkit, columns), "--by", "month")
    result = mmdkit.result(*line)
    assert (result["m"], result["n"], result["reject"], result["options"]["subject"]) == (
        20,
        20,
        False,
        "user_id",
    )
    assert mmdkit.result(*line, "--subject", "none")["reject"]


def counts(depths, seed=0):
    rng = np.random.default_rng(seed)
    return rng.poisson(np.outer(depths, rng.gamma(0.5, 4, 120)))


def test_counts_are_normalised_by_the_totals_of_all_features(mmdkit):
    values = counts(np.tile([1, 2, 3], 20))
    logs = np.log1p(1e4 * values / values.sum(axis=1, keepdims=True))
    columns = {"kind": ["u", "v"] * 30, **numbered("g", values)}
    result = run(mmdkit, columns)
    assert result["options"]["transform"] == ["cp10k", "log1p"] and result["mmd2"] == of_halves(logs)
    assert run(mmdkit, columns, "--features", write(mmdkit, "list", "g0\ng1\ng2\n"))["mmd2"] == of_halves(
        logs[:, :3]
    )
    roots = np.sqrt(values / values.sum(axis=1, keepdims=True))
    assert run(mmdkit, columns, "--transform", "hellinger")["mmd2"] == of_halves(roots)
    values[7] = 0
    assert run(mmdkit, numbered("g", values))["m"] == 29


def test_depth_alone_makes_no_difference(mmdkit):
    thinned, unthinned = 0, 0
    for seed in range(10):
        line = (
            "test",
            table(mmdkit, {"arm": GROUPS, **numbered("g", counts(np.repeat([1, 1.5], 30), seed))}),
            "--by",
            "arm",
        )
        result = mmdkit.result(*line)
        assert result["options"]["transform"] == ["thin", "cp10k", "log1p"]
        thinned += result["reject"]
        unthinned += mmdkit.result(*line, "--transform", "cp10k,log1p")["reject"]
    # At the 5% level, more than three of ten are rejected once in a thousand times.
    assert thinned <= 3 and unthinned >= 8
    assert mmdkit.answer(*line, "--threads", 1, ranks=2) == mmdkit.answer(*line, "--threads", 2)


def test_thinning_is_binomial(mmdkit):
    reads = np.array([1, 7, 300, 200_000])
    np.save(mmdkit.folder / "x.npy", np.r_[np.tile(3 * reads, (100, 1)), np.tile(10 * reads, (3000, 1))])
    mmdkit.run("convert", "x.npy", "x.h5", "--transform", "thin")
    with h5py.File(mmdkit.folder / "x.h5") as file:
        shallow, deep = file["data"][:100], file["data"][100:]
    variance = 10 * reads * 0.3 * 0.7
    # The bounds are four standard errors.
    assert (shallow == 3 * reads).all() and (
        abs(deep.mean(axis=0) - 3 * reads) < 4 * np.sqrt(variance / 3000)
    ).all()
    assert deep.var(axis=0) == pytest.approx(variance, rel=4 * np.sqrt(2 / 3000))


def test_logarithms_are_not_taken_twice(mmdkit):
    logs = np.log1p(counts(np.ones(60)))
    line = (
        "test",
        table(mmdkit, {"arm": GROUPS, **numbered("g", logs)}),
        "--by",
        "arm",
        *UNTESTED,
        "--transform",
    )
    assert "logarithms already" in mmdkit.error(3, *line, "cp10k,log1p")
    assert mmdkit.result(*line, "cp10k,log1p", "--as-is")["d"] == 120
    with h5py.File(mmdkit.folder / "cells.h5ad", "w") as file:
        file["X"], file["layers/counts"] = logs, counts(np.ones(60))
        file["obs/_index"], file["var/_index"] = np.arange(60).astype("S"), np.arange(120).astype("S")
        file.create_group("uns/log1p")
    assert "the file says so" in mmdkit.error(3, "test", "cells.h5ad", "cells.h5ad", "--transform", "log1p")
    mmdkit.run("test", *["cells.h5ad:/layers/counts"] * 2, "--transform", "log1p", *UNTESTED)


@pytest.mark.parametrize("stored", ["folder", "h5"])
def test_a_10x_matrix_gives_its_genes_and_their_symbols(mmdkit, stored):
    values = np.random.default_rng(4).poisson(9, (60, 6)) + 1
    ids, symbols = [f"G{j}" for j in range(6)], [f"Sym{j}" for j in range(6)]
    types = ["Gene Expression"] * 4 + ["CRISPR Guide Capture"] * 2
    barcodes = [f"C{i}-1" for i in range(60)]
    if stored == "h5":
        with h5py.File(mmdkit.folder / "m", "w") as file:
            texts = {
                "barcodes": barcodes,
                "features/id": ids,
                "features/name": symbols,
                "features/feature_type": types,
            }
            parts = {
                "shape": [6, 60],
                "data": values.ravel(),
                "indices": np.tile(range(6), 60),
                "indptr": np.arange(61) * 6,
            }
            file.create_group("matrix").update(
                parts | {name: np.array(cells, "S") for name, cells in texts.items()}
            )
    else:
        (mmdkit.folder / "m").mkdir()
        entries = "".join(f"{j + 1} {i + 1} {count}\n" for (i, j), count in np.ndenumerate(values))
        write(
            mmdkit, "m/matrix.mtx", f"%%MatrixMarket matrix coordinate integer general\n6 60 360\n{entries}"
        )
        write(mmdkit, "m/barcodes.tsv", "\n".join(barcodes))
        write(mmdkit, "m/features.tsv", "\n".join(map("\t".join, zip(ids, symbols, types, strict=True))))
    line = ("m", "--sheet", table(mmdkit, {"barcode": barcodes, "arm": GROUPS}), "--by", "arm", *UNTESTED)
    genes = mmdkit.result("test", *line, "--transform", "none")
    assert genes["mmd2"] == of_halves(values[:, :4]) and roles(genes) == {"CRISPR Guide Capture": "metadata"}
    for asked, width in [("all", 6), ("CRISPR Guide Capture", 2)]:
        assert mmdkit.result("test", *line, "--feature-type", asked)["d"] == width
    assert "Gene Expression" in mmdkit.error(2, "test", *line, "--feature-type", "Peaks")
    sets = write(mmdkit, "sets.gmt", "first\t\tSym0\tSym1\n")
    found = mmdkit.result(
        "screen", *line, "--sets", sets, "--map", "symbol", "--min-size", 2, "--transform", "none"
    )
    assert found["tests"][0]["mmd2"] == of_halves(values[:, :2])


def test_batches_and_declared_categories_are_categories_whatever_their_number(mmdkit):
    ids = [f"s{i}" for i in range(60)]
    values = table(mmdkit, {"id": ids, **measurements()})
    codes = [[sample, i // 5 + 1, i % 12 * 7 + 101] for i, sample in enumerate(ids)]
    sheet = write(mmdkit, "s.csv", [["sample-id", "batch", "pen"], ["#q2:types", "", "categorical"], *codes])
    result = mmdkit.result("associate", values, "--sheet", sheet, "--with", "batch,pen", *UNTESTED)
    assert [term["df"] for term in result["terms"]] == [11, 11]


@pytest.mark.parametrize(
    "told",
    [
        "--na -",
        "--ignore lane,plan",
        "--transform zscore --ignore plan",
        "--transform none",
        "--type code=category",
        "",
    ],
)
def test_a_converted_file_gives_the_same_analysis(mmdkit, told):
    rng = np.random.default_rng(5)
    columns = {
        "arm": np.where(np.arange(60) == 9, "-", GROUPS) if "--na" in told else GROUPS,
        **measurements(),
    }
    columns |= {
        "cost": 900 * normal(60, seed=6),
        "plan": rng.choice(["x", "y"], 60),
        "lane": np.arange(60) % 2 + 1,
    }
    columns |= {"code": rng.integers(1, 4, 60)}
    ids = [f"s{i}" for i in range(60)]
    table(mmdkit, {"id": ids, **columns})
    told = ("--sheet", table(mmdkit, {"id": ids, "town": rng.choice(["p", "q"], 60)}, "s.csv"), *told.split())
    mmdkit.run("convert", "t.csv", "t.h5", *told)
    first, second = (
        mmdkit.result("test", *line, "--by", "arm", *UNTESTED) for line in (("t.csv", *told), ("t.h5",))
    )
    assert (second["d"], second["options"]["strata"]) == (first["d"], first["options"]["strata"])
    assert second["difference"] == pytest.approx(first["difference"], rel=1e-9)


def test_inspect_shows_what_a_test_chooses(mmdkit):
    columns = {
        "line": np.arange(60),
        "donor": np.arange(60) // 6,
        "sex": ["f", "m", "m"] * 20,
        **measurements(),
    }
    result = mmdkit.result("inspect", table(mmdkit, {"condition": GROUPS, **columns}))
    assert result["suggested_command"] == "mmdkit test t.csv --by condition"
    assert result["roles"] == mmdkit.result("test", "t.csv", "--by", "condition", *UNTESTED)["roles"]
    assert roles(result) == {"line": "id", "donor": "subject", "sex": "feature"}


def test_a_stopped_run_keeps_its_unscaled_values(mmdkit):
    values = normal(60, 3) * [1000, 1, 1]
    line = ("test", table(mmdkit, {"arm": GROUPS, **numbered("x", values)}), "--by", "arm", "--out", "out")
    mmdkit.environment["MMDKIT_STOP_AFTER_ROUNDS"] = "1"
    assert mmdkit.attempt(*line, "--kernel", "gaussian").returncode != 0
    del mmdkit.environment["MMDKIT_STOP_AFTER_ROUNDS"]
    assert json.loads(mmdkit.run(*line, "--resume", "--json").stdout)["mmd2"] == of_halves(values)


def test_numbers_that_run_like_those_of_subjects_are_refused_as_a_feature(mmdkit):
    columns = {**measurements(), "fish": np.repeat(np.arange(1, 13), 5)}
    message = mmdkit.error(3, "test", table(mmdkit, {"arm": GROUPS, **columns}), "--by", "arm")
    assert "--subject fish" in message and "--type fish=number" in message
    assert run(mmdkit, columns, "--subject", "fish")["d"] == 3
    assert run(mmdkit, columns, "--type", "fish=number")["d"] == 4
    # A measurement that tells the groups apart comes in no order.
    shuffled = np.random.default_rng(0).permuted(columns["fish"].reshape(2, 30), axis=1).ravel()
    assert run(mmdkit, columns | {"fish": shuffled})["d"] == 4


@pytest.mark.parametrize("name", ["patient", "site"])
@pytest.mark.parametrize("is_given", [False, True])
def test_the_letter_case_of_subjects_and_strata_changes_nothing(mmdkit, name, is_given):
    levels = [f"P{row % (30 if name == 'patient' else 3)}" for row in range(60)]
    typed = [level.lower() if row >= 30 else level for row, level in enumerate(levels)]
    options = ("--subject" if name == "patient" else "--strata", name) * is_given
    clean, found = (run(mmdkit, {**measurements(), name: cells}, *options) for cells in (levels, typed))
    assert found["difference"] == clean["difference"] != run(mmdkit, measurements())["difference"]
    first = table(mmdkit, {name: typed, "arm": GROUPS, **measurements()})
    assert mmdkit.result("test", first, "--by", "arm", *options)["difference"] == clean["difference"]


@pytest.mark.parametrize(("name", "option"), [("batch", "strata"), ("donor", "subject")])
def test_two_tables_are_compared_within_batches_and_by_subject(mmdkit, name, option):
    level = np.repeat(np.arange(2, 5), 20) if name == "batch" else np.repeat(np.arange(12), 5)
    first, second = (normal(60, 3, seed=seed) + 3 * normal(12, 3, seed=seed + 2)[level] for seed in (0, 1))
    line = "associate", table(mmdkit, {name: level, **numbered("g", first)}), "--with-data"
    line += (table(mmdkit, numbered("m", second), "u.csv"),)
    result = mmdkit.result(*line)
    assert result["options"][option] == name and result["terms"][0]["p_value"] > 0.05
    assert mmdkit.result(*line, f"--{option}", "none")["terms"][0]["p_value"] < 0.01


def test_levels_as_typed_and_day_numbers_change_nothing(mmdkit):
    clean = measurements() | {"city": np.resize(["Zürich", "Oslo", "Lima"], 60)}
    typed = np.resize(["Zürich", "Oslo", "Lima", "ZÜRICH", "Oslo.", "Ｌｉｍａ"], 60)
    days = np.random.default_rng(0).integers(45_000, 45_400, 60)
    assert run(mmdkit, clean | {"city": typed, "visit_date": days})["mmd2"] == run(mmdkit, clean)["mmd2"]
    assert run(mmdkit, measurements() | {"sales_to_date": days})["d"] == 4


@pytest.mark.parametrize("names", [("x", "x"), ("HER2", "her2"), ("Q1.1", "Q11")])
def test_truth_values_count_beside_a_number_of_a_like_name(mmdkit, names):
    number, flag = normal(60), normal(60, seed=1) > 0
    file = write(mmdkit, "t.csv", [["arm", *names], *zip(GROUPS, number, flag, strict=True)])
    result = mmdkit.result("test", file, "--by", "arm", "--transform", "none", *UNTESTED)
    assert result["mmd2"] == of_halves(number, flag)


def test_columns_of_text_whose_names_differ_in_punctuation_are_apart(mmdkit):
    first, second = np.random.default_rng(0).choice(["never", "often", "daily"], (2, 60))
    flag = normal(60) > 0
    columns = {"Q1.1": first, "Q11": second, "q_11": flag}
    assert run(mmdkit, columns, "--transform", "none")["mmd2"] == of_halves(
        one_hot(first), one_hot(second), flag
    )
    assert run(mmdkit, columns, "--transform", "none", "--ignore", "Q11")["mmd2"] == of_halves(
        one_hot(first), flag
    )


@pytest.mark.parametrize("levels", [["True", "False"], ["AA", "AG", "GG"]])
def test_a_table_may_have_as_many_columns_of_text_as_a_genome_has_genes(mmdkit, levels):
    cells = np.random.default_rng(0).choice(levels, (40, 25_000))
    cells[: len(levels)] = np.array(levels)[:, None]
    result = run(mmdkit, numbered("v", cells), groups=np.repeat(["a", "b"], 20))
    # Truth values give one feature, and categories one for each level.
    features = [cells == level for level in (levels[:1] if "True" in levels else levels)]
    assert result["mmd2"] == of_halves(*(part.astype(float) for part in features))


@pytest.mark.parametrize("zeros", [("0", "-0"), ("-0.0", "0.0")])
def test_a_negative_zero_is_the_level_zero(mmdkit, zeros):
    columns = measurements()
    result = run(mmdkit, columns, "--groups", 0, 1, groups=[*zeros * 15, *["1"] * 30])
    assert result["mmd2"] == of_halves(*columns.values())
