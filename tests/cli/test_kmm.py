"""`mmdkit kmm` against hand calculations, SciPy's solvers and the optimality conditions."""

import csv

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from tabular import warned

KERNELS = {
    "gaussian": lambda a, b, sigma: np.exp(-cdist(a, b, "sqeuclidean") / (2 * sigma**2)),
    "laplacian": lambda a, b, sigma: np.exp(-cdist(a, b) / sigma),
    "imq": lambda a, b, sigma: (1 + cdist(a, b, "sqeuclidean") / sigma**2) ** -0.5,
    "energy": lambda a, b, sigma: -cdist(a, b),
    "linear": lambda a, b, sigma: a @ b.T,
    "polynomial": lambda a, b, sigma: (1 + a @ b.T) ** 2,
}


def shifted(m, n, d, seed=0, shift=0.5):
    random = np.random.default_rng(seed)
    return random.standard_normal((m, d)), 0.8 * random.standard_normal((n, d)) + shift


def save(mmdkit, x, y):
    np.save(mmdkit.folder / "x.npy", x)
    np.save(mmdkit.folder / "y.npy", y)
    return "kmm", "x.npy", "y.npy"


def save_table(mmdkit, name, x, labels=None):
    with open(mmdkit.folder / name, "w", newline="") as file:
        header = [f"f{k}" for k in range(x.shape[1])]
        rows = [[f"{name[:2]}{i}", *row] for i, row in enumerate(x.tolist())]
        if labels is not None:
            header, rows = [*header, "y"], [[*row, label] for row, label in zip(rows, labels, strict=True)]
        csv.writer(file).writerows([["id", *header], *rows])
    return name


def read_table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


class Program:
    """The objective of a result's options, written out with dense matrices."""

    def __init__(self, x, y, result):
        self.kernel = lambda a, b: KERNELS[result["kernel"]["name"]](a, b, result["kernel"]["bandwidth"])
        options, self.m = result["options"], len(x)
        self.cap, self.epsilon = options["max_weight"], options["epsilon"]
        self.ridge = options["ridge"]
        self.matrix = (self.kernel(x, x) + self.ridge * np.eye(self.m)) / self.m**2
        self.linear, self.constant = self.kernel(x, y).mean(1) / self.m, self.kernel(y, y).mean()

    def value(self, b):
        return b @ (self.matrix @ b - 2 * self.linear) + self.constant

    def gradient(self, b):
        return 2 * (self.matrix @ b - self.linear)

    def minimum(self):
        limits = [{"type": "ineq", "fun": lambda b, s=s: self.epsilon - s * (b.mean() - 1)} for s in (1, -1)]
        found = minimize(
            lambda b: self.m * self.value(b),
            np.full(self.m, min(1, self.cap)),
            jac=lambda b: self.m * self.gradient(b),
            bounds=[(0, self.cap)] * self.m,
            constraints=limits if self.epsilon else {"type": "eq", "fun": lambda b: b.mean() - 1},
            method="SLSQP",
            options={"ftol": 1e-14, "maxiter": 2000},
        )
        return self.value(found.x)

    def lower_bound(self, b):
        """Convexity bounds the objective by a separable function, which any multiplier bounds in turn."""
        slope, curvature = self.gradient(b), self.ridge / self.m**2

        def moves(multiplier):
            return np.clip(-(slope + multiplier) / (2 * curvature + 1e-200), -b, self.cap - b)

        def room(multiplier):
            return self.m * (1 + np.sign(multiplier) * self.epsilon) - b.sum()

        low, high = -1e3, 1e3
        for _ in range(120):
            middle = (low + high) / 2
            low, high = (middle, high) if moves(middle).sum() > room(middle) else (low, middle)
        move = moves(low)
        return self.value(b) + (slope + low) @ move + curvature * move @ move - low * room(low)

    def check(self, result):
        """The weights are feasible, the figures are theirs, and the gap is what the conditions give."""
        b = np.array(result["weights"])
        assert b.min() >= 0 and b.max() <= self.cap
        assert abs(b.mean() - 1) <= self.epsilon + 1e-12
        close = {"rel": 1e-9, "abs": 1e-12}
        assert result["objective"] == pytest.approx(self.value(b), **close)
        assert result["objective_before"] == pytest.approx(self.value(np.ones(self.m)), **close)
        assert result["mmd2"] == pytest.approx(self.value(b) - self.ridge * b @ b / self.m**2, **close)
        assert result["effective_sample_size"] == pytest.approx(b.sum() ** 2 / (b @ b))
        assert result["duality_gap"] == pytest.approx(
            self.value(b) - self.lower_bound(b), rel=1e-3, abs=1e-11
        )
        assert result["converged"] == (
            result["duality_gap"] <= result["tolerance"] * result["objective_before"]
        )


@pytest.mark.parametrize("ridge", [0, 0.1])
@pytest.mark.parametrize(("epsilon", "cap"), [(0, 1000), (0, 1.5), (0.02, 1000), (0.5, 3), (0.3, 0.8)])
def test_objective_agrees_with_a_general_solver(mmdkit, ridge, epsilon, cap):
    x, y = shifted(40, 30, 3)
    options = ("--ridge", ridge, "--epsilon", epsilon, "--max-weight", cap, "--tolerance", 1e-8)
    result = mmdkit.result(*save(mmdkit, x, y), "--bandwidth", 1.5, *options)
    program = Program(x, y, result)
    program.check(result)
    assert result["objective"] == pytest.approx(program.minimum(), abs=1e-7 * result["objective_before"])


@pytest.mark.parametrize("seed", range(24))
def test_random_problems_meet_the_optimality_conditions(mmdkit, seed):
    random = np.random.default_rng(seed)
    kernel = list(KERNELS)[seed % len(KERNELS)]
    x, y = shifted(random.choice([2, 47, 145, 600]), random.integers(1, 300), random.choice([1, 3, 40]), seed)
    if seed % 5 == 0:
        x, y = x.round(), y.round()
    options = {
        "--kernel": kernel,
        "--ridge": random.choice([0, 1e-3, 0.1, 10]),
        "--max-weight": random.choice([1.2, 5, 1000]),
        "--epsilon": 0 if kernel == "energy" else random.choice([0, 0, 0.1]),
    }
    result = mmdkit.result(*save(mmdkit, x, y), *(word for option in options.items() for word in option))
    Program(x, y, result).check(result)


@pytest.mark.parametrize(("cap", "expected"), [(1000, (0.25, 4)), (2, (0.75, 2))])
def test_weights_undo_the_shares_of_two_clusters_as_far_as_the_cap_allows(mmdkit, cap, expected):
    command = save(mmdkit, np.repeat([0.0, 10.0], [80, 20]), np.repeat([0.0, 10.0], [20, 80]))
    result = mmdkit.result(*command, "--bandwidth", 1, "--ridge", 0, "--max-weight", cap)
    assert result["weights"] == pytest.approx(np.repeat(expected, [80, 20]), abs=1e-3)
    assert result["share_at_max"] == (0.2 if cap == 2 else 0)


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_equal_samples_keep_equal_weights(mmdkit, ridge):
    x, _ = shifted(333, 1, 4)
    result = mmdkit.result(*save(mmdkit, x, x[::-1]), "--ridge", ridge)
    assert (result["weights"], result["iterations"], result["converged"]) == ([1] * 333, 0, True)
    assert not warned(result, "overlap") and result["mmd2"] < 1e-15


@pytest.mark.parametrize("bandwidth", [1, "median"])
def test_distant_samples_get_a_warning(mmdkit, bandwidth):
    x, y = shifted(60, 50, 1, shift=100)
    result = mmdkit.result(*save(mmdkit, x, y), "--bandwidth", bandwidth)
    assert np.mean(result["weights"]) == pytest.approx(1)
    assert warned(result, "overlap")


def test_all_rows_form_one_problem(mmdkit):
    x, y = shifted(1001, 200, 2)
    result = mmdkit.result(*save(mmdkit, x, y))
    assert len(result["weights"]) == 1001 and result["warnings"] == []
    Program(x, y, result).check(result)


def test_many_narrow_rows_meet_the_optimality_conditions(mmdkit):
    """Most of their pairs go through the series, and those of the distant rows through passes."""
    x, y = shifted(4300, 4200, 2)
    x[::100] *= 5
    result = mmdkit.result(*save(mmdkit, x + 1000, y + 1000), "--bandwidth", 2, "--ridge", 10)
    Program(x + 1000, y + 1000, result).check(result)
    # One pass over the training rows alone has 465 tiles.
    assert result["iterations"] > 0 and result["run"]["tiles"][0] < 465 * (2 + result["iterations"]) / 2


def test_dropped_rows_keep_their_place(mmdkit):
    x, y = shifted(699, 100, 3)
    gaps = np.arange(16) * 43
    x[gaps, 1] = np.nan
    inputs = save_table(mmdkit, "train.csv", x), save_table(mmdkit, "test.csv", y)
    result = mmdkit.result("kmm", *inputs, "--missing", "drop-samples", "--out", "out")
    assert [i for i, weight in enumerate(result["weights"]) if weight is None] == list(gaps)
    table = read_table(mmdkit.folder / "out/weights.tsv")
    assert [row["sample"] for row in table] == [f"tr{i}" for i in range(699)]
    assert [None if row["weight"] == "NA" else float(row["weight"]) for row in table] == result["weights"]


def test_balance_is_the_standardised_mean_difference(mmdkit):
    x, y = (np.c_[rows * [1e-6, 1e6] + [0, 1e9], np.ones(len(rows))] for rows in shifted(700, 90, 2))
    result = mmdkit.result(*save(mmdkit, x, y))
    spread = np.sqrt((x[:, :2].var(0, ddof=1) + y[:, :2].var(0, ddof=1)) / 2)
    for key, weights in [("before", None), ("after", result["weights"])]:
        expected = (np.average(x, 0, weights) - y.mean(0))[:2] / spread
        found = [row[key] for row in result["balance"]]
        assert found[:2] == pytest.approx(expected, abs=1e-9) and found[2] is None


def test_a_few_heavy_rows_get_a_warning(mmdkit):
    x, y = shifted(300, 100, 2, shift=2.5)
    assert warned(mmdkit.result(*save(mmdkit, x, y)), "a few rows carry")


def test_the_iteration_limit_leaves_feasible_weights(mmdkit):
    x, y = shifted(400, 300, 6)
    result = mmdkit.result(*save(mmdkit, x, y), "--ridge", 0, "--max-iterations", 2, "--out", "out", code=5)
    assert (result["converged"], result["iterations"]) == (False, 2)
    assert result["objective"] < result["objective_before"]
    Program(x, y, result).check(result)
    assert len(read_table(mmdkit.folder / "out/weights.tsv")) == 400


@pytest.mark.parametrize(
    "options",
    [
        "--max-weight 0.5",
        "--ridge -1",
        "--epsilon -0.1",
        "--epsilon 0.1 --kernel energy",
        "--tolerance -1",
        "--landmarks 1",
        "--learner svc",
        "--kernel precomputed",
    ],
)
def test_bad_options_are_refused_before_any_file_is_read(mmdkit, options):
    named = options.split()[0].replace("--learner", "--label")
    assert named in mmdkit.error(2, "kmm", "absent.csv", "absent2.csv", *options.split())


def test_differing_features_are_refused(mmdkit):
    assert "feature" in mmdkit.error(3, *save(mmdkit, np.eye(9, 3), np.eye(9, 4)))


@pytest.mark.parametrize(
    ("shape", "options", "memory"),
    [
        ((1700, 300, 8), "--bandwidth 2 --ridge 0", "30M"),
        ((1200, 200, 40), "--bandwidth 6", "25M"),
        ((9000, 500, 5), "--bandwidth 2 --landmarks 96", "12M"),
        ((9000, 5000, 2), "--bandwidth 1.5", "50M"),
    ],
)
def test_layout_and_memory_change_no_bit(mmdkit, shape, options, memory):
    command = *save(mmdkit, *shifted(*shape)), *options.split()
    expected = mmdkit.answer(*command, "--threads", 2)
    assert mmdkit.answer(*command, "--threads", 1, ranks=3) == expected
    assert mmdkit.answer(*command, "--threads", 1, "--memory", memory) == expected


def test_landmarks_on_all_rows_solve_the_exact_problem(mmdkit):
    x, y = shifted(120, 80, 6)
    result = mmdkit.result(*save(mmdkit, x, y), "--bandwidth", 2, "--landmarks", 200)
    Program(x, y, result).check(result)
    assert result["approximate"]


def test_few_landmarks_remove_most_of_the_exact_difference(mmdkit):
    x, y = shifted(1500, 1000, 4)
    command = *save(mmdkit, x, y), "--landmarks", 64
    result = mmdkit.result(*command)
    assert Program(x, y, result).value(np.array(result["weights"])) < 0.02 * result["objective_before"]
    assert "Approximate" in mmdkit.run(*command).stdout


def learn(mmdkit, x, labels, y, *options):
    """The result, and the predictions with equal weights and with the result's."""
    inputs = (
        save_table(mmdkit, "train.csv", x, labels[: len(x)]),
        save_table(mmdkit, "test.csv", y, labels[len(x) :]),
    )
    result = mmdkit.result("kmm", *inputs, "--label", "y", "--out", "out", *options)
    assert result["d"] == x.shape[1]
    table = read_table(mmdkit.folder / "out/predictions.tsv")
    weights = {"unweighted": np.ones(len(x)), "weighted": np.array(result["weights"])}
    return result, [(key, b, np.array([row[key] for row in table])) for key, b in weights.items()]


def test_least_squares_agrees_with_numpy(mmdkit):
    x, y = (np.c_[rows + 1e4, rows.sum(1)] for rows in shifted(200, 50, 2))
    labels = np.sin(np.r_[x, y][:, 2])
    result, fits = learn(mmdkit, x, labels, y, "--learner", "least-squares")
    design = np.c_[np.ones(250), np.r_[x, y][:, :2] - 1e4]
    for key, b, found in fits:
        slopes = np.linalg.lstsq(design[:200] * np.sqrt(b)[:, None], labels[:200] * np.sqrt(b), rcond=None)[0]
        assert found.astype(float) == pytest.approx(design[200:] @ slopes, abs=1e-8)
        assert result["learner"][key] == pytest.approx(np.mean((design[200:] @ slopes - labels[200:]) ** 2))


@pytest.mark.parametrize("kernel", ["gaussian", "energy"])
def test_ridge_regression_solves_its_linear_system(mmdkit, kernel):
    x, y = shifted(150, 40, 3)
    labels = np.sin(np.r_[x, y].sum(1)) + 100
    result, fits = learn(mmdkit, x, labels, y, "--penalty", 0.3, "--kernel", kernel)
    assert result["learner"]["name"] == "ridge"
    gram = Program(x, y, result).kernel
    for _, b, found in fits:
        system = np.r_[np.c_[b[:, None] * gram(x, x) + 0.3 * np.eye(150), b], [np.r_[np.ones(150), 0]]]
        solution = np.linalg.solve(system, np.r_[b * labels[:150], 0])
        assert found.astype(float) == pytest.approx(gram(y, x) @ solution[:-1] + solution[-1], abs=1e-6)


def test_classifier_agrees_with_a_general_solver(mmdkit):
    x, y = shifted(60, 200, 2)
    rows = np.r_[x, y]
    signs = np.sign(rows[:, 0] - rows[:, 1] ** 2 + 0.5 * np.sin(50 * rows[:, 0]))
    labels = np.where(signs > 0, "yes", "no")
    result, fits = learn(mmdkit, x, labels, y, "--penalty", 0.2)
    gram, s = Program(x, y, result).kernel, signs[:60]
    matrix = gram(x, x) * np.outer(s, s)
    for key, b, found in fits:
        caps = np.maximum(b / 0.2, 1e-12)
        alpha = minimize(
            lambda a: a @ matrix @ a / 2 - a.sum(),
            np.zeros(60),
            jac=lambda a: matrix @ a - 1,
            bounds=[(0, cap) for cap in caps],
            constraints={"type": "eq", "fun": lambda a: a @ s},
            method="SLSQP",
            options={"ftol": 1e-12, "maxiter": 1000},
        ).x
        free = (alpha > 1e-5) & (alpha < caps - 1e-5)
        margins = gram(y, x) @ (alpha * s) + np.median((s - gram(x, x) @ (alpha * s))[free])
        clear = abs(margins) > 0.01
        assert list(found[clear]) == list(np.where(margins > 0, "yes", "no")[clear])
        assert result["learner"][key] == np.mean(found != labels[60:])


def test_several_classes_are_predicted_for_rows_without_labels(mmdkit):
    centres = np.array([[0, 0], [9, 0], [0, 9]])
    x, y = (rows + centres[np.arange(len(rows)) % 3] for rows in shifted(90, 30, 2))
    inputs = (
        save_table(mmdkit, "train.csv", x, ["a", "b", "c"] * 29 + ["NA"] * 3),
        save_table(mmdkit, "test.csv", y),
    )
    learner = mmdkit.result("kmm", *inputs, "--label", "y", "--out", "out")["learner"]
    assert (learner["scored_rows"], learner["weighted"]) == (0, None)
    assert [row["weighted"] for row in read_table(mmdkit.folder / "out/predictions.tsv")] == [
        "a",
        "b",
        "c",
    ] * 10


def test_a_label_that_is_no_number_is_named(mmdkit):
    name = save_table(mmdkit, "all.csv", np.eye(6, 2), [1, 2, 3, "4o", 5, 6])
    assert '"4o"' in mmdkit.error(3, "kmm", name, "--split", 0.5, "--label", "y", "--learner", "ridge")


def test_toy_regression_of_shimodaira(mmdkit):
    """A line fitted to x^3 - x has a mean test error of about 0.31, and 0.10 with the true density ratio."""
    errors = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        rows = np.r_[random.normal(0.5, 0.5, 100), random.normal(0, 0.3, 100)]
        labels = rows**3 - rows + random.normal(0, 0.3, 200)
        inputs = (
            save_table(mmdkit, f"{k}.csv", rows[k : k + 100, None], labels[k : k + 100]) for k in (0, 100)
        )
        learner = mmdkit.result("kmm", *inputs, "--label", "y", "--learner", "least-squares")["learner"]
        errors.append((learner["unweighted"], learner["weighted"]))
    unweighted, weighted = np.mean(errors, 0)
    # Three standard errors of a mean over 30 trials.
    assert unweighted == pytest.approx(0.31, abs=0.05)
    assert weighted == pytest.approx(0.10, abs=0.015)
