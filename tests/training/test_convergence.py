import numpy as np
import pytest

from mootcourt.training.convergence import curve_problem

STEPS = np.linspace(0, 1, 200)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (1 - np.exp(-8 * STEPS), "converged"),
        (STEPS, "still rising"),
        (0 * STEPS, "did not clearly rise"),
        (np.sin(np.pi * STEPS), "worse in the last quarter"),
    ],
)
def test_a_noisy_curve_is_nearly_always_read_rightly(curve, expected):
    noisy = curve + np.random.default_rng(0).normal(0, 0.1, (100, len(curve)))
    assert sum(expected in (curve_problem("reward", values) or "converged") for values in noisy) >= 85


def test_a_loss_should_fall():
    loss = np.exp(-8 * STEPS)
    assert curve_problem("loss", loss, falls=True) is None
    assert "worse" in curve_problem("loss", -loss, falls=True)
