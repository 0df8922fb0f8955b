"""Kernel mean matching on 100,000 rows of 8 features a side, exactly and on landmarks."""

import tempfile

from harness import mmdkit, normal_pair, peak_megabytes

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        inputs = normal_pair(scratch, 100_000, 8, shift=0.5)
        for name, options in [("exact", ""), ("256 landmarks", "--landmarks 256")]:
            seconds, result = mmdkit(
                "kmm", *inputs, "--tolerance", "1e-4", "--memory", "1G", *options.split()
            )
            print(
                f"{name}: {result['iterations']} iterations, {seconds:.1f} s, {peak_megabytes(result):.0f} MB"
            )
