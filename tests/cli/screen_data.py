"""Simulated screens, for the tests of `screen` and for bench/screen_validity.py."""

import h5py
import numpy as np


def save_screen(path, values, **columns):
    with h5py.File(path, "w") as file:
        file["z"] = values
        for name, column in columns.items():
            file[name] = np.asarray(column).astype("S")
    return f"{path}:/z"


def simulate(seed, groups, controls, sizes, hits=0, shift=1.0, features=5, lane_effect=0.0, donors=0):
    """Group 0 is the control, and groups 1 to `hits` are shifted. Each group favours some of four lanes.

    With donors, each has its own mean, and so has each donor's sample of each group.
    """
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups + 1), [controls, *random.integers(*sizes, groups, endpoint=True)])
    shares = np.vstack([np.full(4, 0.25), random.dirichlet(np.full(4, 2.0), groups)])
    lane = (random.random(len(group))[:, None] > shares.cumsum(axis=1)[group][:, :3]).sum(axis=1)
    values = random.standard_normal((len(group), features))
    values += lane_effect * random.standard_normal((4, features))[lane]
    values[:, 0] += shift * ((group > 0) & (group <= hits))
    columns = {"group": group, "lane": lane, "guide": random.integers(0, max(2, controls // 25), len(group))}
    if donors:
        donor = columns["donor"] = np.arange(len(group)) % donors
        values += random.standard_normal((donors, features))[donor]
        values += 0.4 * random.standard_normal((groups + 1, donors, features))[group, donor]
    return values, columns


def error_rates(result, hits):
    """The share of the null groups with p <= 0.05, the share of false discoveries, and the power."""
    tests = [test for test in result["tests"] if test["status"] == "ok"]
    is_null = np.array([int(test["group"]) > hits for test in tests])
    small = np.array([test["p_value"] <= 0.05 for test in tests])
    found = np.array([bool(test["reject"]) for test in tests])
    return (
        small[is_null].mean(),
        found[is_null].sum() / max(1, found.sum()),
        found[~is_null].sum() / max(1, hits),
    )
