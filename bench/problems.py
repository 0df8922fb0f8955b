"""Two-sample problems with known answers. Each is a function from a random generator to X and Y."""

from collections.abc import Callable

import numpy as np

Random = np.random.Generator
Pair = tuple[np.ndarray, np.ndarray]
Problem = Callable[[Random], Pair]


def four_clusters(deviation: float) -> Problem:
    """Clusters at (±20, ±20), one of which has another deviation in Y (Biggs et al. 2023)."""

    def sample(random: Random, of_corner: float) -> np.ndarray:
        signs = random.choice([-1.0, 1.0], (500, 2))
        widths = np.where((signs < 0).all(axis=1, keepdims=True), of_corner, 1.0)
        return 20 * signs + widths * random.standard_normal((500, 2))

    return lambda random: (sample(random, 1.0), sample(random, deviation))


def bumps(features: int, height: float) -> Problem:
    """The uniform density on the unit cube, and the same with smooth bumps (Biggs et al. 2023)."""

    def draw(random: Random) -> Pair:
        points = random.random((3000, features))
        quarter, place = np.divmod(4 * points, 1.0)
        profile = np.exp(1 - 1 / np.clip(4 * place * (1 - place), 1e-9, None)) * (-1) ** quarter
        block = (quarter // 2 @ 2 ** np.arange(features)).astype(int)
        excess = height * random.choice([-1, 1], 2**features)[block] * profile.prod(axis=1)
        kept = points[random.uniform(0, 1 + height, len(points)) < 1 + excess]
        return random.random((500, features)), kept[:500]

    return draw


def blobs(random: Random) -> Pair:
    """A grid of nine clusters, which are round in X and tilted in Y (Kübler et al. 2022)."""
    correlations = np.array([-20, -22, -24, -26, 0, 20, 22, 24, 26]) / 30

    def sample(tilts: np.ndarray) -> np.ndarray:
        cluster, (along, across) = random.integers(9, size=180), random.standard_normal((2, 180))
        tilted = tilts[cluster] * along + np.sqrt(1 - tilts[cluster] ** 2) * across
        return np.column_stack(np.divmod(cluster, 3)) + np.sqrt(0.03) * np.column_stack([along, tilted])

    return sample(0 * correlations), sample(correlations)


def moved(
    rows: int,
    features: int,
    change: Callable[[np.ndarray], np.ndarray],
    memory: float = 0.0,
    freedom: int = 0,
) -> Problem:
    """Normal or Student rows, and `change` of as many more. Neighbouring features correlate by `memory`."""

    def sample(random: Random) -> np.ndarray:
        values = random.standard_normal((rows, features))
        for j in range(1, features if memory else 0):
            values[:, j] = memory * values[:, j - 1] + np.sqrt(1 - memory**2) * values[:, j]
        return values * np.sqrt(freedom / random.chisquare(freedom, (rows, 1))) if freedom else values

    return lambda random: (sample(random), change(sample(random)))


def with_rare_cluster(y: np.ndarray) -> np.ndarray:
    return np.vstack([y[:15] / 2 + 4 / np.sqrt(20), y[15:]])


def with_one_correlation(y: np.ndarray) -> np.ndarray:
    return np.column_stack([y[:, 0], 0.7 * y[:, 0] + np.sqrt(1 - 0.7**2) * y[:, 1], y[:, 2:]])


GENERATED: dict[str, Problem] = {
    "null": moved(100, 16, lambda y: y),
    "mixture-wide": four_clusters(2.0),
    "mixture-narrow": four_clusters(0.6),
    "bumps-1d-low": bumps(1, 0.3),
    "bumps-1d": bumps(1, 0.4),
    "bumps-2d-low": bumps(2, 0.6),
    "bumps-2d": bumps(2, 0.8),
    "blobs": blobs,
    "variance-1.16": moved(100, 20, lambda y: np.sqrt(1.16) * y),
    "variance-1.2": moved(100, 20, lambda y: np.sqrt(1.2) * y),
    "chain": moved(100, 50, lambda y: np.sqrt(1.15) * y + 0.1, memory=0.5),
    "student": moved(100, 50, lambda y: np.sqrt(1.22) * y, memory=0.5, freedom=10),
    "shift-1": moved(100, 1, lambda y: y + 0.35),
    "shift-16": moved(100, 16, lambda y: y + 0.13),
    "shift-500": moved(50, 500, lambda y: y + 0.075),
    "five-genes": moved(30, 2000, lambda y: y + 1.1 * (np.arange(2000) < 5)),
    "one-correlation": moved(300, 10, with_one_correlation),
    "rare-cluster": moved(300, 20, with_rare_cluster),
}

# These have enough rows for bins.
LARGE: dict[str, Problem] = {
    "large-shift": moved(1500, 16, lambda y: y + 0.037),
    "large-variance": moved(1500, 16, lambda y: 1.021 * y),
    "large-one-feature": moved(1500, 16, lambda y: y + 0.125 * (np.arange(16) == 3)),
}
