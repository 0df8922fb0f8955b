"""The level and the false discovery rate of `screen`, in simulations. An argument sets the repetitions."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import mmdkit

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/cli"))
from screen_data import error_rates, save_screen, simulate

GROUPS, HITS = 400, 40
UNEQUAL: dict[str, Any] = {"controls": 2000, "sizes": (5, 200)}
LANES = UNEQUAL | {"lane_effect": 0.5}
DONORS: dict[str, Any] = {"controls": 1200, "sizes": (48, 96), "donors": 12}
SETTINGS = [
    ("Groups of 5 to 200", UNEQUAL, "--strata none"),
    ("Lane effects, ignored", LANES, "--strata none"),
    ("Lane effects", LANES, ""),
    ("Donors, as strata", DONORS, "--strata donor"),
    ("Donors", DONORS, "--strata none --subject donor"),
    ("Donors", DONORS, "--strata none --subject donor --replicates 4"),
]

if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    with tempfile.TemporaryDirectory() as scratch:
        for name, setting, options in SETTINGS:
            rates = []
            for seed in range(repeats):
                values, columns = simulate(seed, GROUPS, hits=HITS, **setting)
                cells = save_screen(Path(scratch, "cells.h5"), values, **columns)
                line = "--by", "group", "--control", 0, "--seed", seed
                rates.append(error_rates(mmdkit("screen", cells, *line, *options.split())[1], HITS))
            means, errors = np.mean(rates, axis=0), np.std(rates, axis=0, ddof=1) / np.sqrt(repeats)
            figures = zip(["level", "false discoveries", "power"], means, errors, strict=True)
            print(
                name,
                options,
                *(f"{what} {mean:.1%} ± {error:.1%};" for what, mean, error in figures),
                flush=True,
            )
