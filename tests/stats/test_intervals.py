import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from benchmarks.coverage import interval_coverage
from mootcourt.stats.corrected import CorrectedRate
from mootcourt.stats.intervals import mean, proportion, share
from mootcourt.stats.paired import compare_outcomes

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


@quick
@given(st.integers(0, 300), st.integers(1, 300))
def test_a_proportion_has_wilsons_interval(hits, misses):
    expected = proportion_confint(hits, hits + misses, method="wilson")
    assert proportion(hits, hits + misses)[1:] == pytest.approx(expected, abs=1e-12)
    assert share([1] * hits + [0] * misses)[1:] == pytest.approx(expected, abs=1e-12)


def test_a_mean_has_students_interval():
    values = np.random.default_rng(0).normal(size=30)
    assert mean(values)[1:] == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


@pytest.mark.parametrize("right", [[1] * 30 + [0] * 10, [1] * 40])
def test_repeating_each_prompt_does_not_narrow_the_interval(right):
    once, repeated = share(right), share(np.repeat(right, 10), np.repeat(np.arange(40), 10))
    assert repeated.value == once.value
    assert repeated.low <= once.low + 1e-9


@quick
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1, max_size=40))
def test_any_share_lies_inside_its_interval(rows):
    value, low, high = share(*zip(*rows, strict=True))
    assert 0 <= low <= value + 1e-12 <= high + 2e-12 <= 1 + 2e-12


@quick
@given(st.integers(0, 200), st.integers(1, 200), st.integers(0, 50))
def test_mcnemar_is_the_exact_binomial_test(first_only, second_only, both):
    first, second = ([a] * first_only + [b] * second_only + [1] * both for a, b in ((1, 0), (0, 1)))
    paired = compare_outcomes(first, second)
    assert (paired.first_only, paired.second_only) == (first_only, second_only)
    assert paired.p_value == pytest.approx(stats.binomtest(first_only, first_only + second_only).pvalue, abs=1e-9)


def test_wins_on_copies_of_one_prompt_count_as_one_win():
    assert compare_outcomes([0] * 30, [1] * 30, np.repeat([1, 2, 3], 10)).p_value == 0.25


def test_identical_outcomes_do_not_prove_two_judges_equal():
    _, low, high = compare_outcomes([1, 0] * 10, [1, 0] * 10).difference
    assert low < -0.1 and high > 0.1


def test_gold_corrects_a_lenient_judge_and_beats_the_gold_alone():
    generator = np.random.default_rng(0)
    good = generator.random(5000) < 0.5
    passed = good | (generator.random(5000) < 0.2)
    gold = np.where(np.arange(5000) < 300, good, np.nan)
    _, low, high = CorrectedRate.of(passed, gold).estimate(np.arange(5000))
    alone = share(good[:300])
    assert low < 0.5 < high < passed.mean()
    assert high - low < 0.7 * (alone.high - alone.low)


def test_intervals_cover_when_prompts_repeat():
    covered = interval_coverage(200, prompts=30, each=8)
    assert covered.pop("accuracy, ignoring prompts") < 0.88
    assert min(covered.values()) >= 0.9, covered
