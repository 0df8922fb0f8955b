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


def positions_of(frame: Any, inputs: list[dict[str, Any]]) -> list[str]:
    """The ids of a frame's rows in a result that knows its samples only by their positions."""
    positions = list(range(len(frame)))
    if all(one["samples"] != len(frame) for one in inputs):
        cause = f"these are {len(frame)} rows for {inputs[0]['samples']} samples"
    elif frame.index.dtype.kind in "iu" and list(frame.index) != positions == sorted(frame.index):
        cause = "the index shows that these rows have been reordered"
    else:
        return [str(i) for i in positions]
    raise Error(
        f"the result's samples have no ids, so they go by position, but {cause}; give explain the ids, or "
        "annotate all its rows in their order, after reset_index(drop=True)"
    )


def ids_of(frame: Any, known: set[str], fields: dict[str, Any]) -> list[str]:
    """The index, or the column that has more of the known ids."""
    index = [text_of(name) for name in frame.index]
    is_bare = frame.index.dtype.kind in "iu" and frame.index.name is None
    if is_bare and any(one.get("numbered") for one in fields["inputs"]):
        return index
    if not fields.get("named_samples", True):
        return positions_of(frame, fields["inputs"])
    # Row numbers must not pass for ids that happen to be numbers.
    best = [] if is_bare else index
    for _, column in frame.items():
        if known.issubset(best):
            break
        ids = [] if column.dtype.kind == "f" and (column % 1 > 0).any() else [text_of(one) for one in column]
        if len(known.intersection(ids)) > len(known.intersection(best)):
            best = ids
    is_better = len(known.intersection(index)) > len(known.intersection(best))
    are_ids = "0" in known or ("0" not in index and known.issubset(index))
    return index if is_better and are_ids else best


def annotate(fields: dict[str, Any], target: Any, key: str, group: Any) -> None:
    frame = target.obs if is_a(target, "anndata", "AnnData") else target
    if not is_a(frame, "pandas", "DataFrame"):
        kind = f"{type(target).__module__.partition('.')[0]}.{type(target).__name__}"
        remedy = "; convert it with to_pandas()" if hasattr(target, "to_pandas") else ""
        raise Error(
            f"annotate writes to an AnnData or a pandas frame, and not to a {kind}{remedy}", BAD_USAGE
        )
    by_id = scored_rows(fields, group)
    ids = ids_of(frame, set(by_id), fields)
    found = [name for name in ids if name in by_id]
    if not found:
        raise Error(f"none of the result's samples, such as {list(by_id)[:3]}, is in the index or a column")
    if len(set(found)) < len(found):
        raise Error("several rows have the id of one sample; give the rows distinct names")
    if is_a(target, "anndata", "AnnData") and target.is_view:
        raise Error("this AnnData is a view of another; annotate that one, or a copy()", BAD_USAGE)
    for suffix, name in SCORES.items():
        frame[key + suffix] = np.array([by_id.get(one, {}).get(name) for one in ids], dtype=np.float64)
