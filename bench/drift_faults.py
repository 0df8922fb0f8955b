"""drift_faults.py [REPETITIONS]: how often `drift` finds a planted fault with its cause, and false alarms.

A reference of 10,000 rows meets a batch of 750, both drawn from Adult or Covertype, to which an id, a time
stamp, a date of birth, a price and a region are added. Five times as many batches have no fault.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from harness import heading, mmdkit, row

REFERENCE_ROWS, BATCH_ROWS = 10_000, 750
Result = dict[str, Any]


class Source(NamedTuple):
    """A table, and the columns that its faults strike."""

    file: str
    number: str
    amount: str
    category: str
    # A column that nearly follows from another, and one that is only correlated with others.
    twin: str
    related: str


SOURCES = [
    Source("adult_train", "age", "fnlwgt", "occupation", "education_num", "hours_per_week"),
    Source(
        "covertype_15120",
        "Slope",
        "Elevation",
        "Cover_Type",
        "Hillshade_9am",
        "Horizontal_Distance_To_Fire_Points",
    ),
]


def draw_tables(
    table: pd.DataFrame, source: Source, random: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = REFERENCE_ROWS + BATCH_ROWS
    both = table.iloc[random.choice(len(table), rows, replace=False)].reset_index(drop=True)
    both[source.category] = np.where(
        random.random(rows) < 0.002, "rare", "is " + both[source.category].fillna("unknown").astype(str)
    )
    seconds = np.r_[
        random.integers(0, 365 * 86400, REFERENCE_ROWS), random.integers(365 * 86400, 372 * 86400, BATCH_ROWS)
    ]
    both["created"] = (np.datetime64("2023-01-01T00:00:00") + seconds).astype(str)
    both["born"] = (np.datetime64("1940-01-01") + random.integers(0, 60 * 365, rows)).astype(str)
    both["order_id"] = [f"A{number:07}" for number in random.permutation(rows)]
    both["price"] = [f"${price:.2f}" for price in random.lognormal(3, 0.5, rows)]
    both["region"] = [f"region {number}" for number in random.integers(0, 10, rows)]
    return both[:REFERENCE_ROWS], both[REFERENCE_ROWS:].reset_index(drop=True)


class Fault(NamedTuple):
    name: str
    # The column, its new cells, and the fraction or the mask of the rows that get them.
    column: str
    cells: Any
    rows: Any
    is_found: Callable[[Result], bool]
    options: tuple[str, ...] = ()


def faults(source: Source, batch: pd.DataFrame, random: np.random.Generator) -> list[Fault]:
    def planted(name: str, column: str, cells: Any, rows: float, cause: str) -> Fault:
        return Fault(
            name,
            column,
            cells,
            rows,
            lambda result: (column, cause) in [(c["name"], c["cause"]) for c in result["columns"]],
        )

    def shuffled(name: str, column: str) -> Fault:
        def is_found(result: Result) -> bool:
            return any(column in (pair["a"], pair["b"]) for pair in result["relations"][:1])

        return Fault(name, column, random.permutation(batch[column]), 1.0, is_found)

    def names_segment(result: Result) -> bool:
        return any(
            part["name"] == "region 3" and source.number in part["drifted"] for part in result["segments"]
        )

    number, later = batch[source.number], [f"{int(day[:4]) + 60}{day[4:]}" for day in batch["born"]]
    return [
        planted("-999 in 2%", source.number, -999, 0.02, "placeholder"),
        planted("An amount x 100 in 5%", source.amount, batch[source.amount] * 100, 0.05, "units"),
        planted("A level from 0.2% to 2%", source.category, "rare", 0.018, "levels"),
        shuffled("A column shuffled against its twin", source.twin),
        shuffled("A correlation lost", source.related),
        Fault(
            "A shift of one deviation in a segment of 10%",
            source.number,
            number + round(number.std()),
            batch["region"] == "region 3",
            names_segment,
            ("--each", "region"),
        ),
        planted("40% of the time stamps are 1970-01-01", "created", "1970-01-01T00:00:00", 0.4, "dates"),
        planted("Dates of birth 60 years later", "born", later, 1.0, "dates"),
        planted("An id half null", "order_id", "", 0.5, "missing"),
        planted("An id constant", "order_id", "A0000001", 1.0, "keys"),
        planted("An id repeated in 5%", "order_id", np.roll(batch["order_id"], 1), 0.05, "keys"),
        planted("$ becomes €", "price", batch["price"].str.replace("$", "€", regex=False), 1.0, "units"),
    ]


def count_findings(
    folder: Path, table: pd.DataFrame, source: Source, repetitions: int
) -> dict[str, list[bool]]:
    def drift(batch: pd.DataFrame, *options: str) -> Result:
        batch.to_csv(folder / "b.csv", index=False)
        return mmdkit("drift", folder / "a.csv", folder / "b.csv", *options)[1]

    found: dict[str, list[bool]] = {}
    alarms = []
    for seed in range(5 * repetitions):
        random = np.random.default_rng(seed)
        reference, batch = draw_tables(table, source, random)
        reference.to_csv(folder / "a.csv", index=False)
        alarms.append(drift(batch)["changed"])
        for fault in faults(source, batch, random) if seed < repetitions else []:
            struck = (
                random.permutation(BATCH_ROWS) < fault.rows * BATCH_ROWS
                if isinstance(fault.rows, float)
                else fault.rows
            )
            faulty = batch.assign(**{fault.column: np.where(struck, fault.cells, batch[fault.column])})
            found.setdefault(fault.name, []).append(fault.is_found(drift(faulty, *fault.options)))
    return found | {
        "All faults": [hit for hits in found.values() for hit in hits],
        "None: false alarms": alarms,
    }


if __name__ == "__main__" and "MMDKIT_DATA" in os.environ:
    repetitions = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    with tempfile.TemporaryDirectory() as scratch:
        counts = [
            count_findings(
                Path(scratch),
                pd.read_csv(Path(os.environ["MMDKIT_DATA"], f"tables/{source.file}.csv.gz")),
                source,
                repetitions,
            )
            for source in SOURCES
        ]
    heading("Fault", "Adult", "Covertype")
    for name in counts[0]:
        row(name, *(f"{sum(count[name])} of {len(count[name])}" for count in counts))
