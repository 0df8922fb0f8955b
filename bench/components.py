"""Times 50 principal components of 100,000 x 2,000 sparse counts beside scikit-learn.

mmdkit is timed as a whole `mmdkit convert` process, which also reads the counts, checks them and writes the
scores. scikit-learn starts from the counts in memory. Both take cp10k and log1p first, in double precision.
Its solver is the fastest one here, a full eigendecomposition of a dense copy, and the error is the largest of
any component's variance, as a fraction of that solver's.
"""

import tempfile
from pathlib import Path

import h5py
import numpy as np
from harness import best_of, heading, mmdkit, row
from scipy import sparse
from sklearn.decomposition import PCA

CELLS, GENES, COMPONENTS = 100_000, 2000, 50


def draw_counts() -> sparse.csr_matrix:
    """30 kinds of cells, so that 21 components lie in the noise, where solvers are slowest."""
    random = np.random.default_rng(0)
    rates = random.lognormal(-3, 1.2, GENES) * random.lognormal(0, 0.5, (30, GENES))
    blocks = (
        random.poisson(rates[random.integers(30, size=1000)] * random.lognormal(0, 0.3, (1000, 1)))
        for _ in range(CELLS // 1000)
    )
    return sparse.vstack([sparse.csr_matrix(block, dtype=np.float32) for block in blocks], format="csr")


def write_counts(path: Path, counts: sparse.csr_matrix) -> None:
    with h5py.File(path, "w") as file:
        for axis, size in zip(("obs", "var"), counts.shape, strict=True):
            file[f"{axis}/_index"] = np.char.add(axis, np.arange(size).astype(str)).astype("S")
        group = file.create_group("X")
        group.attrs.update({"encoding-type": "csr_matrix", "shape": counts.shape})
        group.update(data=counts.data, indices=counts.indices, indptr=counts.indptr)


def peer_scores(counts: sparse.csr_matrix) -> np.ndarray:
    logs = counts.astype(np.float64)
    logs.data *= np.repeat(1e4 / np.ravel(logs.sum(axis=1)), np.diff(logs.indptr))
    np.log1p(logs.data, out=logs.data)
    return PCA(COMPONENTS, svd_solver="covariance_eigh").fit_transform(logs.toarray())


def measure(folder: Path) -> None:
    counts = draw_counts()
    write_counts(folder / "counts.h5ad", counts)
    options = "--transform", "cp10k,log1p", "--pca", COMPONENTS, "--force"
    ours, _ = mmdkit("convert", folder / "counts.h5ad", folder / "scores.h5", *options)
    with h5py.File(folder / "scores.h5") as file:
        variances = file["data"][:].var(axis=0)
    theirs, scores = best_of(1, lambda: peer_scores(counts))
    error = abs(variances / scores.var(axis=0) - 1).max()
    size = f"{CELLS:,} × {GENES:,} counts, {counts.nnz / CELLS / GENES:.0%} of them not 0"
    heading("Work", "Result")
    row(
        f"`cp10k,log1p` and {COMPONENTS} components of {size}",
        f"{ours:.1f} s: {theirs / ours:.1f} times as fast as scikit-learn; error {error:.0e}",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
