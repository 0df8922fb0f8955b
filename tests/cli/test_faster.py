"""--bins and --landmarks against the exact test, which they equal at their finest."""

import h5py
import numpy as np
import pytest
from plain_mmd import gram, save_pair, save_table, unbiased

KERNELS = ["gaussian", "laplacian", "imq", "energy", "linear", "polynomial"]
FIGURES = ["mmd2", "mmd2_biased", "variance", "statistic"]


def normal_pair(m, n, d, shift=0.3):
    random = np.random.default_rng(m)
    return random.standard_normal((m, d)), random.standard_normal((n, d)) + shift


def with_arrays(mmdkit, *arguments):
    result = mmdkit.result(*arguments, "--out", "out", "--force")
    with h5py.File(mmdkit.folder / "out/result.h5") as file:
        return result | {name: file[name][()] for name in file}


def assert_close(found, expected, keys):
    for key in keys:
        assert found[key] == pytest.approx(expected[key], rel=1e-7, abs=1e-9), key


@pytest.mark.parametrize("kernel", KERNELS)
def test_landmarks_on_all_rows_give_the_exact_test(mmdkit, kernel):
    command = "test", *save_pair(mmdkit.folder, *normal_pair(170, 130, 7)), "--kernel", kernel
    exact = with_arrays(mmdkit, *command, "--permutations", 1100)
    found = with_arrays(mmdkit, *command, "--permutations", 1100, "--landmarks", 300)
    assert_close(found, exact, [*FIGURES, "null", "p_value"])
    assert found["approximate"] and not exact["approximate"]


@pytest.mark.parametrize(
    "design",
    [
        "--strata site --estimator biased",
        "--subject who",
        "--strata site --subject who",
        "--estimator biased",
    ],
)
def test_landmarks_honour_the_design(mmdkit, design):
    row = np.arange(90)
    who = row // 4
    name = save_table(mmdkit.folder, normal_pair(90, 1, 6)[0], group=row // 6 % 2, who=who, site=who % 3)
    command = "test", name, "--by", "group", "--ignore", "who,site", "--bandwidth", "median", *design.split()
    exact, found = with_arrays(mmdkit, *command), with_arrays(mmdkit, *command, "--landmarks", 90)
    assert_close(found, exact, [*FIGURES, "null", "p_value"])


def test_few_landmarks_keep_most_of_a_smooth_difference(mmdkit):
    x, y = normal_pair(900, 700, 4)
    command = "test", *save_pair(mmdkit.folder, x, y), "--bandwidth", 3, "--landmarks", 48
    exact = unbiased(gram(np.r_[x, y], sigma=3), np.arange(1600) < 900)
    assert mmdkit.result(*command)["mmd2"] == pytest.approx(exact, rel=0.02)
    assert "Approximate" in mmdkit.run(*command).stdout


@pytest.mark.parametrize("option", ["--landmarks", "--bins"])
@pytest.mark.parametrize("last", [1, 5])
def test_tied_labelings_count_in_the_faster_tests(mmdkit, option, last):
    inputs = save_pair(mmdkit.folder, np.full(4, 1.0), np.array([1.0, 1, 1, last]))
    assert mmdkit.result("test", *inputs, option, 8)["p_value"] == 1


@pytest.mark.parametrize("estimator", ["unbiased", "biased"])
def test_bins_of_one_row_enumerate_the_exact_null(mmdkit, estimator):
    command = "test", *save_pair(mmdkit.folder, *normal_pair(6, 5, 2)), "--estimator", estimator
    exact, found = with_arrays(mmdkit, *command), with_arrays(mmdkit, *command, "--bins", 11)
    assert found["exact"] and found["p_value"] == exact["p_value"]
    assert np.sort(found["null"]) == pytest.approx(np.sort(exact["null"]), abs=1e-14)


@pytest.mark.parametrize(("m", "n", "bins"), [(700, 450, 5), (500, 530, 40), (333, 100, 200)])
def test_bins_keep_the_estimates_and_move_whole_bins(mmdkit, m, n, bins):
    """With X at one point and Y at another, a labelling's statistic tells how many rows it moved."""
    command = "test", *save_pair(mmdkit.folder, *normal_pair(m, n, 3)), "--permutations", 19
    exact, found = with_arrays(mmdkit, *command), with_arrays(mmdkit, *command, "--bins", bins)
    assert_close(found, exact, [*FIGURES, "row_sums_x", "row_sums_y"])

    inputs = save_pair(mmdkit.folder, np.zeros(m), np.full(n, 100.0))
    found = with_arrays(mmdkit, "test", *inputs, "--bandwidth", 1, "--estimator", "biased", "--bins", bins)
    moved = np.arange(bins) * ((m + n) // bins)
    possible = 2 * (1 - moved / m - moved / n) ** 2
    assert abs(found["null"][:, None] - possible).min(1).max() < 1e-12


@pytest.mark.parametrize("faster", ["--landmarks 120", "--bins 20"])
def test_sweep_and_compare_take_them(mmdkit, faster):
    values = normal_pair(121, 1, 5)[0] + 2 * (np.arange(121) % 3 == 0)[:, None]
    name = save_table(mmdkit.folder, values, group=[*"abc" * 40, "d"])
    sweep = (
        "sweep",
        name,
        "--by",
        "group",
        "--groups",
        "a",
        "b",
        "--kernel",
        "gaussian,polynomial",
        "--grid",
        2,
    )
    for command, key in [(sweep, "sweep"), (("compare", name, "--by", "group"), "comparisons")]:
        exact, found = mmdkit.result(*command), mmdkit.result(*command, *faster.split())
        assert [row["mmd2"] for row in found[key]] == pytest.approx([row["mmd2"] for row in exact[key]])
        assert found["reject"] and found["approximate"]


@pytest.mark.parametrize(("faster", "memory"), [("--landmarks 100", "14M"), ("--bins 30", "24M")])
def test_layout_and_memory_change_no_bit(mmdkit, faster, memory):
    inputs = save_pair(mmdkit.folder, *normal_pair(4000, 3001, 5, shift=0.02))
    command = "test", *inputs, "--bandwidth", 2, "--permutations", 99, *faster.split()
    expected = mmdkit.answer(*command, "--threads", 2)
    assert mmdkit.answer(*command, "--threads", 1, ranks=3) == expected
    assert mmdkit.answer(*command, "--threads", 1, "--memory", memory) == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--bins 1", "from 2 to"),
        ("--bins 100", "only 40 rows"),
        ("--bins 3", "does not fill one bin"),
        ("--bins 8 --landmarks 8", "keep one"),
        ("--bins 8 --strata site", "too small for bins"),
        ("--landmarks 99999", "from 2 to"),
        ("--landmarks 8 --precision single", "double precision"),
        ("--landmarks 8 --null gamma", "permutation test"),
        ("--bins 8 --method hotelling", "permutation test"),
    ],
)
def test_unsuitable_choices_are_refused(mmdkit, options, words):
    row = np.arange(40)
    name = save_table(mmdkit.folder, row, group=row < 8, site=row % 2)
    assert words in mmdkit.error(2, "test", name, "--by", "group", *options.split())
