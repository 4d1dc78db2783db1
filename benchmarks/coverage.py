"""Simulated: how often the 95% intervals hold the truth, and how often the cascade's bound is broken.

python -m benchmarks.coverage [--trials 1000]
"""

import argparse
from collections import defaultdict

import numpy as np
from scipy.special import expit

from mootcourt.stats.agreement import correlation, rank_correlation, weighted_kappa
from mootcourt.stats.classification import auc, kappa, macro_f1, precision_recall_f1
from mootcourt.stats.corrected import CorrectedRate
from mootcourt.stats.intervals import mean, proportion, share
from mootcourt.stats.paired import compare_outcomes
from mootcourt.stats.selective import CONFIDENCE, Gate

POPULATION = 2_000_000
GOLD_SHARE = 0.3  # of the rows, for the corrected pass rate


def judged(generator, prompts, each, *, skill=2.0, lean=0.0):
    """Labels, and two judges' scores. A prompt makes its responses alike, and misleads the judges on all of them."""
    clusters = np.repeat(np.arange(prompts), each)
    good = generator.normal(size=prompts)[clusters] + generator.normal(size=len(clusters)) > 0

    def scores():
        noise = 0.8 * generator.normal(size=prompts)[clusters] + 0.6 * generator.normal(size=len(clusters))
        return expit(2 * (skill * (good - 0.5) + noise + lean))

    return clusters, good, scores(), scores()


def intervals(generator, clusters, good, scores, others):
    """Each statistic as (value, low, high)."""
    passed, right = scores >= 0.5, (scores >= 0.5) == good
    found = precision_recall_f1(good, passed, clusters)
    gold = np.where(generator.random(len(good)) < GOLD_SHARE, good, np.nan)
    marks, other_marks = (np.digitize(each, [0.2, 0.4, 0.6, 0.8]) for each in (scores, others))  # five of them
    return {
        "accuracy": share(right, clusters),
        "accuracy, ignoring prompts": proportion(right.sum(), len(right)),
        **{name: (found[name], *found[f"{name}_interval"]) for name in ("precision", "recall", "f1")},
        "kappa": kappa(good, passed, clusters),
        "auc": auc(good, scores, clusters),
        "correlation": correlation(scores, good, clusters),
        "macro F1": macro_f1(marks, other_marks, clusters),
        "weighted kappa": weighted_kappa(marks, other_marks, clusters),
        "Spearman": rank_correlation(marks, other_marks, clusters),
        "mean error": mean(np.abs(marks - other_marks), clusters),
        "paired difference": compare_outcomes(right, (others >= 0.7) == good, clusters).difference,
        "corrected pass rate": CorrectedRate.of(passed, gold).estimate(clusters),
    }


def interval_coverage(trials, prompts, each, skill=2.0):
    generator = np.random.default_rng(0)
    truth = intervals(generator, *judged(generator, POPULATION // 10, 1, skill=skill, lean=0.3))
    covered = defaultdict(int)
    for _ in range(trials):
        clusters, good, scores, others = sample = judged(generator, prompts, each, skill=skill, lean=0.3)
        for name, (_, low, high) in intervals(generator, *sample).items():
            covered[name] += low <= truth[name][0] <= high
        alike = compare_outcomes((scores >= 0.5) == good, (others >= 0.5) == good, clusters)
        covered["McNemar finds no false difference"] += alike.p_value >= 0.05
    return {name: count / trials for name, count in covered.items()}


def bound_coverage(trials, prompts, each, max_error, **judge):
    """The share of trials in which the bound holds on unseen rows, and the mean share of them that is answered."""
    generator = np.random.default_rng(0)
    _, unseen_good, unseen, _ = judged(generator, POPULATION // 20, 1, **judge)
    held = answered = 0
    for _ in range(trials):
        clusters, good, scores, _ = judged(generator, prompts, each, **judge)
        gate = Gate.fit(scores, np.where(good, 1, -1), clusters, max_error, symmetric=False)
        high, low = unseen >= (gate.high or np.inf), unseen <= (gate.low or -np.inf)
        wrong, sure = np.sum(high & ~unseen_good) + np.sum(low & unseen_good), high.sum() + low.sum()
        held += wrong <= max_error * sure
        answered += sure / len(unseen)
    return held / trials, answered / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    designs = {"200 x 1": (200, 1), "50 x 4": (50, 4), "20 x 10": (20, 10), "100 x 1, 95% right": (100, 1, 3.4)}
    results = {name: interval_coverage(trials, *design) for name, design in designs.items()}
    print(f"Coverage of 95% intervals, by prompts x responses ({trials:,} simulated trials)")
    print(" " * 36 + "".join(f"{name:>20}" for name in designs))
    for statistic in results["200 x 1"]:
        print(f"{statistic:36}" + "".join(f"{each[statistic]:20.1%}" for each in results.values()))
    print(f"\nThe cascade's bound, stated to hold with {CONFIDENCE:.0%} confidence")
    for name, prompts, each, max_error, judge in [
        ("a fair judge, 300 rows", 300, 1, 0.1, {}),
        ("a fair judge, 100 rows", 100, 1, 0.1, {}),
        ("a fair judge, 75 prompts x 4", 75, 4, 0.1, {}),
        ("a lenient judge, 300 rows", 300, 1, 0.1, {"lean": 1.5}),
        ("a good judge, 1,000 rows", 1000, 1, 0.05, {"skill": 3.0}),
        ("a judge just outside the bound", 300, 1, 0.3, {"skill": 1.0}),
        ("a weak judge, 300 rows", 300, 1, 0.1, {"skill": 0.6}),
    ]:
        held, answered = bound_coverage(trials, prompts, each, max_error, **judge)
        print(f"{name:34} --max-error {max_error:<5} holds in {held:6.1%}, answers {answered:5.1%} of rows")


if __name__ == "__main__":
    main()
