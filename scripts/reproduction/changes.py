"""Tables of how much each weighting changes a test error, and of whether the trials settle that."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.stats import t

from reproduction.bench import Bench, show

VERDICTS = {"better": " ▼", "worse": " ▲", "within 5%": " ≈", "unsettled": ""}
# The trials are looked at after each doubling. Over all looks, a 99% interval errs about 5% of the time.
LOOKS, CONFIDENCE = (8, 16, 32, 64, 128, 256, 512), 0.99


def standard_error(values: np.ndarray) -> float:
    return values.std(ddof=1) / len(values) ** 0.5 if len(values) > 1 else np.nan


def mean_text(values: np.ndarray, sign: str = "") -> str:
    return f"{values.mean():{sign}.3f}" + (f" ± {standard_error(values):.3f}" if len(values) > 1 else "")


def verdict(plain: np.ndarray, weighted: np.ndarray) -> str:
    """By the interval of the paired change."""
    change = weighted - plain
    reach = t.ppf((1 + CONFIDENCE) / 2, len(change) - 1) * standard_error(change)
    if abs(change.mean()) > reach:
        return "better" if change.mean() < 0 else "worse"
    return "within 5%" if abs(change.mean()) + reach <= 0.05 * plain.mean() else "unsettled"


def until_settled(bench: Bench, name: str, trial: Callable[[int], Sequence[float]]) -> np.ndarray:
    """Each trial's error without weights and with each weighting, up to the first look that settles all."""
    bench.restart(name)
    trials: list[Sequence[float]] = []
    for count in [bench.chosen_repeats] if bench.chosen_repeats else LOOKS:
        trials += map(trial, range(len(trials), count))
        plain, *others = np.transpose(trials)
        if all(verdict(plain, other) != "unsettled" for other in others):
            break
    return np.array(trials)


def show_changes(
    caption: str,
    header: Sequence[str],
    weightings: Sequence[str],
    rows: Sequence[tuple[Sequence[object], np.ndarray]],
) -> None:
    """A row has its leading cells, and each trial's error without weights and with each weighting."""
    lines, verdicts, ratios = [], [], []
    for cells, errors in rows:
        plain, *others = errors.T
        verdicts.append([verdict(plain, other) for other in others])
        ratios.append([other.mean() / plain.mean() for other in others])
        changes = (mean_text(other - plain, "+") + VERDICTS[verdict(plain, other)] for other in others)
        lines.append([*cells, len(plain), mean_text(plain), *changes])
    gap = [""] * (len(header) + 1)
    counts = (
        ", ".join(str(list(column).count(name)) for name in VERDICTS) for column in np.transpose(verdicts)
    )
    lines.append([f"Rows {', '.join(VERDICTS)}", *gap, *counts])
    lines.append(["Mean ratio to unweighted", *gap, *(f"{ratio:.2f}" for ratio in np.mean(ratios, axis=0))])
    show(caption, [*header, "Trials", "Unweighted", *weightings], lines)
