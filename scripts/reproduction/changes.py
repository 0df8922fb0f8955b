"""Tables of how much each weighting changes a test error, and of whether the trials settle that."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import t

from reproduction.bench import show

VERDICTS = {"better": " ▼", "worse": " ▲", "within 5%": " ≈", "unsettled": ""}


def standard_error(values: np.ndarray) -> float:
    return values.std(ddof=1) / len(values) ** 0.5 if len(values) > 1 else np.nan


def mean_text(values: np.ndarray, sign: str = "") -> str:
    return f"{values.mean():{sign}.3f}" + (f" ± {standard_error(values):.3f}" if len(values) > 1 else "")


def verdict(plain: np.ndarray, weighted: np.ndarray) -> str:
    """By the 95% interval of the paired change."""
    change = weighted - plain
    reach = t.ppf(0.975, len(change) - 1) * standard_error(change)
    if abs(change.mean()) > reach:
        return "better" if change.mean() < 0 else "worse"
    return "within 5%" if abs(change.mean()) + reach <= 0.05 * plain.mean() else "unsettled"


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
        lines.append([*cells, mean_text(plain), *changes])
    gap = [""] * len(header)
    counts = (
        ", ".join(str(list(column).count(name)) for name in VERDICTS) for column in np.transpose(verdicts)
    )
    lines.append([f"Rows {', '.join(VERDICTS)}", *gap, *counts])
    lines.append(["Mean ratio to unweighted", *gap, *(f"{ratio:.2f}" for ratio in np.mean(ratios, axis=0))])
    show(caption, [*header, "Unweighted", *weightings], lines)
