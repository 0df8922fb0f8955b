"""A keyword's value as the library's settings: each a keyword, a value or data, and the title of a list."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ._columns import Column, series_column, text_of
from ._errors import BAD_USAGE, Error
from ._inputs import Data, data_of, is_a, is_path

Setting = tuple[str, Any, str]


def is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not is_path(value) and getattr(value, "ndim", 1) > 0


def pairs_of(mapping: Mapping[Any, Any]) -> list[tuple[str, str]]:
    """A key that holds several values comes once with each."""
    return [
        (text_of(key), text_of(item))
        for key, held in mapping.items()
        for item in (held if is_many(held) else [held])
    ]


def items_of(keyword: str, values: Any) -> list[str]:
    if isinstance(values, Mapping):
        return [f"{key}={item}" for key, item in pairs_of(values)]
    if getattr(values, "ndim", 1) > 1:
        if values.shape[1:] != (1,):
            raise Error(
                f"{keyword}= takes a value or a list, and not a table; give a table as sheet=", BAD_USAGE
            )
        values = np.ravel(values)
    is_array = isinstance(values, np.ndarray) and values.dtype.kind != "M"
    return [text_of(item) for item in (values.tolist() if is_array else values)]


def in_order_of(data: Data | None, value: Any) -> Any:
    """A Series whose index holds all the ids of the samples is matched by them, as pandas would."""
    if data is None or not is_a(value, "pandas", "Series") or not value.index.is_unique:
        return value
    # A frame that is numbered from 0 comes without ids, and an array has none.
    ids = data.samples or (list(map(str, range(len(value)))) if data.matrix is None else [])
    place_of = {text_of(name): place for place, name in enumerate(value.index)}
    return value.iloc[[place_of[name] for name in ids]] if ids and place_of.keys() >= set(ids) else value


def lists_text(value: Any) -> bool:
    """Names or paths, as against the rows of a matrix or the annotations of samples."""
    if is_a(value, "pandas", "Series") or is_a(value, "anndata", "AnnData") or getattr(value, "ndim", 1) != 1:
        return False
    return is_many(value) and all(isinstance(item, str) for item in value)


def settings_of(keyword: str, value: Any, takes_data: bool) -> Iterator[Setting]:
    if is_path(value):
        yield keyword, os.fsencode(value), ""
    elif (
        takes_data
        and isinstance(value, list | tuple)
        and any(hasattr(v, "columns") or isinstance(v, os.PathLike) for v in value)
    ):
        for item in value:
            yield from settings_of(keyword, item, takes_data)
    elif takes_data and isinstance(value, Mapping):
        pairs = pairs_of(value)
        columns = [
            Column(name, "texts", [pair[j] for pair in pairs]) for j, name in enumerate(("key", "value"))
        ]
        yield keyword, Data(columns=columns), ""
    elif takes_data and not lists_text(value):
        yield keyword, data_of(value), ""
    elif keyword in ("with_", "covariates") and is_a(
        getattr(value, "dtype", None), "pandas", "CategoricalDtype"
    ):
        import pandas as pd

        name = text_of(getattr(value, "name", None)) or "labels"
        yield keyword, Data(columns=[series_column(name, pd.Series(value))]), ""
    elif is_many(value):
        yield keyword, items_of(keyword, value), text_of(getattr(value, "name", None))
    else:
        yield keyword, text_of(value), ""
