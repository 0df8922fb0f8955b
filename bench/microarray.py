"""`test`, `study` and `explain` on the prostate data, 102 samples of 12,600 genes, beside plain NumPy."""

import os
from pathlib import Path

import numpy as np
from harness import best_of, heading, mmdkit, row

PERMUTATIONS = 999


def labelings(random: np.random.Generator, in_x: np.ndarray) -> np.ndarray:
    """One column for each, the observed one first."""
    return np.column_stack([in_x, random.permuted(np.tile(in_x, (PERMUTATIONS, 1)), axis=1).T]).astype(float)


def p_value(squared: np.ndarray, labels: np.ndarray) -> float:
    distances = squared[np.triu_indices(len(squared), 1)]
    kernel = np.exp(squared / (-2 * np.median(distances[distances > 0] if distances.any() else 1)))
    np.fill_diagonal(kernel, 0)
    m = labels[:, 0].sum()
    n = len(labels) - m
    within_x = ((kernel @ labels) * labels).sum(axis=0)
    across = kernel.sum(axis=0) @ labels - within_x
    within_y = kernel.sum() - within_x - 2 * across
    draws = within_x / (m * (m - 1)) + within_y / (n * (n - 1)) - 2 * across / (m * n)
    return np.mean(draws >= draws[0] - 1e-12)


def numpy_study(values: np.ndarray, in_x: np.ndarray) -> float:
    """The power, from 100 tests of each kind on distances that are computed once."""
    random, gram = np.random.default_rng(0), values @ values.T
    squared = np.diag(gram)[:, None] + np.diag(gram) - 2 * gram
    x, y = np.flatnonzero(in_x), np.flatnonzero(~in_x)
    subsamples = [random.permutation(x)[:50] for _ in range(100)]
    subsamples += [np.r_[random.permutation(x)[:25], random.permutation(y)[:25]] for _ in range(100)]
    p = [p_value(squared[np.ix_(rows, rows)], labelings(random, np.arange(50) < 25)) for rows in subsamples]
    return float(np.mean(np.array(p[100:]) <= 0.05))


def numpy_features(values: np.ndarray, in_x: np.ndarray) -> float:
    """The fraction of the genes with p <= 0.05."""
    labels = labelings(np.random.default_rng(0), in_x)
    return float(np.mean([p_value((gene[:, None] - gene) ** 2, labels) <= 0.05 for gene in values.T]))


def main(path: Path) -> None:
    cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
    values, in_x = cells[:, 2:].astype(float), cells[:, 1] == cells[0, 1]

    heading("Work", "Result")
    row("`test`, from a gzipped CSV", f"{mmdkit('test', path, '--by', 'class', repeats=3)[0]:.2f} s")

    ours, result = mmdkit("study", path, "--by", "class", repeats=3)
    theirs, power = best_of(3, lambda: numpy_study(values, in_x))
    row(
        "`study`, 100 repetitions",
        f"{ours:.2f} s, power {result['study'][0]['different_rejected']:.2f}; "
        f"NumPy {theirs:.2f} s without reading, power {power:.2f}",
    )

    ours, result = mmdkit("explain", path, "--by", "class")
    theirs, fraction = best_of(1, lambda: numpy_features(values[:, ::10], in_x))
    found = np.mean([feature["p_value"] <= 0.05 for feature in result["features"]])
    row(
        f"`explain`, every gene, {PERMUTATIONS} permutations",
        f"{ours:.1f} s, {found:.0%} with p ≤ 0.05; NumPy {theirs:.1f} s for every tenth gene, {fraction:.0%}",
    )


if __name__ == "__main__":
    if "MMDKIT_DATA" in os.environ:
        main(Path(os.environ["MMDKIT_DATA"], "microarray/prostate_singh2002.csv.gz"))
    else:
        print("skipped: MMDKIT_DATA is not set")
