"""What the baselines share: tiles that stay in cache, a thread for each core, and distances as a product."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

CORES = len(os.sched_getaffinity(0))
TILE = 256


def on_all_cores(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    # An OpenMP build of OpenBLAS keeps its thread count for each calling thread.
    with threadpool_limits(1), ThreadPoolExecutor(CORES, initializer=lambda: threadpool_limits(1)) as pool:
        return list(pool.map(work, items))


def factors(z: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """Matrices L and R with L @ R.T = -gamma * squared distances."""
    norms = -gamma * np.einsum("ij,ij->i", z, z)[:, None]
    ones = np.ones_like(norms)
    return np.hstack([z, norms, ones]), np.hstack([2 * gamma * z, ones, norms])


def strip_forms(k: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """One strip's part of v'Kv for each column v, without K's diagonal.

    The strip starts at that diagonal, and so do the vectors. It is overwritten.
    """
    rows = len(k)
    k[:, :rows] = np.triu(k[:, :rows], 1)
    return 2 * np.einsum("ij,ij->j", k @ vectors, vectors[:rows])


def sum_strips(of_strip: Callable[[int], Any], rows: int) -> np.ndarray:
    """`of_strip` takes a strip's first row."""
    return np.sum(on_all_cores(of_strip, range(0, rows, TILE)), axis=0)
