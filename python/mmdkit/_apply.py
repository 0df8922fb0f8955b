"""The result of `match`, which can put a table into the first one's terms."""

import os
import tempfile
from collections.abc import Callable
from typing import Any

from ._errors import BAD_USAGE, Error
from ._result import Result


class MatchResult(Result):
    # Runs the call again with another second input and more options. A stored result lacks it.
    _again: Callable[..., Result] | None = None
    _first: Any = None

    def apply(self, table: Any) -> Any:
        """The table as a data frame under the first input's names, units, date format and codes.

        It is matched with the first input under the same options, and refused if anything is in doubt.
        """
        import pandas as pd

        if self._again is None:
            raise Error("apply needs a result of match on two inputs, from this session", BAD_USAGE)
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "applied.csv")
            result = self._again(table, apply=path, out=None, resume=None).to_dict()
            types = {
                column["name"]: column["type"] for column in result["attributes_b"] + result["attributes_a"]
            }
            words = {name: str for name, kind in types.items() if kind != "number"}
            frame = pd.read_csv(
                path, dtype=words, keep_default_na=False, na_values=[""], skip_blank_lines=False
            )
        # The file guards text against spreadsheets with an apostrophe, which a frame does not need.
        for name in words.keys() & set(frame.columns):
            frame[name] = frame[name].str.replace(r"^'(?=\s*[=+\-@])", "", regex=True)
        if isinstance(table, pd.DataFrame) and len(table) == len(frame):
            frame.index = table.index
        return _with_types_of(self._first, frame)


def _with_types_of(first: Any, frame: Any) -> Any:
    """Gives back the dates and truth values that the first input had as such."""
    import pandas as pd

    for name in frame.columns.intersection(first.columns) if isinstance(first, pd.DataFrame) else []:
        if pd.api.types.is_datetime64_any_dtype(first[name]):
            frame[name] = frame[name].map(pd.Timestamp)
        elif pd.api.types.is_bool_dtype(first[name]):
            frame[name] = frame[name].map({"true": True, "false": False, "True": True, "False": False})
    return frame
