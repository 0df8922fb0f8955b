"""A caller's object as the library's Data. An optional package is imported only for its own objects."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from ._columns import Column, IsFeature, can_borrow, columns_of, frame_columns, is_a, no_feature, text_of
from ._errors import BAD_USAGE, Error

PARQUET_READERS = {"pyarrow.parquet": "read_table", "polars": "read_parquet"}


class Sparse(NamedTuple):
    shape: tuple[int, int]
    by_rows: bool
    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray


@dataclass
class Streamed:
    """Rows that lie on disk, or in a rare type, and are converted a band at a time."""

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
    samples_name: str = ""
    is_numbered: bool = False
    layer: str = ""
    # The path of that layer in an h5ad file.
    place: str = ""


def is_sparse(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def is_series(value: Any) -> bool:
    return is_a(value, "pandas", "Series") or is_a(value, "polars", "Series")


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
    values = np.ascontiguousarray(matrix.data, None if can_borrow(matrix.data) else np.float64)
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
    return array if can_borrow(array) else Streamed(array, (array.shape[0], array.shape[1]))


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


def with_index(data: Data, index: Any) -> Data:
    """An index of 0, 1, ... without a name only numbers the rows."""
    data.is_numbered = (
        index.name is None and index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
    )
    if not data.is_numbered:
        data.samples, data.samples_name = [text_of(name) for name in index], text_of(index.name)
    return data


def frame_data(frame: Any, is_feature: IsFeature) -> Data:
    index = frame.index
    if frame.shape[1] and all(
        is_a(dtype, "pandas", "SparseDtype") and dtype.fill_value == 0 for dtype in frame.dtypes
    ):
        names = [text_of(name) for name in frame.columns]
        return with_index(Data(sparse_matrix(frame.sparse.to_coo()), features=names), index)
    if isinstance(index.name, str) and index.has_duplicates and index.name not in frame.columns:
        frame = frame.reset_index()  # Ids that repeat may be subjects, which their name tells.
    return with_index(Data(columns=frame_columns(frame, is_feature)), index)


def anndata_matrix(adata: Any, use: str | None) -> tuple[str, Any, Any]:
    """Where an h5ad file keeps the matrix, the matrix, and the table of its features if it has one."""
    if use in (None, "X") and adata.X is not None:
        return "/X", adata.X, adata.var
    if use is not None and use in adata.layers:
        return f"/layers/{use}", adata.layers[use], adata.var
    if use in adata.obsm:
        return f"/obsm/{use}", adata.obsm[use], None
    if use == "raw" and adata.raw is not None:
        return "/raw", adata.raw.X, adata.raw.var
    names = [*filter(None, adata.layers), *adata.obsm, *([] if adata.raw is None else ["raw"])]
    raise Error(f'the AnnData object has no matrix "{use or "X"}"; give use= one of {names}', BAD_USAGE)


def anndata_data(adata: Any, use: str | None) -> Data:
    place, matrix, genes = anndata_matrix(adata, use)
    data = Data(matrix_of(matrix), frame_columns(adata.obs), layer=use or "X", place=place)
    data.samples = [text_of(name) for name in adata.obs_names]
    data.features = [
        text_of(name) for name in (getattr(matrix, "columns", []) if genes is None else genes.index)
    ]
    data.feature_columns = [] if genes is None else frame_columns(genes)
    return data


def is_parquet(value: Any) -> bool:
    return is_path(value) and os.fsdecode(value).rstrip("/").lower().endswith((".parquet", ".pq"))


def read_parquet(path: str) -> Any:
    reader = next((name for name in PARQUET_READERS if find_spec(name.partition(".")[0])), None)
    if reader is None:
        raise Error(f"{path}: a Parquet file needs pyarrow or polars; install one of them")
    try:
        # An absolute path cannot be taken for an address.
        return getattr(import_module(reader), PARQUET_READERS[reader])(os.path.abspath(path))
    except Exception as cause:
        reason = cause if os.path.exists(path) else "there is no such file"
        raise Error(f"{path}: cannot read this as Parquet: {reason}") from cause


def is_distances(value: Any) -> bool:
    return is_a(value, "skbio.stats.distance", "DistanceMatrix")


def data_of(value: Any, use: str | None = None, is_feature: IsFeature = no_feature) -> Data:
    """`is_feature` tells the columns of a table that may be features from those that describe the samples."""

    def table(named: Iterable[tuple[str, Any]]) -> Data:
        return Data(
            columns=[one for name, cells in named for one in columns_of(name, cells, is_feature(name))]
        )

    if is_parquet(value):
        value = read_parquet(os.fsdecode(value))
    if is_a(value, "anndata", "AnnData"):
        return anndata_data(value, use)
    if is_distances(value):
        ids = [text_of(name) for name in value.ids]
        # scikit-bio numbers the samples that it is given no ids for.
        ids = [] if ids == [str(i) for i in range(len(ids))] else ids
        return Data(matrix_of(value.redundant_form()), samples=ids, features=ids)
    if is_a(value, "polars", "LazyFrame"):
        value = value.collect()
    if is_series(value):
        value = value.to_frame()
    if is_a(value, "polars", "DataFrame"):
        return table(zip(value.columns, value.get_columns(), strict=True))
    if is_a(value, "pyarrow", "Array") or is_a(value, "pyarrow", "ChunkedArray"):
        return table([("", value)])
    is_arrow = is_a(value, "pyarrow", "Table") or is_a(value, "pyarrow", "RecordBatch")
    if is_arrow and not (value.schema.pandas_metadata and find_spec("pandas")):
        return table(zip(value.schema.names, value.columns, strict=True))
    if hasattr(value, "to_pandas"):  # The index that this invents for a table without one is no numbering.
        frame = value.to_pandas(integer_object_nulls=True) if is_arrow else value.to_pandas()
        return replace(data_of(frame, use, is_feature), is_numbered=False)
    if is_a(value, "pandas", "DataFrame"):
        return frame_data(value, is_feature)
    if isinstance(value, np.ndarray) and value.dtype.names:
        return table((name, value[name]) for name in value.dtype.names)
    return Data(matrix_of(value))


def named_inputs(inputs: tuple[Any, ...]) -> tuple[list[bytes], list[Any]]:
    """The names that messages and results will give the inputs, and the inputs."""
    if len(inputs) == 1 and isinstance(inputs[0], Mapping):
        names, inputs = [text_of(name) for name in inputs[0]], tuple(inputs[0].values())
    else:
        names = ["x", "y"] if len(inputs) == 2 else [f"x{i + 1}" for i in range(len(inputs))]
        if sum(not is_path(value) for value in inputs) == 1:
            names = ["data"] * len(inputs)
    paths = [value if is_path(value) else name for name, value in zip(names, inputs, strict=True)]
    return [os.fsencode(name) for name in paths], list(inputs)


def named_alike(values: list[Any]) -> list[Any]:
    """Series hold one and the same feature, whatever each is called."""
    name = next((value.name for value in values if is_series(value)), None)
    return [value.rename(name) if is_series(value) else value for value in values]
