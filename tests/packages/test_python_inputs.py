"""Whatever holds the same numbers gives the same answer, and is read where it lies."""

import datetime
import re
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from cases import cohort
from scipy.spatial.distance import cdist

import mmdkit as mk

COUNTS = np.random.default_rng(0).poisson(1.0, (40, 6))
LABELS = np.resize(["a", "b"], 40)
QUICK = {"bandwidth": 2, "permutations": 0}


def expected(values=COUNTS, in_x=LABELS == "a"):
    k = np.exp(-cdist(values, values, "sqeuclidean") / 8) - np.eye(len(values))
    within = sum(k[np.ix_(side, side)].sum() / (side.sum() * (side.sum() - 1)) for side in (in_x, ~in_x))
    return pytest.approx(within - 2 * k[np.ix_(in_x, ~in_x)].mean(), abs=1e-14)


class Wrapped:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


FORMS = {
    "c": lambda v: v.astype(float),
    "fortran": lambda v: np.asfortranarray(v, np.float32),
    "backwards": lambda v: np.repeat(v[::-1].astype(float), 2, axis=1)[::-1, ::2],
    "bytes": lambda v: v.astype(np.uint8),
    "big-endian": lambda v: v.astype(">f8"),
    "lists": lambda v: v.tolist(),
    "objects": lambda v: v.astype(object),
    "records": lambda v: np.rec.fromarrays(v.T),
    "__array__": Wrapped,
    "csr": scipy.sparse.csr_matrix,
    "csc": lambda v: scipy.sparse.csc_array(v.astype(np.float32)),
    "coo": scipy.sparse.coo_matrix,
    "frame": pd.DataFrame,
    "frame of many types": lambda v: pd.DataFrame(v).astype(dict(enumerate(["i1", "u2", "f4", "u4", "i4"]))),
    "nullable frame": lambda v: pd.DataFrame(v).astype("Int64"),
    "sparse frame": lambda v: pd.DataFrame(v).astype(pd.SparseDtype(float, 0)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_of_a_matrix(form):
    assert mk.test(form(COUNTS), by=LABELS, **QUICK).mmd2 == expected()
    assert mk.test(form(COUNTS[::2]), form(COUNTS[1::2]), **QUICK).mmd2 == expected()


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, pd.DataFrame])
@pytest.mark.filterwarnings("ignore:.*aligned by position")
def test_each_type_keeps_its_sign(tmp_path, dtype, form):
    """Unsigned values have their top bit set, as far as float64 holds them."""
    offset = 2 ** min(8 * int(dtype[1]) - 1, 40) - 2 if dtype[0] == "u" else -2
    values = (COUNTS + offset).astype(dtype)
    if dtype == "f2" and form is scipy.sparse.csr_matrix:
        values = values.astype("f4")  # SciPy has no half precision.
    assert mk.test(form(values), by=LABELS, **QUICK).mmd2 == expected()
    # An HDF5 file beside it sends the data to a worker.
    mk.convert(values[1::2].astype(float), tmp_path / "y.h5", quiet=True)
    assert mk.test(form(values[::2]), tmp_path / "y.h5", **QUICK).mmd2 == expected()


@contextmanager
def growth_under(most_megabytes):
    def megabytes(key):
        return int(re.search(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    yield
    assert megabytes("VmHWM") - before < most_megabytes


@pytest.mark.parametrize("shape", [(40_000, 500), (500, 40_000)])
@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float64])
def test_a_frame_keeps_the_cap(shape, dtype):
    """Its numbers would take 160 MB as float64."""
    frame = pd.DataFrame(np.random.default_rng(1).integers(0, 100, shape).astype(dtype)).add_prefix("g")
    frame.insert(7, "arm", pd.Categorical(np.resize(["a", "b"], shape[0])))
    with growth_under(32 + 64):
        result = mk.test(
            frame, by="arm", top_variance=5, landmarks=8, memory="32M", threads=1, permutations=0
        )
    assert result.m == shape[0] / 2


def test_many_labels_are_refused_within_the_cap():
    values, labels = np.ones((4_000_000, 1)), np.arange(4_000_000) % 2
    with growth_under(30 + 64), pytest.raises(mk.Error, match="memory"):
        mk.test(values, by=labels, memory="30M")


@pytest.mark.parametrize("command", [mk.test, mk.drift, mk.match])
def test_a_frame_loses_its_totals_as_its_file_does(tmp_path, command):
    plain = pd.DataFrame(COUNTS, index=pd.Index([f"s{i}" for i in range(40)], name="id")).add_prefix("g")
    summed = pd.concat([plain, plain.sum().to_frame("Total").T]).rename_axis("id")
    summed.to_csv(tmp_path / "summed.csv")
    for given in summed, tmp_path / "summed.csv":
        with pytest.warns(mk.MmdkitWarning, match="Total"):
            result = command(given, plain, permutations=99)
        assert list(result.inputs["samples_used"]) == [40, 40]


@pytest.mark.parametrize("form", [np.asfortranarray, np.float32, np.int16, scipy.sparse.csr_matrix])
def test_a_matrix_is_not_copied(form):
    values = form(np.random.default_rng(1).poisson(0.2, (6000, 600)).astype(float))
    tracemalloc.start()
    result = mk.inspect(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.inputs["samples"][0] == 6000 and peak < 6000 * 600 / 2


def test_labels_in_any_form_and_beside_a_file(tmp_path):
    dates = pd.to_datetime(np.where(LABELS == "a", "2020-01-01", "2021-06-30"))
    for by in (list(LABELS), LABELS == "a", np.arange(40) % 2, pd.Categorical(LABELS), pd.Series(dates)):
        assert mk.test(COUNTS, by=by, **QUICK).mmd2 == expected()
    assert mk.test(COUNTS, by=LABELS == "b", groups=[True, False], **QUICK).groups == ["True", "False"]
    np.save(tmp_path / "counts.npy", COUNTS)
    assert mk.test(tmp_path / "counts.npy", by=LABELS, **QUICK).mmd2 == expected()
    with pytest.raises(mk.Error, match="39 labels for 40 samples"):
        mk.test(COUNTS, by=LABELS[1:])


def test_a_series_of_labels_follows_its_index():
    for index in (range(40), [f"s{i}" for i in range(40)]):
        frame, labels = pd.DataFrame(COUNTS, index), pd.Series(LABELS, index)
        assert mk.test(frame.sample(frac=1, random_state=0), by=labels, **QUICK).mmd2 == expected()
        assert mk.test(frame, by=labels.sample(frac=1, random_state=0), **QUICK).mmd2 == expected()


def test_dates_and_amounts_that_pandas_left_as_text():
    old = pd.DataFrame(
        {"price": [f"${9 + i}.50" for i in range(40)], "day": [f"2024-03-{1 + i % 28:02}" for i in range(40)]}
    )
    new = old.assign(price=[f"${90 + i}.50" for i in range(40)], day="1970-01-01")
    columns = mk.drift(old, new).columns.set_index("name")
    assert columns.type.to_dict() == {"price": "number", "day": "date"} and columns.drifted.all()


def test_a_column_given_as_labels_is_no_feature():
    frame = pd.DataFrame(COUNTS).assign(arm=np.arange(40) % 2)
    assert mk.test(frame, by=frame["arm"], **QUICK).mmd2 == expected()


def test_strata_are_names_or_labels():
    frame = cohort().assign(sex=np.repeat(["f", "m"], 30))
    crossed = mk.test(frame, by="class", strata=["site", "sex"])
    labelled = mk.test(frame.iloc[:, :5], by="class", strata=list(frame.site + frame.sex))
    assert crossed.statistic == labelled.statistic != mk.test(frame.iloc[:, :5], by="class").statistic


def test_a_sheet_joins_by_the_index_or_else_by_position():
    ids = [f"s{i}" for i in range(40)]
    sheet = pd.DataFrame({"arm": LABELS, "age": np.arange(40)}, index=ids)
    named = pd.DataFrame(COUNTS, index=ids)
    for shuffled in (
        sheet[::-1],
        sheet[::-1].reset_index(),
        sheet["arm"][::-1],
        [sheet[["age"]], sheet[["arm"]]],
    ):
        assert mk.test(named, sheet=shuffled, by="arm", **QUICK).mmd2 == expected()
    assert mk.test(COUNTS, sheet=sheet.reset_index(drop=True), by="arm", **QUICK).mmd2 == expected()


def test_a_column_that_only_resembles_the_row_numbers_is_named():
    numbered = pd.DataFrame(COUNTS, index=range(1, 41))
    sheet = pd.DataFrame({"arm": LABELS, "run": np.arange(40) * 7 % 40 + 1})
    with pytest.warns(mk.MmdkitWarning, match='"run" is taken for the ids'):
        mk.test(numbered, sheet=sheet, by="arm", **QUICK)
    sheet.insert(0, "id", range(1, 41))
    result = mk.test(numbered, sheet=sheet, by="arm", **QUICK)
    assert result.mmd2 == expected() and not any("taken for" in warning for warning in result.warnings)


def test_numbered_categories_stay_categories():
    plate = pd.Series(pd.Categorical(np.arange(40) % 12), name="plate")
    frame = pd.DataFrame(COUNTS).assign(plate=plate)
    for data, options in (
        (COUNTS, {"with_": plate}),
        (COUNTS, {"with_": plate.values}),
        (COUNTS, {"with_": "plate", "sheet": plate.to_frame()}),
        (frame, {"with_": "plate"}),
        (frame, {"with_": frame["plate"]}),
    ):
        assert mk.associate(data, **options, **QUICK).terms.df.tolist() == [11]


def test_lists_and_pairs():
    frame = cohort()
    kept = frame[frame.site != "r"]
    result = mk.test(frame, by="class", features=["g3", "g1"], where={"site": ["p", "q"]}, **QUICK)
    assert result.mmd2 == expected(kept[["g1", "g3"]].to_numpy(), (kept["class"] == "a").to_numpy())
    named = mk.compare({"low": COUNTS[:20], "mid": COUNTS[20:], "high": COUNTS + 1})
    assert list(named.comparisons.b) == ["mid", "high", "high"]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_sets_and_their_map_in_memory():
    var = pd.DataFrame({"symbol": list("ABCDEF")}, index=[f"g{j}" for j in range(6)])
    cells = anndata.AnnData(COUNTS.astype(np.float32), var=var)
    sets = {"early": ["A", "B"], "late": {"E", "F", "Z"}}
    for mapping in ("symbol", var, var["symbol"], var["symbol"].to_dict()):
        tests = mk.screen(cells, by=LABELS, sets=sets, map=mapping, min_size=2, **QUICK).tests
        assert tests.set_index("set").mmd2["late"] == expected(COUNTS[:, 4:])


def test_a_frame_keeps_its_types_and_its_missing_cells():
    days = pd.date_range("2020-03-01", periods=30)
    frame = pd.DataFrame(
        {
            "when": days.tz_localize("Europe/Oslo").insert(0, pd.NaT)[:30],
            "born": [datetime.date(1950 + i, 1, 1) for i in range(30)],
            "code": pd.Categorical([1, 2, None] * 10),
            "dose": pd.array([None, *range(29)], dtype="Float64"),
            "flag": pd.array([True, False, None] * 10, dtype="boolean"),
        }
    )
    table = mk.match(frame, frame, permutations=0, quiet=True).tables["attributes_a"]
    assert list(table["type"]) == ["date", "date", "category", "number", "category"]
    assert list(table["missing"]) == [1, 0, 10, 1, 10]
    with pytest.raises(mk.Error, match='missing="'):
        mk.test(np.ma.masked_equal(COUNTS, 3), by=LABELS)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_anndata_in_memory_and_backed(tmp_path, form):
    obs = pd.DataFrame({"arm": pd.Categorical(LABELS)}, index=[f"cell{i}" for i in range(40)])
    cells = anndata.AnnData(form(COUNTS.astype(np.float32)), obs, obsm={"X_pca": COUNTS[:, :2] / 2})
    cells.layers["double"] = 2 * cells.X
    cells.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    for adata in (cells, backed):
        assert mk.test(adata, by="arm", **QUICK).mmd2 == expected()
        assert mk.test(adata[:30], by="arm", **QUICK).mmd2 == expected(COUNTS[:30], LABELS[:30] == "a")
        assert mk.test(adata, by="arm", use="double", **QUICK).mmd2 == expected(2 * COUNTS)
        assert mk.test(adata, by="arm", use="X_pca", **QUICK).mmd2 == expected(COUNTS[:, :2] / 2)
    # While h5py holds the file open.
    assert mk.test(tmp_path / "cells.h5ad", by="arm", **QUICK).mmd2 == expected()
    with pytest.raises(mk.Error, match="one of .*X_pca"):
        mk.test(cells, by="arm", use="pca")


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (np.zeros((4, 2, 2)), "reshape"),
        (np.zeros((0, 3)), "0 x 3"),
        (np.ones((4, 2), complex), "real numbers"),
        (np.array([["a", "b"]] * 4), "data frame"),
        ([[1, 2], [3]], "no matrix"),
        (None, "no input"),
        (pd.DataFrame(), "0 x 0"),
    ],
)
@pytest.mark.filterwarnings("ignore:Creating an ndarray from ragged")
def test_what_is_no_matrix_is_refused(value, words):
    with pytest.raises(mk.Error, match=words):
        mk.test(value, COUNTS)


def test_a_frame_gets_the_roles_and_the_bits_of_its_file(mmdkit):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.arange(60) + 1,
            "donor": np.arange(60) // 5,
            "arm": np.repeat(["a", "b"], 30),
            "income": random.integers(10_000, 90_000, 60),
            "plan": random.choice(["x", "y", None], 60),
            "member": random.random(60) < 0.5,
        }
    )
    frame.to_csv(mmdkit.folder / "t.csv", index=False)
    expected = mmdkit.result("test", "t.csv", "--by", "arm")
    assert (expected["d"], expected["units"]) == (5, [6, 6])
    for data in (frame, frame.set_index("donor")):
        result = mk.test(data, by="arm")
        assert (result.mmd2, result.p_value) == (expected["mmd2"], expected["p_value"])


def test_a_frame_whose_rows_are_named_like_genes_is_refused():
    frame = pd.DataFrame(COUNTS).assign(name=[f"ENSG{i:011}" for i in range(40)])
    for data in (frame, frame.set_index("name")):
        with pytest.raises(mk.Error, match="named like genes"):
            mk.test(data, data)


def test_ids_beyond_the_doubles_stay_apart():
    small = np.arange(40) // 4 * 2 + np.arange(40) % 2
    for large in (small + 2**60, pd.array(small + 2**60, "Int64"), (small + 2**60).astype(np.uint64)):
        frame = pd.DataFrame(COUNTS).assign(who=large)
        assert list(mk.test(frame, by=LABELS, subject="who", **QUICK).units) == [10, 10]
        assert list(mk.test(COUNTS, by=LABELS, subject=large, **QUICK).units) == [10, 10]


def test_masks_hide_cells_of_records_and_labels():
    records = np.ma.array(np.rec.fromarrays(COUNTS.T))
    records["f2"][3] = np.ma.masked
    rest = expected(np.delete(COUNTS, 3, 0), np.delete(LABELS, 3) == "a")
    assert mk.test(records, by=LABELS, missing="drop-samples", quiet=True, **QUICK).mmd2 == rest
    assert mk.test(COUNTS, by=np.ma.array(LABELS, mask=np.arange(40) == 3), quiet=True, **QUICK).mmd2 == rest


def test_vectors_of_numbers_are_terms():
    dose, age = np.random.default_rng(2).uniform(size=(2, 40))
    rank = np.argsort(age) + 100
    frame = pd.DataFrame(COUNTS).assign(dose=dose, age=age, rank=rank)
    terms = mk.associate(frame, with_="dose", covariates=["age", "rank"], **QUICK).terms
    for with_, covariates in [
        (dose, [age, rank]),
        (list(dose), frame[["age", "rank"]]),
        (frame["dose"], [frame["age"], list(rank)]),
        (dose, np.column_stack([age, rank])),
    ]:
        assert mk.associate(COUNTS, with_=with_, covariates=covariates, **QUICK).terms.ss[0] == terms.ss[0]


def test_two_series_are_two_samples():
    x, y = pd.Series(COUNTS[::2, 0], name="before"), pd.Series(COUNTS[1::2, 0], name="after")
    assert mk.test(x, y, **QUICK).mmd2 == expected(COUNTS[:, :1])


def test_a_mask_picks_features():
    mask = np.array([True, False, True, False, False, True])
    for data in (COUNTS, pd.DataFrame(COUNTS, columns=list("abcdef")).assign(arm=LABELS)):
        for given in ({"features": mask}, {"subset": list(mask)}, {"ignore": ~mask}):
            options = {"by": LABELS if data is COUNTS else "arm", **given}
            assert mk.test(data, **options, **QUICK).mmd2 == expected(COUNTS[:, mask])
    with pytest.raises(mk.Error, match="mask of 5 cells, but the first input has 6"):
        mk.test(COUNTS, by=LABELS, features=mask[1:])


def test_levels_in_single_precision():
    dose = np.where(LABELS == "a", 0.1, 0.7).astype(np.float32)
    frame = pd.DataFrame(COUNTS).assign(dose=dose)
    for data, by in ((frame, "dose"), (COUNTS, dose), (COUNTS, pd.Series(dose).astype("category"))):
        for groups in ([0.1, 0.7], np.unique(dose), np.unique(dose).tolist()):
            assert mk.test(data, by=by, groups=groups, **QUICK).mmd2 == expected()
    assert mk.test(frame, by="dose", **QUICK).groups == ["0.1", "0.7"]


def test_a_column_of_vectors_is_features_unless_it_is_ignored():
    for vectors in (list(COUNTS), COUNTS.tolist()):
        frame = pd.DataFrame({"embedding": vectors, "arm": LABELS})
        assert mk.test(frame, by="arm", **QUICK).mmd2 == expected()
        assert mk.test(frame["embedding"], by=LABELS, **QUICK).mmd2 == expected()
    ragged = pd.DataFrame(COUNTS).assign(tags=[np.arange(i % 3) for i in range(40)])
    assert mk.test(ragged, by=LABELS, ignore="tags", **QUICK).mmd2 == expected()
    with pytest.raises(mk.Error, match="vectors of 0 to 2 numbers.*ignore="):
        mk.test(ragged, by=LABELS)


def test_a_filtered_table_of_sets():
    table = pd.DataFrame({"set": list("ppqqrr"), "gene": list("012345")})
    tests = mk.screen(COUNTS, by=LABELS, sets=table[table.set != "p"], min_size=2, **QUICK).tests
    assert sorted(tests.set) == ["q", "r"] and tests.set_index("set").mmd2["r"] == expected(COUNTS[:, 4:])


@pytest.mark.parametrize("package", ["pyarrow", "polars"])
def test_the_tables_of_other_packages(package, tmp_path):
    module = pytest.importorskip(package)
    make, vector = (module.table, module.array) if package == "pyarrow" else (module.DataFrame, module.Series)
    labels = [None, *LABELS[1:].tolist()]
    table = make({"embedding": COUNTS.tolist(), "arm": labels, "who": [None, *range(2**60, 2**60 + 39)]})
    if package == "pyarrow":
        pytest.importorskip("pyarrow.parquet").write_table(table, tmp_path / "t.parquet")
    else:
        table.write_parquet(tmp_path / "t.parquet")
    options = {"quiet": True, "subject": "who", **QUICK}
    rest = expected(COUNTS[1:], LABELS[1:] == "a")
    for data in (
        table,
        tmp_path / "t.parquet",
        table.lazy() if package == "polars" else table.to_batches()[0],
    ):
        assert mk.test(data, by="arm", **options).mmd2 == rest
    assert mk.test(COUNTS, by=vector(labels), quiet=True, **QUICK).mmd2 == rest
    # Such a table has no ids, so it pairs with a Series by position.
    series = pd.Series(LABELS, np.random.default_rng(0).permutation(40))
    assert mk.test(make({"embedding": COUNTS.tolist()}), by=series, **QUICK).mmd2 == expected()
    (tmp_path / "t.parquet").write_bytes(b"PAR1")
    with pytest.raises(mk.Error, match="cannot read this as Parquet"):
        mk.test(tmp_path / "t.parquet", by="arm")


def test_a_distance_matrix_of_scikit_bio():
    skbio = pytest.importorskip("skbio")
    labels = pd.Series(LABELS, [f"s{i}" for i in range(40)])
    assert (
        mk.test(skbio.DistanceMatrix(cdist(COUNTS, COUNTS), labels.index), by=labels[::-1], **QUICK).mmd2
        == expected()
    )
    assert mk.test(skbio.DistanceMatrix(cdist(COUNTS, COUNTS)), by=labels, **QUICK).mmd2 == expected()


def test_rounded_labels_have_one_zero():
    labels = np.round(np.resize([-0.2, 1.1, 0.3, 0.8], 40))
    assert mk.test(COUNTS, by=labels, groups=[0, 1], **QUICK).mmd2 == expected()


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int8", "UInt64"])
def test_truth_values_and_nullable_integers_in_a_frame(dtype):
    frame = pd.DataFrame(COUNTS > 0).add_prefix("v").astype(dtype)
    assert mk.test(frame[::-1], by=LABELS[::-1], **QUICK).mmd2 == expected((COUNTS > 0).astype(float))
