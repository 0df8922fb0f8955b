"""Kernel mean matching, by accelerated projected gradient on a stored matrix."""

import numpy as np
from scipy.linalg.blas import dsymv

from .tiling import factors

MAX_WEIGHT = 1000.0
TOLERANCE = 1e-4


def gram(a: np.ndarray, b: np.ndarray, sigma: float) -> np.ndarray:
    k = factors(a, 0.5 / sigma**2)[0] @ factors(b, 0.5 / sigma**2)[1].T
    return np.exp(k, out=k)


def project(v: np.ndarray) -> np.ndarray:
    """The nearest feasible weights, by safeguarded Newton steps."""
    low, high, shift = v.min() - MAX_WEIGHT, v.max(), v.mean() - 1
    for _ in range(100):
        point = np.clip(v - shift, 0, MAX_WEIGHT)
        excess = point.sum() - len(v)
        if abs(excess) < 1e-10 * len(v):
            break
        low, high = (shift, high) if excess > 0 else (low, shift)
        shift += excess / max(int(np.count_nonzero((point > 0) & (point < MAX_WEIGHT))), 1)
        if not low < shift < high:
            shift = (low + high) / 2
    return point


def largest_curvature(k: np.ndarray) -> float:
    """Among the directions that keep the sum, by power iteration."""
    v = np.random.default_rng(2).standard_normal(len(k))
    for _ in range(12):
        v = dsymv(1.0, k.T, v - v.mean())
        v -= v.mean()
        curvature = float(np.linalg.norm(v))
        v /= curvature
    return curvature


def duality_gap(w: np.ndarray, gradient: np.ndarray, ridge: float) -> float:
    if ridge:
        move = project(w - gradient / ridge) - w
        return float(-2 * gradient @ move - ridge * move @ move)
    full, rest = divmod(len(w), int(MAX_WEIGHT))
    least = np.sort(gradient)[: full + 1]
    return float(2 * (gradient @ w - MAX_WEIGHT * least[:full].sum() - rest * least[full]))


def mean_matching(x: np.ndarray, y: np.ndarray, sigma: float, ridge: float) -> float:
    """The objective at its minimum, as a fraction of that of equal weights."""
    m, k = len(x), gram(x, x, sigma)
    kappa, constant = m * gram(x, y, sigma).mean(1), m * m * gram(y, y, sigma).mean()
    step = 1 / (1.05 * largest_curvature(k) + ridge)

    def gradient_at(w: np.ndarray) -> np.ndarray:
        return dsymv(1.0, k.T, w) + ridge * w - kappa

    def objective(w: np.ndarray, gradient: np.ndarray) -> float:
        return float(w @ (gradient - kappa) + constant)

    w = ahead = np.ones(m)
    g = g_ahead = gradient_at(w)
    start, t = objective(w, g), 1.0
    while True:
        w_next = project(ahead - step * g_ahead)
        g_next = gradient_at(w_next)
        if duality_gap(w_next, g_next, ridge) <= TOLERANCE * start:
            return objective(w_next, g_next) / start
        t = 1.0 if g_ahead @ (w_next - w) > 0 else t
        t_next = (1 + np.sqrt(1 + 4 * t * t)) / 2
        push = (t - 1) / t_next
        ahead, g_ahead = w_next + push * (w_next - w), g_next + push * (g_next - g)
        w, g, t = w_next, g_next, t_next
