"""Writes the witness of `explain` back to the caller's table of samples."""

from typing import Any

import numpy as np

from ._columns import is_a, text_of
from ._errors import BAD_USAGE, Error

# The suffix of each new column, and its key in `witness`.
SCORES = {"": "value", "_p_value": "p_value", "_p_adjusted": "p_adjusted"}


def scored_rows(fields: dict[str, Any], group: Any) -> dict[str, dict[str, Any]]:
    """The records of the witness, by their ids."""
    if "witness" not in fields:
        raise Error(f"the result of {fields['command']} has no scores; those come from explain", BAD_USAGE)
    if group is not None and text_of(group) not in fields["groups"]:
        raise Error(f"there is no group {group!r}; choose from {fields['groups']}", BAD_USAGE)
    rows = [row for row in fields["witness"] if group is None or row["group"] == text_of(group)]
    by_id = {row["sample"]: row for row in rows}
    if len(by_id) < len(rows):
        raise Error(
            "several samples have one id; if the groups were two inputs, annotate each with group= one of "
            f"{fields['groups']}, and otherwise give the samples distinct names",
            BAD_USAGE,
        )
    return by_id


def ids_of(frame: Any, known: set[str], are_named: bool) -> list[str]:
    """The index, or the column that has more of the known ids. Samples without names are numbered from 0."""
    if not are_named:
        return [str(i) for i in (frame.index if frame.index.dtype.kind in "iu" else range(len(frame)))]
    candidates = [frame.index, *(column for _, column in frame.items() if column.dtype.kind != "f")]
    best: list[str] = []
    for candidate in candidates:
        ids = [text_of(name) for name in candidate]
        # A table's default index must not pass for ids that happen to be numbers.
        is_default = candidate is frame.index and is_a(candidate, "pandas", "RangeIndex")
        if not is_default and len(known.intersection(ids)) > len(known.intersection(best)):
            best = ids
        if known.issubset(best):
            break
    return best or [text_of(name) for name in frame.index]


def annotate(fields: dict[str, Any], target: Any, key: str, group: Any) -> None:
    frame = target.obs if is_a(target, "anndata", "AnnData") else target
    if not is_a(frame, "pandas", "DataFrame"):
        raise Error(
            f"annotate takes an AnnData or a pandas frame, and not a {type(target).__name__}", BAD_USAGE
        )
    by_id = scored_rows(fields, group)
    ids = ids_of(frame, set(by_id), fields.get("named_samples", True))
    found = [name for name in ids if name in by_id]
    if not found:
        raise Error(
            f"none of the result's samples, such as {list(by_id)[:3]}, is among the ids, such as {ids[:3]}"
        )
    if len(set(found)) < len(found):
        raise Error("several rows have the id of one sample; give the rows distinct names")
    if is_a(target, "anndata", "AnnData") and target.is_view:
        raise Error("this AnnData is a view of another; annotate that one, or a copy()", BAD_USAGE)
    for suffix, name in SCORES.items():
        frame[key + suffix] = np.array([by_id.get(one, {}).get(name) for one in ids], dtype=np.float64)
