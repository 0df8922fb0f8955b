"""Maximum Mean Discrepancy: two-sample tests, column matching and reweighting.

Each command of mmdkit is a function of its name. Its inputs are arrays, sparse matrices, data frames, AnnData
objects or paths, with one sample in each row, and its options are keywords:

>>> result = mmdkit.test(frame, by="class", strata="site")
>>> result.p_value
"""

from typing import Any

from ._commands import FUNCTIONS
from ._core import version as __version__
from ._errors import Error, MmdkitWarning
from ._result import Result

globals().update(FUNCTIONS)
__all__ = ["Error", "KernelMeanMatching", "MmdkitWarning", "Result", "ReweightedEstimator", "__version__"]
__all__ += FUNCTIONS


def _load_estimator(name: str) -> Any:
    """The estimators are loaded when first used, since scikit-learn takes a second to import."""
    if name not in ("KernelMeanMatching", "ReweightedEstimator"):
        raise AttributeError(f"module 'mmdkit' has no attribute {name!r}")
    from . import _estimator

    return getattr(_estimator, name)


globals()["__getattr__"] = _load_estimator


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
