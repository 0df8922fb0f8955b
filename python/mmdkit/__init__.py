"""Maximum Mean Discrepancy: two-sample tests, column matching and reweighting.

Each command of mmdkit is a function of its name. Its inputs are arrays, sparse matrices, data frames, AnnData
objects or paths, with one sample in each row, and its options are keywords:

>>> result = mmdkit.test(frame, by="class", strata="site")
>>> result.p_value
"""

from ._commands import FUNCTIONS
from ._core import version as __version__
from ._errors import Error, MmdkitWarning
from ._estimator import KernelMeanMatching
from ._result import Result

globals().update(FUNCTIONS)
__all__ = ["Error", "KernelMeanMatching", "MmdkitWarning", "Result", "__version__"]
__all__ += FUNCTIONS
