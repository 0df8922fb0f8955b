"""The time and memory of `associate` on more rows than a distance matrix would allow."""

from tempfile import NamedTemporaryFile

import h5py
import numpy as np
from harness import heading, mmdkit, peak_megabytes, row

ROWS = 50_000

if __name__ == "__main__":
    random = np.random.default_rng(0)
    with NamedTemporaryFile(suffix=".h5") as file:
        with h5py.File(file.name, "w") as opened:
            opened["z"] = random.standard_normal((ROWS, 64))
            opened.update(batch=random.integers(0, 4, ROWS), age=random.normal(50, 9, ROWS))
        seconds, result = mmdkit("associate", file.name, "--with", "batch", "--covariates", "age")
    heading("Work", "Result")
    work = f"`associate` of {ROWS:,} × 64 with 4 batches and a covariate, 999 permutations"
    row(work, f"{seconds:.0f} s and {peak_megabytes(result):.0f} MB")
