"""The columns of a table, each with its type."""

from typing import Any, NamedTuple

import numpy as np

from ._errors import Error


class Column(NamedTuple):
    """Numbers and dates (days since 1970) are contiguous float64, and the codes of categories int32."""

    name: str
    kind: str
    values: Any
    levels: list[str] = []


def number_column(name: str, values: Any) -> Column:
    return Column(name, "numbers", np.ascontiguousarray(values, dtype=np.float64))


def text_of(cell: Any) -> str:
    """A value as a file would spell it. The empty text is a missing cell."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).removesuffix(" 00:00:00")


def array_column(name: str, values: np.ndarray) -> Column:
    kind = values.dtype.kind
    if kind in "fiu":
        return number_column(name, values)
    if kind == "b":
        return Column(name, "categories", values.astype(np.int32), ["False", "True"])
    if kind in "Mm":
        elapsed = values - np.datetime64("1970-01-01") if kind == "M" else values
        return Column(name, "dates" if kind == "M" else "numbers", elapsed / np.timedelta64(1, "D"))
    if kind in "OUST":
        return Column(name, "texts", [text_of(cell) for cell in values.tolist()])
    raise Error(f'column "{name}" holds {values.dtype}; give real numbers, text, categories or dates')


def series_column(name: str, series: Any) -> Column:
    import pandas as pd

    held = pd.api.types.infer_dtype(series, skipna=True)
    if held == "categorical":
        levels = [text_of(level) for level in series.cat.categories]
        return Column(name, "categories", series.cat.codes.to_numpy(np.int32), levels)
    if held in ("floating", "integer", "mixed-integer-float", "decimal"):
        return number_column(name, series.astype(object).where(series.notna(), np.nan))
    if held in ("datetime64", "datetime", "date", "period"):
        times = series.dt.to_timestamp() if held == "period" else series
        return array_column(name, pd.to_datetime(times, utc=True).dt.tz_localize(None).to_numpy())
    return array_column(name, series.to_numpy())


def frame_columns(frame: Any) -> list[Column]:
    names = [text_of(name) for name in frame.columns]
    plain = [j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, np.dtype) and dtype.kind in "fiu"]
    # One block, since a table of genes has too many columns to take singly.
    numbers = frame if len(plain) == len(names) else frame.iloc[:, plain]
    block = dict(zip(plain, numbers.to_numpy().T, strict=True))
    return [
        number_column(name, block[j]) if j in block else series_column(name, frame.iloc[:, j])
        for j, name in enumerate(names)
    ]
