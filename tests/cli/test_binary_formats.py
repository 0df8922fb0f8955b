"""The HDF5 family and .npy. `convert` shows what mmdkit read; h5py, NumPy and SciPy say what is right."""

import struct
import subprocess
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from scipy import sparse
from test_memory_cap import OVERHEAD, watched

TEXT = h5py.string_dtype()
VALUES = np.arange(24.0).reshape(6, 4) ** 1.5
CELLS = ["c1", "c2", "c3", "c4", "c5", "c6"]
GENES = ["g1", "g2", "g3", "g4"]


def texts(dataset):
    return [item.decode() for item in dataset[()]]


@pytest.fixture
def read(mmdkit):
    def convert(source, *options):
        result = mmdkit.result("convert", source, "read.h5", "--force", *options)
        with h5py.File(mmdkit.folder / "read.h5") as file:
            return SimpleNamespace(
                format=result["inputs"][0]["format"],
                values=file["data"][()],
                samples=texts(file["samples"]) if "samples" in file else None,
                features=texts(file["features"]) if "features" in file else None,
                meta={name: texts(column) for name, column in file.get("meta", {}).items()},
            )

    return convert


@pytest.fixture
def refuse(mmdkit):
    def message(source, code=3):
        text = mmdkit.error(code, "convert", source, "never.h5")
        assert not list(mmdkit.folder.glob("*never*"))
        return text

    return message


@pytest.fixture
def new(tmp_path):
    return lambda name, **settings: h5py.File(tmp_path / name, "w", **settings)


def equal(found, expected):
    np.testing.assert_array_equal(found, np.asarray(expected, dtype=float), strict=True)


def write_frame(file, name, index, **columns):
    frame = file.create_group(name)
    frame.attrs.update({"encoding-type": "dataframe", "_index": "_index"})
    frame.attrs["column-order"] = np.array(list(columns), dtype=TEXT)
    for key, column in {"_index": np.array(index, dtype=TEXT), **columns}.items():
        for part, values in column.items() if isinstance(column, dict) else [("", column)]:
            frame[f"{key}/{part}".rstrip("/")] = values
    return frame


def write_sparse(file, name, kind, shape, **vectors):
    group = file.create_group(name)
    group.attrs.update({"encoding-type": f"{kind}_matrix", "shape": shape})
    for key, values in vectors.items():
        group.create_dataset(key, data=values, compression="gzip")


def vectors_of(matrix):
    return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}


def write_matlab(file, name, values, kind="double"):
    file[name] = np.asarray(values).T
    file[name].attrs["MATLAB_class"] = np.bytes_(kind)


# Plain HDF5 and .npy


@pytest.mark.parametrize("dtype", "<f8 >f8 <f4 >f4 <f2 i1 u1 <i2 >u2 <i4 >i4 <u4 <i8 <u8 bool".split())
def test_every_number_type(read, new, tmp_path, dtype):
    random = np.random.default_rng(1)
    values = np.frombuffer(random.bytes(35 * np.dtype(dtype).itemsize), dtype).reshape(7, 5)
    values = values.view("u1") > 127 if dtype == "bool" else values
    with new("a.h5") as file:
        file["v"] = values
    np.save(tmp_path / "c.npy", values)
    np.save(tmp_path / "f.npy", np.asfortranarray(values))
    for name in ("a.h5", "c.npy", "f.npy"):
        equal(read(name).values, values)


@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"chunks": (50, 7)},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf", "chunks": (64, 64)},
        {"compression": "gzip", "chunks": (1, 500)},
        {"compression": "lzf", "chunks": (700, 1)},
    ],
    ids=str,
)
def test_every_storage_either_way_round_in_little_memory(read, new, storage):
    values = np.random.default_rng(2).integers(0, 9, (700, 500)).astype(float)
    with new("a.h5") as file:
        file.create_dataset("v", data=values, **storage)
    equal(read("a.h5", "--memory", "16M").values, values)
    equal(read("a.h5:/v", "--memory", "16M", "--samples-in", "columns").values, values.T)


def test_a_vector_is_one_feature(read, new, tmp_path):
    with new("a.h5") as file:
        file["x"], file["y"] = np.arange(5), np.arange(5)
    np.save(tmp_path / "a.npy", np.arange(5))
    for name in ("a.h5:/x", "a.npy"):
        found = read(name)
        equal(found.values, np.arange(5)[:, None])
        assert found.meta == {}


@pytest.mark.parametrize("stored", [VALUES, VALUES.T], ids=["samples in rows", "samples in columns"])
def test_names_and_labels_beside_a_matrix_are_read(read, new, stored):
    with new("a.h5") as file:
        file["expression"], file["class"] = stored, [0, 0, 0, 1, 1, 1]
        file["samples"], file["genes"] = np.array(CELLS, dtype=TEXT), np.array(GENES, dtype="S")
    found = read("a.h5")
    equal(found.values, VALUES)
    assert (found.samples, found.features, found.meta) == (CELLS, GENES, {"class": list("000111")})


def test_dimension_scales_name_the_axes_and_r_has_missing_integers(read, new):
    with new("a.h5") as file:
        file["counts"] = np.array([[1, -(2**31)], [3, 4], [5, 6]], dtype="i4")
        file["counts"].attrs["rhdf5-NA.OK"] = [1]
        for axis, names in enumerate((CELLS[:3], GENES[:2])):
            file[f".counts_dimnames/{axis}"] = np.array(names, dtype="S")
            file["counts"].dims[axis].attach_scale(file[f".counts_dimnames/{axis}"])
    found = read("a.h5")
    equal(found.values, [[1, np.nan], [3, 4], [5, 6]])
    assert (found.samples, found.features) == (CELLS[:3], GENES[:2])


def test_records_are_a_table(read, new):
    fields = [("name", "S4"), ("age", "i2"), ("arm", "S1"), ("dose", "f4")]
    with new("a.h5") as file:
        file["frame"] = np.array([("ann", 31, "a", 0.5), ("bob", 47, "a", 1.5)], dtype=fields)
    found = read("a.h5")
    equal(found.values, [[31, 0.5], [47, 1.5]])
    assert (found.samples, found.features, found.meta) == (
        ["ann", "bob"],
        ["age", "dose"],
        {"arm": ["a", "a"]},
    )
    assert read("a.h5", "--ignore", "dose").meta["dose"] == ["0.5", "1.5"]


def test_links_and_virtual_data_sets_lead_to_other_files(read, refuse, new, tmp_path):
    with new("real.h5") as file:
        file["padding"], file["v"] = np.zeros(999), VALUES
    layout = h5py.VirtualLayout(VALUES.shape, float)
    layout[:] = h5py.VirtualSource("real.h5", "v", VALUES.shape)
    with new("a.h5") as file:
        file["link"] = h5py.ExternalLink("real.h5", "/v")
        file.create_virtual_dataset("virtual", layout)
    equal(read("a.h5:/link").values, VALUES)
    equal(read("a.h5:/virtual").values, VALUES)
    (tmp_path / "real.h5").unlink()
    assert "takes its values from real.h5" in refuse("a.h5:/virtual")


def test_what_is_not_one_matrix_of_numbers_is_named(refuse, new):
    with new("a.h5") as file:
        file["x"], file["y"], file["cube"], file["none"] = VALUES, VALUES, np.ones((2, 2, 2)), np.ones((0, 3))
        file["words"], file["complex"], file["loop"] = np.array(CELLS, dtype="S"), VALUES[0] * 1j, file["/"]
        file.create_dataset("unwritten", (5, 5), float)
        file.create_dataset("vast", (10**10, 10**6), float, chunks=(1, 10))
    for path, cause in {
        "": "no one obvious matrix",
        ":/z": '"/x", "/y"',
        ":/x/z": "has no data set /x/z",
        ":/cube": "3 dimensions",
        ":/none": "holds no values",
        ":/words": "does not hold real numbers",
        ":/complex": "complex numbers",
        ":/unwritten": "no values were written",
        ":/vast": "the limits are",
    }.items():
        assert cause in refuse("a.h5" + path)


def test_a_small_file_that_declares_too_many_samples_is_refused_at_once(mmdkit, new):
    with new("a.h5") as file:
        file.create_dataset("v", (10**9, 2), float, chunks=(10, 2))[0] = 1
    assert "1,000,000,000 samples" in mmdkit.error(4, "test", "a.h5", "a.h5", "--memory", "1G", timeout=20)


@pytest.mark.parametrize("command", ["inspect", "drift"])
def test_a_small_file_that_declares_too_many_features_is_refused_at_once(mmdkit, command):
    text = "%%MatrixMarket matrix coordinate real general\n4 50000000 1\n1 1 1\n"
    (mmdkit.folder / "a.mtx").write_text(text)
    assert "50,000,000 features" in mmdkit.error(4, command, "a.mtx", "a.mtx", "--memory", "256M")


def test_lists_and_sets_are_refused_past_their_limit_or_the_memory(mmdkit, tmp_path):
    np.save(tmp_path / "x.npy", VALUES)
    (tmp_path / "names.txt").write_text("0\n1\n" * 2_500_001)
    assert "over 5,000,000 names" in mmdkit.error(3, "test", "x.npy", "x.npy", "--features", "names.txt")
    (tmp_path / "sets.gmt").write_text(("set\tnone" + "\t0" * 1000 + "\n") * 5000)
    line = "screen", "x.npy", "x.npy", "--sets", "sets.gmt", "--memory", "20M"
    done, peak = watched(mmdkit, *line)
    assert done.returncode == 4 and "allow --memory" in done.stderr and peak <= 20 + OVERHEAD


def test_truncation_damage_and_a_missing_filter_are_named(refuse, new, tmp_path):
    with new("a.h5") as file:
        chunk = file.create_dataset("v", data=VALUES, compression="gzip").id.get_chunk_info(0)
        other = file.create_dataset("w", (2, 2), "f8", compression=32099, allow_unknown_filter=True)
        other.id.write_direct_chunk((0, 0), bytes(32))
    assert "filter 32099" in refuse("a.h5:/w")
    whole = bytearray((tmp_path / "a.h5").read_bytes())
    (tmp_path / "short.h5").write_bytes(whole[:-10])
    assert "short.h5 is truncated" in refuse("short.h5:/v")
    whole[chunk.byte_offset + chunk.size // 2] ^= 0xFF
    (tmp_path / "damaged.h5").write_bytes(whole)
    assert "damaged.h5:/v is damaged" in refuse("damaged.h5:/v")


def test_npy_that_is_not_one_matrix_of_numbers_is_named(refuse, tmp_path):
    for values, cause in [
        (np.array([{}], dtype=object), "type '|O'"),
        (VALUES * 1j, "type '<c16'"),
        (np.zeros(2, dtype=[("a", "f8")]), "records"),
        (np.ones((2, 2, 2)), "3 dimensions"),
    ]:
        np.save(tmp_path / "a.npy", values)
        assert cause in refuse("a.npy")
    np.save(tmp_path / "a.npy", VALUES)
    whole = (tmp_path / "a.npy").read_bytes()
    for content, cause in [(whole[:-8], "truncated"), (whole * 2, "one array in each file")]:
        (tmp_path / "a.npy").write_bytes(content)
        assert cause in refuse("a.npy")


# AnnData


def test_a_code_of_minus_one_is_an_unlabelled_sample(mmdkit, read, new):
    kind = {"codes": np.array([0, 0, 1, 1, -1], "i1"), "categories": np.array(["T", "B"], dtype=TEXT)}
    with new("a.h5ad") as file:
        file["X"] = VALUES[:5]
        write_frame(file, "obs", CELLS[:5], kind=kind)
        write_frame(file, "var", GENES)
    assert read("a.h5ad").meta == {"kind": ["T", "T", "B", "B", ""]}
    result = mmdkit.result("test", "a.h5ad", "--by", "kind")
    assert (result["groups"], result["m"], result["n"]) == (["T", "B"], 2, 2)
    assert "c5" in str(result["inputs"])


def test_unsorted_and_repeated_indices_add_up(read, refuse, new):
    vectors = {"data": [1, 2, 5, 4], "indices": [2, 2, 0, 1], "indptr": [0, 3, 4]}
    with new("a.h5ad") as file:
        write_frame(file, "obs", CELLS[:2])
        write_frame(file, "var", GENES[:3])
        write_sparse(file, "X", "csr", (2, 3), **vectors)
        write_sparse(file, "layers/outside", "csr", (2, 3), **{**vectors, "indices": [2, 3, 0, 1]})
        write_sparse(file, "layers/falling", "csr", (2, 3), **{**vectors, "indptr": [0, 4, 3]})
        write_sparse(file, "layers/short", "csc", (2, 3), **vectors)
    equal(read("a.h5ad").values, [[5, 0, 3], [0, 4, 0]])
    for layer in ("outside", "falling", "short"):
        assert f"a.h5ad:/layers/{layer} is a damaged sparse matrix" in refuse(f"a.h5ad:/layers/{layer}")


def test_nullable_and_integer_ids_align_with_text(mmdkit, new, tmp_path):
    ids = [101, 102, 103, 104, 105, 106]
    with new("a.h5ad") as file:
        file["X"] = VALUES
        frame = write_frame(file, "obs", [])
        del frame["_index"]
        frame["_index/values"], frame["_index/mask"] = np.array(list(map(str, ids)), dtype=TEXT), [False] * 6
        write_frame(file, "var", GENES)
    with new("a.gctx") as file:
        file["0/DATA/0/matrix"], file["0/META/COL/id"] = VALUES, ids
        file["0/META/ROW/id"] = np.array(GENES, dtype="S")
    np.savetxt(tmp_path / "x.csv", VALUES[::2], delimiter=",")
    np.savetxt(tmp_path / "y.csv", VALUES[1::2], delimiter=",")
    (tmp_path / "sheet.csv").write_text("id,arm\n" + "".join(f"{i},{'ba'[i % 2]}\n" for i in reversed(ids)))
    expected = mmdkit.result("test", "x.csv", "y.csv")["mmd2"]
    for name in ("a.h5ad", "a.gctx"):
        assert mmdkit.result("test", name, "--sheet", "sheet.csv", "--by", "arm")["mmd2"] == expected


def test_the_parts_of_an_h5ad_by_path(read, refuse, new):
    counts = sparse.random(6, 4, 0.4, random_state=3)
    size = {"values": [1, 2, 3, 4, 5, 6], "mask": [True] + [False] * 5}
    with new("a.h5ad") as file:
        file["X"], file["obsm/X_pca"], file["raw/X"], file["layers/odd"] = (
            VALUES,
            -VALUES,
            VALUES[:, :2],
            VALUES.T,
        )
        write_sparse(file, "layers/csr", "csr", (6, 4), **vectors_of(counts.tocsr()))
        write_sparse(file, "layers/csc", "csc", (6, 4), **vectors_of(counts.tocsc()))
        write_frame(file, "obs", CELLS, size=size, ok=[True, False] * 3, dose=np.float32([0.1, np.nan] * 3))
        write_frame(file, "var", GENES)
        write_frame(file, "raw/var", ["r1", "r2"])
        write_frame(file, "obsm/scores", CELLS, a=VALUES[:, 0], b=np.arange(6))
    for path, values, features in [
        ("", VALUES, GENES),
        (":/layers/csr", counts.toarray(), GENES),
        (":/layers/csc", counts.toarray(), GENES),
        (":/raw/X", VALUES[:, :2], ["r1", "r2"]),
        (":/obsm/X_pca", -VALUES, None),
        (":/obsm/scores", np.c_[VALUES[:, 0], np.arange(6)], ["a", "b"]),
    ]:
        found = read("a.h5ad" + path)
        equal(found.values, values)
        assert (found.samples, found.features) == (CELLS, features)
        assert found.meta == {"size": ["", *"23456"], "ok": ["True", "False"] * 3, "dose": ["0.1", ""] * 3}
    assert "4 samples but 6 sample names" in refuse("a.h5ad:/layers/odd")


def test_an_h5ad_of_anndata_06(read, new):
    with new("a.h5ad") as file:
        file["X"], file["uns/kind_categories"] = VALUES[:2], np.array(["T", "B"], dtype="S")
        file["obs"] = np.array([("c1", 1), ("c2", 0)], dtype=[("index", "S2"), ("kind", "i1")])
        file["var"] = np.array([(gene,) for gene in GENES], dtype=[("index", "S2")])
    found = read("a.h5ad")
    assert (found.samples, found.features, found.meta) == (CELLS[:2], GENES, {"kind": ["B", "T"]})


# Loom, 10x and MATLAB


def test_loom_and_10x_have_genes_in_rows(read, new):
    with new("a.loom") as file:
        file["matrix"], file["layers/half"], file["col_attrs/umap"] = VALUES.T, VALUES.T / 2, VALUES[:, :2]
        file["row_attrs/Gene"], file["col_attrs/CellID"] = np.array(GENES, "S"), np.array(CELLS, "S")
        file["col_attrs/Site"] = np.array(["Z&#252;rich", "R&D #1"] * 3, "S")
    with new("tenx.h5") as file:
        for key, values in {**vectors_of(sparse.csc_matrix(VALUES.T)), "shape": [4, 6]}.items():
            file[f"matrix/{key}"] = values
        file["matrix/barcodes"], file["matrix/features/id"] = np.array(CELLS, "S"), np.array(GENES, "S")
    for name, values in [("a.loom", VALUES), ("a.loom:/layers/half", VALUES / 2), ("tenx.h5", VALUES)]:
        found = read(name)
        equal(found.values, values)
        assert (found.samples, found.features) == (CELLS, GENES)
    embedding = read("a.loom:/col_attrs/umap")
    equal(embedding.values, VALUES[:, :2])
    assert embedding.meta == {"Site": ["Zürich", "R&D #1"] * 3}


def test_many_mixed_groups_in_compressed_chunks_are_read_from_a_copy(mmdkit, new):
    random = np.random.default_rng(0)
    values = random.normal(size=(600, 30)) * (random.random((600, 30)) < 0.3)
    (mmdkit.folder / "sheet.csv").write_text("id,g\n" + "".join(f"c{i},{i % 50}\n" for i in range(600)))
    for name, storage in ("plain.h5", {}), ("chunked.h5", {"chunks": (500,), "compression": "gzip"}):
        with new(name) as file:
            for key, vector in vectors_of(sparse.csc_matrix(values.T)).items():
                file.create_dataset(f"matrix/{key}", data=vector, **storage)
            file["matrix/shape"], file["matrix/features/id"] = [30, 600], [f"g{j}" for j in range(30)]
            file["matrix/barcodes"] = [f"c{i}" for i in range(600)]
    line = "--sheet", "sheet.csv", "--by", "g", "--permutations", 0, "--as-is"
    plain, chunked = (mmdkit.result("compare", name, *line) for name in ("plain.h5", "chunked.h5"))
    assert chunked["comparisons"] == plain["comparisons"]
    mmdkit.environment["TMPDIR"] = "absent"
    mmdkit.run("compare", "plain.h5", *line)
    assert "TMPDIR" in mmdkit.error(4, "compare", "chunked.h5", *line)


def test_matlab_shows_its_rows_and_a_cell_array_labels_them(read, new):
    with new("a.mat", userblock_size=512) as file:
        write_matlab(file, "X", VALUES)
        write_matlab(file, "title", [list(b"a note")], "char")
        for word in ("été", "hiver"):
            write_matlab(file, f"#refs#/{word}", np.uint16([list(map(ord, word))]), "char")
        cells = np.array(
            [[file[f"#refs#/{word}"].ref] for word in ("été", "hiver") * 3], dtype=h5py.ref_dtype
        )
        write_matlab(file, "season", cells, "cell")
    found = read("a.mat", "--ignore", "season")
    equal(found.values, VALUES)
    assert (found.format, found.meta) == ("matlab", {"season": ["été", "hiver"] * 3})


# Genuine files


@pytest.mark.parametrize("name", ["krumsiek11.h5ad", "krumsiek11_augmented_v0-8.h5ad"])
def test_genuine_dense_h5ad(read, data, name):
    found = read(data / "formats" / name)
    with h5py.File(data / "formats/krumsiek11.h5ad") as file:
        equal(found.values, file["X"])
        assert (found.samples, found.features) == (texts(file["obs/_index"]), texts(file["var/_index"]))
        levels = texts(file["obs/__categories/cell_type"])
        assert found.meta["cell_type"] == [levels[code] for code in file["obs/cell_type"]]


@pytest.mark.parametrize(
    "path", ["X", "layers/counts", "layers/csc_counts", "layers/dense_counts", "obsm/X_pca"]
)
def test_genuine_sparse_h5ad(read, data, path):
    found = read(f"{data}/formats/example.h5ad:/{path}")
    with h5py.File(data / "formats/example.h5ad") as file:
        node = file[path]
        if isinstance(node, h5py.Group):
            vectors = tuple(node[key][()] for key in ("data", "indices", "indptr"))
            node = getattr(sparse, node.attrs["encoding-type"])(vectors, node.attrs["shape"]).toarray()
        equal(found.values, node)
        assert found.samples == texts(file["obs/_index"])
        assert list(found.meta) == list(file["obs"].attrs["column-order"])
        assert found.meta["IntNA"][:2] == ["", "42"]


@pytest.mark.parametrize(
    "name, column", [("modzs_n25x50", "brew_prefix"), ("mini_gctoo_for_testing", "mfc_plate_id")]
)
def test_genuine_gctx_equals_its_gct(read, data, name, column):
    binary, text = read(data / f"formats/{name}.gctx"), read(data / f"formats/{name}.gct")
    with h5py.File(data / f"formats/{name}.gctx") as file:
        equal(binary.values, file["0/DATA/0/matrix"])
    np.testing.assert_allclose(binary.values, text.values, atol=0.0051)  # The text has two decimals.
    assert (binary.samples, binary.features) == (text.samples, text.features)
    assert set(binary.meta) >= set(text.meta) and binary.meta[column] == text.meta[column]


@pytest.mark.parametrize(
    ("stored", "spelt"),
    [
        (np.float32([0.1, -0.0, 16777216, 1e-7, np.nan, 2.5]), ["0.1", "0", "16777216", "1e-07", "", "2.5"]),
        (np.float64([1e15, 1e17, 0.1, 3, np.inf, -2]), [str(10**15), str(10**17), "0.1", "3", "inf", "-2"]),
        (2**53 + np.arange(6), [str(2**53 + i) for i in range(6)]),
        (np.uint64([2**64 - 1, 0, 1, 2, 3, 4]), [str(2**64 - 1), *"01234"]),
    ],
)
def test_numbers_among_the_metadata_keep_their_digits(read, new, stored, spelt):
    with new("t.h5") as file:
        file["values"], file["meta/dose"] = VALUES, stored
    assert read("t.h5").meta["dose"] == spelt


def test_genuine_loom(read, data):
    found = read(data / "formats/L1_DRG_20_example.loom")
    with h5py.File(data / "formats/L1_DRG_20_example.loom") as file:
        equal(found.values, file["matrix"][()].T)
        assert (found.samples, found.features) == (
            texts(file["col_attrs/CellID"]),
            texts(file["row_attrs/Gene"]),
        )
        assert found.meta["Class"] == texts(file["col_attrs/Class"])


def test_genuine_files_from_r(read, data):
    with h5py.File(data / "formats/assays.h5") as file:
        equal(read(data / "formats/assays.h5").values, file["assay001"])
    with h5py.File(data / "formats/multiple_dtypes.h5") as file:
        for path in ("baa", "foo/A", "foo/B", "raw"):
            equal(read(f"{file.filename}:/{path}").values, file[path][()].reshape(len(file[path]), -1))
        equal(read(f"{file.filename}:/logi").values, [[1], [1], [0], [np.nan]])
        frame = file["data.frame"]
        equal(read(f"{file.filename}:/data.frame").values, np.c_[frame["col_A"], frame["col_C"]])


def test_genuine_matlab(read, refuse, data):
    arrays, structs = data / "formats/testfile15.mat", data / "formats/testfile1.mat"
    with h5py.File(arrays) as file:
        equal(read(f"{arrays}:/x_10_10").values, file["x_10_10"][()].T)
        for vector in ("x_10_1", "x_1_10"):
            equal(read(f"{arrays}:/{vector}").values, file[vector][()].reshape(10, 1))
    with h5py.File(structs) as file:
        equal(read(f"{structs}:/data/arr_two_three").values, file["data/arr_two_three"][()].T)
        vectors = tuple(file[f"data/sparse_/{key}"][()] for key in ("data", "ir", "jc"))
        equal(read(f"{structs}:/data/sparse_").values, sparse.csc_matrix(vectors, (10, 8)).toarray())
    assert "empty double" in refuse(f"{arrays}:/x_0_10")
    assert "4 dimensions" in refuse(f"{arrays}:/x_10_1_1_10")
    assert "MATLAB's char" in refuse(f"{structs}:/data/arr_char")
    assert "complex double" in refuse(f"{structs}:/data/complex_")


# Damage


@pytest.mark.parametrize("name", ["own.h5", "a.h5ad", "a.loom", "a.gctx", "a.mat"])
def test_a_mutated_file_is_read_or_refused_with_one_message(mmdkit, new, tmp_path, name):
    if name == "own.h5":
        mmdkit.run("generate", "cohort", name, "--samples", 3, "--features", 4)
    with new("a.h5ad") as file:
        write_sparse(file, "X", "csc", (6, 4), **vectors_of(sparse.csc_matrix(VALUES)))
        write_frame(file, "obs", CELLS, kind={"codes": [0, 1] * 3, "categories": np.array(["T", "B"], TEXT)})
        write_frame(file, "var", GENES)
    with new("a.loom") as file:
        file.create_dataset("matrix", data=VALUES.T, compression="lzf")
        file["row_attrs/Gene"], file["col_attrs/CellID"] = np.array(GENES, "S"), np.array(CELLS, "S")
    with new("a.gctx") as file:
        file["0/DATA/0/matrix"], file["0/META/COL/id"], file["0/META/ROW/id"] = VALUES, range(6), range(4)
    with new("a.mat") as file:
        write_matlab(file, "X", VALUES)
    whole = np.fromfile(tmp_path / name, np.uint8)
    places = np.flatnonzero(np.convolve(whole > 0, np.ones(5), "same"))  # Much of such a file is padding.
    codes = []
    for seed in range(20):
        random, mutated = np.random.default_rng(seed), whole.copy()
        mutated[random.choice(places, 3)] = random.integers(256, size=3)
        mutated.tofile(tmp_path / "mutated")
        command = mmdkit.command("convert", "mutated", f"{seed}.h5", "--quiet")
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        assert (done.returncode, done.stderr.count(b"mmdkit: ")) in [(0, 0), (3, 1), (4, 1)], (
            seed,
            done.stderr,
        )
        assert len(list(tmp_path.glob(f"{seed}.h5"))) == (done.returncode == 0)
        codes.append(done.returncode)
    assert 3 in codes


@pytest.mark.parametrize("size", [0, 2**40], ids=["endless loop", "crash"])
def test_damage_that_breaks_the_hdf5_library_is_one_message(mmdkit, new, tmp_path, size):
    with new("a.h5") as file:
        file["v"], file["samples"] = VALUES, np.array(CELLS, TEXT)
    whole = bytearray((tmp_path / "a.h5").read_bytes())
    # The first object of the heap of strings: its number, its references, padding and its size.
    first = whole.index(b"GCOL") + 16
    whole[first : first + 16] = struct.pack("<HHIQ", 1 if size else 0, 0, 0, size)
    (tmp_path / "a.h5").write_bytes(whole)
    assert "is damaged" in mmdkit.error(3, "test", "a.h5", "a.h5", ranks=2 if size else None)
