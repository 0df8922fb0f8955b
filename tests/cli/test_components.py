"""`--pca` against the singular values from NumPy, and prepared sparse counts against dense ones."""

import h5py
import numpy as np
import pytest
from plain_mmd import gram
from scipy import io, sparse
from scipy.sparse import linalg
from tabular import warned, write

RECIPE = "--transform", "cp10k,log1p", "--top-variance", 150, "--pca", 10


def counts(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    rates = np.exp(0.4 * random.normal(size=(rows, 4)) @ random.normal(size=(4, columns)))
    return random.poisson(rates * random.gamma(0.5, 0.3, columns)).astype(float)


def save_dense(mmdkit, values, name="dense.npy"):
    np.save(mmdkit.folder / name, values)
    return name


def save_sparse(mmdkit, matrix, name="sparse.h5ad"):
    with h5py.File(mmdkit.folder / name, "w") as file:
        for axis, size in zip(("obs", "var"), matrix.shape, strict=True):
            file[f"{axis}/_index"] = np.char.add(axis, np.arange(size).astype(str)).astype("S")
        group = file.create_group("X")
        group.attrs.update({"encoding-type": f"{matrix.format}_matrix", "shape": matrix.shape})
        group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
    return name


def prepared(mmdkit, name, *options):
    result = mmdkit.result("convert", name, "out.h5", "--force", *options)
    with h5py.File(mmdkit.folder / "out.h5") as file:
        return file["data"][:], result


def components(values, count):
    """The directions as columns, and the share of the variance along them."""
    _, singular, directions = np.linalg.svd(values - values.mean(0), full_matrices=False)
    leading = directions[:count].T
    signs = np.sign(leading[abs(leading).argmax(0), range(count)])
    return leading * signs, (singular[:count] ** 2).sum() / (singular**2).sum()


def test_counts_become_the_scores_that_numpy_gives(mmdkit):
    raw = counts(500, 400)
    logs = np.log1p(1e4 * raw / raw.sum(1, keepdims=True))
    top = logs[:, np.sort(np.argsort(-logs.var(0))[:150])]
    directions, share = components(top, 10)
    found, result = prepared(mmdkit, save_sparse(mmdkit, sparse.csr_matrix(raw)), *RECIPE)
    # The residual's bound of 1e-6, over gaps between variances of about 1%, for scores of about 10.
    assert found == pytest.approx((top - top.mean(0)) @ directions, abs=1e-3)
    assert result["inputs"][0]["pca"] == {"features": 150, "variance_share": round(share, 4)}


@pytest.mark.parametrize(
    ("rows", "columns", "count"),
    [(30, 1, 1), (40, 7, 7), (300, 333, 17), (333, 300, 200), (20, 700, 19), (60, 5001, 5), (730, 740, 3)],
)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-100, 0), (1e90, 1e97)])
def test_any_shape_and_scale_keeps_the_largest_variances(mmdkit, rows, columns, count, scale, offset):
    values = counts(rows, columns, seed=rows) + np.eye(rows, columns)
    found, result = prepared(mmdkit, save_dense(mmdkit, values * scale + offset), "--pca", count)
    expected = np.linalg.svd(values - values.mean(0), compute_uv=False)[:count] ** 2
    assert (found / scale).T @ (found / scale) == pytest.approx(np.diag(expected), abs=1e-7 * expected[0])
    assert not warned(result, "converged")


@pytest.mark.parametrize(("copies", "columns"), [(4, 400), (4, 100), (50, 1450), (50, 1510)])
def test_repeated_and_vanishing_variances_are_all_found(mmdkit, copies, columns):
    """30 equally large categories span 29 directions of one variance, and the other columns are empty."""
    values = np.tile(np.eye(30, columns), (copies, 1))
    found, result = prepared(mmdkit, save_dense(mmdkit, values), "--pca", 33)
    assert found.T @ found == pytest.approx(np.diag([copies] * 29 + [0.0] * 4), abs=1e-9)
    assert not warned(result, "converged")


def test_a_matrix_with_two_long_sides_is_streamed_to_the_same_bits_on_any_layout(mmdkit):
    """Each of three kinds of row has a column of its own, beside a few small entries."""
    rows = np.arange(5020)
    matrix = sparse.csr_matrix((1.0 + rows % 3, (rows, rows % 3)), (5020, 5010))
    matrix += 0.1 * sparse.random(5020, 5010, 1e-3, random_state=np.random.default_rng(0))
    name = save_sparse(mmdkit, matrix)
    means = np.asarray(matrix.mean(0)).ravel()
    covariance = linalg.LinearOperator((5010, 5010), lambda v: matrix.T @ (matrix @ v - means @ v))
    found = prepared(mmdkit, name, "--pca", 2)[0]
    expected = np.sort(linalg.eigsh(covariance, 2, v0=np.ones(5010))[0])[::-1]
    assert found.T @ found == pytest.approx(np.diag(expected), abs=1e-7 * expected[0])
    command = "test", name, name, "--pca", 2, "--landmarks", 24, "--permutations", 19
    assert mmdkit.answer(*command, "--threads", 1, ranks=2) == mmdkit.answer(*command, "--threads", 2)


@pytest.mark.parametrize("transforms", ["cp10k,log1p", "log1p,zscore", "rank"])
def test_sparse_counts_give_the_bits_of_dense_ones(mmdkit, transforms):
    raw = counts(200, 300)
    options = "--transform", transforms, *RECIPE[2:]
    expected, _ = prepared(mmdkit, save_dense(mmdkit, raw), *options)
    # Each row's entries backwards, and each split in two.
    plain = sparse.csr_matrix(raw[:, ::-1])
    untidy = sparse.csr_matrix(
        (np.repeat(plain.data / 2, 2), np.repeat(299 - plain.indices, 2), 2 * plain.indptr), raw.shape
    )
    for matrix in untidy, sparse.csc_matrix(raw):
        assert (prepared(mmdkit, save_sparse(mmdkit, matrix), *options)[0] == expected).all()


@pytest.mark.parametrize(("columns", "density"), [(30, 0.5), (17_000, 0.002), (17_000, 0.125)])
def test_passes_over_sparse_rows_find_what_those_over_dense_ones_do(mmdkit, columns, density):
    random = np.random.default_rng(columns)
    values = random.normal(size=(300, columns)) * (random.random((300, columns)) < density)
    values[:, 3], values[:, 5], values[7] = -1 - random.random(300), -abs(values[:, 5]), 0
    values[[2, 280], 4] = np.nan
    # A sparse file cannot hold the negative zeros, whose bits the checksum would tell apart.
    values[values == 0] = 0.0
    names = save_dense(mmdkit, values), "sparse.mtx"
    io.mmwrite(mmdkit.folder / "sparse.mtx", sparse.coo_matrix(values), precision=17)
    options = "--missing", "drop-samples", "--top-variance", 20, "--transform", "zscore"
    (dense, of_dense), (found, of_sparse) = (prepared(mmdkit, name, *options) for name in names)
    whole = values[~np.isnan(values).any(1)]
    kept = whole[:, np.sort(np.argsort(-whole.var(0))[:20])]
    assert (found == dense).all() and found == pytest.approx((kept - kept.mean(0)) / kept.std(0, ddof=1))
    assert of_sparse["inputs"][0]["data_checksum"] == of_dense["inputs"][0]["data_checksum"]
    seen = mmdkit.result("inspect", "sparse.mtx")["inputs"][0]
    assert [seen[key] for key in ("minimum", "maximum", "missing_cells")] == [
        np.nanmin(values),
        np.nanmax(values),
        2,
    ]


@pytest.mark.parametrize(("rows", "columns", "options"), [(10_000, 160, RECIPE), (40, 5100, ("--pca", 2))])
def test_layout_and_memory_change_no_bit(mmdkit, rows, columns, options):
    raw = counts(rows, columns)
    raw[:, 0] += 1
    name = save_sparse(mmdkit, sparse.csr_matrix(raw))
    command = "test", name, name, *options, "--landmarks", 24, "--permutations", 19
    expected = mmdkit.answer(*command, "--threads", 2)
    assert mmdkit.answer(*command, "--threads", 1, ranks=3) == expected
    assert mmdkit.answer(*command, "--threads", 1, "--memory", "32M") == expected


@pytest.mark.parametrize("top", [150, 1900])
def test_many_mixed_groups_keep_their_rows_through_the_preparation(mmdkit, top):
    """So many groups and features are prepared in the order of the file, and sorted by group afterwards."""
    raw = counts(330, 2000)
    groups = np.random.default_rng(1).permutation(330) % 110
    sheet = write(mmdkit, "s.csv", [["id", "g"], *([f"obs{i}", f"g{g}"] for i, g in enumerate(groups))])
    name = save_sparse(mmdkit, sparse.csr_matrix(raw))
    options = "--transform", "cp10k,log1p", "--top-variance", top, "--pca", 3
    found = prepared(mmdkit, name, "--sheet", sheet, "--by", "g", *options)[0]
    with h5py.File(mmdkit.folder / "out.h5") as file:
        rows = [int(name[3:]) for name in file["samples"][:]]
    assert np.count_nonzero(np.diff(groups[rows])) == 109
    logs = np.log1p(1e4 * raw / raw.sum(1, keepdims=True))
    kept = logs[:, np.sort(np.argsort(-logs.var(0))[:top])]
    assert found == pytest.approx(((kept - kept.mean(0)) @ components(kept, 3)[0])[rows], abs=1e-3)


def test_counts_that_the_root_alone_reads_give_the_same_on_two_ranks(mmdkit):
    for seed in 0, 1:
        io.mmwrite(mmdkit.folder / f"{seed}.mtx", sparse.coo_matrix(counts(100, 300, seed)))
    command = "test", "0.mtx", "1.mtx", *RECIPE, "--threads", 1
    assert mmdkit.answer(*command, ranks=2) == mmdkit.answer(*command)


def test_sparse_counts_are_never_dense_as_a_whole(mmdkit):
    """Dense, they would take 480 MB, for which --memory has the room."""
    rows, columns, entries = 20_000, 3000, 20
    places = np.random.default_rng(0).integers(columns, size=rows * entries)
    matrix = sparse.csr_matrix((np.ones(len(places)), places, entries * np.arange(rows + 1)), (rows, columns))
    result = prepared(mmdkit, save_sparse(mmdkit, matrix), *RECIPE, "--memory", "8G")[1]
    baseline = mmdkit.result("inspect", save_dense(mmdkit, np.eye(3)))
    assert result["run"]["peak_memory_bytes"] < baseline["run"]["peak_memory_bytes"] + 100e6


def test_further_points_are_projected_like_the_samples(mmdkit):
    x, y = counts(40, 200, 1), counts(50, 200, 2)
    inputs = save_dense(mmdkit, x, "x.npy"), save_dense(mmdkit, y, "y.npy")
    result = mmdkit.result("explain", *inputs, *RECIPE, "--at", save_dense(mmdkit, x[:5]))
    assert {row["name"] for row in result["features"]} == {f"PC{k}" for k in range(1, 11)}
    scores = prepared(mmdkit, save_dense(mmdkit, np.r_[x, y]), *RECIPE)[0]
    kernel = gram(scores, sigma=result["kernel"]["bandwidth"])[:5]
    expected = kernel[:, :40].mean(1) - kernel[:, 40:].mean(1)
    assert [row["value"] for row in result["witness_at"]] == pytest.approx(expected)


def test_requests_that_cannot_be_met_are_explained(mmdkit):
    found, result = prepared(mmdkit, save_dense(mmdkit, counts(6, 40)), "--pca", 50)
    assert found.shape == (6, 5) and warned(result, "have only 5 components")
    assert "--pca is 0" in mmdkit.error(2, "test", "absent.npy", "absent.npy", "--pca", 0)
    assert "--pca is 0" in mmdkit.error(2, "convert", "dense.npy", "none.h5", "--pca", 0)
    constant = save_dense(mmdkit, np.ones((9, 3)))
    assert "no feature varies" in mmdkit.error(3, "test", constant, constant, "--pca", 2)
    empty_cell = save_sparse(mmdkit, sparse.csr_matrix(np.eye(4, 3)))
    assert "cp10k needs a sample whose" in mmdkit.error(3, "convert", empty_cell, "none.h5", *RECIPE)
