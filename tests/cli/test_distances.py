"""The distances against SciPy's, and the kernels that go with them against their formulas."""

import numpy as np
import pytest
from plain_mmd import save_pair, save_table, unbiased
from pytest import approx
from scipy.spatial.distance import cdist
from scipy.special import gamma, kv
from scipy.stats import gmean

DISTANCES = {
    "manhattan": lambda z: cdist(z, z, "cityblock"),
    "cosine": lambda z: np.sqrt(2 * cdist(z, z, "cosine").clip(0)),
    "correlation": lambda z: np.sqrt(2 * cdist(z, z, "correlation").clip(0)),
    "bray-curtis": lambda z: cdist(z, z, "braycurtis"),
    "jaccard": lambda z: cdist(z > 0, z > 0, "jaccard"),
}


def counts(rows, features, seed=0):
    random = np.random.default_rng(seed)
    return random.poisson(random.uniform(0.5, 3, features), (rows, features)) * random.uniform(
        1, 2, (rows, 1)
    )


def distances(name, z):
    r = DISTANCES[name](z)
    np.fill_diagonal(r, 0)
    return r


def median_of(r):
    return np.median(r[np.triu(r, 1) > 0])


@pytest.mark.parametrize("name", DISTANCES)
def test_each_distance_is_scipys_on_every_instruction_set_and_in_pieces(mmdkit, name):
    z, in_x = counts(170, 1100), np.arange(170) < 75
    r = distances(name, z)
    arguments = "test", *save_pair(mmdkit.folder, z[in_x], z[~in_x]), "--distance", name, "--permutations", 19
    expected = approx(unbiased(np.exp(-(r**2) / (2 * median_of(r) ** 2)), in_x), abs=1e-13)
    result = mmdkit.answer(*arguments)
    assert (result["mmd2"], result["kernel"]["bandwidth"]) == (expected, approx(median_of(r), rel=1e-13))
    assert mmdkit.answer(*arguments, "--simd", "portable")["mmd2"] == expected
    assert mmdkit.answer(*arguments, "--precision", "single")["mmd2"] == approx(result["mmd2"], abs=1e-6)
    assert mmdkit.answer(*arguments, "--memory", "9M", "--threads", 1, ranks=2) == result


@pytest.mark.parametrize("name", DISTANCES)
def test_every_route_to_a_distance_agrees_with_the_matrix_of_them(mmdkit, name):
    z = counts(36, 40)
    z[5] = z[0]
    r, group = distances(name, z), list("abc" * 12)
    r[0, 5] = r[5, 0] = 0
    rows = save_table(mmdkit.folder, z, group=group), "--by", "group", "--distance", name
    given = save_table(mmdkit.folder, r, "r.csv", group=group), "--by", "group", "--distance", "precomputed"
    pair = "--groups", "a", "c", "--kernel", "laplacian"
    for command, options, value_of in [
        ("test", (*pair, "--estimator", "linear"), lambda result: result["statistic"]),
        ("sweep", pair, lambda result: [point["mmd2"] for point in result["sweep"]]),
        ("compare", (), lambda result: [one["mmd2"] for one in result["comparisons"]]),
        ("explain", pair, lambda result: [sample["value"] for sample in result["witness"]]),
        ("study", (*pair, "--size", 5, "--repeats", 9), lambda result: result["study"][0]["same_rejected"]),
    ]:
        found = [value_of(mmdkit.result(command, *source, *options)) for source in (rows, given)]
        assert found[0] == approx(found[1], abs=1e-11), command
    exact = mmdkit.result("test", *rows, *pair)["mmd2"]
    assert mmdkit.result("test", *rows, *pair, "--landmarks", 24)["mmd2"] == approx(exact, abs=1e-6)


@pytest.mark.parametrize("name", ["correlation", "bray-curtis"])
def test_a_shared_control_has_the_same_distances(mmdkit, name):
    z, group = counts(420, 30), np.array(["a"] * 10 + ["b"] * 10 + ["control"] * 400)
    table = save_table(mmdkit.folder, z, group=group)
    options = "--control", "control", "--distance", name, "--kernel", "energy", "--permutations", 99
    for test in mmdkit.result("screen", table, "--by", "group", *options)["tests"]:
        rows = np.isin(group, [test["group"], "control"])
        assert test["mmd2"] == approx(
            unbiased(-distances(name, z[rows]), group[rows] != "control"), abs=1e-12
        )


def test_proportions_and_centred_log_ratios(mmdkit):
    z, in_x = counts(20, 5) + 1, np.arange(20) < 9
    inputs = save_pair(mmdkit.folder, z[in_x], z[~in_x])
    for name, moved in [
        ("proportions", z / z.sum(1)[:, None]),
        ("clr", np.log(z / gmean(z, axis=1)[:, None])),
    ]:
        result = mmdkit.result("test", *inputs, "--transform", name, "--kernel", "energy")
        assert result["mmd2"] == approx(unbiased(-cdist(moved, moved), in_x), abs=1e-13)
    table = save_table(mmdkit.folder, [[1, 2], [3, 0], [1, 1], [2, 5]], group="aabb")
    message = mmdkit.error(3, "test", table, "--by", "group", "--transform", "clr")
    assert '"g1" is 0' in message and "--floor" in message


def test_weights_minimise_the_objective_of_the_chosen_distance(mmdkit):
    z = counts(50, 12)
    inputs = save_pair(mmdkit.folder, z[:30], z[30:])
    result = mmdkit.result(
        "kmm", *inputs, "--distance", "bray-curtis", "--kernel", "laplacian", "--bandwidth", 1
    )
    c = np.r_[np.array(result["weights"]) / 30, np.full(20, -1 / 20)]
    assert result["mmd2"] == approx(c @ np.exp(-distances("bray-curtis", z)) @ c, abs=1e-10)
    assert result["mmd2"] < result["mmd2_before"]


def test_the_further_kernels_follow_their_definitions(mmdkit):
    z, in_x = counts(30, 4), np.arange(30) < 14
    inputs, r = save_pair(mmdkit.folder, z[in_x], z[~in_x]), cdist(z, z)

    def matern(nu):
        s = np.sqrt(2 * nu) * r.clip(1e-30) / 2.5
        return 2 ** (1 - nu) / gamma(nu) * s**nu * kv(nu, s)

    for options, k in [
        ("matern32 --bandwidth 2.5", matern(1.5)),
        ("matern52 --bandwidth 2.5", matern(2.5)),
        ("matern52 --bandwidth 1e-150", np.eye(30)),
        ("squared", -(r**2) / 2),
        ("polynomial --degree 3 --gamma 0.25", (z @ z.T / 4 + 1) ** 3),
    ]:
        result = mmdkit.result("test", *inputs, "--kernel", *options.split())
        assert result["mmd2"] == approx(unbiased(k, in_x), rel=1e-10, abs=1e-14), options
    assert (result["options"]["gamma"], result["kernel"]["formula"]) == (0.25, "(1 + 0.25 x.y)^3")


def test_a_row_without_a_distance_is_named(mmdkit):
    for name, row, words in [
        ("cosine", [0, 0, 0], "is 0 in every feature"),
        ("jaccard", [0, 0, 0], "is 0 in every feature"),
        ("correlation", [2, 2, 2], "one value in every feature"),
        ("bray-curtis", [1, -4, 2], 'has -4 for "g1"'),
    ]:
        table = save_table(mmdkit.folder, [[1, 2, 3], row, [3, 1, 1], [2, 5, 1]], id="stuv", group="aabb")
        message = mmdkit.error(3, "test", table, "--by", "group", "--distance", name)
        assert 'sample "t"' in message and words in message
    table = save_table(mmdkit.folder, np.eye(4), group="aabb")
    assert "from itself is 0" in mmdkit.error(3, "test", table, "--by", "group", "--distance", "precomputed")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("test --kernel linear", "no function of a distance"),
        ("test --landmarks 4", "use --kernel laplacian or energy"),
        ("test --null hoeffding", "positive definite"),
        ("test --method fr-wolf", "leave out --distance"),
        ("study --size 3 --methods mmd,hotelling", "leave out --distance"),
        ("explain --select 1", "leave out --distance"),
        ("kmm", "positive definite"),
    ],
)
def test_a_distance_is_refused_where_it_makes_no_sense(mmdkit, line, words):
    command, *options = line.split()
    inputs = save_pair(mmdkit.folder, counts(8, 9), counts(8, 9, 1))
    assert words in mmdkit.error(2, command, *inputs, "--distance", "bray-curtis", *options)
