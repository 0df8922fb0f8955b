"""The cap holds on tables that no plan was written for, and a refusal leads to a cap that does."""

import gzip
import math
import os
from functools import partial

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from test_binary_formats import vectors_of, write_frame, write_sparse
from test_memory_cap import OVERHEAD, figure, watched

# More seeds try more shapes.
SEEDS = range(int(os.environ.get("MMDKIT_SHAPE_SEEDS", "2")))

# Each command, with the most rows, features and groups that it takes in about a second.
COMMANDS = {
    "test t.csv --by class --permutations 19": (3000, 150_000, 2),
    "sweep t.csv --by class --permutations 19": (3000, 150_000, 2),
    "compare t.csv --by class --permutations 0": (3000, 50_000, 200),
    "screen t.csv --by class --control g0 --permutations 19": (3000, 50_000, 900),
    "explain t.csv --by class --permutations 19": (3000, 50_000, 2),
    "study t.csv --by class --size 3 --repeats 2 --permutations 19": (200_000, 50_000, 2),
    "fit t.csv --permutations 3": (100_000, 1, 1),
    "drift t.csv t.csv": (100_000, 2000, 1),
    "match t.csv t.csv --permutations 0": (100_000, 500, 1),
    "kmm t.csv --by class --groups g0 g1": (2000, 100_000, 2),
    "associate t.csv --with class --permutations 19": (2000, 100_000, 300),
    "inspect t.csv": (300_000, 300_000, 20_000),
    "convert t.csv t.h5 --force": (300_000, 300_000, 20_000),
}
MOST_VALUES = 1_500_000
MOST_TEXT_BYTES = 40_000_000


def draw_table(random, most_rows, most_features, most_groups):
    """One of the sizes is near its limit, and the ids or the features' names may be very long."""
    limits = {"rows": most_rows, "features": most_features, "groups": most_groups}
    sizes = {name: int(math.exp(random.uniform(0, math.log(limit) / 2))) for name, limit in limits.items()}
    extreme = random.choice([name for name, limit in limits.items() if limit > 2])
    sizes[extreme] = int(limits[extreme] * random.uniform(0.5, 1))
    groups = min(most_groups, max(2, sizes["groups"]))
    rows = max(sizes["rows"], 6 * groups, 12)
    features = min(sizes["features"], MOST_VALUES // rows)
    long_ids, long_names = random.random(2) < 0.5
    id_tail = "i" * min(20_000, MOST_TEXT_BYTES // rows) * int(long_ids)
    name_tail = "n" * min(20_000, MOST_TEXT_BYTES // features) * int(long_names)

    values = random.standard_normal((rows, features)).round(3)
    values[:, 1:] *= random.random((rows, features - 1)) < random.choice([0.02, 1])
    ids = [f"s{i}{id_tail}" for i in range(rows)]
    return ids, [f"g{i % groups}" for i in range(rows)], [f"f{j}{name_tail}" for j in range(features)], values


def save_csv(folder, ids, classes, names, values):
    lines = zip(["id", *ids], ["class", *classes], [names, *values.astype(str).tolist()], strict=True)
    (folder / "t.csv").write_text("\n".join(",".join([name, level, *row]) for name, level, row in lines))
    return "t.csv"


def save_h5ad(layout, folder, ids, classes, names, values):
    with h5py.File(folder / "t.h5ad", "w") as file:
        write_frame(file, "obs", ids, **{"class": np.array(classes, dtype="S")})
        write_frame(file, "var", names)
        if layout == "dense":
            file.create_dataset("X", data=values, compression="gzip", compression_opts=1)
        else:
            matrix = scipy.sparse.coo_matrix(values).asformat(layout)
            write_sparse(file, "X", layout, values.shape, **vectors_of(matrix))
    return "t.h5ad"


def save_tenx(folder, ids, classes, names, values):
    (folder / "t").mkdir()
    scipy.io.mmwrite(folder / "t/matrix.mtx", scipy.sparse.coo_matrix(values.T), symmetry="general")
    (folder / "t/barcodes.tsv.gz").write_bytes(gzip.compress("\n".join(ids).encode(), 1))
    (folder / "t/genes.tsv").write_text("\n".join(f"{name}\t{name}" for name in names))
    (folder / "s.csv").write_text("id,class\n" + "\n".join(map(",".join, zip(ids, classes, strict=True))))
    return "t --sheet s.csv"


FORMATS = [save_csv, save_tenx, *(partial(save_h5ad, layout) for layout in ("dense", "csr", "csc"))]


def test_the_table_has_every_command_that_reads(mmdkit):
    overview = mmdkit.run("--help").stdout.splitlines()
    listed = {line.split()[0] for line in overview if line[:2] == "  " and line[2:].split("  ")[0].isalpha()}
    assert listed - {line.split()[0] for line in COMMANDS} == {"generate"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: line.split()[0])
def test_the_cap_holds_or_the_run_is_refused_with_one_that_does(mmdkit, line, seed):
    random = np.random.default_rng([seed, list(COMMANDS).index(line)])
    save = FORMATS[(2 * seed + list(COMMANDS).index(line)) % len(FORMATS)]
    name, *sheet = save(mmdkit.folder, *draw_table(random, *COMMANDS[line])).split()
    words = [*line.replace("t.csv", name).split(), *sheet, "--threads", 2]
    if words[0] != "convert":
        words += "--out", "out", "--force"
    cap = int(2 ** random.uniform(1, 7))
    # Reading, the plan and a later stage may each refuse once.
    for _ in range(4):
        done, peak = watched(mmdkit, *words, "--memory", f"{cap}M")
        assert peak <= cap + OVERHEAD, done.stderr[-1000:]
        if done.returncode != 4:
            break
        cap = figure("allow --memory", done.stderr)
    assert done.returncode == 0, done.stderr[-1000:]
