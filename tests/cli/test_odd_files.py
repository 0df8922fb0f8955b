"""Matrix Market and 10x folders, and files that are damaged, mislabelled or hold unusual names."""

import gzip
import io
import os
import tarfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import test_binary_formats as binary
from test_binary_formats import equal, write_frame

read, refuse, new = binary.read, binary.refuse, binary.new

COUNTS = np.random.default_rng(1).poisson(0.8, (8, 5))
SQUARE = COUNTS[:5] + 0.5
CELLS = [f"AAC{i}-1" for i in range(8)]
GENES = [f"ENSG{j}" for j in range(5)]
BANNER = "%%MatrixMarket matrix coordinate real general\n"


def market(matrix, **settings):
    stream = io.BytesIO()
    scipy.io.mmwrite(stream, matrix, **settings)
    return stream.getvalue()


def write_tenx(folder, version=3, prefix="", ids=GENES, counts=COUNTS.T):
    folder.mkdir(exist_ok=True)
    kind = "\tGene Expression" if version == 3 else ""
    for name, content in {
        "matrix.mtx": market(scipy.sparse.coo_matrix(counts)),
        "barcodes.tsv": "".join(f"{cell}\n" for cell in CELLS).encode(),
        "features.tsv" if version == 3 else "genes.tsv": "".join(
            f"{gene}\tS{j}{kind}\n" for j, gene in enumerate(ids)
        ).encode(),
    }.items():
        path = folder / (prefix + name + ".gz" * (version == 3))
        path.write_bytes(gzip.compress(content) if version == 3 else content)


# Matrix Market


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.coo_matrix])
@pytest.mark.parametrize(
    ("values", "symmetry"),
    [(COUNTS, "general"), (SQUARE + SQUARE.T, "symmetric"), (SQUARE - SQUARE.T, "skew-symmetric")],
)
def test_matrix_market_is_read_as_scipy_wrote_it(read, tmp_path, layout, values, symmetry):
    content = market(layout(values), symmetry=symmetry)
    (tmp_path / "a.mtx").write_bytes(content)
    (tmp_path / "zipped").write_bytes(gzip.compress(content.replace(b"\n", b"\r\n")))
    equal(read("a.mtx").values, values)
    equal(read("zipped", "--samples-in", "columns").values, values.T)


def test_entries_may_be_patterns_unsorted_repeated_or_missing(read, tmp_path):
    (tmp_path / "a.mtx").write_bytes(market(scipy.sparse.coo_matrix(COUNTS), field="pattern"))
    equal(read("a.mtx").values, COUNTS > 0)
    (tmp_path / "a.mtx").write_text(BANNER + "% note\n\n3 2 5\n3 2 1\n1e+00\t1 NA\n3 2 .5\n1 2 -9\n2 1 0\n")
    equal(read("a.mtx", "--na=-9").values, [[np.nan, np.nan], [0, 0], [0, 1.5]])


def test_entries_are_sorted_through_scratch_files_when_memory_is_short(read, tmp_path):
    values = np.random.default_rng(2).poisson(2.0, (400, 300))
    (tmp_path / "a.mtx").write_bytes(market(scipy.sparse.coo_matrix(values)))
    equal(read("a.mtx", "--memory", "16M", "--samples-in", "columns").values, values.T)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BANNER, "ends before its sizes"),
        (BANNER + "2 2\n", "a.mtx:2: "),
        (BANNER + "2 2 2\n1 1 1\n", "declares 2 entries but has 1"),
        (BANNER + "2 2 1\n1 1 1\n2 2 1\n", "a.mtx:4: "),
        (BANNER + "2 2 1\n0 1 1\n", "rows run from 1 to 2"),
        (BANNER + "2 2 1\n1 3 1\n", "columns run from 1 to 2"),
        (BANNER + "2 2 1\n1 1\n", "3 numbers"),
        (BANNER + "2 2 1\n1 1 4o\n", "not a number"),
        (BANNER + "2 99999999999 1\n1 1 1\n", "the limits are"),
        (BANNER.replace("real", "complex") + "1 1 1\n1 1 1 1\n", "complex numbers"),
        (BANNER.replace("matrix c", "vector c") + "1 1\n1 1\n", "starts like"),
        (BANNER.replace("general", "symmetric") + "2 3 1\n1 1 1\n", "cannot be 2 x 3"),
        (BANNER.replace("general", "symmetric") + "2 2 2\n2 1 1\n1 2 1\n", "one triangle"),
    ],
)
def test_damaged_matrix_market_is_refused(refuse, tmp_path, content, cause):
    (tmp_path / "a.mtx").write_text(content)
    assert cause in refuse("a.mtx")


@pytest.mark.parametrize(
    ("settings", "source"),
    [
        ({"version": 2}, "run"),
        ({}, "run/"),
        ({"prefix": "GSM1_"}, "run/GSM1_matrix.mtx.gz"),
        ({"counts": COUNTS}, "run"),
    ],
)
def test_the_barcodes_of_a_10x_folder_are_the_samples(read, tmp_path, settings, source):
    write_tenx(tmp_path / "run", **settings)
    found = read(source)
    equal(found.values, COUNTS)
    assert (found.format, found.samples, found.features) == ("10x", CELLS, GENES)


def test_a_10x_folder_with_odd_lists(read, refuse, tmp_path):
    write_tenx(tmp_path / "run", ids=["none"] * 5)
    assert read("run").features == [f"S{j}" for j in range(5)]
    write_tenx(tmp_path / "run", ids=GENES[:4])
    assert "features.tsv.gz has 4 lines" in refuse("run")
    (tmp_path / "run/barcodes.tsv.gz").unlink()
    assert "lacks barcodes.tsv" in refuse("run")
    write_tenx(tmp_path / "run", prefix="b_")
    assert "several matrices" in refuse("run")


def test_sparse_inputs_give_what_the_dense_ones_give(mmdkit, tmp_path):
    for name, counts in {"a": COUNTS, "b": COUNTS[::-1] ** 2}.items():
        write_tenx(tmp_path / name, counts=counts.T)
        np.save(tmp_path / f"{name}.npy", counts)
        (tmp_path / f"{name}.mtx").write_bytes(market(scipy.sparse.coo_matrix(counts)))
    # Only the folders name their features.
    for command, key in [(["test"], "mmd2"), (["match", "--names", "ignore"], "total_cost")]:
        dense = mmdkit.result(*command, "a.npy", "b.npy")[key]
        assert mmdkit.result(*command, "a.mtx", "b.mtx")[key] == dense
        assert mmdkit.result(*command, "a", "b")[key] == dense
    assert mmdkit.result("test", "a/", "b/")["groups"] == ["a", "b"]


def test_cell_rangers_folder_equals_its_hdf5_file(read, data):
    folder = read(data / "formats/10x_v3")
    twin = read(data / "formats/10x_v3_filtered_feature_bc_matrix.h5")
    equal(folder.values, twin.values)
    assert (folder.samples, folder.features) == (twin.samples, twin.features)
    assert read(data / "formats/10x_v2").values.shape == (80, 240)


# GEO


def series(*lines):
    return "\n".join(
        [
            '!Series_title\t"t"',
            *lines,
            '!series_matrix_table_begin\n"ID_REF"\t"G1"\t"G2"\t"G3"\n"p"\t1\t2\t3\n!series_matrix_table_end\n',
        ]
    ).encode()


@pytest.mark.parametrize("key", ["status", "Status"])
def test_a_characteristic_stays_apart_from_geos_field_of_its_name(read, tmp_path, key):
    own = "!Sample_status" + '\t"Public"' * 3
    characteristic = f'!Sample_characteristics_ch1\t"{key}: tumor"\t"{key}: normal"\t""'
    (tmp_path / "s.txt").write_bytes(series(own, characteristic))
    assert read("s.txt").meta == {"Sample_status": ["Public"] * 3, key: ["tumor", "normal", ""]}


@pytest.mark.parametrize("gap", ["\r", "\n", "\r\n"])
def test_a_line_break_in_a_geo_cell_does_not_end_the_field(read, tmp_path, gap):
    title = '!Sample_title\t"5" disk"\t"t"\t"u"'
    characteristic = f'!Sample_characteristics_ch1\t"arm: a{gap}"\t"arm: b{gap}c"\t"arm: d{gap}"'
    (tmp_path / "s.txt").write_bytes(series(title, characteristic))
    assert read("s.txt").meta["arm"] == ["a", "b c", "d"]


# Names


def write_table(path, names, levels="aaaabbbb", by="g"):
    rows = [[by, *names], *([level, *row[: len(names)]] for level, row in zip(levels, COUNTS, strict=True))]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")


@pytest.mark.parametrize(
    ("one", "others", "paired"),
    [
        ("CD8+", ["CD8-"], False),
        ("a/b", ["a-b"], False),
        ("CD8+", ["cd8."], True),
        ("CD8-", ["CD8.", "CD8..1"], False),
    ],
)
def test_only_what_r_respells_is_paired(mmdkit, tmp_path, one, others, paired):
    write_table(tmp_path / "a.csv", ["x", one])
    write_table(tmp_path / "b.csv", ["x", *others])
    assert mmdkit.result("test", "a.csv", "b.csv", "--ignore", "g")["d"] == 1 + paired
    (tmp_path / "list").write_text("\n".join(["x", others[0]]))
    if len(others) == 1:
        assert mmdkit.result("inspect", "a.csv", "b.csv")["shared_features"] == 1 + paired
        result = mmdkit.result("test", "a.csv", "--by", "g", "--features", "list")
        assert result["d"] == 1 + paired
        assert ("not among the features" in str(result["warnings"])) != paired


@pytest.mark.parametrize(
    ("line", "column"),
    [
        ("by = g#2", "g#2"),
        ("by = g#2  # note", "g#2"),
        ('by = "g #2"# note', "g #2"),
        ("by = g  #note", "g"),
        ("by = g# note", "g"),
        ("by = it's # it's a note", "it's"),
        ("by = région", "région"),
    ],
)
def test_a_hash_within_a_name_starts_no_comment(mmdkit, tmp_path, line, column):
    write_table(tmp_path / "t#1.csv", ["x"], ["a#1", "b"] * 4, by=column)
    text = f"[test]#note\ninput = t#1.csv\n{line}\ngroups = b a#1 # note\npermutations = 19#note\n"
    (tmp_path / "run.ini").write_text(text, encoding="utf-8")
    result = mmdkit.result("test", "--config", "run.ini")
    assert (result["options"]["by"], result["groups"]) == (column, ["b", "a#1"])
    assert result["options"]["permutations"] == 19


def test_control_characters_are_spelled_out_for_a_terminal_and_kept_in_json(mmdkit, tmp_path):
    level = "a\x1b[2J\x9b"
    write_table(tmp_path / "t.csv", ["x\x7f", "x\x7f"], [level, "b"] * 4)
    done = mmdkit.run("test", "t.csv", "--by", "g")
    message = mmdkit.run("test", "t.csv", "--by", "g\x1b", code=2).stderr
    assert r"a\x1b[2J\x9b" in done.stdout and r"x\x7f" in done.stderr and r"g\x1b" in message
    assert not set("\x1b\x9b\x7f") & set(done.stdout + done.stderr + message)
    assert mmdkit.result("test", "t.csv", "--by", "g")["groups"] == [level, "b"]


# Values that are not where the file says


@pytest.mark.parametrize("part", [np.s_[:], np.s_[2:8]])
def test_a_virtual_data_set_needs_its_whole_source(read, refuse, new, tmp_path, part):
    layout = h5py.VirtualLayout(COUNTS[part].shape, float)
    layout[:] = h5py.VirtualSource("real.h5", "v", COUNTS.shape)[part]
    with new("a.h5") as file:
        file.create_virtual_dataset("virtual", layout)
    for name, values, cause in [
        ("w", COUNTS, "is not there"),
        ("v", COUNTS[:7], "is smaller"),
        ("v", None, "never written"),
    ]:
        with new("real.h5") as file:
            file.create_dataset(name, COUNTS.shape if values is None else None, float, values)
        assert cause in refuse("a.h5")
    with new("real.h5") as file:
        file["v"] = COUNTS
    equal(read("a.h5").values, COUNTS[part])
    os.truncate(tmp_path / "real.h5", (tmp_path / "real.h5").stat().st_size - 40)
    assert "real.h5, a source of a.h5:/virtual, is truncated" in refuse("a.h5")


def test_a_raw_external_file_must_be_whole(read, refuse, new, tmp_path):
    with new("a.h5") as file:
        file.create_dataset("v", data=COUNTS, external=str(tmp_path / "raw"))
    equal(read("a.h5").values, COUNTS)
    os.truncate(tmp_path / "raw", 100)
    assert "raw, which is truncated" in refuse("a.h5")


def test_a_matrix_that_stands_in_for_a_lost_one_is_named(mmdkit, refuse, new):
    def warnings(source):
        return str(mmdkit.result("convert", source, "out.h5", "--force")["warnings"])

    with new("a.h5") as file:
        file["x"], file["labels"] = h5py.ExternalLink("gone.h5", "/v"), np.arange(8)
    assert "a.h5:/x is a dangling link: gone.h5:/v" in refuse("a.h5")
    with new("a.h5") as file:
        file["x"], file["pca"] = h5py.SoftLink("/gone"), COUNTS
    assert "dangling link: /gone" in refuse("a.h5:/x")
    assert "/pca is read" in warnings("a.h5") and warnings("a.h5:/pca") == "[]"
    with new("a.h5ad") as file:
        write_frame(file, "obs", CELLS, depth=np.arange(8.0))
        write_frame(file, "var", GENES)
    assert "has no matrix X" in refuse("a.h5ad")
    with h5py.File(mmdkit.folder / "a.h5ad", "a") as file:
        file["layers/counts"] = COUNTS
    assert "no matrix X, and /layers/counts is read" in warnings("a.h5ad")
    with h5py.File(mmdkit.folder / "a.h5ad", "a") as file:
        file["X"] = h5py.ExternalLink("gone.h5", "/X")
    assert "dangling link" in refuse("a.h5ad")


def test_every_gzip_member_is_read_or_the_file_is_refused(read, refuse, tmp_path):
    first, second = gzip.compress(b"a,b\n1,2\n"), gzip.compress(b"3,4\n")
    (tmp_path / "t.gz").write_bytes(first + bytes(100_000) + second + b"\0\n")
    equal(read("t.gz").values, [[1, 2], [3, 4]])
    for rest, cause in [(b"3,4\n", "not gzipped"), (b"\0\0003,4", "not gzipped"), (second[:1], "truncated")]:
        (tmp_path / "t.gz").write_bytes(first + rest)
        assert cause in refuse("t.gz")


def test_what_a_file_really_is_is_named(refuse, new, tmp_path):
    page = b"\n<!DOCTYPE html>\n<html><body>404, 1\n2, 3\n</body></html>\n"
    np.savez(tmp_path / "a.npz", x=COUNTS)
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "a.npz", "a.npz")
    vast = io.BytesIO()
    np.lib.format.write_array_header_1_0(vast, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 2)})
    with new("a.h5") as file:
        file["v"] = COUNTS
    newer = bytearray((tmp_path / "a.h5").read_bytes())
    newer[8] = 9  # The version of the superblock.
    for content, cause in [
        (page, "web page"),
        (gzip.compress(page), "web page"),
        (gzip.compress(gzip.compress(b"a,b\n1,2\n")), "gzipped twice"),
        ((tmp_path / "a.tar.gz").read_bytes(), "tar archive"),
        (vast.getvalue() + bytes(80), "truncated"),
        (newer, "newer HDF5 library"),
    ]:
        (tmp_path / "t.csv.gz").write_bytes(content)
        assert cause in refuse("t.csv.gz")
    assert ".npz archive" in refuse("a.npz") and ".npz archive" in refuse("a.npz:/x")
