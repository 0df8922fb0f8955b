"""Kernel mean matching: the toy regression, the breast-cancer schemes, and the table of 23 problems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reproduction.bench import Bench, percent, show
from reproduction.changes import mean_text, show_changes, until_settled
from reproduction.learners import Classifier, Regression

RIDGES = 0, 0.1, 1
WEIGHTINGS = ["True ratio", *(f"KMM, ridge {ridge}" for ridge in RIDGES)]
# From the rows, with the label last, each one's chance of being selected.
Scheme = Callable[[np.ndarray], np.ndarray]


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    # The density of the test rows over that of the training rows, up to a factor.
    ratio: np.ndarray


def find_weights(
    bench: Bench, split: Split, *options: object, ridges: Sequence[float] = RIDGES
) -> tuple[list[np.ndarray], float]:
    """Equal weights, the true ratio, and those of each ridge. Then the gamma of their kernel."""
    inputs = bench.save("train", split.train[:, :-1]), bench.save("test", split.test[:, :-1])
    results = [bench.run("kmm", *inputs, *options, "--ridge", ridges[0])]
    bandwidth = results[0]["kernel"]["bandwidth"]
    results += [bench.run("kmm", *inputs, "--bandwidth", bandwidth, "--ridge", ridge) for ridge in ridges[1:]]
    known = [np.ones(len(split.train)), split.ratio / split.ratio.mean()]
    return known + [np.array(result["weights"]) for result in results], 0.5 / bandwidth**2


def toy(bench: Bench) -> None:
    def draw(mean: float, deviation: float) -> np.ndarray:
        x = bench.random.normal(mean, deviation, 100)
        return np.column_stack([x, x**3 - x + bench.random.normal(0, 0.3, 100)])

    trials = []
    for _ in range(bench.repeats(100)):
        train, test = draw(0.5, 0.5), draw(0, 0.3)
        x, y = train.T
        ratio = np.exp((x - 0.5) ** 2 / (2 * 0.5**2) - x**2 / (2 * 0.3**2))
        lines = (np.polyfit(x, y, 1, w=b**0.5) for b in find_weights(bench, Split(train, test, ratio))[0])
        trials.append([np.mean((np.polyval(line, test[:, 0]) - test[:, 1]) ** 2) for line in lines])
    caption = f"Mean squared test error in {len(trials)} trials."
    show(caption, ["Unweighted", *WEIGHTINGS], [[mean_text(column) for column in np.transpose(trials)]])


def biased_split(bench: Bench, table: np.ndarray, size: int, scheme: Scheme) -> Split:
    """A selection from `size` random rows, and the other rows. It is drawn again if it lacks a class."""
    while True:
        pool, test = np.split(bench.random.permutation(table), [size])
        chances = scheme(pool)
        chosen = bench.random.random(size) < chances
        labels, counts = np.unique(pool[chosen, -1], return_counts=True)
        if len(labels) > 2 or np.sum(counts > 1) == 2:
            return Split(pool[chosen], test, 1 / chances[chosen])


def rarer_class(splits: Sequence[Split]) -> str:
    """The median of its training rows."""
    counts = [np.unique(split.train[:, -1], return_counts=True)[1] for split in splits]
    return f"{np.median([count.min() for count in counts]):.0f}" if len(counts[0]) == 2 else ""


def by_feature(feature: int) -> Scheme:
    return lambda rows: np.where(rows[:, feature] <= 5, 0.2, 0.8)


def by_all_features(rows: np.ndarray) -> np.ndarray:
    closeness = np.exp(-((rows[:, :-1] - rows[:, :-1].mean(axis=0)) ** 2).sum(axis=1) / 20)
    return closeness / closeness.max()


def by_class(rows: np.ndarray) -> np.ndarray:
    """The lower label is the rarely selected one. Among the breast-cancer rows it is the majority."""
    return np.where(rows[:, -1] == rows[:, -1].min(), 0.1, 0.9)


def breast_cancer(bench: Bench) -> None:
    table = bench.table("kmm/breast_cancer_wisconsin")
    settings: list[tuple[str, float, list[Scheme]]] = [
        ("One feature", 0.25, [by_feature(j) for j in range(9)])
    ]
    settings += [("All features", fraction, [by_all_features]) for fraction in (0.1, 0.3, 0.5)]
    settings += [("Labels", fraction, [by_class]) for fraction in (0.1, 0.3, 0.5)]

    def draw(fraction: float, schemes: list[Scheme], number: int) -> Split:
        return biased_split(bench, table, round(fraction * len(table)), schemes[number % len(schemes)])

    def trial(fraction: float, schemes: list[Scheme], options: str, number: int) -> list[float]:
        split = draw(fraction, schemes, number)
        weightings, gamma = find_weights(bench, split, *options.split())
        return list(map(Classifier(split.train, split.test, gamma).error, weightings))

    rows = []
    for name, fraction, schemes in settings:
        bench.restart(f"{name} {fraction}")
        rarer = rarer_class([draw(fraction, schemes, number) for number in range(45)])
        for kernel, options in ("gamma 0.1", "--gamma 0.1"), ("median", ""):
            errors = until_settled(
                bench, f"{name} {fraction} {kernel}", partial(trial, fraction, schemes, options)
            )
            rows.append(([name, f"{fraction:.0%}", rarer, kernel], errors))
    header = ["Bias on", "Training share", "Rarer class", "Kernel"]
    show_changes("Test error and its changes.", header, WEIGHTINGS, rows)


def with_expected_count(chances_at: Callable[[float], np.ndarray], count: int) -> np.ndarray:
    """The chances, which grow with their argument, at which `count` rows are selected on average."""
    low, high = -100.0, 100.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if chances_at(middle).sum() < count else (low, middle)
    return chances_at(high)


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-300)


def by_label(count: int) -> Scheme:
    return lambda rows: with_expected_count(lambda a: 1 / (1 + np.exp(-a - standardised(rows[:, -1]))), count)


@dataclass(frozen=True)
class ByComponent:
    rows_wanted: int
    widening: float = 1

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        features = standardised(rows[:, :-1])
        axis = np.linalg.eigh(features.T @ features)[1][:, -1]
        place = features @ axis * np.sign(axis[np.argmax(abs(axis))])
        span = place.mean() - place.min()
        log_density = -((place - place.min() - span / 3) ** 2) / (2 * self.widening * span / 8)
        return with_expected_count(lambda a: np.exp(np.minimum(0, a + log_density)), self.rows_wanted)


class Problem(NamedTuple):
    name: str
    file: str
    size: int
    scheme: Scheme
    # The talk's errors without weights, with importance sampling and with KMM.
    published: str
    classes: tuple[int, ...] = ()

    @property
    def is_regression(self) -> bool:
        return self.name.endswith("*")


PROBLEMS = [
    Problem("Abalone*", "abalone", 2000, by_label(853), "1.00 1.1 0.6"),
    Problem("CA housing*", "california_housing", 16512, by_label(3470), "2.29 1.72 1.24"),
    Problem("Delta ailerons (1)*", "delta_ailerons", 4000, by_label(1678), "0.51 0.51 0.401"),
    Problem("Ailerons*", "ailerons", 7154, by_label(925), "1.50 0.7 1.2"),
    Problem("Haberman (1)", "haberman", 150, by_label(52), "0.50 0.37 0.30"),
    Problem("USPS 6 v 8 (1)", "usps_3689", 500, by_class, "0.13 0.1 0.1", (6, 8)),
    Problem("USPS 3 v 9 (1)", "usps_3689", 500, by_class, "0.016 0.012 0.013", (3, 9)),
    Problem("Bank8FM*", "bank8fm", 4500, ByComponent(654), "0.5 0.45 0.47"),
    Problem("Bank32nh*", "bank32nh", 4500, ByComponent(740), "23 19 19"),
    Problem("cpu-act*", "cpu_act", 4000, ByComponent(1462), "10 4.0 1.9"),
    Problem("cpu-small*", "cpu_small", 4000, ByComponent(1488), "9 4.0 2.0"),
    Problem("Delta ailerons (2)*", "delta_ailerons", 4000, ByComponent(634), "2 1.5 1.7"),
    Problem("Boston housing*", "boston_housing", 300, ByComponent(108), "0.8 0.74 0.76"),
    Problem("kin8nm*", "kin8nm", 5000, ByComponent(428), "0.85 0.81 0.81"),
    Problem("puma8nh*", "puma8nh", 4499, ByComponent(823), "1.1 0.77 0.83"),
    Problem("Haberman (2)", "haberman", 150, ByComponent(90), "0.27 0.39 0.25"),
    Problem("USPS 6 v 8 (2)", "usps_3689", 500, ByComponent(156), "0.23 0.23 0.16", (6, 8)),
    Problem("USPS 6 v 8 (3)", "usps_3689", 500, ByComponent(104), "0.54 0.5 0.16", (6, 8)),
    Problem("USPS 3 v 9 (2)", "usps_3689", 500, ByComponent(252), "0.46 0.5 0.2", (3, 9)),
    Problem("Breast cancer", "breast_cancer_wisconsin", 280, ByComponent(96), "0.05 0.036 0.033"),
    Problem("Pima diabetes", "pima_diabetes", 200, ByComponent(97), "0.32 0.30 0.30"),
    Problem("Ionosphere", "ionosphere", 150, ByComponent(64), "0.32 0.31 0.28"),
    Problem("German credit", "german_credit_numeric", 400, ByComponent(214), "0.283 0.282 0.280"),
]


def title(problem: Problem) -> str:
    return f"{PROBLEMS.index(problem) + 1}. {problem.name}".replace("*", r"\*")


class Trials:
    """Of one problem, under one scheme of selection."""

    def __init__(self, bench: Bench, problem: Problem, scheme: Scheme | None = None) -> None:
        self.bench, self.problem, self.scheme = bench, problem, scheme or problem.scheme
        table = bench.table(f"kmm/{problem.file}")
        if problem.classes:
            table = table[np.isin(table[:, -1], problem.classes)]
        self.table = np.column_stack([standardised(table[:, :-1]), table[:, -1]])

    def split(self) -> Split:
        return biased_split(self.bench, self.table, self.problem.size, self.scheme)

    def errors(self, ridges: Sequence[float], tuned: bool = False) -> np.ndarray:
        """Without weights, with the true ratio unless the fits are tuned, and with each ridge."""

        def trial(_: int) -> list[float]:
            split = self.split()
            (plain, true, *found), gamma = find_weights(self.bench, split, ridges=ridges)
            learner = (Regression if self.problem.is_regression else Classifier)(*split[:2], gamma)
            if tuned:
                return list(map(learner.tuned_error, [plain, *found]))
            return list(map(learner.error, [plain, true, *found]))

        return until_settled(self.bench, f"{self.problem.name} {ridges} {tuned}", trial)


def samples(bench: Bench) -> None:
    rows, repeats = [], bench.repeats(7)
    for problem in PROBLEMS:
        trials = Trials(bench, problem)
        splits = [trials.split() for _ in range(repeats)]
        sizes = [[b.mean() ** 2 / np.mean(b**2) for b in find_weights(bench, s)[0][1:]] for s in splits]
        mean_rows = f"{np.mean([len(split.train) for split in splits]):.0f}"
        rows.append([title(problem), mean_rows, rarer_class(splits), *map(percent, np.median(sizes, 0))])
    caption = f"{repeats} training samples, and each weighting's median effective size in per cent of them."
    show(caption, ["Data", "Rows", "Rarer class", *WEIGHTINGS], rows)


def fixed_penalty(bench: Bench) -> None:
    rows = [([title(p), ", ".join(p.published.split())], Trials(bench, p).errors(RIDGES)) for p in PROBLEMS]
    header = ["Data", "Talk: unweighted, true ratio, KMM"]
    show_changes("Test error and its changes, with the penalty 1.", header, WEIGHTINGS, rows)


def tuned_penalty(bench: Bench) -> None:
    rows = [([title(p)], Trials(bench, p).errors(RIDGES[::2], tuned=True)) for p in PROBLEMS]
    show_changes("The same, with each fit's penalty tuned.", ["Data"], WEIGHTINGS[1::2], rows)


def wider_selection(bench: Bench) -> None:
    rows = []
    for problem in PROBLEMS:
        if isinstance(problem.scheme, ByComponent):
            trials = Trials(bench, problem, replace(problem.scheme, widening=16))
            bench.restart(problem.name)
            rarer = rarer_class([trials.split() for _ in range(21)])
            rows.append(([title(problem), rarer], trials.errors(RIDGES[::2])))
    names = [WEIGHTINGS[0], *WEIGHTINGS[1::2]]
    show_changes("Test error and its changes, with the penalty 1.", ["Data", "Rarer class"], names, rows)
