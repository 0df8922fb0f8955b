"""Kernel mean matching: the toy regression, the breast-cancer schemes, and the table of 23 problems."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from reproduction.bench import Bench, show

ERROR_NAMES = ["Unweighted", "KMM, ridge 0", "KMM, ridge 0.1"]
# From the rows, with the label last, each one's chance of being selected.
Scheme = Callable[[np.ndarray], np.ndarray]


def errors(bench: Bench, train: np.ndarray, test: np.ndarray, *options: object) -> list[float]:
    """A learner's test error under each of ERROR_NAMES. The label is the last column."""
    inputs = bench.save("train", train), bench.save("test", test), "--label", train.shape[1] - 1
    plain, ridged = (bench.run("kmm", *inputs, *options, "--ridge", ridge)["learner"] for ridge in (0, 0.1))
    return [plain["unweighted"], plain["weighted"], ridged["weighted"]]


def mean_and_error(trials: Sequence[Any]) -> list[str]:
    """Each column's mean, with its standard error if there are several trials."""
    columns = np.transpose(trials)
    if len(trials) == 1:
        return [f"{column[0]:.3f}" for column in columns]
    return [f"{column.mean():.3f} ± {column.std(ddof=1) / len(column) ** 0.5:.3f}" for column in columns]


def toy(bench: Bench) -> None:
    def draw(mean: float, deviation: float) -> np.ndarray:
        x = bench.random.normal(mean, deviation, 100)
        return np.column_stack([x, x**3 - x + bench.random.normal(0, 0.3, 100)])

    trials = []
    for _ in range(bench.repeats(100)):
        train, test = draw(0.5, 0.5), draw(0, 0.3)
        x, y = train.T
        ratio = np.exp((x - 0.5) ** 2 / (2 * 0.5**2) - x**2 / (2 * 0.3**2))
        misses = np.polyval(np.polyfit(x, y, 1, w=ratio**0.5), test[:, 0]) - test[:, 1]
        trials.append([*errors(bench, train, test, "--learner", "least-squares"), np.mean(misses**2)])
    show(
        f"Mean squared test error in {len(trials)} trials.",
        [*ERROR_NAMES, "True ratio"],
        [mean_and_error(trials)],
    )


def biased_split(bench: Bench, table: np.ndarray, size: int, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
    """A selection from `size` random rows, and the other rows. It is drawn again if it lacks a class."""
    while True:
        pool, test = np.split(bench.random.permutation(table), [size])
        train = pool[bench.random.random(size) < scheme(pool)]
        labels, counts = np.unique(train[:, -1], return_counts=True)
        if len(labels) > 2 or np.sum(counts > 1) == 2:
            return train, test


def by_feature(feature: int) -> Scheme:
    return lambda rows: np.where(rows[:, feature] <= 5, 0.2, 0.8)


def by_all_features(rows: np.ndarray) -> np.ndarray:
    closeness = np.exp(-((rows[:, :-1] - rows[:, :-1].mean(axis=0)) ** 2).sum(axis=1) / 20)
    return closeness / closeness.max()


def by_class(rows: np.ndarray) -> np.ndarray:
    """The lower label is the rarely selected one. Among the breast-cancer rows it is the majority."""
    return np.where(rows[:, -1] == rows[:, -1].min(), 0.1, 0.9)


def breast_cancer(bench: Bench) -> None:
    table, repeats = bench.table("kmm/breast_cancer_wisconsin"), bench.repeats(18)
    settings: list[tuple[str, float, list[Scheme]]] = [
        ("One feature", 0.25, [by_feature(j) for j in range(9)])
    ]
    settings += [("All features", share, [by_all_features]) for share in (0.1, 0.3, 0.5)]
    settings += [("Labels", share, [by_class]) for share in (0.1, 0.3, 0.5)]
    rows = []
    for name, share, schemes in settings:
        splits = [
            biased_split(bench, table, round(share * len(table)), schemes[trial % len(schemes)])
            for trial in range(repeats)
        ]
        trials = [errors(bench, *split, "--learner", "svc", "--gamma", 0.1) for split in splits]
        rows.append([name, f"{share:.0%}", *mean_and_error(trials)])
    show(f"Test error in {repeats} trials.", ["Bias on", "Training share", *ERROR_NAMES], rows)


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


def by_component(count: int) -> Scheme:
    def scheme(rows: np.ndarray) -> np.ndarray:
        features = standardised(rows[:, :-1])
        axis = np.linalg.eigh(features.T @ features)[1][:, -1]
        place = features @ axis * np.sign(axis[np.argmax(abs(axis))])
        span = place.mean() - place.min()
        log_density = -((place - place.min() - span / 3) ** 2) / (2 * span / 8)
        return with_expected_count(lambda a: np.exp(np.minimum(0, a + log_density)), count)

    return scheme


class Problem(NamedTuple):
    name: str
    file: str
    size: int
    scheme: Scheme
    # The talk's errors without weights, with importance sampling and with KMM.
    published: str
    classes: tuple[int, ...] = ()


PROBLEMS = [
    Problem("Abalone*", "abalone", 2000, by_label(853), "1.00 1.1 0.6"),
    Problem("CA housing*", "california_housing", 16512, by_label(3470), "2.29 1.72 1.24"),
    Problem("Delta ailerons (1)*", "delta_ailerons", 4000, by_label(1678), "0.51 0.51 0.401"),
    Problem("Ailerons*", "ailerons", 7154, by_label(925), "1.50 0.7 1.2"),
    Problem("Haberman (1)", "haberman", 150, by_label(52), "0.50 0.37 0.30"),
    Problem("USPS 6 v 8 (1)", "usps_3689", 500, by_class, "0.13 0.1 0.1", (6, 8)),
    Problem("USPS 3 v 9 (1)", "usps_3689", 500, by_class, "0.016 0.012 0.013", (3, 9)),
    Problem("Bank8FM*", "bank8fm", 4500, by_component(654), "0.5 0.45 0.47"),
    Problem("Bank32nh*", "bank32nh", 4500, by_component(740), "23 19 19"),
    Problem("cpu-act*", "cpu_act", 4000, by_component(1462), "10 4.0 1.9"),
    Problem("cpu-small*", "cpu_small", 4000, by_component(1488), "9 4.0 2.0"),
    Problem("Delta ailerons (2)*", "delta_ailerons", 4000, by_component(634), "2 1.5 1.7"),
    Problem("Boston housing*", "boston_housing", 300, by_component(108), "0.8 0.74 0.76"),
    Problem("kin8nm*", "kin8nm", 5000, by_component(428), "0.85 0.81 0.81"),
    Problem("puma8nh*", "puma8nh", 4499, by_component(823), "1.1 0.77 0.83"),
    Problem("Haberman (2)", "haberman", 150, by_component(90), "0.27 0.39 0.25"),
    Problem("USPS 6 v 8 (2)", "usps_3689", 500, by_component(156), "0.23 0.23 0.16", (6, 8)),
    Problem("USPS 6 v 8 (3)", "usps_3689", 500, by_component(104), "0.54 0.5 0.16", (6, 8)),
    Problem("USPS 3 v 9 (2)", "usps_3689", 500, by_component(252), "0.46 0.5 0.2", (3, 9)),
    Problem("Breast cancer", "breast_cancer_wisconsin", 280, by_component(96), "0.05 0.036 0.033"),
    Problem("Pima diabetes", "pima_diabetes", 200, by_component(97), "0.32 0.30 0.30"),
    Problem("Ionosphere", "ionosphere", 150, by_component(64), "0.32 0.31 0.28"),
    Problem("German credit", "german_credit_numeric", 400, by_component(214), "0.283 0.282 0.280"),
]


def benchmarks(bench: Bench) -> None:
    tables = {file: bench.table(f"kmm/{file}") for file in {problem.file for problem in PROBLEMS}}
    rows = []
    for number, problem in enumerate(PROBLEMS, 1):
        table, regression = tables[problem.file], problem.name.endswith("*")
        if problem.classes:
            table = table[np.isin(table[:, -1], problem.classes)]
        trials = []
        for _ in range(bench.repeats(3 if regression else 10)):
            train, test = biased_split(bench, table, problem.size, problem.scheme)
            found = errors(
                bench, train, test, "--transform", "zscore", "--learner", "ridge" if regression else "svc"
            )
            trials.append(np.divide(found, test[:, -1].var() if regression else 1))
        name = problem.name.replace("*", r"\*")
        rows.append(
            [f"{number}. {name}", len(trials), ", ".join(problem.published.split()), *mean_and_error(trials)]
        )
    caption = "Test error, or for the starred regressions the mean squared error over the labels' variance."
    show(caption, ["Data", "Trials", "Talk: unweighted, true ratio, KMM", *ERROR_NAMES], rows)
