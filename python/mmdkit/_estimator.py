"""Kernel mean matching in the manner of scikit-learn, which it does not need."""

import inspect
from typing import Any

import numpy as np

from ._commands import FUNCTIONS
from ._errors import BAD_USAGE, Error

kmm = FUNCTIONS["kmm"]
KEYWORDS = list(inspect.signature(kmm).parameters.values())[1:]
DEFAULTS = {keyword.name: keyword.default for keyword in KEYWORDS}


class KernelMeanMatching:
    """Weights that make a training sample resemble a test sample. The parameters are those of `mmdkit.kmm`.

    >>> weights = KernelMeanMatching(transform="zscore").fit(X_train, X_test).sample_weight_
    >>> model.fit(X_train, y_train, sample_weight=weights)

    Attributes
    ----------
    sample_weight_
        one for each training row, and 0 for a row that an option left out
    result_
        the whole `Result`, with the balance of the features and the report
    """

    __module__ = "mmdkit"
    __signature__ = inspect.Signature(KEYWORDS)

    def __init__(self, **parameters: Any) -> None:
        self._parameters: dict[str, Any] = {}
        self.set_params(**parameters)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return DEFAULTS | self._parameters

    def set_params(self, **parameters: Any) -> "KernelMeanMatching":
        if unknown := {name: "" for name in parameters if name not in DEFAULTS}:
            kmm(**unknown)  # The library's refusal names the nearest keyword.
        self._parameters.update(parameters)
        return self

    def fit(self, X: Any, X_test: Any) -> "KernelMeanMatching":
        self.result_ = kmm(X, X_test, **self._changed())
        self.sample_weight_ = np.nan_to_num(self.result_.weights)
        self._samples = X, X_test
        return self

    def fit_predict(self, X: Any, X_test: Any) -> np.ndarray:
        return self.fit(X, X_test).sample_weight_

    def predict(self, X: Any) -> np.ndarray:
        """Weights for new rows. It solves again on the samples that `fit` had, so give all rows at once."""
        if not hasattr(self, "_samples"):
            raise Error("this KernelMeanMatching is not fitted; call fit first", BAD_USAGE)
        return kmm(*self._samples, **self._changed() | {"at": X}).weights_at

    def _changed(self) -> dict[str, Any]:
        """A clone is given every default, and some options may not be given together."""
        return {
            name: value
            for name, value in self._parameters.items()
            if type(value) is not type(DEFAULTS[name]) or value != DEFAULTS[name]
        }

    def __getattr__(self, name: str) -> Any:
        # With that attribute, scikit-learn would take this for a transformer.
        if name not in DEFAULTS or name == "transform":
            raise AttributeError(f"{type(self).__name__} has no {name}; fitted attributes need a call of fit")
        return self.get_params()[name]

    def __setattr__(self, name: str, value: Any) -> None:
        (self._parameters if name in DEFAULTS else vars(self))[name] = value

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._changed().items())})"
