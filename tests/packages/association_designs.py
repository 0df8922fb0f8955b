"""Simulated designs for the level and power of `associate`, which bench/association_levels.py runs too."""

import numpy as np
import pandas as pd

import mmdkit as mk


def groups(random, sizes, widths=None, features=20, shift=0.0):
    group = np.repeat(np.arange(len(sizes)), sizes)
    values = random.normal(size=(len(group), features)) * np.array(widths or [1] * len(sizes))[group, None]
    return values + shift * (group == 0)[:, None], {"group": group}, {"with_": "group", "permanova": True}


def confounded(random, rows, features, width=1.0, shift=0.0):
    """The state is three times as common in one batch, which is shifted, and `width` times as wide."""
    batch = np.arange(rows) % 2
    state = (np.arange(rows) // 2 % 4 == 0) == batch
    values = random.normal(size=(rows, features)) * np.where(batch, width, 1)[:, None]
    values += batch[:, None] + shift * state[:, None]
    return values, {"state": state, "batch": batch}, {"with_": "state", "covariates": "batch"}


def wider_in_one_batch(random):
    """The state varies mostly in the wide batch."""
    batch = np.arange(60) % 2
    state = np.where(batch, np.arange(60) // 2 % 2, np.arange(60) < 6)
    values = random.normal(size=(60, 20)) * (1 + batch)[:, None] + batch[:, None]
    return (
        values,
        {"state": state, "batch": batch},
        {"with_": "state", "covariates": "batch", "permanova": True},
    )


def wider_with_age(random):
    age = random.uniform(0, 1, 60)
    values = random.normal(size=(60, 20)) * (1 + 2 * age)[:, None] + age[:, None]
    columns = {"state": random.random(60) < 0.5 * age + 0.05, "age": age}
    columns["state"][:2] = True, False
    return values, columns, {"with_": "state", "covariates": "age", "permanova": True}


def visits(random, subjects, times=4, cells=1, drop_outs=True):
    """Subjects differ, and so do their visits; neither group nor time has an effect."""
    last = random.integers(2, times + 1, subjects) if drop_outs else np.full(subjects, times)
    last[:2] = times
    subject, time = np.nonzero(np.arange(times) < last[:, None])
    means = random.normal(size=(subjects, 20))[subject] + random.normal(size=(len(subject), 20))
    values = np.repeat(means, cells, 0) + random.normal(size=(cells * len(means), 20))
    columns = {"group": subject % 2, "time": time, "who": subject}
    columns = {name: np.repeat(column, cells) for name, column in columns.items()}
    return values, columns, {"with_": "group*time", "subject": "who"}


def unequal_replicates(random, strata=False):
    subject = np.repeat(np.arange(26), [2] * 6 + [20] * 20)
    values = random.normal(size=(26, 20))[subject] + 2 * random.normal(size=(len(subject), 20))
    columns = {"group": subject < 6, "who": subject} | ({"site": subject % 2} if strata else {})
    return values, columns, {"with_": "group", "subject": "who", "strata": "site" if strata else None}


def pairs(random, count):
    pair = np.arange(2 * count) // 2
    values = 2 * random.normal(size=(count, 20))[pair] + random.normal(size=(2 * count, 20))
    return values, {"arm": np.arange(2 * count) % 2, "pair": pair}, {"with_": "arm", "strata": "pair"}


def two_tables(random, rows, shared_batch=False, replicates=1, link=0.0, features=20):
    batch, subject = np.arange(rows) % 3, np.arange(rows) // replicates
    first, second = random.normal(size=(2, rows, features)) + shared_batch * batch[:, None]
    options = {"covariates": "batch"} if shared_batch else {}
    if replicates > 1:
        first, second = np.array([first, second]) + random.normal(size=(2, rows, features))[:, subject]
        options["subject"] = "who"
    columns = {
        name: column for name, column in (("batch", batch), ("who", subject)) if name in options.values()
    }
    return first, columns, options | {"with_data": second + link * first}


# Each design's name, its function, and that function's arguments.
NULLS = {
    "10 against 40, the 10 twice as wide": (groups, [10, 40], [2, 1]),
    "10 against 40, the 40 twice as wide": (groups, [10, 40], [1, 2]),
    "Confounded with a batch, 16 × 20": (confounded, 16, 20),
    "Confounded with a batch, 30 × 500": (confounded, 30, 500),
    "A term that varies mostly in a batch twice as wide": (wider_in_one_batch,),
    "A term that goes with an age along which the spread triples": (wider_with_age,),
    "8 subjects × 4 times, with drop-outs": (visits, 8),
    "20 subjects × 4 times, with drop-outs": (visits, 20),
    "10 subjects × 2 times × 20 replicates": (visits, 10, 2, 20),
    "6 subjects of 2 rows against 20 of 20": (unequal_replicates,),
    "The same in two strata": (unequal_replicates, True),
    "40 pairs as strata": (pairs, 40),
    "Two tables of 40 rows": (two_tables, 40),
    "Two tables with a shared batch": (two_tables, 40, True),
    "Two tables of 10 subjects × 4 rows": (two_tables, 40, False, 4),
    "Two tables of 10 subjects × 4 rows of 200 features": (two_tables, 40, False, 4, 0.0, 200),
    "4 against 4": (groups, [4, 4]),
    "Three groups of 3": (groups, [3, 3, 3]),
    "5 against 20": (groups, [5, 20]),
    "3 against 47": (groups, [3, 47]),
    "4 subjects × 4 times × 5 replicates": (visits, 4, 4, 5, False),
    "8 pairs as strata": (pairs, 8),
}
# Here the level is known to be off.
HARD_NULLS = {
    "5 against 20, the 5 twice as wide": (groups, [5, 20], [2, 1]),
    "10 against 40 of 1,000 features, the 10 twice as wide": (groups, [10, 40], [2, 1], 1000),
    "3 against 47, the 3 twice as wide": (groups, [3, 47], [2, 1]),
}
EFFECTS = {
    "20 against 20, shifted": (groups, [20, 20], None, 20, 0.25),
    "Confounded with a batch, shifted": (confounded, 40, 20, 1.0, 0.3),
    "Two related tables of 40 rows": (two_tables, 40, False, 1, 0.3),
    "Two related tables of 20 rows of 500 features": (two_tables, 20, False, 1, 0.4, 500),
}


def rejections(design, runs, **more):
    """For each term, the fraction of seeded runs that reject it, and the nulls that were used."""
    make, *arguments = design
    random, found = np.random.default_rng(0), []
    for seed in range(runs):
        values, columns, options = make(random, *arguments)
        sheet = pd.DataFrame(columns) if columns else None
        result = mk.associate(
            values, sheet=sheet, seed=seed, permutations=199, threads=1, quiet=True, **options, **more
        )
        found += result.to_dict()["terms"]
    by_term = pd.DataFrame(found).groupby("name", sort=False)
    return {name: (np.mean(terms["reject"].eq(True)), set(terms["null"])) for name, terms in by_term}
