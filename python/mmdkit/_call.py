"""One call of a command: its arguments, converted and handed to the library."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import NamedTemporaryFile
from typing import Any

from . import _core
from ._columns import is_a
from ._errors import BAD_USAGE, Error, Listener
from ._inputs import Data, data_of, is_distances, is_parquet, is_path, named_alike, named_inputs
from ._options import FirstInput, Option, describing_columns, settings_of
from ._result import Result


def handle_of(comm: Any) -> int | None:
    if comm is not None and not (is_a(comm, "mpi4py.MPI", "Intracomm") and comm):
        raise Error(
            "comm= takes an mpi4py communicator that this rank is part of, and not COMM_NULL", BAD_USAGE
        )
    return None if comm is None else comm.py2f()


def converted(values: list[Any], use: str | None, described: set[str]) -> list[Data | None]:
    """Inputs that are compared with each other. A path that the library reads, or None, gives None."""
    data = [
        None
        if value is None or (is_path(value) and not is_parquet(value))
        else data_of(value, use, lambda name: name not in described)
        for value in named_alike(values)
    ]
    if use is not None and not any(one and one.place for one in data):
        raise Error(
            'use= picks a matrix of an AnnData object; in a file, name it as "FILE:/obsm/X_pca"', BAD_USAGE
        )
    return data


def run(name: str, declared: dict[str, Option], inputs: tuple[Any, ...], given: dict[str, Any]) -> Any:
    """Returns the library's report."""
    options = {
        key: list(one) if isinstance(one, Iterator) else one for key, one in given.items() if one is not None
    }
    use, quiet, handle = (
        options.pop("use", None),
        options.pop("quiet", False),
        handle_of(options.pop("comm", None)),
    )
    with_use = options.pop("with_use", None) if "with_data" in declared else None
    names, values = named_inputs(inputs)
    if any(value is None for value in values):
        raise Error("None is no input; give an array, a data frame or a path", BAD_USAGE)
    if name in ("convert", "generate") and values and is_parquet(values[-1]):
        raise Error("mmdkit writes no Parquet; name a file that ends in .h5", BAD_USAGE)
    for keyword, sides in (("distance", values), ("with_distance", [options.get("with_data")])):
        if keyword in declared and any(map(is_distances, sides)):
            options[keyword] = "precomputed"

    described = describing_columns(declared, options)
    *data, points = converted([*values, options.get("at")], use, described)
    [second] = converted([options.get("with_data")], with_use, described)
    options |= {keyword: one for keyword, one in (("at", points), ("with_data", second)) if one}
    place = use and next(one.place for one in [*data, points] if one and one.place)
    first = FirstInput(values[0], data[0]) if values else FirstInput()
    tables = dict.fromkeys(("with_features", "with_ignore", "with_categorical"), FirstInput(data=second))

    with ExitStack() as files:
        if isinstance(options.get("fitted"), Result):
            file = files.enter_context(NamedTemporaryFile("w", suffix=".json"))
            print(json.dumps(options["fitted"].to_dict()), file=file, flush=True)
            options["fitted"] = file.name
        settings = [
            (keyword, setting)
            for keyword, value in options.items()
            for setting in settings_of(
                declared.get(keyword, {"keyword": keyword}), value, tables.get(keyword, first)
            )
        ]
        return _core.run(name, list(zip(names, data, strict=True)), settings, place, handle, Listener(quiet))
