"""drift.py [ROWS]: `drift` on two tables of 100 columns: mixed columns as CSV, and numbers as HDF5."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import heading, mmdkit, normal_pair, peak_megabytes, row

POOL = 200_000
# 50 normal, 15 skewed, 10 counts, 20 categories, 3 dates, one text and one id; every tenth has gaps.
KINDS = 50 * ["normal"] + 15 * ["skewed"] + 10 * ["count"] + 20 * ["category"] + 3 * ["date"] + ["text", "id"]


def cell_pool(kind: str, random: np.random.Generator, shift: float = 0.0) -> np.ndarray:
    """Cells to draw from, since formatting a hundred million would take minutes."""
    words = np.array("late broken fine parcel refund please call again thanks never".split())
    cells = {
        "normal": lambda: np.char.mod("%.3f", 50 + 10 * (random.normal(size=POOL) + shift)),
        "skewed": lambda: np.char.mod("%.2f", random.lognormal(3, 1.5, POOL)),
        "count": lambda: random.poisson(4, POOL).astype(str),
        "category": lambda: np.char.add("level", np.minimum(random.geometric(0.2, POOL), 30).astype(str)),
        "date": lambda: (np.datetime64("2015-01-01") + random.integers(0, 3000, POOL)).astype(str),
        "text": lambda: np.array([" ".join(drawn) for drawn in random.choice(words, (POOL, 6))]),
    }[kind]()
    return np.array(cells.tolist(), dtype="S")


def write_table(path: Path, pools: list[np.ndarray], ids: range, random: np.random.Generator) -> None:
    with path.open("wb") as file:
        file.write(",".join(f"{kind}_{j}" for j, kind in enumerate(KINDS)).encode() + b"\n")
        for start in range(0, len(ids), 50_000):
            block = np.array(ids[start : start + 50_000]).astype("S8")
            columns = [pool[random.integers(0, POOL, len(block))] for pool in pools]
            for column in columns[5::10]:
                column[random.random(len(block)) < 0.05] = b""
            comma = np.full((len(block), 1), ord(","), dtype=np.uint8)
            parts = [part for column in [*columns, block] for part in (column[:, None].view(np.uint8), comma)]
            text = np.hstack(parts)
            text[:, -1] = ord("\n")
            file.write(text[text != 0].tobytes())


def mixed_pair(folder: str, rows: int) -> list[Path]:
    """The first column of the second table is a hundredth of its standard deviation higher."""
    random = np.random.default_rng(0)
    by_kind = {kind: cell_pool(kind, random) for kind in dict.fromkeys(KINDS[:-1])}
    pools = [by_kind[kind] for kind in KINDS[:-1]]
    first = [cell_pool("normal", np.random.default_rng(1), shift) for shift in (0.0, 0.01)]
    paths = [Path(folder, "a.csv"), Path(folder, "b.csv")]
    for side, path in enumerate(paths):
        write_table(path, [first[side], *pools[1:]], range(side * rows, (side + 1) * rows), random)
    return paths


def show(label: str, *inputs: object) -> None:
    seconds, result = mmdkit("drift", *inputs)
    drifted = [column["name"] for column in result["columns"] if column["drifted"]]
    found = ", ".join(drifted) if 0 < len(drifted) < 5 else len(drifted)
    row(f"`drift` of {label}", f"{seconds:.1f} s and {peak_megabytes(result):,.0f} MB; drifted: {found}")


if __name__ == "__main__":
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    heading("Work", "Result")
    with tempfile.TemporaryDirectory() as scratch:
        paths = mixed_pair(scratch, rows)
        show(
            f"100 mixed columns of {rows:,} rows, CSV of {paths[0].stat().st_size / 1e6:.0f} MB a side",
            *paths,
        )
    with tempfile.TemporaryDirectory() as scratch:
        show(
            f"100 columns of {rows:,} numbers, all shifted, HDF5", *normal_pair(scratch, rows, 100, shift=0.1)
        )
