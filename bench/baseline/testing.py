"""Tests between samples. Each computes all its permuted statistics, and returns the observed one."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.blas import dsyrk, dtrmm
from scipy.spatial.distance import cdist

from .tiling import TILE, factors, on_all_cores, strip_forms, sum_strips


def signs(n: int, permutations: int) -> np.ndarray:
    """Columns: the observed labelling, the permuted ones, then all ones."""
    s = np.tile(np.repeat([1.0, -1.0], n), (permutations + 2, 1))
    np.random.default_rng(1).permuted(s[1:-1], axis=1, out=s[1:-1])
    s[-1] = 1
    return np.ascontiguousarray(s.T)


def observed_mmd2(forms: np.ndarray, n: int) -> np.ndarray:
    signed, total = forms[..., 0], forms[..., -1]
    return (total + signed) / (2 * n * (n - 1)) - (total - signed) / (2 * n * n)


def statistic(x: np.ndarray, y: np.ndarray, sigma: float) -> float:
    def kernel_sum(pair: tuple[np.ndarray, np.ndarray]) -> float:
        a, b = pair
        left, right = factors(a, 0.5 / sigma**2)[0], factors(b, 0.5 / sigma**2)[1]
        buffer, ones, total = np.empty(TILE * TILE), np.ones(TILE), 0.0
        for i in range(0, len(a), TILE):
            for j in range(i if a is b else 0, len(b), TILE):
                p, q = left[i : i + TILE], right[j : j + TILE]
                k = buffer[: len(p) * len(q)].reshape(len(p), len(q))
                np.exp(np.matmul(p, q.T, out=k), out=k)
                total += (2 if a is b and j > i else 1) * (k @ ones[: len(q)]).sum()
        return total

    xy, xx, yy = on_all_cores(kernel_sum, [(x, y), (x, x), (y, y)])
    n = len(x)
    return (xx + yy - 2 * n) / (n * (n - 1)) - 2 * xy / n**2


def permutation_test(x: np.ndarray, y: np.ndarray, sigmas: Sequence[float], permutations: int) -> np.ndarray:
    left, right = factors(np.vstack([x, y]), 1.0)
    s = signs(len(x), permutations)

    def of_strip(i: int) -> list[np.ndarray]:
        minus_d2 = left[i : i + TILE] @ right[i:].T
        k = minus_d2 if len(sigmas) == 1 else np.empty_like(minus_d2)
        return [
            strip_forms(np.exp(np.multiply(minus_d2, 0.5 / sigma**2, out=k), out=k), s[i:])
            for sigma in sigmas
        ]

    return observed_mmd2(sum_strips(of_strip, len(s)), len(x))


def wide_test(x: np.ndarray, y: np.ndarray, sigma: float, permutations: int) -> np.ndarray:
    k = dsyrk(-2.0, np.vstack([x, y]).T, trans=1)
    norms = -0.5 * k.diagonal()
    k += norms
    k += norms[:, None]
    np.median(k[:1000, :1000][np.triu_indices(1000, 1)])  # The cost of choosing a bandwidth.
    np.exp(np.multiply(k, -0.5 / sigma**2, out=k), out=k)
    np.fill_diagonal(k, 0)
    s = signs(len(x), permutations)
    return observed_mmd2(np.einsum("ij,ij->j", dtrmm(2.0, k, s.T, side=1).T, s), len(x))


def bray_curtis_test(x: np.ndarray, y: np.ndarray, permutations: int) -> np.ndarray:
    z, s = np.vstack([x, y]), signs(len(x), permutations)
    forms = sum_strips(lambda i: strip_forms(-cdist(z[i : i + TILE], z[i:], "braycurtis"), s[i:]), len(s))
    return observed_mmd2(forms, len(x))


def association(z: np.ndarray, batch: np.ndarray, age: np.ndarray, sigma: float, permutations: int) -> float:
    """The share of the variation that batch explains after a linear term in age."""
    left, right = factors(z, 0.5 / sigma**2)
    nuisance = np.linalg.qr(np.column_stack([np.ones(len(z)), age]))[0]

    def residual(columns: np.ndarray) -> np.ndarray:
        return columns - nuisance @ (nuisance.T @ columns)

    term, random = residual(np.eye(batch.max() + 1)[batch][:, 1:]), np.random.default_rng(1)
    bases = [
        np.linalg.qr(residual(random.permutation(term) if b else term))[0] for b in range(permutations + 1)
    ]
    draws = np.hstack([*bases, nuisance[:, :1]])
    forms = 1 + sum_strips(lambda i: strip_forms(np.exp(left[i : i + TILE] @ right[i:].T), draws[i:]), len(z))
    return forms[: term.shape[1]].sum() / (len(z) - forms[-1])


def screen_distances(z: np.ndarray, group: np.ndarray) -> list[float]:
    """Each group's energy distance from group 0. Unlike the others, it permutes nothing."""

    def mean_distance(a: np.ndarray, right: np.ndarray, pairs: int) -> float:
        left, total = factors(a, -1.0)[0], 0.0
        for j in range(0, len(right), 2 * TILE):
            squared = left @ right[j : j + 2 * TILE].T
            total += np.sqrt(np.abs(squared, out=squared), out=squared).sum()
        return total / pairs

    control, *others = np.split(z, np.flatnonzero(np.diff(group)) + 1)
    n, right = len(control), factors(control, -1.0)[1]
    within = float(sum_strips(lambda i: mean_distance(control[i : i + TILE], right, n * (n - 1)), n))

    def distance(a: np.ndarray) -> float:
        own = mean_distance(a, factors(a, -1.0)[1], len(a) * (len(a) - 1))
        return 2 * mean_distance(a, right, len(a) * n) - within - own

    return on_all_cores(distance, others)
