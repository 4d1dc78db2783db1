import pytest

from mootcourt.stats.spot_check import SpotCheck


def chance_of_a_wrong_pass(guesses, mistakes, allowed, risk):
    """Exactly, by following every count of mistakes from draw to draw."""
    needed, check = [], SpotCheck(guesses, allowed, risk)
    for _ in range(mistakes - allowed):  # with more found than these, a pass would be right
        needed.append(check.checked + check.fewest_draws())
        check.drawn(wrong=True)
    going, passed = [1.0] + [0.0] * len(needed), 0.0
    for drawn in range(needed[-1]):
        for found in reversed(range(len(needed))):
            wrong = going[found] * (mistakes - found) / (guesses - drawn)
            going[found], going[found + 1] = going[found] - wrong, going[found + 1] + wrong
        for found, draws in enumerate(needed):
            if drawn + 1 >= draws:
                passed, going[found] = passed + going[found], 0.0
    return passed


@pytest.mark.parametrize(("guesses", "allowed"), [(12, 0), (30, 4), (40, 12), (850, 50), (20_000, 1000)])
@pytest.mark.parametrize("risk", [0.09, 0.009])
def test_it_passes_too_many_mistakes_no_more_often_than_its_risk(guesses, allowed, risk):
    too_many = range(allowed + 1, min(guesses, allowed + 30) + 1)
    worst = max(chance_of_a_wrong_pass(guesses, mistakes, allowed, risk) for mistakes in too_many)
    assert worst <= risk * (1 + 1e-6)
    assert guesses < 100 or worst > 0.95 * risk  # nor does it waste calls by leaving the risk unused


def test_it_passes_at_the_stated_draw_and_stays_passed():
    check = SpotCheck(1000, 50, 0.09)
    check.drawn(wrong=True)
    for _ in range(check.fewest_draws()):
        assert not check.passed
        check.drawn(wrong=False)
    check.drawn(wrong=True)
    assert check.passed
