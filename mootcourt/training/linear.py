"""Fitting the linear reward model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from mootcourt.models.reward_linear import LinearReward, features
from mootcourt.records import Case
from mootcourt.stats.baselines import LEAN
from mootcourt.training.rows import prompt_key

STRENGTHS = (1.0, 10.0, 100.0)  # scikit-learn's C: the higher, the closer the fit
FEWEST_TO_TUNE = 200
MOST_ITERATIONS = 1000


def fit_linear(cases: Sequence[Case]) -> tuple[LinearReward, bool]:
    """The model, and whether the solver converged.

    Bradley-Terry, with one more contestant whose reward is 0: good and chosen responses beat it, and bad and rejected
    ones lose to it. That is what lets the model judge a response on its own.
    """
    contests, won = features(cases), np.array([LEAN[case.label or ""] > 0 for case in cases])
    tuning = np.array([prompt_key(case)[0] % 4 == 0 for case in cases])
    if cases[0].is_pair:
        rivals = features([replace(case, response=case.rival or "") for case in cases])
        contests = sparse.vstack([contests, rivals, contests - rivals], format="csr")
        won, tuning = np.concatenate([won, ~won, won]), np.tile(tuning, 3)
    used = np.unique(contests.indices)
    weights, contests = np.zeros(contests.shape[1], np.float32), contests[:, used]

    def loss_on_other_prompts(strength: float) -> float:
        fitted = _fit(contests[~tuning], won[~tuning], strength)
        return float(log_loss(won[tuning], fitted.predict_proba(contests[tuning]), labels=[False, True]))

    tunable = tuning.sum() >= FEWEST_TO_TUNE and len(set(won[~tuning])) == 2
    fitted = _fit(contests, won, min(STRENGTHS, key=loss_on_other_prompts) if tunable else STRENGTHS[1])
    weights[used] = fitted.coef_[0]
    return LinearReward(weights), bool(fitted.n_iter_.max() < MOST_ITERATIONS)


def _fit(contests: sparse.csr_matrix, won: np.ndarray, strength: float) -> LogisticRegression:
    model = LogisticRegression(C=strength, fit_intercept=False, solver="liblinear", max_iter=MOST_ITERATIONS)
    return model.fit(contests, won)
