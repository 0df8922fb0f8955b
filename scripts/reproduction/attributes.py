"""The two attribute-matching tables: tests between attributes, and their assignment."""

import itertools
from typing import Any

import numpy as np

from reproduction.bench import Bench, percent, show

# The talk's per cent accepted, for the same attribute and for different ones.
ACCEPTED = {
    "FOREST": ("100 100 97.4 94.6 99.8 95.5 100", "8.1 1.5 0.2 3.8 0 50.1 0"),
    "CNUM": ("100 99.3 95.0 98.1 99.0 84.9 99.4", "17.6 5.4 16.8 24.6 14.1 81.7 48.5"),
    "FOREST10D": ("100 98 100 93.5 96.5 97 100", "100 3 0 0 1 72 100"),
}
TEST_NAMES = ["MMD, bound", "MMD", "t-test", "FR Wolf", "FR Smirnov", "Hall", "Biau"]


def single_attributes(bench: Bench) -> dict[str, tuple[np.ndarray, int]]:
    """Each table without its label, and the rows a side."""
    return {
        "FOREST": (bench.table("tables/covertype_random20000")[:, :-1], 538),
        "CNUM": (bench.table("tables/adult_train")[:, :-1], 386),
    }


def forest_types(bench: Bench) -> list[np.ndarray]:
    forest = bench.table("tables/covertype_15120")
    return [forest[forest[:, -1] == kind, :-1] for kind in (1, 2)]


def accepted(bench: Bench, x: np.ndarray, y: np.ndarray, size: int, repeats: int) -> np.ndarray:
    """The fractions for the same source and for different ones, by test."""
    methods = (
        f"mcdiarmid,mmd,hotelling,fr-wolf,{'ks' if x.ndim == 1 else 'fr-smirnov'},hall-tajvidi,biau-gyorfi"
    )
    options = "--methods", methods, "--size", size, "--repeats", repeats, "--permutations", 99
    study = bench.run("study", bench.save("x", x), bench.save("y", y), *options, "--views", "kernel")["study"]
    return 1 - np.array([[row[f"{kind}_rejected"] for row in study] for kind in ("same", "different")])


def tests(bench: Bench) -> None:
    found = {}
    for name, (table, size) in single_attributes(bench).items():
        a, b = np.array_split(bench.random.permutation(table), 2)
        pairs = list(itertools.combinations(range(table.shape[1]), 2))
        fractions = [accepted(bench, a[:, i], b[:, j], size, bench.repeats(2)) for i, j in pairs]
        found[name] = len(pairs) * bench.repeats(2), np.mean(fractions, axis=0)
    first, second = forest_types(bench)
    found["FOREST10D"] = bench.repeats(10), accepted(bench, first, second, 1000, bench.repeats(10))

    rows = [
        [
            name,
            kind,
            trials,
            *(f"{percent(fraction)} ({figure})" for fraction, figure in zip(ours, talk.split(), strict=True)),
        ]
        for name, (trials, both) in found.items()
        for kind, ours, talk in zip(("same", "different"), both, ACCEPTED[name], strict=True)
    ]
    show(
        "Per cent accepted, with the talk's figure in brackets.",
        ["Data", "Attributes", "Tests", *TEST_NAMES],
        rows,
    )


def assigned(bench: Bench, *arguments: object) -> list[dict[str, Any]]:
    """No cost is above 2, so this is the talk's assignment without a cap."""
    return bench.run("match", *arguments, "--max-cost", 2, "--permutations", 0)["matches"]


def columns_correct(bench: Bench, table: np.ndarray, size: int) -> float:
    a, b = np.split(bench.random.choice(table, 2 * size, replace=False), 2)
    order = bench.random.permutation(table.shape[1])
    matches = assigned(bench, bench.save("a", a), bench.save("b", b[:, order]))
    return sum(int(pair["a"]) == order[int(pair["b"])] for pair in matches) / len(order)


def groups_correct(bench: Bench, *arguments: object) -> float:
    return float(np.mean([pair["a"] == pair["b"] for pair in assigned(bench, *arguments)]))


def forest_types_correct(bench: Bench, types: list[np.ndarray]) -> float:
    drawn = [np.insert(bench.random.permutation(rows), 0, kind, axis=1) for kind, rows in enumerate(types)]
    a, b = (np.vstack([rows[start : start + 1000] for rows in drawn]) for start in (0, 1000))
    return groups_correct(bench, bench.save("a", a), bench.save("b", b), "--by", 0)


def assignment(bench: Bench) -> None:
    many, few, types = range(bench.repeats(100)), range(bench.repeats(20)), forest_types(bench)
    found = {
        name: [columns_correct(bench, table, size) for _ in many]
        for name, (table, size) in single_attributes(bench).items()
    }
    found["FOREST10D"] = [forest_types_correct(bench, types) for _ in few]
    for name, folder in {"ENZYMES": "ENZYMES", "PROTEINS": "PROTEINS_full"}.items():
        found[name] = [groups_correct(bench, bench.data / "graphs" / folder, "--split", 0.5) for _ in few]
    rows = [
        [name, len(fractions), 99.8 if name == "CNUM" else 100.0, f"{100 * np.mean(fractions):.1f}"]
        for name, fractions in found.items()
    ]
    show("Per cent matched correctly.", ["Data", "Repetitions", "Talk", "mmdkit"], rows)
