"""The definitions in plain NumPy, which the two-sample commands are checked against."""

import itertools

import h5py
import numpy as np
from scipy.spatial.distance import cdist, pdist


def save_pair(folder, x, y, name="pair.h5"):
    with h5py.File(folder / name, "w") as file:
        file["x"], file["y"] = x, y
    return f"{name}:/x", f"{name}:/y"


def save_table(folder, values, name="table.csv", **columns):
    values = np.asarray(values, float).reshape(len(values), -1)
    lines = [",".join([*columns, *(f"g{k}" for k in range(values.shape[1]))])]
    for i, row in enumerate(values.tolist()):
        lines.append(",".join([*(str(column[i]) for column in columns.values()), *map(repr, row)]))
    (folder / name).write_text("\n".join(lines) + "\n")
    return name


def median_distance(z):
    distances = pdist(z)
    return np.median(distances[distances > 0])


def gram(z, kernel="gaussian", sigma=1.0):
    r = cdist(z, z)
    return {
        "gaussian": lambda: np.exp(-(r**2) / (2 * sigma**2)),
        "laplacian": lambda: np.exp(-r / sigma),
        "imq": lambda: (1 + r**2 / sigma**2) ** -0.5,
        "energy": lambda: -r,
        "linear": lambda: z @ z.T,
        "polynomial": lambda: (1 + z @ z.T) ** 2,
    }[kernel]()


def unbiased(k, in_x):
    def off_diagonal_mean(rows):
        block = k[np.ix_(rows, rows)]
        return (block.sum() - np.trace(block)) / (len(block) * (len(block) - 1))

    return off_diagonal_mean(in_x) + off_diagonal_mean(~in_x) - 2 * k[np.ix_(in_x, ~in_x)].mean()


def centred(k, in_x, strata=None):
    """Without strata, the biased MMD^2."""
    c = centred_labels(in_x, strata)
    return c @ k @ c / (c @ c) ** 2


def u_centred(k, strata=None):
    """U-centred within each stratum, and doubly centred between two."""
    strata = np.zeros(len(k)) if strata is None else np.asarray(strata)
    u = np.zeros_like(k)
    for a, b in itertools.product(np.unique(strata), repeat=2):
        at = np.ix_(strata == a, strata == b)
        block, n = k[at], np.sum(strata == a)
        if a != b:
            u[at] = block - block.mean(0) - block.mean(1)[:, None] + block.mean()
        elif n > 2:
            sums = block.sum(0) - block.diagonal()
            u[at] = block - (sums + sums[:, None]) / (n - 2) + sums.sum() / ((n - 1) * (n - 2))
    np.fill_diagonal(u, 0)
    return u


def centred_labels(in_x, strata=None):
    strata = np.zeros(len(in_x)) if strata is None else np.asarray(strata)
    return in_x - np.array([in_x[strata == stratum].mean() for stratum in strata])


def within_strata(k, in_x, strata):
    c = centred_labels(in_x, strata)
    return c @ u_centred(k, strata) @ c


def studentised(k, in_x, strata=None, subjects=None):
    """The statistic of units. The two units of one subject count only in the centring."""
    c, u = centred_labels(in_x, strata), u_centred(k, strata)
    if subjects is not None:
        u[np.equal.outer(subjects, subjects)] = 0
    return c @ u @ c / np.sqrt(c**2 @ u**2 @ c**2)


def jackknife_parts(k, in_x):
    """What each of the two samples adds to the variance."""
    parts = []
    for side in (in_x, ~in_x):
        kept = [np.arange(len(k)) != i for i in np.flatnonzero(side)]
        values = np.array([unbiased(k[np.ix_(rest, rest)], in_x[rest]) for rest in kept])
        parts.append((len(values) - 1) * values.var())
    return parts


def jackknife(k, in_x):
    return sum(jackknife_parts(k, in_x))


def all_labelings(in_x, blocks=None):
    """Every labelling that keeps the number of X in each block."""
    blocks = np.zeros(len(in_x)) if blocks is None else np.asarray(blocks)
    members = [np.flatnonzero(blocks == block) for block in np.unique(blocks)]
    for choice in itertools.product(*(itertools.combinations(rows, in_x[rows].sum()) for rows in members)):
        yield np.isin(np.arange(len(in_x)), list(itertools.chain(*choice)))


def exact_p(statistic, in_x, blocks=None):
    return np.mean([statistic(labels) >= statistic(in_x) - 1e-12 for labels in all_labelings(in_x, blocks)])
