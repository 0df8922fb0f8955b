"""The time and memory of `associate` on more rows than a distance matrix would allow."""

from tempfile import NamedTemporaryFile

import h5py
import numpy as np
from harness import heading, mmdkit, peak_megabytes, row

ROWS = 20_000
WORK = {
    "One pass, for comparison": "test {0}:/z --by sex --permutations 0",
    "A batch of 8 levels, age and sex": "associate {0}:/z --with batch,age,sex",
    "Two tables": "associate {0}:/z --with-data {0}:/second",
}

if __name__ == "__main__":
    random = np.random.default_rng(0)
    with NamedTemporaryFile(suffix=".h5") as file:
        with h5py.File(file.name, "w") as opened:
            opened["z"], opened["second"] = random.standard_normal((2, ROWS, 50))
            opened.update(batch=random.integers(0, 8, ROWS), sex=random.integers(0, 2, ROWS))
            opened["age"] = random.normal(50, 9, ROWS)
        heading(f"Work on {ROWS:,} × 50", "Result")
        for work, line in WORK.items():
            seconds, result = mmdkit(*line.format(file.name).split(), repeats=3)
            row(work, f"{seconds:.2f} s and {peak_megabytes(result):.0f} MB")
