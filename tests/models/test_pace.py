import math

import pytest

from mootcourt.models.pace import Pace
from tests.models.providers import at_random, bucket, fixed_window, simulate, sliding_window


@pytest.mark.parametrize("retry_after", [None, math.ceil])
@pytest.mark.parametrize(("limiter", "seconds"), [(bucket, 1), (bucket, 10), (fixed_window, 1), (sliding_window, 1)])
def test_a_fixed_limit_is_found_and_seldom_hit(limiter, seconds, retry_after):
    rate, refused = simulate(Pace(), limiter(40, seconds), 120, retry_after=retry_after)
    assert rate >= 0.9 * 40
    assert refused < 0.05


def test_random_refusals_do_not_grind_the_job_down():
    unlimited, _ = simulate(Pace(), at_random(0), 60, latency=0.5)
    assert simulate(Pace(), at_random(0.2), 60, latency=0.5)[0] > 0.7 * unlimited


@pytest.mark.parametrize(("before", "after"), [(10, 60), (60, 10)])
def test_the_pace_follows_a_limit_that_moves(before, after):
    early, late, pace = bucket(before, 1), bucket(after, 1), Pace()
    simulate(pace, lambda now: early(now) if now < 30 else late(now), 150)
    assert pace.rate(150) == pytest.approx(after, rel=0.2)


def test_stated_limits_are_kept():
    assert simulate(Pace(rpm=600), at_random(0), 60)[0] == pytest.approx(10, rel=0.01)
    pace = Pace(tpm=6000)
    assert pace.admit(0, tokens=500) == 0
    pace.correct(500)
    assert pace.admit(1, tokens=500) == pytest.approx(9, abs=0.05)


def test_a_pause_holds_every_request_and_is_never_shortened():
    pace = Pace()
    pace.pause(10, 5)
    pace.pause(11, 1)
    assert (pace.admit(12, 0), pace.paused_for(12), pace.admit(15, 0)) == (3, 3, 0)
