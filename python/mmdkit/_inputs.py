"""A caller's object as the library's Data. An optional package is imported only for its own objects."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ._columns import Column, array_column, frame_columns, text_of
from ._errors import BAD_USAGE, Error

FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


class Sparse(NamedTuple):
    shape: tuple[int, int]
    by_rows: bool
    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray


@dataclass
class Streamed:
    """Rows that lie on disk, or in another type than float, and are converted a band at a time."""

    source: Any
    shape: tuple[int, int]

    def read(self, first: int, count: int, out: memoryview) -> None:
        band = self.source[first : first + count]
        np.frombuffer(out)[:] = np.ravel(band.toarray() if is_sparse(band) else band)


@dataclass
class Data:
    matrix: np.ndarray | Sparse | Streamed | None = None
    columns: list[Column] = field(default_factory=list)
    samples: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)
    feature_columns: list[Column] = field(default_factory=list)


def is_a(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_sparse(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def sparse_matrix(matrix: Any) -> Sparse:
    if len(matrix.shape) != 2 or matrix.dtype.kind == "c":
        raise Error("a sparse input must be a matrix of real numbers, with one sample in each row")
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    by_rows = matrix.format == "csr"
    lines = matrix.shape[0 if by_rows else 1]
    if len(matrix.indptr) != lines + 1 or matrix.indptr[-1] > min(len(matrix.indices), len(matrix.data)):
        raise Error("the sparse matrix is damaged: its indptr does not fit its shape and its entries")
    starts, indices = (
        np.ascontiguousarray(part, np.int32 if part.dtype == np.int32 else np.int64)
        for part in (matrix.indptr, matrix.indices)
    )
    values = np.ascontiguousarray(matrix.data, matrix.dtype if matrix.dtype in FLOATS else np.float64)
    return Sparse(matrix.shape, by_rows, starts, indices, values)


def dense_matrix(array: np.ndarray) -> np.ndarray | Streamed:
    if array.ndim not in (1, 2):
        raise Error(
            f"an array of shape {array.shape} is no matrix; give one sample in each row, as "
            "array.reshape(len(array), -1) does"
        )
    if array.dtype.kind not in "fiub":
        try:
            array = array.astype(np.float64, casting="unsafe" if array.dtype.kind == "O" else "safe")
        except (TypeError, ValueError) as cause:
            raise Error(
                f"an array of {array.dtype} is no matrix of real numbers; give other types in a data frame"
            ) from cause
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    array = array[:, None] if array.ndim == 1 else array
    is_viewed = array.dtype in FLOATS and array.flags.aligned
    return array if is_viewed else Streamed(array, (array.shape[0], array.shape[1]))


def matrix_of(value: Any) -> np.ndarray | Sparse | Streamed:
    if is_sparse(value):
        return sparse_matrix(value)
    is_stored = type(value).__module__.partition(".")[0] in ("anndata", "h5py", "zarr", "dask")
    if is_stored and not isinstance(value, np.ndarray) and len(value.shape) == 2:
        return Streamed(value, (int(value.shape[0]), int(value.shape[1])))
    try:
        array = np.asanyarray(value)
    except ValueError as cause:
        raise Error(f"this {type(value).__name__} is no matrix: {cause}") from cause
    if array.ndim == 0:
        raise Error(f"a {type(value).__name__} is no input; give an array, a data frame or a path", BAD_USAGE)
    return dense_matrix(array)


def frame_data(frame: Any) -> Data:
    index = frame.index
    is_numbered = index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
    samples = [] if is_numbered else [text_of(name) for name in index]
    if frame.shape[1] and all(
        is_a(dtype, "pandas", "SparseDtype") and dtype.fill_value == 0 for dtype in frame.dtypes
    ):
        return Data(
            sparse_matrix(frame.sparse.to_coo()), [], samples, [text_of(name) for name in frame.columns]
        )
    if isinstance(index.name, str) and index.has_duplicates and index.name not in frame.columns:
        frame = frame.reset_index()  # Ids that repeat may be subjects, which their name tells.
    return Data(columns=frame_columns(frame), samples=samples)


def anndata_data(adata: Any, use: str | None) -> Data:
    matrix, genes = None, adata.var
    if use in (None, "X"):
        matrix = adata.X
    elif use in adata.layers:
        matrix = adata.layers[use]
    elif use in adata.obsm:
        matrix, genes = adata.obsm[use], None
    elif use == "raw" and adata.raw is not None:
        matrix, genes = adata.raw.X, adata.raw.var
    if matrix is None:
        names = [*filter(None, adata.layers), *adata.obsm, *([] if adata.raw is None else ["raw"])]
        raise Error(f'the AnnData object has no matrix "{use or "X"}"; give use= one of {names}', BAD_USAGE)
    data = Data(matrix_of(matrix), frame_columns(adata.obs), [text_of(name) for name in adata.obs_names])
    if genes is not None:
        data.features, data.feature_columns = [text_of(name) for name in genes.index], frame_columns(genes)
    return data


def data_of(value: Any, use: str | None = None) -> Data:
    if is_a(value, "anndata", "AnnData"):
        return anndata_data(value, use)
    if hasattr(value, "to_pandas"):  # Polars, Arrow and xarray, which have names and types to keep.
        value = value.to_pandas()
    if is_a(value, "pandas", "Series"):
        return frame_data(value.to_frame())
    if is_a(value, "pandas", "DataFrame"):
        return frame_data(value)
    if isinstance(value, np.ndarray) and value.dtype.names:
        return Data(columns=[array_column(name, value[name]) for name in value.dtype.names])
    return Data(matrix_of(value))


def named_inputs(inputs: tuple[Any, ...], use: str | None) -> list[tuple[bytes, Data | None]]:
    """Paths, and data under the names that messages and results will give them."""
    if len(inputs) == 1 and isinstance(inputs[0], Mapping):
        names, inputs = [text_of(name) for name in inputs[0]], tuple(inputs[0].values())
    else:
        names = ["x", "y"] if len(inputs) == 2 else [f"x{i + 1}" for i in range(len(inputs))]
        if sum(not is_path(value) for value in inputs) == 1:
            names = ["data"] * len(inputs)
    if use is not None and not any(is_a(value, "anndata", "AnnData") for value in inputs):
        raise Error(
            'use= picks a matrix of an AnnData object; in a file, name it as "FILE:/obsm/X_pca"', BAD_USAGE
        )
    return [
        (os.fsencode(value), None) if is_path(value) else (os.fsencode(name), data_of(value, use))
        for name, value in zip(names, inputs, strict=True)
    ]
