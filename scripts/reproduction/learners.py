"""The learners of `kmm --label`, for any weights: mmdkit's own take only its own, and not the true ratio."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

FOLDS, PENALTIES, LANDMARKS = 5, (1.0, 0.1, 10.0, 0.01, 100.0, 0.001), 1000


class Learner(ABC):
    """With a Gaussian kernel. The label is the last column, and the training rows are in random order."""

    def __init__(self, train: np.ndarray, test: np.ndarray) -> None:
        self.labels, self.test_labels = train[:, -1], test[:, -1]

    @abstractmethod
    def error(self, weights: np.ndarray, penalty: float = 1.0) -> float:
        """On the test rows."""

    @abstractmethod
    def held_out_losses(self, weights: np.ndarray, held: np.ndarray) -> np.ndarray:
        """For each of PENALTIES and each held row, from a fit on the other rows."""

    def tuned_error(self, weights: np.ndarray) -> float:
        folds = np.argsort(np.argsort(self.labels, kind="stable")) % FOLDS
        helds = (folds == fold for fold in range(FOLDS))
        losses = sum(self.held_out_losses(weights, h) @ weights[h] for h in helds if weights[~h].any())
        return self.error(weights, PENALTIES[np.argmin(losses)])


class Classifier(Learner):
    def __init__(self, train: np.ndarray, test: np.ndarray, gamma: float) -> None:
        super().__init__(train, test)
        self.gram, self.test_gram = (
            rbf_kernel(rows[:, :-1], train[:, :-1], gamma=gamma) for rows in (train, test)
        )

    def predict(self, weights: np.ndarray, penalty: float, gram: np.ndarray) -> np.ndarray:
        used = weights > 0
        labels = self.labels[used]
        if (labels == labels[0]).all():
            return np.full(len(gram), labels[0])
        machine = SVC(C=1 / penalty, kernel="precomputed")
        return machine.fit(self.gram[np.ix_(used, used)], labels, weights[used]).predict(gram[:, used])

    def error(self, weights: np.ndarray, penalty: float = 1.0) -> float:
        return float(np.mean(self.predict(weights, penalty, self.test_gram) != self.test_labels))

    def held_out_losses(self, weights: np.ndarray, held: np.ndarray) -> np.ndarray:
        return np.array(
            [self.predict(weights * ~held, p, self.gram[held]) != self.labels[held] for p in PENALTIES]
        )


class Regression(Learner):
    """Kernel ridge regression with a free intercept. Its error is over the variance of the test labels."""

    def __init__(self, train: np.ndarray, test: np.ndarray, gamma: float) -> None:
        super().__init__(train, test)
        # Landmarks that the others explain this well are left out, which saves most of the time.
        factor, pivots, rank, _ = lapack.dpstrf(rbf_kernel(train[:LANDMARKS, :-1], gamma=gamma), tol=1e-6)
        self.factor, landmarks = np.triu(factor[:rank, :rank]), train[pivots[:rank] - 1, :-1]
        gram, self.test_gram = (rbf_kernel(rows[:, :-1], landmarks, gamma=gamma) for rows in (train, test))
        self.features = solve_triangular(self.factor, gram.T, trans="T").T

    def fit(self, weights: np.ndarray, penalties: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        """A column of slopes for each penalty, and the intercepts."""
        used = weights > 0
        features, labels, roots = self.features[used], self.labels[used], np.sqrt(weights[used])
        centre, mean = np.average(features, 0, weights[used]), np.average(labels, 0, weights[used])
        scaled = (features - centre) * roots[:, None]
        products, pulls = scaled.T @ scaled, scaled.T @ ((labels - mean) * roots)
        systems = (products + penalty * np.eye(len(pulls)) for penalty in penalties)
        factors = (cho_factor(system.T, overwrite_a=True, check_finite=False) for system in systems)
        slopes = np.column_stack([cho_solve(factor, pulls, check_finite=False) for factor in factors])
        return slopes, mean - centre @ slopes

    def error(self, weights: np.ndarray, penalty: float = 1.0) -> float:
        slopes, intercepts = self.fit(weights, (penalty,))
        misses = self.test_gram @ solve_triangular(self.factor, slopes[:, 0]) + intercepts - self.test_labels
        return float(np.mean(misses**2) / self.test_labels.var())

    def held_out_losses(self, weights: np.ndarray, held: np.ndarray) -> np.ndarray:
        slopes, intercepts = self.fit(weights * ~held, PENALTIES)
        return ((self.features[held] @ slopes + intercepts).T - self.labels[held]) ** 2
