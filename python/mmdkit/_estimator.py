"""Kernel mean matching as estimators of scikit-learn. KernelMeanMatching also works without that package."""

import copy
import inspect
import warnings
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from ._commands import FUNCTIONS
from ._errors import BAD_USAGE, Error, MmdkitWarning
from ._inputs import is_path, is_series, is_sparse

HAS_SKLEARN = find_spec("sklearn") is not None
if TYPE_CHECKING or HAS_SKLEARN:
    from sklearn import get_config
    from sklearn.base import BaseEstimator, clone
    from sklearn.exceptions import NotFittedError
    from sklearn.pipeline import Pipeline
    from sklearn.utils import check_array
else:
    BaseEstimator, NotFittedError = object, AttributeError

kmm = FUNCTIONS["kmm"]
KEYWORDS = list(inspect.signature(kmm).parameters.values())[1:]
DEFAULTS = {keyword.name: keyword.default for keyword in KEYWORDS}
FINE = 1e-10


class UnfittedError(Error, NotFittedError):
    def __init__(self, message: str = "this estimator is not fitted; call fit first") -> None:
        super().__init__(message, BAD_USAGE)


def is_plain(rows: Any) -> bool:
    """Whether the rows are a bare matrix, whose columns have neither names nor roles."""
    return not (is_path(rows) or hasattr(type(rows), "columns") or hasattr(rows, "obs")) and not getattr(
        getattr(rows, "dtype", None), "names", None
    )


def dimensions_of(rows: Any) -> int:
    return len(rows.shape) if hasattr(rows, "shape") else np.asarray(rows).ndim if is_plain(rows) else 2


def kept_copy(rows: Any) -> Any:
    """Later changes to the caller's object must not reach the fit. What lies on disk stays there."""
    is_in_memory = isinstance(rows, np.ndarray | list) or is_sparse(rows) or hasattr(type(rows), "iloc")
    return copy.deepcopy(rows) if is_in_memory and not isinstance(rows, np.memmap) else rows


class KernelMeanMatching(BaseEstimator):
    """Weights that make a training sample resemble a test sample. The parameters are those of `mmdkit.kmm`.

    >>> weights = KernelMeanMatching(transform="zscore").fit(X_train, X_test).sample_weight_
    >>> model.fit(X_train, y_train, sample_weight=weights)

    Attributes
    ----------
    sample_weight_
        one for each training row, and 0 for a row that an option left out
    result_
        the whole `Result`, with the balance of the features and the report
    n_features_in_, feature_names_in_
        the columns of the training sample; the names only if it has them
    """

    __module__ = "mmdkit"

    def __init__(self, **parameters: Any) -> None:
        self.set_params(**DEFAULTS | parameters)

    vars(__init__)["__signature__"] = inspect.Signature(
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *KEYWORDS]
    )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in DEFAULTS}

    def set_params(self, **parameters: Any) -> "KernelMeanMatching":
        if unknown := {name: "" for name in parameters if name not in DEFAULTS}:
            kmm(**unknown)  # The library's refusal names the nearest keyword.
        self.__dict__.update(parameters)
        return self

    def fit(self, X: Any, y: Any = None, X_test: Any = None) -> "KernelMeanMatching":
        """Takes the test sample second, or as X_test. A vector in second place is labels, and unused."""
        if X_test is None and y is not None and (dimensions_of(y) > 1 or is_series(X)):
            X_test = y
        self._weigh(X, X_test)
        # The formula for further rows divides the solver's error by the ridge, and so needs a finer solution.
        is_fine = (
            self.tolerance is not None or self.result_.duality_gap <= FINE * self.result_.objective_before
        )
        if self.result_.ridge > 0:
            self._fit = self.result_ if is_fine or not self.result_.converged else self._again(tolerance=FINE)
        return self

    def _weigh(self, X: Any, X_test: Any) -> None:
        """Finds the weights of the training rows, and keeps what further rows will need but their fit."""
        X = self._checked(X, may_be_vector=X_test is not None)
        samples = [X] if X_test is None else [X, X_test]
        if X_test is None and not self._changed().keys() & {"by", "split"}:
            message = "there is no test sample, so all weights are 1; give one as X_test"
            warnings.warn(message, MmdkitWarning, stacklevel=3)
            samples = [X, X]
        self.result_ = kmm(*samples, **self._changed())
        self.sample_weight_ = np.nan_to_num(self.result_.weights)
        self._samples, self._options, self._fit = tuple(map(kept_copy, samples)), self._changed(), None
        shape: tuple[int, ...] = getattr(X, "shape", ())
        self.n_features_in_ = shape[1] if len(shape) > 1 else self.result_.d
        self.__dict__.pop("feature_names_in_", None)
        names = list(getattr(X, "columns", [])) if shape else []
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _again(self, **more: Any) -> Any:
        return kmm(*self._samples, **self._options | {"out": None, "resume": None, "quiet": True} | more)

    def fit_predict(self, X: Any, y: Any = None, X_test: Any = None) -> np.ndarray:
        return self.fit(X, y, X_test).sample_weight_

    def predict(self, X: Any) -> np.ndarray:
        """Weights for further rows, from the fit that is kept. Nothing is solved again."""
        if not self.__sklearn_is_fitted__():
            raise UnfittedError()
        X = self._checked(X, may_be_vector=dimensions_of(self._samples[0]) == 1)
        if is_plain(X) and is_plain(self._samples[0]) and dimensions_of(X) == 2:
            if (width := np.shape(X)[1]) != self.result_.inputs["features"][0]:
                raise Error(
                    f"X has {width} features, but KernelMeanMatching is expecting "
                    f"{self.result_.inputs['features'][0]} features as input"
                )
        return self._again(at=X, fitted=self._fit).weights_at

    def _checked(self, rows: Any, may_be_vector: bool) -> Any:
        """Refuses a bare matrix as scikit-learn does. Missing cells are left to the option `missing`."""
        is_masked = isinstance(rows, np.ma.MaskedArray)
        if not HAS_SKLEARN or not is_plain(rows) or is_masked or is_series(rows):
            return rows
        finite = next(
            name for name in inspect.signature(check_array).parameters if name.endswith("all_finite")
        )
        options = {finite: True if "missing" not in self._changed() else "allow-nan"}
        try:
            return check_array(rows, accept_sparse=["csr", "csc"], ensure_2d=not may_be_vector, **options)
        except ValueError as cause:
            raise Error(str(cause)) from cause

    def _changed(self) -> dict[str, Any]:
        """A clone is given every default, and some options may not be given together."""
        return {
            name: value
            for name, value in self.get_params().items()
            if type(value) is not type(DEFAULTS[name]) or value != DEFAULTS[name]
        }

    def __sklearn_is_fitted__(self) -> bool:
        return "result_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = "missing" in self._changed()
        return tags

    @property
    def transform(self) -> Any:
        """This parameter is hidden, since scikit-learn would take the estimator for a transformer."""
        raise AttributeError('transform is a parameter; read it as get_params()["transform"]')

    @transform.setter
    def transform(self, value: Any) -> None:
        self.__dict__["transform"] = value

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release has fewer parameters, and may have kept them under one key, and no fit."""
        given = state.pop("_parameters", {})
        self.__dict__.update(DEFAULTS | given | state)
        if "_samples" in state and "_fit" not in state:
            self._options, self._fit = self._changed(), None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._changed().items())})"


def delegated(name: str) -> Any:
    """An attribute of the fitted estimator, which exists only if the estimator has it."""

    def get(self: "ReweightedEstimator") -> Any:
        if "estimator_" in self.__dict__:
            return getattr(self.estimator_, name)
        if name.endswith("_") or not hasattr(self.estimator, name):
            raise AttributeError(name)

        def refuse(*arguments: Any, **keywords: Any) -> None:
            raise UnfittedError()

        return refuse

    return property(get)


class ReweightedEstimator(BaseEstimator):
    """Fits an estimator with the weights that make its training rows resemble X_test.

    Each call of `fit` finds the weights anew, so that in cross-validation no fold sees the rows of another.

    >>> model = ReweightedEstimator(Ridge(), X_test, KernelMeanMatching(ridge=1))
    >>> GridSearchCV(model, {"matcher__ridge": [0.1, 1], "estimator__alpha": [1, 10]}).fit(X_train, y_train)

    Parameters
    ----------
    estimator
        one whose `fit` takes `sample_weight`, or a Pipeline that ends in one
    X_test
        the rows to resemble, with the columns of the training rows
    matcher
        a KernelMeanMatching; by default one without options

    Attributes
    ----------
    estimator_, matcher_
        the fitted clones
    """

    __module__ = "mmdkit"

    def __init__(self, estimator: Any, X_test: Any = None, matcher: Any = None) -> None:
        self.estimator = estimator
        self.X_test = X_test
        self.matcher = matcher

    def fit(self, X: Any, y: Any = None, **parameters: Any) -> "ReweightedEstimator":
        """A `sample_weight` is kmm's `weights` of the training rows. Other keywords go to the estimator."""
        if not HAS_SKLEARN:
            raise Error("ReweightedEstimator needs scikit-learn; install it", BAD_USAGE)
        self.matcher_ = KernelMeanMatching() if self.matcher is None else clone(self.matcher)
        keyword, last = "", self.estimator
        while isinstance(last, Pipeline) and not get_config().get("enable_metadata_routing"):
            step, last = last.steps[-1]
            keyword += f"{step}__"
        given = parameters.pop(keyword + "sample_weight", parameters.pop("sample_weight", None))
        scale = 1.0 if given is None else self._take_weights(np.asarray(given, dtype=np.float64))
        self.matcher_._weigh(X, self.X_test)
        weights = {keyword + "sample_weight": scale * self.matcher_.sample_weight_}
        self.estimator_ = clone(self.estimator).fit(X, y, **weights, **parameters)
        return self

    def _take_weights(self, given: np.ndarray) -> float:
        """Gives the matcher these sampling weights, and returns their mean, since kmm scales that to 1."""
        if "weights" in self.matcher_._changed() or is_path(self.X_test):
            raise Error(
                "sample_weight= cannot go with the matcher's weights= or a test sample in a file; give the "
                "weights of both samples to the matcher",
                BAD_USAGE,
            )
        if self.X_test is not None:
            others = np.ones(np.shape(self.X_test)[0])
        else:
            others = given[:0] if self.matcher_._changed().keys() & {"by", "split"} else given
        self.matcher_.set_params(weights=np.concatenate([given, others]))
        return float(given.sum() / max(1, np.count_nonzero(given)))

    def set_params(self, **parameters: Any) -> "ReweightedEstimator":
        is_tuned = any(name.startswith("matcher__") for name in parameters)
        if is_tuned and parameters.get("matcher", self.matcher) is None:
            parameters["matcher"] = KernelMeanMatching()
        return super().set_params(**parameters)

    predict = delegated("predict")
    predict_proba = delegated("predict_proba")
    predict_log_proba = delegated("predict_log_proba")
    decision_function = delegated("decision_function")
    score = delegated("score")
    classes_ = delegated("classes_")
    n_features_in_ = delegated("n_features_in_")
    feature_names_in_ = delegated("feature_names_in_")

    # Before version 1.6, scikit-learn reads these three in place of the tags.
    _required_parameters = ["estimator"]
    _estimator_type = property(lambda self: self.estimator._estimator_type)

    def _more_tags(self) -> dict[str, Any]:
        return {name: self.estimator._get_tags()[name] for name in ("multioutput", "requires_y")}

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), self.estimator.__sklearn_tags__()
        for name in ("estimator_type", "target_tags", "classifier_tags", "regressor_tags"):
            setattr(tags, name, getattr(inner, name))
        tags.input_tags.sparse = inner.input_tags.sparse
        return tags
