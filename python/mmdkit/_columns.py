"""The columns of a table, each with its type."""

import datetime
import sys
from collections.abc import Callable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ._errors import Error

IsFeature = Callable[[str], bool]
EPOCH = datetime.datetime(1970, 1, 1)
# The library reads these types where they lie.
BORROWED_TYPES = frozenset(map(np.dtype, ("f8", "f4", "i8", "i4", "i2", "i1", "u2", "u1")))


class Column(NamedTuple):
    """The values of dates are days since 1970, and those of categories positions in `levels`, or -1."""

    name: str
    kind: str
    values: Any
    levels: list[str] = []


def is_a(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def no_feature(name: str) -> bool:
    return False


def is_missing(cell: Any) -> bool:
    if isinstance(cell, Real | Decimal | np.datetime64):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant")


def text_of(cell: Any) -> str:
    """A value as a file would spell it. The empty text is a missing cell."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if is_missing(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return cell.isoformat().removesuffix("T00:00:00") if isinstance(cell, datetime.date) else str(cell)


def object_array(cells: Any) -> np.ndarray:
    return np.fromiter(cells, dtype=object)


def array_of(values: Any) -> np.ndarray:
    """A vector of any package in NumPy's form, without loss. Objects have None where they are missing."""
    if isinstance(values, np.ma.MaskedArray):
        return values.filled(np.nan) if values.dtype.kind == "f" else object_array(values)
    if is_a(values, "polars", "Series"):
        is_whole = values.dtype.is_integer() and values.null_count()
        return object_array(values.to_list()) if is_whole else values.to_numpy()
    if is_a(values, "pyarrow", "Array") or is_a(values, "pyarrow", "ChunkedArray"):
        is_plain = str(values.type).startswith(("float", "double", "timestamp")) or not values.null_count
        return np.asarray(values) if is_plain else object_array(values.to_pylist())
    dtype: Any = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) or (dtype is None and hasattr(values, "__array__")):
        return np.asarray(values)
    if not is_a(dtype, "pandas.api.extensions", "ExtensionDtype"):
        return np.asarray(values) if hasattr(values, "__array__") else object_array(values)
    import pandas as pd

    series = pd.Series(values)
    if isinstance(dtype, pd.PeriodDtype):
        return series.dt.to_timestamp().to_numpy()
    if isinstance(dtype, pd.DatetimeTZDtype):
        return series.dt.tz_convert(None).to_numpy()
    if dtype.kind == "f":
        return series.to_numpy(getattr(dtype, "numpy_dtype", float), na_value=np.nan)
    if dtype.kind in "iub" and hasattr(dtype, "numpy_dtype"):
        if not series.hasnans:
            return series.to_numpy(dtype.numpy_dtype)
        if dtype.kind != "b" and largest_size(numbers := series.to_numpy(float, na_value=np.nan)) < 2**53:
            return numbers
    return series.astype(object).to_numpy()


def can_borrow(array: np.ndarray) -> bool:
    return array.dtype in BORROWED_TYPES and array.flags.aligned


def largest_size(numbers: np.ndarray) -> float:
    """The largest absolute value, without a copy."""
    return max(float(np.fmax.reduce(numbers, initial=0)), -float(np.fmin.reduce(numbers, initial=0)))


def number_column(name: str, values: np.ndarray, is_feature: bool) -> Column:
    numbers = values if can_borrow(values) else values.astype(np.float64)
    if values.dtype.kind != "f" and values.itemsize == 8 and largest_size(numbers) >= 2**53:
        # Whole numbers that float64 would round are ids.
        cells = values.tolist()
        if any(isinstance(cell, Integral) and int(cell) != int(float(cell)) for cell in cells):
            return Column(name, "texts", [text_of(cell) for cell in cells])
    is_narrow = values.dtype.kind == "f" and values.itemsize < 8
    if is_narrow and not is_feature and len(np.unique(values[:2000])) <= 100:
        # The level 0.1 would otherwise be called 0.10000000149011612.
        levels, codes = np.unique(values, return_inverse=True)
        numbers = levels.astype(str).astype(np.float64)[codes]
    return Column(name, "numbers", numbers)


def days_of(cell: Any) -> float:
    if isinstance(cell, np.datetime64):
        return float((cell - np.datetime64(EPOCH)) / np.timedelta64(1, "D"))
    if not isinstance(cell, datetime.datetime):
        return (cell - EPOCH.date()).days
    in_utc = cell.replace(tzinfo=None) - (cell.utcoffset() or datetime.timedelta())
    return (in_utc - EPOCH) / datetime.timedelta(days=1)


def category_column(name: str, cells: Any, levels: Any = None) -> Column:
    texts = [text_of(cell) for cell in cells]
    codes = {level: code for code, level in enumerate(levels or filter(None, dict.fromkeys(texts)))}
    return Column(
        name, "categories", np.array([codes.get(text, -1) for text in texts], np.int32), list(codes)
    )


def vector_columns(name: str, cells: np.ndarray) -> list[Column] | None:
    """A column for each place in cells that are vectors of numbers, such as embeddings."""
    present = [row for row, cell in enumerate(cells) if not is_missing(cell)]
    vectors = [np.ma.filled(cells[row], np.nan) for row in present]
    if not all(vector.dtype.kind in "fiu" and vector.ndim == 1 for vector in vectors):
        return None
    if len(widths := sorted({len(vector) for vector in vectors})) > 1:
        raise Error(
            f'column "{name}" holds vectors of {widths[0]} to {widths[-1]} numbers; give them one length, or '
            "list the column under ignore="
        )
    block = np.full((widths[0], len(cells)), np.nan)
    block[:, present] = np.transpose(vectors)
    return [Column(f"{name}_{j}", "numbers", values) for j, values in enumerate(block)]


def object_columns(name: str, cells: np.ndarray, is_feature: bool) -> list[Column]:
    examples = {type(cell) for cell in cells if isinstance(cell, str) or not is_missing(cell)}

    def are_all(*types: type) -> bool:
        return bool(examples) and all(issubclass(one, types) for one in examples)

    if are_all(bool, np.bool_):
        return [category_column(name, cells, ["False", "True"])]
    if are_all(Real, Decimal) and not examples & {bool, np.timedelta64}:
        filled = object_array(np.nan if is_missing(cell) else cell for cell in cells)
        return [number_column(name, filled.astype(np.float32) if are_all(np.float32) else filled, is_feature)]
    if are_all(datetime.date, np.datetime64):
        days = [np.nan if is_missing(cell) else days_of(cell) for cell in cells]
        return [Column(name, "dates", np.array(days, np.float64))]
    vectors = vector_columns(name, cells) if is_feature and are_all(list, tuple, np.ndarray) else None
    return vectors or [Column(name, "texts", [text_of(cell) for cell in cells])]


def columns_of(name: str, values: Any, is_feature: bool = False) -> list[Column]:
    """One column, or one for each place in vectors that may be features."""
    dtype: Any = getattr(values, "dtype", getattr(values, "type", ""))
    if is_a(dtype, "pandas", "CategoricalDtype"):
        coded = getattr(values, "array", values)
        names = dtype.categories
        levels = [text_of(level) for level in (names.to_numpy() if names.dtype.kind == "f" else names)]
        return [Column(name, "categories", np.asarray(coded.codes), levels)]
    array = array_of(values)
    if str(dtype).startswith(("Categorical", "Enum", "dictionary")):
        return [category_column(name, array)]
    kind = array.dtype.kind if array.ndim == 1 else "O"
    if kind in "fiu":
        return [number_column(name, array, is_feature)]
    if kind == "b":
        return [Column(name, "categories", array.astype(np.int8), ["False", "True"])]
    if kind in "Mm":
        elapsed = array - np.datetime64("1970-01-01") if kind == "M" else array
        return [Column(name, "dates" if kind == "M" else "numbers", elapsed / np.timedelta64(1, "D"))]
    if kind in "OUST" or not is_feature:
        return object_columns(name, object_array(array), is_feature)
    raise Error(f'column "{name}" holds {array.dtype}; give real numbers, text, categories or dates')


def frame_columns(frame: Any, is_feature: IsFeature = no_feature) -> list[Column]:
    columns = []
    # The public ways to take columns either copy them or, for a table of genes, take longer than a test.
    for j, (label, values) in enumerate(zip(frame.columns, frame._iter_column_arrays(), strict=True)):
        name = text_of(label)
        kind = values.dtype.kind if isinstance(values, np.ndarray) else "O"
        if kind in "fiu":
            columns.append(number_column(name, values, is_feature(name)))
        else:
            columns += columns_of(name, values if kind == "b" else frame.iloc[:, j], is_feature(name))
    return columns
