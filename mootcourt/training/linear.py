"""Fitting the linear reward model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from mootcourt.models.reward_linear import COLUMNS, LinearReward, feature_matrix, features
from mootcourt.records import Case
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.training.rows import prompt_key

STRENGTHS = (1.0, 10.0, 100.0)  # scikit-learn's C: the higher, the closer the fit
FEWEST_TO_TUNE, MOST_TO_TUNE = 400, 4000  # cases
MOST_ITERATIONS = 200


def fit_linear(cases: Sequence[Case]) -> tuple[LinearReward, bool]:
    """The model, and whether the solver converged."""
    strength = _best_strength(cases) if len(cases) >= FEWEST_TO_TUNE else STRENGTHS[1]
    fitted = _fit(*_contests(cases), strength)
    return LinearReward(fitted.coef_[0]), bool(fitted.n_iter_.max() < MOST_ITERATIONS)


def _best_strength(cases: Sequence[Case]) -> float:
    """By the loss on a quarter of the prompts, when fitted on the others."""
    sample = sorted(cases, key=prompt_key)[:MOST_TO_TUNE]
    trial, (contests, won) = _contests(sample[len(sample) // 4 :]), _contests(sample[: len(sample) // 4])
    if len(set(trial[1])) < 2:
        return STRENGTHS[1]
    return min(STRENGTHS, key=lambda c: log_loss(won, _fit(*trial, c).predict_proba(contests), labels=[False, True]))


def _contests(cases: Sequence[Case]) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Each contest's difference in features, and whether its first side won.

    It is Bradley-Terry with one more contestant, whose reward is 0: good and chosen responses beat it, and bad and
    rejected ones lose to it. That is what lets the model judge a response on its own.
    """
    scale = PAIR if cases[0].is_pair else BINARY
    responses, won = _matrix(cases), np.array([scale.lean(case.label or "") > 0 for case in cases])
    if not cases[0].is_pair:
        return responses, won
    rivals = _matrix(replace(case, response=case.rival or "") for case in cases)
    return sparse.vstack([responses, rivals, responses - rivals], format="csr"), np.concatenate([won, ~won, won])


def _matrix(cases: Iterable[Case]) -> sparse.csr_matrix:
    return feature_matrix(map(features, cases), COLUMNS)


def _fit(contests: sparse.csr_matrix, won: np.ndarray, strength: float) -> LogisticRegression:
    model = LogisticRegression(C=strength, fit_intercept=False, solver="newton-cg", max_iter=MOST_ITERATIONS)
    return model.fit(contests, won)
