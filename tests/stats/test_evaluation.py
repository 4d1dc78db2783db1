import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from mootcourt.jobs.evaluate import figures
from mootcourt.jobs.evaluate.sheet import Sheet
from mootcourt.records import Case, Verdict
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.stats.agreement import labeller_agreement
from mootcourt.stats.scorecard import Scorecard
from mootcourt.stats.threshold import fit_threshold


def evaluate(sheet):
    measured = figures.evaluate(sheet, BINARY)
    return measured | {"findings": figures.findings(measured)}


def sheet_of(good, scores, **more):
    gold, decisions = (["good" if each else "bad" for each in flags] for flags in (good, np.array(scores) >= 0.5))
    rows = list(range(len(gold)))
    return Sheet(False, rows, rows, gold, decisions=decisions, scores=list(scores), **more)


def test_the_figures_are_those_of_scikit_learn_and_scipy():
    generator = np.random.default_rng(0)
    ratings = generator.integers(1, 6, 300)
    good, scores = ratings > 3, np.clip(ratings / 6 + generator.normal(0, 0.3, 300), 0, 1).round(1)
    found, passed = evaluate(sheet_of(good, scores, ratings=list(ratings))), scores >= 0.5
    for name in ("accuracy", "precision", "recall", "f1"):
        assert found[name] == pytest.approx(getattr(metrics, f"{name}_score")(good, passed))
    assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(good, passed))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(good, scores))
    assert found["reliability"]["brier"] == pytest.approx(metrics.brier_score_loss(good, scores))
    assert found["confusion"]["bad"]["good"] == metrics.confusion_matrix(good, passed)[0, 1]
    for point in found["sweep"]:
        assert point["f1"] == pytest.approx(metrics.f1_score(good, scores >= point["threshold"]))
    assert found["correlation"]["pearson"] == pytest.approx(stats.pearsonr(scores, ratings).statistic)
    assert found["correlation"]["spearman"] == pytest.approx(stats.spearmanr(scores, ratings).statistic)


def test_calibration_error_is_the_gap_between_scores_and_outcomes():
    found = evaluate(sheet_of([1, 1, 1, 0] + [0] * 4, [0.95] * 4 + [0.05] * 4))
    assert found["reliability"]["ece"] == pytest.approx((0.2 + 0.05) / 2)


def test_a_judge_that_only_counts_characters_is_found_out():
    generator = np.random.default_rng(0)
    good = generator.random(2000) < 0.5
    lengths = (100 + 40 * good + generator.normal(0, 20, 2000)).round()
    found = evaluate(sheet_of(good, lengths / 240, lengths=list(lengths)))
    assert found["accuracy"] > 0.8
    assert found["length_matched_accuracy"] == pytest.approx(0.5, abs=0.03)
    assert "beat the length baseline" in found["findings"][0]
    assert not evaluate(sheet_of(good, good * 1.0, lengths=list(lengths)))["findings"]


def test_krippendorffs_alpha_matches_his_worked_example():
    given = ["12332141200 ".replace("0", " "), "1233224125 3", " 3332342251 ", "12332441251 "]
    ratings = {name: [None if mark == " " else float(mark) for mark in marks] for name, marks in enumerate(given)}
    labels = {name: [mark and str(mark) for mark in marks] for name, marks in ratings.items()}
    assert labeller_agreement(labels, np.arange(12))["alpha"] == pytest.approx(0.743, abs=5e-4)
    assert labeller_agreement(ratings, np.arange(12))["alpha"] == pytest.approx(0.849, abs=5e-4)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=20))
def test_no_cut_does_better_than_the_fitted_threshold(rows):
    def right(threshold):
        return sum((score >= threshold) == good for score, good in rows)

    assert right(fit_threshold(*zip(*rows, strict=True))) == max(map(right, [*(score for score, _ in rows), 2]))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.3, 0.5, 1]), st.integers(0, 2)), min_size=1, max_size=6))
def test_any_few_rows_give_finite_figures(rows):
    good, scores, small = map(list, zip(*rows, strict=True))
    sheet = sheet_of(good, scores, lengths=small, ratings=small)
    sheet.clusters = small
    with np.errstate(all="raise", under="ignore"):
        text = repr(evaluate(sheet))
    assert "nan" not in text and "inf" not in text


def summary_of(judged):
    scorecard = Scorecard(PAIR if judged[0][0].is_pair else BINARY)
    for case, verdict in judged:
        scorecard.add(case, verdict)
    return scorecard.summary()


def test_a_scorecard_counts_failures_and_ignores_the_order_of_rows():
    generator = random.Random(0)
    judged = [
        (Case(f"p{n % 20}", "x" * generator.randrange(50), label=generator.choice(["good", "bad"])), Verdict("good"))
        for n in range(60)
    ] + [(Case("p", "r", label="good"), Verdict(error="no")), (Case("p", "r"), Verdict("bad"))]
    assert summary_of(judged)["labelled"] == {"scored": 60, "failed": 1}
    assert summary_of(judged) == summary_of(generator.sample(judged, len(judged)))
    assert summary_of(judged[-1:]) == {}


def test_always_saying_a_is_no_baseline_for_chosen_and_rejected():
    pairs = [(Case(f"p{n}", "long one" if n < 8 else "s", "mid", label="A"), Verdict("A")) for n in range(10)]
    assert summary_of(pairs)["baselines"] == {"majority": 0.5, "length": 0.8}
