"""KernelMeanMatching and ReweightedEstimator, as scikit-learn and its users treat them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from cases import BUILD  # noqa: F401 (it puts the package on the path)
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted

import mmdkit as mk

X, Y = np.random.default_rng(0).normal(size=(2, 300, 3)) + [[[0]], [[0.3]]]
OUTCOME = X[:, 0] ** 2 + X[:, 1]


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([mk.KernelMeanMatching(), mk.ReweightedEstimator(Ridge())])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_the_estimator_gives_the_weights_of_kmm():
    estimator = clone(mk.KernelMeanMatching(gamma=0.5).set_params(ridge=1.0))
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    weights = estimator.fit(X, Y).sample_weight_
    check_is_fitted(estimator)
    assert np.array_equal(weights, mk.kmm(X, Y, gamma=0.5, ridge=1).weights)
    assert np.abs(np.average(X, 0, weights) - Y.mean(0)).max() < 0.3 * np.abs(X.mean(0) - Y.mean(0)).max()
    assert pickle.loads(pickle.dumps(estimator)).ridge == 1.0
    assert repr(estimator) == "KernelMeanMatching(ridge=1.0, gamma=0.5)"
    with pytest.raises(mk.Error, match="did you mean ridge="):
        mk.KernelMeanMatching(rigde=1)


def test_predict_is_the_formula_of_the_kept_weights():
    """After two iterations the weights are far from the solution, which a new solving would reach."""
    training = X.copy()
    estimator = mk.KernelMeanMatching(bandwidth=1, transform="none", max_iterations=2, quiet=True).fit(
        training, Y
    )
    training[:] = 0
    estimator = pickle.loads(pickle.dumps(estimator.set_params(max_iterations=5000)))
    for points in (Y[:7], Y):
        to_x, to_y = (np.exp(-((points[:, None] - rows) ** 2).sum(2) / 2) for rows in (X, Y))
        sums = 300 * to_y.mean(1) - to_x @ estimator.sample_weight_ - estimator.result_.multiplier
        assert estimator.predict(points) == pytest.approx(np.clip(sums / 0.1, 0, 1000), abs=1e-8)


@pytest.mark.parametrize(
    "options", [{}, {"pca": 2}, {"landmarks": 30}, {"min_ess": 0.9}, {"kernel": "energy"}]
)
def test_the_training_rows_get_their_weights_back(options):
    train, test = (pd.DataFrame(rows * [1, 50, 1], columns=list("abc")) for rows in (X, Y))
    estimator = mk.KernelMeanMatching(**options, quiet=True).fit(train, test)
    assert estimator.predict(train[list("cab")][:20]) == pytest.approx(
        estimator.sample_weight_[:20], abs=0.005
    )


def test_a_fit_is_refused_for_another_problem():
    fit = mk.kmm(X, Y)
    with pytest.raises(mk.Error, match="other samples"):
        mk.kmm(X, Y[1:], at=X, fitted=fit)
    with pytest.raises(mk.Error, match="another bandwidth="):
        mk.kmm(X, Y, at=X, fitted=fit, bandwidth=3)
    with pytest.raises(mk.Error, match="holds no fit"):
        mk.kmm(X, Y, at=X, fitted=mk.test(X, Y))


def test_a_pipeline_may_end_in_the_estimator():
    scaled = StandardScaler().fit(X)
    pipeline = make_pipeline(StandardScaler(), mk.KernelMeanMatching())
    pipeline.fit(X, kernelmeanmatching__X_test=scaled.transform(Y))
    assert pipeline.predict(X) == pytest.approx(
        mk.kmm(scaled.transform(X), scaled.transform(Y)).weights, abs=0.005
    )


def test_each_fold_gets_weights_of_its_own():
    found = cross_val_predict(mk.ReweightedEstimator(Ridge(), Y), X, OUTCOME, cv=KFold(3))
    for train, held in KFold(3).split(X):
        model = Ridge().fit(X[train], OUTCOME[train], sample_weight=mk.kmm(X[train], Y).weights)
        assert found[held] == pytest.approx(model.predict(X[held]))


def test_a_search_tunes_the_weights_and_a_pipeline_together():
    inner = make_pipeline(StandardScaler(), LogisticRegression())
    model = mk.ReweightedEstimator(inner, Y, mk.KernelMeanMatching())
    grid = {"matcher__ridge": [0.5, 5], "estimator__logisticregression__C": [1]}
    search = GridSearchCV(model, grid, cv=2, scoring="roc_auc").fit(X, X[:, 0] > 0)
    assert is_classifier(model) and search.best_score_ > 0.99
    assert search.best_estimator_.matcher_.result_.ridge == search.best_params_["matcher__ridge"]


def test_sample_weights_are_sampling_weights():
    given = np.random.default_rng(1).uniform(1, 5, len(X))
    weights = mk.kmm(X, Y, weights=np.r_[given, np.ones(len(Y))]).weights * given.mean()
    expected = Ridge().fit(X, OUTCOME, sample_weight=weights).predict(Y)
    for inner, keyword in ((Ridge(), "sample_weight"), (make_pipeline(Ridge()), "ridge__sample_weight")):
        model = mk.ReweightedEstimator(inner, Y).fit(X, OUTCOME, **{keyword: given})
        assert model.predict(Y) == pytest.approx(expected)


def test_the_default_matcher_can_be_tuned():
    search = GridSearchCV(mk.ReweightedEstimator(Ridge(), Y), {"matcher__ridge": [3]}, cv=2).fit(X, OUTCOME)
    assert search.best_estimator_.matcher_.result_.ridge == 3
