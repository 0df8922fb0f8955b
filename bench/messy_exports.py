"""Precision and recall of `match` on seeded, messy exports of Adult, Covertype and a table of reactors.

Two exports take different rows of one table. Each loses some columns, gains two unrelated ones, and has gaps.
The second renames and shuffles its columns, and writes most of them in another way.
"""

import csv
import datetime
import gzip
import os
import random
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from harness import mmdkit

Cells = list[str]
Table = dict[str, Cells]
Style = Callable[[Cells, random.Random], Cells]


def scaled(*factors: float, form: str = "{:.2f}") -> Style:
    def style(cells: Cells, draw: random.Random) -> Cells:
        factor = draw.choice(factors)
        return [form.format(float(cell) * factor) for cell in cells]

    return style


def accounting(cells: Cells, _: random.Random) -> Cells:
    return [f"({-float(cell):,.2f})" if float(cell) < 0 else f"{float(cell):,.2f}" for cell in cells]


def respelt(cells: Cells, draw: random.Random) -> Cells:
    cases: list[Callable[[str], str]] = [str, str.upper, str.lower]
    gap, case = draw.choice(" _."), draw.choice(cases)
    return [case(re.sub(r"[- ]", gap, cell)) for cell in cells]


def abbreviated(cells: Cells, _: random.Random) -> Cells:
    """Initials where they are distinct, and otherwise the words without their vowels."""
    initials = {cell: cell[0].upper() for cell in cells}
    if len(set(initials.values())) == len(initials):
        return [initials[cell] for cell in cells]
    return [cell[0] + re.sub(r"[aeiou\- ]", "", cell[1:]) for cell in cells]


def coded(form: str) -> Style:
    """Codes in an order that has nothing to do with the levels."""

    def style(cells: Cells, draw: random.Random) -> Cells:
        levels = sorted(set(cells))
        draw.shuffle(levels)
        return [form.format(levels.index(cell)) for cell in cells]

    return style


def dated(cells: Cells, draw: random.Random) -> Cells:
    days = [datetime.date.fromisoformat((cell + "-01-01")[:10]) for cell in cells]
    form = draw.choice(["%d-%b-%y", "%m/%d/%y", "%d.%m.%Y", "%B %d, %Y", "%Y%m%d", "spreadsheet"])
    if form == "spreadsheet":
        return [str((day - datetime.date(1899, 12, 30)).days) for day in days]
    return [day.strftime(form) for day in days]


MONEY = [scaled(1, form="${:,.2f}"), scaled(100, form="{:.0f}"), scaled(0.92, 137.4, form="€{:,.2f}")]
METRES = [scaled(3.28084, form="{:.0f}"), scaled(0.001, form="{:.3f}"), accounting]
DEGREES = [scaled(0.0174533, form="{:.4f}"), accounting]
SHADE = [scaled(100 / 255, form="{:.1f}%")]
LEVELS = [respelt, abbreviated, coded("{}"), coded("K{:02}")]

# Each table's file, the rows of an export, and the other ways to write the columns that match a pattern.
SOURCES: dict[str, tuple[str, int, dict[str, list[Style]]]] = {
    "Adult": (
        "adult_train",
        2000,
        {
            "age": [scaled(12, form="{:.0f}")],
            "fnlwgt": [scaled(0.001, form="{:.3f}"), accounting],
            "education_num": [accounting],
            "capital": MONEY,
            "hours": [scaled(60, 52, 0.2)],
            "": LEVELS,
        },
    ),
    "Covertype": (
        "covertype_random20000",
        2000,
        {"Elevation|.*Distance": METRES, "Aspect|Slope": DEGREES, "Hillshade": SHADE, "": [coded("type {}")]},
    ),
    "Reactors": (
        "nuclear_power_plants",
        400,
        {
            "Id": [accounting],
            "Name|ReactorModel": [respelt],
            "Latitude|Longitude": DEGREES,
            "Construction|Operational": [dated],
            "Capacity": [scaled(1000, 0.001, form="{:,.3f}")],
            "": LEVELS,
        },
    ),
}


def unrelated_column(rows: int, draw: random.Random) -> Cells:
    kind = draw.choice(["amount", "score", "flag", "level"])
    size = 10 ** draw.uniform(0, 4)
    if kind == "amount":
        return [f"{size * draw.lognormvariate(0, 0.7):.2f}" for _ in range(rows)]
    if kind == "score":
        return [f"{size * draw.gauss(1, 0.2):.2f}" for _ in range(rows)]
    names = (
        ["0", "1"] if kind == "flag" else [f"z{draw.randrange(10**4)}" for _ in range(draw.randrange(3, 9))]
    )
    return draw.choices(names, [draw.uniform(0.05, 1) for _ in names], k=rows)


def restyled(cells: Cells, style: Style, draw: random.Random) -> Cells:
    written = iter(style([cell for cell in cells if cell], draw))
    return [cell and next(written) for cell in cells]


def write_export(path: Path, table: Table, draw: random.Random) -> None:
    blank = draw.choice(["", "NA", "NULL"])
    columns = []
    for cells in table.values():
        gaps = draw.choice([0, 0, 0.02, 0.2])
        columns.append([cell if cell and draw.random() >= gaps else blank for cell in cells])
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=draw.choice(",;\t")).writerows([list(table), *zip(*columns, strict=True)])


def write_exports(data: Path, source: str, seed: int, folder: Path) -> dict[str, str]:
    """Writes a.csv and b.csv, and returns the true partner of each column of the first that has one."""
    file, rows, styles = SOURCES[source]
    draw = random.Random(f"{source} {seed}")
    with gzip.open(data / f"tables/{file}.csv.gz", "rt", newline="", encoding="utf-8") as text:
        names, *body = csv.reader(text)
    drawn = draw.sample(body, 2 * rows)
    exports: list[Table] = []
    for part in drawn[:rows], drawn[rows:]:
        table = {name: [row[j] for row in part] for j, name in enumerate(names) if draw.random() >= 0.1}
        exports.append(table | {f"extra {len(exports)}.{k}": unrelated_column(rows, draw) for k in range(2)})
    a, b = exports
    for name in b:
        if name in names and draw.random() < 0.7:
            options = next(options for pattern, options in styles.items() if re.match(pattern, name))
            b[name] = restyled(b[name], draw.choice(options), draw)
    new_names = {name: f"field_{j}" for j, name in enumerate(draw.sample(list(b), len(b)))}
    write_export(folder / "a.csv", a, draw)
    write_export(folder / "b.csv", {new: b[old] for old, new in new_names.items()}, draw)
    return {name: new_names[name] for name in a if name in b}


def tally(data: Path, source: str, seeds: range, folder: Path) -> Counter[str]:
    """The true pairs, those found, the matches not marked ambiguous, and the wrong ones among those."""
    counts: Counter[str] = Counter()
    for seed in seeds:
        truth = write_exports(data, source, seed, folder)
        counts["true"] += len(truth)
        for pair in mmdkit("match", folder / "a.csv", folder / "b.csv", "--permutations", 0)[1]["matches"]:
            right, sure = truth.get(pair["a"]) == pair["b"], not pair["ambiguous"]
            counts.update(found=right, sure=sure, wrong=sure and not right)
    return counts


def show(name: str, counts: Counter[str]) -> None:
    print(
        f"{name}: {counts['found'] / counts['true']:.1%} of {counts['true']:,} true pairs matched; "
        f"{counts['wrong'] / counts['sure']:.1%} wrong of {counts['sure']:,} not marked ambiguous",
        flush=True,
    )


if __name__ == "__main__" and "MMDKIT_DATA" in os.environ:
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for source in SOURCES:
            counts = tally(Path(os.environ["MMDKIT_DATA"]), source, range(2000, 2100), Path(scratch))
            show(source, counts)
            total += counts
    show("All", total)
