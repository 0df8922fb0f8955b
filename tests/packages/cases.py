"""A call of each command, which the command line and both packages must answer with the same bits."""

import os
import struct
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from conftest import ROOT

BUILD = Path(os.environ.get("MMDKIT_BUILD", ROOT / "build"))
sys.path.append(str(BUILD / "python"))  # An installed package goes first.

# Inputs bear the names that the packages give to data in memory.
CASES = {
    "test": (["data"], {"by": "class", "strata": "site", "permutations": 199}),
    "sweep": (["x", "y"], {"bandwidths": [0.5, 2], "kernel": ["gaussian", "imq"], "seed": 3}),
    "compare": (["data"], {"by": "site", "adjust": "bh", "ignore": "class"}),
    "associate": (["data"], {"with": ["site", "g3"], "covariates": "class", "permutations": 99}),
    "screen": (["data"], {"by": "site", "control": "p", "each": "class", "permutations": 199}),
    "explain": (["data"], {"by": "class", "groups": ["b", "a"], "select": 2, "ignore": "site"}),
    "study": (["x", "y"], {"size": 8, "repeats": 10, "permutations": 39}),
    "fit": (["data"], {"column": "g1", "model": "normal", "permutations": 19}),
    "drift": (["data"], {"by": "class", "permutations": 499}),
    "match": (["x", "y"], {"permutations": 49}),
    "kmm": (["x", "y"], {"max_weight": 4.5, "transform": "zscore"}),
    "convert": (["data", "out.h5"], {"force": True}),
    "generate": (["blobs", "out.h5"], {"samples": 9, "force": True}),
    "inspect": (["data"], {}),
}
TABLES = ("data", "x", "y")


def cohort(rows=60, seed=0):
    """Multiples of 1/1024, which every reader of text gets exactly."""
    random = np.random.default_rng(seed)
    values = np.round(1024 * random.normal(size=(rows, 4))) / 1024 + np.arange(rows)[:, None] % 2 * 0.75
    frame = pd.DataFrame(values, columns=["g0", "g1", "g2", "g3"])
    frame["class"], frame["site"] = np.resize(["a", "b"], rows), np.resize(["p", "q", "r"], rows)
    return frame


def write_tables(folder):
    data = cohort()
    x, y = (data[data["class"] == level].iloc[:, :4].reset_index(drop=True) for level in "ab")
    tables = dict(zip(TABLES, (data, x, y), strict=True))
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    return tables


def write_damaged_file(path, size):
    """A file on which the HDF5 library loops if `size` is 0, and crashes if it is huge."""
    with h5py.File(path, "w") as file:
        file["v"], file["samples"] = np.ones((4, 3)), np.array(list("stuv"), h5py.string_dtype())
    whole = bytearray(path.read_bytes())
    # The first object of the heap of strings: its number, its references, padding and its size.
    first = whole.index(b"GCOL") + 16
    whole[first : first + 16] = struct.pack("<HHIQ", 1 if size else 0, 0, 0, size)
    path.write_bytes(whole)


def shell_arguments(command):
    words, options = CASES[command]
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        values = [] if value is True else value if isinstance(value, list) else [value]
        words = words + ([word for item in values for word in (flag, item)] or [flag])
    return [command, *words]


def answer_of(result):
    """Without what tells a file from memory."""
    telling = ("format", "notes", "numbered")
    inputs = [{key: one[key] for key in one if key not in telling} for one in result["inputs"]]
    if result["command"] in ("match", "drift"):  # Their checksums are of the cells as they were typed.
        inputs = [{**one, "checksum": None} for one in inputs]
    return {**result, "run": None, "inputs": inputs}
