"""The problems of race.py and beside.py: their data, mmdkit's options, and the figure that must agree."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import NamedTemporaryFile
from typing import Any

import h5py
import numpy as np
from baseline import columns, testing, weights

Data = dict[str, np.ndarray]
Result = dict[str, Any]


@dataclass
class Workload:
    size: str
    draw: Callable[[np.random.Generator], Data]
    line: str
    figure: Callable[[Result], Any]
    tolerance: float
    # Takes mmdkit's result, for the bandwidth that it chose, and then the data.
    baseline: Callable[..., Any] | None = None

    @contextmanager
    def saved(self) -> Iterator[tuple[Data, list[str]]]:
        """The data, and mmdkit's arguments for a file of them."""
        data = self.draw(np.random.default_rng(0))
        with NamedTemporaryFile(suffix=".h5") as file:
            with h5py.File(file.name, "w") as opened:
                opened.update(data)
            command, *options = self.line.split()
            inputs = [f"{file.name}:/{key}" for key, array in data.items() if array.ndim == 2]
            yield data, [command, *inputs, *options]

    def require_agreement(self, result: Result, expected: Any) -> None:
        if not np.allclose(self.figure(result), expected, rtol=0, atol=self.tolerance):
            sys.exit(f"{self.line}: mmdkit gives {self.figure(result)}, against {expected}")


def chosen(workloads: dict[str, Workload]) -> dict[str, Workload]:
    """Those that the command line names, or else all."""
    if not set(sys.argv[1:]) <= set(workloads):
        sys.exit(f"Choose from {', '.join(workloads)}.")
    return {name: workloads[name] for name in sys.argv[1:] or workloads}


def normal(rows: int, features: int, shift: float = 0.0) -> Callable[[np.random.Generator], Data]:
    return lambda random: {
        "x": random.standard_normal((rows, features)),
        "y": random.standard_normal((rows, features)) + shift,
    }


def perturbed_cells(random: np.random.Generator) -> Data:
    """A tenth of the groups are shifted."""
    group = np.repeat(np.arange(501), [5000] + [100] * 500)
    return {"z": random.standard_normal((len(group), 50)) + 0.2 * (group % 10 == 1)[:, None], "group": group}


def batches(random: np.random.Generator) -> Data:
    z = random.standard_normal((4000, 64))
    return {"z": z, "batch": random.integers(0, 4, len(z)), "age": random.normal(50, 9, len(z))}


def counts(random: np.random.Generator) -> Data:
    return {name: random.poisson(2.0, (2000, 500)).astype(float) for name in "xy"}


def donors(random: np.random.Generator) -> Data:
    """Logarithms of counts over each cell's depth, with an effect of the donor on every gene."""
    donor, genes = np.arange(3000) // 250, 1000
    depth = random.lognormal(0, 0.3, (len(donor), 1))
    rates = random.lognormal(0, 1, genes) * random.lognormal(0, 0.3, (12, genes))
    return {"z": np.log1p(random.poisson(rates[donor] * depth) / depth), "donor": donor, "group": donor % 2}


def relative_objective(result: Result) -> float:
    return result["objective"] / result["objective_before"]


def each_feature(result: Result) -> list[tuple[float, float]]:
    return [(row["mmd2"], row["p_value"]) for row in sorted(result["features"], key=lambda row: row["name"])]


SIGMAS = np.geomspace(4, 24, 10).round(3).tolist()

RACE = {
    "statistic": Workload(
        "20,000 × 16",
        normal(20_000, 16),
        "test --bandwidth 4 --permutations 0",
        lambda result: result["mmd2"],
        1e-12,
        lambda _, x, y: testing.statistic(x, y, 4),
    ),
    "default": Workload(
        "20,000 × 16, all views and the p-value; NumPy gives one statistic",
        normal(20_000, 16),
        "test",
        lambda result: result["mmd2"],
        1e-12,
        lambda result, x, y: testing.statistic(x, y, result["kernel"]["bandwidth"]),
    ),
    "permutation": Workload(
        "5,000 × 64, 999 permutations",
        normal(5000, 64),
        "test --bandwidth 8 --permutations 999",
        lambda result: result["mmd2"],
        1e-12,
        lambda _, x, y: testing.permutation_test(x, y, [8], 999),
    ),
    "wide": Workload(
        "2,000 × 12,600, 999 permutations",
        normal(2000, 12_600),
        "test --permutations 999",
        lambda result: result["mmd2"],
        1e-12,
        lambda result, x, y: testing.wide_test(x, y, result["kernel"]["bandwidth"], 999),
    ),
    "sweep": Workload(
        "2,000 × 64, 10 bandwidths, 1,999 permutations",
        normal(2000, 64),
        "sweep --permutations 1999 --bandwidths " + ",".join(map(str, SIGMAS)),
        lambda result: [row["mmd2"] for row in result["sweep"]],
        1e-12,
        lambda _, x, y: testing.permutation_test(x, y, SIGMAS, 1999),
    ),
    "match": Workload(
        "100,000 × 200, one bandwidth, no tests",
        normal(100_000, 200),
        "match --bandwidth 1 --permutations 0",
        lambda result: result["total_cost"],
        1e-6,
        lambda _, x, y: columns.match_columns(x, y),
    ),
    "kmm": Workload(
        "8,000 × 8",
        normal(8000, 8, 0.5),
        "kmm --bandwidth 4 --tolerance 1e-4",
        relative_objective,
        1e-4,
        lambda _, x, y: weights.mean_matching(x, y, 4, 0.1),
    ),
    "kmm-plain": Workload(
        "4,000 × 8, no ridge",
        normal(4000, 8, 0.5),
        "kmm --bandwidth 2 --ridge 0",
        relative_objective,
        1e-4,
        lambda _, x, y: weights.mean_matching(x, y, 2, 0.0),
    ),
    "screen": Workload(
        "500 groups of 100 × 50 against 5,000 controls; NumPy gives no p-values",
        perturbed_cells,
        "screen --by group --control 0 --kernel energy",
        lambda result: [row["mmd2"] for row in sorted(result["tests"], key=lambda row: int(row["group"]))],
        1e-7,
        lambda _, z, group: testing.screen_distances(z, group),
    ),
    "bray-curtis": Workload(
        "2,000 × 500 counts, 999 permutations",
        counts,
        "test --distance bray-curtis --kernel energy",
        lambda result: result["mmd2"],
        1e-12,
        lambda _, x, y: testing.bray_curtis_test(x, y, 999),
    ),
    "associate": Workload(
        "4,000 × 64 in all, 4 batches and a covariate, 999 permutations",
        batches,
        "associate --with batch --covariates age --linear --bandwidth 8",
        lambda result: result["terms"][0]["r2"],
        1e-12,
        lambda _, z, batch, age: testing.association(z, batch, age, 8, 999),
    ),
}

DEFAULTS = {
    "default-match": Workload(
        "100 × 100 columns of 100,000 rows",
        normal(100_000, 100),
        "match",
        lambda result: [(pair["cost"], pair["p_value"]) for pair in result["matches"]],
        1e-12,
    ),
    "default-explain": Workload(
        "3,000 cells × 1,000 genes of 12 donors",
        donors,
        "explain --by group --subject donor",
        each_feature,
        1e-12,
    ),
    "default-kmm": Workload("100,000 × 8", normal(100_000, 8, 0.5), "kmm", relative_objective, 1e-6),
}
