"""Logistic regression on the judge's answers, with probabilities that are checked on rows it did not learn from."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

FOLDS = 3
MOST_CLASSES = 12  # the commonest; a row of any other class counts as a mistake
STRENGTH = 5.0  # scikit-learn's C
SHARPER = 2.2  # the final model learns from more rows than those that were tested, so it deserves more trust


@dataclass(frozen=True, slots=True)
class Guesses:
    """For every row of the file, the chance of each of `classes`."""

    classes: np.ndarray
    chances: np.ndarray
    skill: float  # the share of a blind guess's log loss that it removes on held-out rows; 0 if it learnt nothing

    def best(self) -> np.ndarray:
        return self.classes[self.chances.argmax(1)]


def learn(features: sparse.csr_matrix, rows: np.ndarray, answers: np.ndarray, fair: np.ndarray) -> Guesses | None:
    """From the judge's `answers`, as class numbers, to some `rows`. None until two classes have a few rows each.

    `fair` marks the rows that were drawn at random. Only they show its skill: the others were picked for being hard.
    """
    counts = np.bincount(answers)
    classes = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_CLASSES, int(np.sum(counts >= FOLDS)))])
    if len(classes) < 2:
        return None
    known = np.isin(answers, classes)
    taught, wanted = features[rows[known]], classes.searchsorted(answers[known])
    used = np.flatnonzero(np.bincount(taught.indices))  # the solver's time grows with the number of columns
    taught = taught[:, used]
    folds = np.argsort(np.argsort(wanted, kind="stable")) % FOLDS  # every fold gets some of each class
    held_out = np.empty((len(wanted), len(classes)))
    for fold in range(FOLDS):
        slope, offset = _fit(taught[folds != fold], wanted[folds != fold])
        held_out[folds == fold] = taught[folds == fold] @ slope + offset
    weights = np.zeros((features.shape[1], len(classes)), np.float32)
    weights[used], offsets = _fit(taught, wanted)

    def losses(sharpness: float) -> np.ndarray:
        return -log_softmax(sharpness * held_out, 1)[np.arange(len(wanted)), wanted]

    sharpness = minimize_scalar(lambda each: losses(each).mean(), bounds=(0.01, 4), options={"xatol": 1e-3}).x
    chances = softmax(SHARPER * sharpness * (features @ weights + offsets), 1) * known.mean()
    sample = wanted[fair[known]]
    blind = -np.log(np.bincount(sample)[sample] / len(sample)).sum()
    return Guesses(classes, chances, float(1 - losses(sharpness)[fair[known]].sum() / blind) if blind else 0.0)


def _fit(features: sparse.csr_matrix, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights and offsets, a column for each class against the rest."""

    def one_against_the_rest(positive: np.ndarray) -> np.ndarray:
        model = LogisticRegression(C=STRENGTH, solver="liblinear", dual=True, tol=0.1, max_iter=1000, random_state=0)
        model.fit(features, positive)
        return np.append(model.coef_[0], model.intercept_)

    if wanted.max() == 1:
        fitted = np.outer(one_against_the_rest(wanted == 1), [-0.5, 0.5])
    else:
        fitted = np.stack([one_against_the_rest(wanted == each) for each in range(wanted.max() + 1)], 1)
    return fitted[:-1], fitted[-1]
