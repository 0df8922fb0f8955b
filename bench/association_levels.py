"""The level and the power of `associate`, in simulations. An argument sets the repetitions."""

import sys
from pathlib import Path

from harness import heading, row

sys.path.extend(str(Path(__file__).resolve().parents[1] / to) for to in ("tests/packages", "build/python"))
from association_designs import EFFECTS, HARD_NULLS, NULLS, rejections, two_tables

if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    heading("Design", "Rejected", "Null", "With `--null permutation`")
    for name, design in (NULLS | HARD_NULLS | EFFECTS).items():
        found = rejections(design, runs).values()
        # A second table takes a pass for each permutation, and has none by subject.
        permuted = {} if design[0] is two_tables else rejections(design, runs, null="permutation")
        row(
            name,
            "; ".join(f"{rate:.1%}" for rate, _ in found),
            "; ".join(dict.fromkeys(" or ".join(sorted(nulls)) for _, nulls in found)),
            "; ".join(f"{rate:.1%}" for rate, _ in permuted.values()),
        )
