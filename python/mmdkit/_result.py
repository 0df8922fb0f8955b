"""What a command returns."""

import html
import os
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from . import _core
from ._annotate import annotate
from ._errors import Listener


def array_of(cells: list[Any]) -> np.ndarray:
    """Numbers, with NaN for None, or truth values, or else objects."""
    types = set(map(type, cells))
    if types in ({int}, {bool}):
        return np.array(cells)
    if types <= {int, float, type(None)}:
        return np.array(cells, dtype=np.float64)
    return np.fromiter(cells, dtype=object, count=len(cells))


def table_of(header: list[str], columns: list[list[Any]]) -> Any:
    arrays = [array_of(cells) for cells in columns or [[] for _ in header]]
    if find_spec("pandas") is None:
        return dict(zip(header, arrays, strict=True))
    import pandas as pd

    return pd.DataFrame(dict(enumerate(arrays))).set_axis(header, axis="columns")


def attribute_of(value: Any) -> Any:
    if not isinstance(value, list) or not value or isinstance(value[0], str | list):
        return value
    if not isinstance(value[0], dict):
        return array_of(value)
    header = list(dict.fromkeys(key for record in value for key in record))
    return table_of(header, [[record.get(key) for record in value] for key in header])


class Result:
    """Prints as the summary, and shows the report in a notebook.

    Each key of the command's result is an attribute, such as `p_value`. A list of records is a data frame
    (without pandas, a dict of arrays), and a list of numbers an array.
    """

    __module__ = "mmdkit"

    def __init__(self, report: Any) -> None:
        self._report = report

    @property
    def summary(self) -> str:
        return self._report.summary()

    @property
    def status(self) -> int:
        """The command's exit code: 0, or 5 if a solver stopped short of its tolerance."""
        return self._report.status()

    @property
    def warnings(self) -> list[str]:
        return [_core.respell(warning) for warning in self._fields["warnings"]]

    @cached_property
    def tables(self) -> dict[str, Any]:
        """What `save` writes as NAME.tsv."""
        return {name: table_of(header, columns) for name, header, columns in self._report.tables()}

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        """What `save` writes to result.h5, such as the `null` statistics."""
        return {name: np.frombuffer(values).reshape(shape) for name, shape, values in self._report.arrays()}

    @property
    def figures(self) -> dict[str, str]:
        """The report's figures, as SVG."""
        return {name.removeprefix("figure_"): svg for name, svg in self._report.figures()}

    @property
    def html(self) -> str:
        """The report, or nothing for a command that has none."""
        return self._report.html()

    def to_dict(self) -> dict[str, Any]:
        """What the command line prints with --json."""
        return self._report.fields()

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> None:
        """Writes the folder that `out` would have written. Only `force` replaces another result."""
        self._report.save(os.fsencode(folder), force, Listener())

    def annotate(self, target: Any, key: str = "witness", group: Any = None) -> Any:
        """Writes `explain`'s scores to an AnnData's `obs` or to a frame, in place, and returns that object.

        The columns are `key`, `key_p_value` and `key_p_adjusted`. Rows are matched by id, and those without
        a score get NaN. If the groups were two inputs whose ids overlap, `group` says which one this is.
        """
        annotate(self._fields, target, key, group)
        return target

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self.to_dict()

    def __getitem__(self, key: str) -> Any:
        if key in self.__dict__ or key == "warnings":
            return getattr(self, key)
        value = self._fields[key]
        self.__dict__[key] = self.tables.get(key, []) if value == [] else attribute_of(value)
        return self.__dict__[key]

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        if key not in self._fields:
            raise AttributeError(
                f"the result of {self.command} has no {key}, but has {', '.join(self._fields)}"
            )
        return self[key]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._fields})

    def __repr__(self) -> str:
        return self.summary.rstrip()

    def _repr_html_(self) -> str | None:
        if not self.html:
            return None
        # A frame keeps the page's styles out of the notebook.
        style = "width: 100%; height: 48em; border: 0; background: white; resize: vertical"
        page = html.escape(self.html)
        return f'<iframe sandbox title="mmdkit report" style="{style}" srcdoc="{page}"></iframe>'

    def __getstate__(self) -> bytes:
        return self._report.pack()

    def __setstate__(self, packed: bytes) -> None:
        self._report = _core.unpack(packed)
