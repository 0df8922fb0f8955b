"""A keyword's value as the library's settings, each of which is text or data."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._columns import Column, columns_of, frame_columns, is_a, text_of
from ._errors import BAD_USAGE, Error
from ._inputs import Data, data_of, is_parquet, is_path, with_index

Option = dict[str, Any]

# These options list some of the first input's columns, so a mask may stand for the list.
SELECTIONS = ("features", "subset", "ignore", "categorical")
# The library never joins ids of this name by position.
UNORDERED_IDS = "dict keys"


@dataclass
class FirstInput:
    value: Any = None
    data: Data | None = None

    def names_for_mask(self, keyword: str, count: int) -> list[str]:
        """The names of all columns, or of the columns of numbers, whichever fit the mask's length."""
        data = self.data or Data()
        if data.matrix is not None:
            lists = [data.features or [str(j) for j in range(data.matrix.shape[1])]]
        else:
            lists = [
                [one.name for one in data.columns if one.kind == "numbers"],
                [one.name for one in data.columns],
            ]
        if names := next((names for names in lists if len(names) == count), None):
            return names
        cause = (
            f"the first input has {len(lists[-1])} columns" if self.data else "a file's columns are not known"
        )
        raise Error(f"{keyword}= is a mask of {count} cells, but {cause}; give the names", BAD_USAGE)

    def title_of(self, vector: Any) -> str:
        """A numbered name would displace the feature of that number, unless it is that very column."""
        name = getattr(vector, "name", None)
        is_own = (
            is_a(self.value, "pandas", "DataFrame") and name in self.value and self.value[name].equals(vector)
        )
        return text_of(name) if isinstance(name, str) or is_own else ""


def is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not is_path(value) and getattr(value, "ndim", 1) > 0


def is_table(value: Any) -> bool:
    return hasattr(type(value), "columns") or bool(isinstance(value, np.ndarray) and value.dtype.names)


def describing_columns(declared: dict[str, Option], options: dict[str, Any]) -> set[str]:
    """The columns that the options keep from being features."""
    names: set[str] = set()
    for keyword, value in options.items():
        if keyword == "where" and isinstance(value, Mapping):
            names.update(map(text_of, value))
        elif declared.get(keyword, {}).get("names_columns") and keyword not in ("categorical", "column"):
            if isinstance(value, str):
                names.update([value, *(name.strip() for name in value.split(","))])
            elif keyword == "ignore" or isinstance(value, list | tuple) or not is_many(value):
                names.update(
                    text_of(name) for name in (value if is_many(value) else [value]) if not is_many(name)
                )
    return names


def mapping_data(mapping: Mapping[Any, Any]) -> Data:
    """The keys are the ids of the values. A key that holds several values comes once with each."""
    pairs = [(key, item) for key, held in mapping.items() for item in (held if is_many(held) else [held])]
    values = Column("", "texts", [text_of(item) for _, item in pairs])
    return Data(columns=[values], samples=[text_of(key) for key, _ in pairs])


def keyed_labels(mapping: Mapping[Any, Any]) -> Data:
    """The order of a dict says nothing of the rows: its keys are their ids, or else all their positions."""
    if mapping.keys() == set(range(len(mapping))):
        return mapping_data(dict(sorted(mapping.items())))
    return replace(mapping_data(mapping), samples_name=UNORDERED_IDS)


def vector_data(values: Any, first: FirstInput) -> Data:
    """One vector, or several side by side, with their ids."""
    if isinstance(values, Mapping):
        return mapping_data(values)
    if is_a(values, "pandas", "DataFrame"):
        columns = frame_columns(values)
        titles = [first.title_of(column) for _, column in values.items()]
        named = [column._replace(name=title) for column, title in zip(columns, titles, strict=True)]
        return with_index(Data(columns=named), values.index)
    if is_table(values):
        return data_of(values)
    if getattr(values, "ndim", 1) > 1:
        return Data(columns=[one for cells in np.asanyarray(values).T for one in columns_of("", cells)])
    data = Data(columns=columns_of(first.title_of(values), values))
    return with_index(data, values.index) if is_a(values, "pandas", "Series") else data


def selected(keyword: str, data: Data, first: FirstInput) -> Data:
    """The names at which a mask is true. Its own index names them, or else the first input does."""
    column = data.columns[0]
    if len(data.columns) > 1 or column.levels != ["False", "True"]:
        return data
    names = data.samples or first.names_for_mask(keyword, len(column.values))
    return Data(columns=[Column("", "texts", [names[j] for j in np.flatnonzero(column.values == 1)])])


def settings_of(option: Option, value: Any, first: FirstInput) -> list[bytes | str | Data]:
    keyword, takes_data = option["keyword"], option.get("takes_data")
    if isinstance(value, Data):
        return [value]
    if takes_data and is_parquet(value):
        return [data_of(value)]
    if is_path(value):
        return [os.fsencode(value)]
    if takes_data and (is_table(value) or len(getattr(value, "shape", ())) > 1):
        return [data_of(value)]
    if not is_many(value) and not is_table(value):
        return [text_of(value)]
    if isinstance(value, list | tuple) and (
        keyword == "sheet" or (option.get("names_columns") and any(map(is_many, value)))
    ):
        # The names of columns go first, and the library adds those of the vectors to them.
        names = [item for item in value if keyword != "sheet" and not is_many(item)]
        others = [item for item in value if keyword == "sheet" or is_many(item)]
        return [
            one for item in ([names] if names else []) + others for one in settings_of(option, item, first)
        ]
    is_selection = keyword.removeprefix("with_") in SELECTIONS
    if isinstance(value, Mapping) and option.get("names_columns") and not is_selection:
        return [keyed_labels(value)]
    data = vector_data(value, first)
    return [selected(keyword, data, first) if is_selection and data.columns else data]
