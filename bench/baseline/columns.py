"""Column matching."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .tiling import on_all_cores


def match_columns(x: np.ndarray, y: np.ndarray) -> float:
    """The total cost at bandwidth 1, by quadrature of the kernel's spectrum: linear in the rows."""
    columns = np.ascontiguousarray(np.hstack([x, y]).T)
    step = 2 * np.pi / (np.ptp(columns) + 8.5)
    order = np.arange(int(8.5 / step) + 2)
    weight = np.where(order, 2, 1) * step * np.exp(-((order * step) ** 2) / 2) / np.sqrt(2 * np.pi)

    def embed(column: np.ndarray) -> list[complex]:
        base, power, means = np.exp(1j * step * column), np.ones(len(column), complex), []
        for _ in order:
            means.append(power.mean())
            power *= base
        return means

    features = np.array(on_all_cores(embed, columns))
    gram, p = ((features * weight) @ features.conj().T).real, x.shape[1]
    cost = gram.diagonal()[:p, None] + gram.diagonal()[p:] - 2 * gram[:p, p:]
    return cost[linear_sum_assignment(cost)].sum()
