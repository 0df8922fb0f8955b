"""Writes small tables, and computes in NumPy what `mmdkit test` must find in them."""

import csv
import io

import numpy as np
import pytest
from scipy.spatial.distance import cdist

SIGMA = 7.0
QUICK = ("--bandwidth", SIGMA, "--permutations", 0)

SAMPLES = [f"s{i}" for i in range(1, 7)]
CLASSES = ["A", "B", "A", "B", "B", "A"]
GENES = ["g1", "g2", "g3", "g4"]
VALUES = np.round(np.random.default_rng(5).uniform(1, 9, (6, 4)), 2)
IS_A = np.array(CLASSES) == "A"


def mmd2(x, y, sigma=SIGMA):
    """The unbiased statistic, within the rounding of a sum of a few thousand kernel values."""

    def mean_kernel(a, b):
        kernel = np.exp(-cdist(a, b, "sqeuclidean") / (2 * sigma**2))
        return (kernel.sum() - len(a)) / (len(a) * (len(a) - 1)) if a is b else kernel.mean()

    return pytest.approx(mean_kernel(x, x) + mean_kernel(y, y) - 2 * mean_kernel(x, y), rel=1e-9, abs=1e-12)


def by_class(values=VALUES):
    return mmd2(values[IS_A], values[~IS_A])


def text(rows, separator=",", **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n", **dialect).writerows(rows)
    return out.getvalue()


def sample_rows(values=VALUES):
    return [
        ["sample", "class", *GENES],
        *([s, c, *row] for s, c, row in zip(SAMPLES, CLASSES, values, strict=True)),
    ]


def gene_rows(corner="gene"):
    return [[corner, *SAMPLES], *([gene, *column] for gene, column in zip(GENES, VALUES.T, strict=True))]


def write(mmdkit, name, content):
    """Content is bytes, text, or rows for a CSV file. Returns the name."""
    content = content if isinstance(content, (str, bytes)) else text(content)
    (mmdkit.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def dropped(result, what, index=0):
    """The names of the dropped "samples" or "features" of one input."""
    return [name for part in result["inputs"][index][f"dropped_{what}"] for name in part["names"]]


def warned(result, *words):
    return any(all(word in warning for word in words) for warning in result["warnings"])
