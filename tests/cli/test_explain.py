"""`mmdkit explain` against the definitions in plain NumPy."""

import numpy as np
import pytest
from plain_mmd import all_labelings, centred, gram, median_distance, save_pair, save_table, unbiased


def column_kernel(column, kernel="gaussian"):
    return gram(column[:, None], kernel, median_distance(column[:, None]))


def by_name(result, key):
    return [row[key] for row in sorted(result["features"], key=lambda row: int(row["name"].lstrip("g")))]


def witness(x, y, points, kernel="gaussian", sigma=1.0):
    weights = np.r_[np.full(len(x), 1 / len(x)), np.full(len(y), -1 / len(y)), np.zeros(len(points))]
    k = gram(np.vstack([x, y, points]), kernel, sigma)
    values = k @ weights
    for i in range(len(x) + len(y)):
        others = np.arange(len(k)) != i
        values[i] = k[i, others & (weights > 0)].mean() - k[i, others & (weights < 0)].mean()
    return values


@pytest.mark.parametrize("kernel", ["gaussian", "energy", "linear", "polynomial"])
def test_witness_at_the_samples_and_at_further_points(mmdkit, kernel):
    random = np.random.default_rng(1)
    x, y, points = random.normal(size=(100, 2)), random.normal(size=(70, 2)) + 1, random.normal(size=(400, 2))
    np.save(mmdkit.folder / "points.npy", points)
    result = mmdkit.result(
        "explain", *save_pair(mmdkit.folder, x, y), "--at", "points.npy", "--kernel", kernel
    )
    found = [row["value"] for row in result["witness"] + result["witness_at"]]
    assert found == pytest.approx(
        witness(x, y, points, kernel, median_distance(np.vstack([x, y]))), abs=1e-12
    )


def test_points_are_aligned_and_prepared_as_the_samples_were(mmdkit):
    random = np.random.default_rng(2)
    z, points = random.lognormal(sigma=[1, 0.1, 2], size=(20, 3)), random.lognormal(size=(5, 3))
    in_x = np.arange(20) % 2 == 0
    name = save_table(mmdkit.folder, z, id=[f"s{i}" for i in range(20)], group=np.where(in_x, "a", "b"))
    lines = [
        "id,G2,other,g0,g1",
        *(f"p{i},{c!r},7,{a!r},{b!r}" for i, (a, b, c) in enumerate(points.tolist())),
    ]
    (mmdkit.folder / "points.csv").write_text("\n".join(lines))
    options = (
        "--by",
        "group",
        "--transform",
        "log2,zscore",
        "--top-variance",
        2,
        "--bandwidth",
        1,
        "--at",
        "points.csv",
    )
    result = mmdkit.result("explain", name, *options)

    logs = np.log2(z[:, [0, 2]])
    z, points = ((np.log2(part[:, [0, 2]]) - logs.mean(0)) / logs.std(0, ddof=1) for part in (z, points))
    assert [row["value"] for row in result["witness_at"]] == pytest.approx(
        witness(z[in_x], z[~in_x], points)[20:]
    )
    assert [(row["sample"], row["group"]) for row in result["witness"][9:11]] == [("s18", "a"), ("s1", "b")]

    (mmdkit.folder / "points.csv").write_text("g0,g1\n1,2\n")
    assert '"g2"' in mmdkit.error(3, "explain", name, *options)
    (mmdkit.folder / "points.csv").write_text("g0,g1,g2\n1,2,-3\n")
    assert "--floor" in mmdkit.error(3, "explain", name, *options)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_features_and_their_adjustments_over_all_labelings(mmdkit, kernel):
    z = np.random.default_rng(3).normal(size=(11, 6)) * [1, 10, 0.1, 1, 1, 1]
    in_x = np.arange(11) < 5
    z[in_x, :2] += [3, 15]
    kernels = [column_kernel(column, kernel) for column in z.T]
    draws = np.array([[unbiased(k, labels) for k in kernels] for labels in all_labelings(in_x)])
    p = (draws >= draws[0] - 1e-12).mean(axis=0)
    scores = (draws - draws.mean(axis=0)) / draws.std(axis=0)
    steps = p * 6 / np.array([(p <= value).sum() for value in p])
    arguments = "explain", *save_pair(mmdkit.folder, z[in_x], z[~in_x]), "--kernel", kernel

    result = mmdkit.result(*arguments)
    assert [int(row["name"]) for row in result["features"]] == list(np.argsort(-draws[0]))
    assert by_name(result, "mmd2") == pytest.approx(draws[0])
    assert by_name(result, "mean_difference") == pytest.approx(z[in_x].mean(0) - z[~in_x].mean(0))
    assert by_name(result, "p_value") == pytest.approx(p)
    assert by_name(result, "p_adjusted") == pytest.approx([steps[p >= value].min() for value in p])
    largest = (scores.max(axis=1)[:, None] >= scores[0] - 1e-9).mean(axis=0)
    assert by_name(mmdkit.result(*arguments, "--adjust", "maxt"), "p_adjusted") == pytest.approx(largest)


@pytest.mark.parametrize("design", [(), ("--strata", "site")])
def test_long_features_agree_with_the_test_of_each_alone(mmdkit, design):
    random = np.random.default_rng(4)
    z = np.column_stack(
        [random.normal(size=700) + 1.7e9, random.standard_cauchy(700), random.poisson(0.3, 700)]
    )
    in_x, site = random.random(700) < 0.6, random.integers(3, size=700)
    in_x[0] = True
    columns = {"group": np.where(in_x, "a", "b"), "site": [f"s{k}" for k in site]}
    options = "--by", "group", "--permutations", 599, "--transform", "none", *(design or ("--strata", "none"))
    result = mmdkit.result("explain", save_table(mmdkit.folder, z, **columns), *options, "--adjust", "maxt")
    # Within strata, a single feature keeps the kernel's diagonal.
    options += "--bandwidth", "median", "--estimator", "biased" if design else "unbiased"
    for j, column in enumerate(z.T):
        k = column_kernel(column)
        assert by_name(result, "mmd2")[j] == pytest.approx(unbiased(k, in_x), abs=1e-9)
        assert by_name(result, "statistic")[j] == pytest.approx(
            centred(k, in_x, site) if design else unbiased(k, in_x), abs=1e-9
        )
        alone = mmdkit.result("test", save_table(mmdkit.folder, column, "one.csv", **columns), *options)
        assert by_name(result, "p_value")[j] == alone["p_value"]


@pytest.mark.parametrize(
    ("subjects", "paired", "design"),
    [(8, False, ()), (6, True, ()), (120, False, ()), (24, False, ("--strata", "site"))],
)
def test_long_features_of_subjects_agree_with_the_test_of_each_alone(mmdkit, subjects, paired, design):
    random = np.random.default_rng(5)
    subject = np.r_[np.arange(subjects), random.integers(subjects, size=600 - subjects)]
    z = np.column_stack(
        [random.normal(size=600) + 0.1 * subject, random.standard_cauchy(600), random.poisson(0.3, 600)]
    )
    in_x = np.arange(600) % 3 == 0 if paired else subject % 2 == 0
    columns = {
        "group": np.where(in_x, "a", "b"),
        "donor": [f"d{k}" for k in subject],
        "site": [f"s{k // 2 % 3}" for k in subject],
    }
    options = "--by", "group", "--subject", "donor", "--permutations", 299, *design
    options += "--bandwidth", "median", "--transform", "none"
    result = mmdkit.result("explain", save_table(mmdkit.folder, z, **columns), *options, "--adjust", "maxt")
    for j, column in enumerate(z.T):
        alone = mmdkit.result("test", save_table(mmdkit.folder, column, "one.csv", **columns), *options)
        assert by_name(result, "p_value")[j] == alone["p_value"]
        for key in ("mmd2", "statistic", "difference", "share"):
            assert by_name(result, key)[j] == pytest.approx(alone[key], rel=1e-9, abs=1e-12)


def test_a_constant_feature_makes_no_difference(mmdkit):
    z = np.column_stack([np.arange(20.0), np.full(20, 0.1)])
    result = mmdkit.result(
        "explain", *save_pair(mmdkit.folder, z[:10], z[10:]), "--adjust", "maxt", "--select", 1
    )
    assert (by_name(result, "mmd2")[1], by_name(result, "p_adjusted")[1]) == (0, 1)
    assert result["selected"] == ["0"]


def test_selection_is_backward_elimination(mmdkit):
    random = np.random.default_rng(5)
    z, in_x = random.normal(size=(170, 33)), np.arange(170) < 70
    kept = list(range(33))
    while len(kept) > 4:
        sigma = median_distance(z[:, kept])
        left = [unbiased(gram(z[:, [k for k in kept if k != j]], sigma=sigma), in_x) for j in kept]
        kept = list(np.delete(kept, np.argsort(left)[-max(1, len(kept) // 10) :]))
    result = mmdkit.result(
        "explain", *save_pair(mmdkit.folder, z[in_x], z[~in_x]), "--select", 4, "--permutations", 0
    )
    assert result["selected"] == [str(j) for j in kept]
    assert result["features"][0]["p_value"] is None


@pytest.mark.parametrize("seed", range(3))
def test_selection_finds_two_features_that_differ_only_in_their_correlation(mmdkit, seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 200, 20))
    x[:, 11] = 0.8 * x[:, 4] + 0.6 * x[:, 11]
    y[:, 11] = -0.8 * y[:, 4] + 0.6 * y[:, 11]
    result = mmdkit.result("explain", *save_pair(mmdkit.folder, x, y), "--select", 2, "--permutations", 0)
    assert result["selected"] == ["4", "11"]


@pytest.mark.parametrize(("rows", "features"), [(20, 4200), (600, 5)])
def test_the_layout_changes_no_bit(mmdkit, rows, features):
    x, y = np.random.default_rng(6).normal(size=(2, rows // 2, features))
    arguments = (
        "explain",
        *save_pair(mmdkit.folder, x, y),
        "--select",
        3,
        "--adjust",
        "maxt",
        "--permutations",
        49,
    )
    assert mmdkit.answer(*arguments, "--threads", 2) == mmdkit.answer(*arguments, "--threads", 1, ranks=3)


def test_impossible_selections_are_refused(mmdkit):
    inputs = save_pair(mmdkit.folder, np.eye(3), np.eye(3) + 1)
    assert "3 features" in mmdkit.error(2, "explain", *inputs, "--select", 4)
    assert "one feature or more" in mmdkit.error(2, "explain", *inputs, "--select", 0)
    assert "--kernel gaussian" in mmdkit.error(2, "explain", *inputs, "--select", 1, "--kernel", "polynomial")
