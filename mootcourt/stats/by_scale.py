"""The figures that suit each kind of scale. A scale's `figures` method picks from these."""

from collections.abc import Collection, Mapping

import numpy as np

from mootcourt.stats.agreement import correlation, rank_correlation, weighted_kappa
from mootcourt.stats.baselines import length_hits, length_matched_accuracy, majority_hits
from mootcourt.stats.classification import auc, calibration, kappa, macro_f1, precision_recall_f1, threshold_sweep
from mootcourt.stats.figures import Figures, Lead
from mootcourt.stats.intervals import cluster_codes, mean, share
from mootcourt.stats.marks import Scored
from mootcourt.stats.paired import share_difference


def class_figures(scored: Scored, passing: Collection[str] | None = None) -> Figures:
    """For marks without an order."""
    gold, said, clusters = scored.gold, scored.said, scored.clusters
    commonest = _commonest(gold)
    figures = _against({"majority": gold == commonest}, scored.right, clusters) | _caught(scored, passing)
    figures.update(_kappa(gold, said, clusters))
    figures["macro_f1"], figures["macro_f1_interval"] = macro_f1(gold, said, clusters).stored
    figures["macro_f1_baseline"] = macro_f1(gold, np.full(len(gold), commonest)).value
    figures["classes"] = {
        str(name): precision_recall_f1(gold == name, said == name, clusters) for name in np.union1d(gold, said)
    }
    return figures


def score_figures(scored: Scored, passing: Collection[str] | None = None) -> Figures:
    """For marks that are numbers. A near miss matters here, so the baselines to beat are not those of accuracy."""
    figures = class_figures(scored, passing)
    del figures["lead_over"], figures["classes"]
    gold, said, clusters = scored.exact_gold.astype(float), scored.exact_said.astype(float), scored.clusters
    if agreed := weighted_kappa(gold, said, clusters):
        figures["weighted_kappa"], figures["weighted_kappa_interval"] = agreed.stored
    if related := rank_correlation(gold, said, clusters):
        figures["spearman"], figures["spearman_interval"] = related.stored
        if scored.lengths is not None and (by_length := rank_correlation(gold, scored.lengths)):
            figures["spearman_baseline"] = by_length.value
    error = mean(np.abs(gold - said), clusters)
    figures["mean_error"] = error.value
    if np.isfinite(error.high):
        figures["mean_error_interval"] = [max(0.0, error.low), error.high]
    figures["mean_error_baseline"] = float(np.abs(gold - np.median(gold)).mean())
    return figures


def pass_figures(scored: Scored, passing: Collection[str]) -> Figures:
    """For two marks, of which one passes. A score is the probability of that one."""
    good, passed, clusters = np.isin(scored.gold, list(passing)), np.isin(scored.said, list(passing)), scored.clusters
    figures = _against_sides(scored, np.where(good, 1, -1), scored.right, pair=False) | _caught(scored, passing)
    figures.update(Figures(**precision_recall_f1(good, passed, clusters)))
    figures.update(_kappa(good, passed, clusters))
    known = ~np.isnan(scored.scores)
    if ranked := _score_quality(good[known], scored.scores[known], clusters[known]):
        figures.update(ranked)
        figures["sweep"] = threshold_sweep(good[known], scored.scores[known])
    return figures


def winner_figures(scored: Scored, first: str, second: str) -> Figures:
    """For pairs, where any other mark is a tie. A score is the probability of `first`."""
    gold, said = ((marks == first).astype(int) - (marks == second) for marks in (scored.gold, scored.said))
    # The baselines toss a coin where they cannot tell, so against them a judge's tie is half right.
    credit = scored.right + ((said == 0) & (gold != 0)) / 2
    figures = _against_sides(scored, gold, credit, pair=True)
    if np.any(credit != scored.right):
        figures["accuracy_ties_half"] = float(credit.mean())
    # Which response comes first is arbitrary, so each pair is counted from both sides, and both stay in one cluster.
    gold, said, scores = np.append(gold, -gold), np.append(said, -said), np.append(scored.scores, 1 - scored.scores)
    clusters = np.tile(cluster_codes(scored.clusters, len(credit)), 2)
    known = ~np.isnan(scores) & (gold != 0)
    return figures | _kappa(gold, said, clusters) | _score_quality(gold[known] > 0, scores[known], clusters[known])


def rating_figures(
    ratings: np.ndarray, scores: np.ndarray, clusters: np.ndarray, lengths: np.ndarray | None
) -> Figures:
    """For gold that is any number, against a judge's scores. NaN is a blank."""
    known = ~np.isnan(ratings) & ~np.isnan(scores)
    figures = Figures(rated={"scored": int(known.sum()), "failed": int(np.sum(~np.isnan(ratings) & ~known))})
    ratings, scores, clusters = ratings[known], scores[known], clusters[known]
    pearson, spearman = correlation(scores, ratings, clusters), rank_correlation(scores, ratings, clusters)
    if pearson and spearman:
        from scipy.stats import kendalltau

        by_length = None if lengths is None else correlation(lengths[known], ratings)
        figures["correlation"] = {
            "pearson": pearson.value,
            "pearson_interval": [pearson.low, pearson.high],
            "spearman": spearman.value,
            "spearman_interval": [spearman.low, spearman.high],
            "kendall": float(kendalltau(scores, ratings).statistic),
            "length": by_length.value if by_length else None,
        }
    return figures


def _against_sides(scored: Scored, sides: np.ndarray, credit: np.ndarray, *, pair: bool) -> Figures:
    """`sides` is each gold mark as 1 or -1, or 0 for a tie."""
    hits, lengths, clusters = {"majority": majority_hits(sides, pair=pair)}, scored.lengths, scored.clusters
    if lengths is None:
        return _against(hits, credit, clusters)
    figures = _against(hits | {"length": length_hits(sides, lengths, clusters, pair=pair)}, credit, clusters)
    figures["length_matched_accuracy"] = None
    if matched := length_matched_accuracy(credit, sides, lengths, clusters, pair=pair):
        figures["length_matched_accuracy"], figures["length_matched_accuracy_interval"] = matched.stored
    return figures


def _against(baselines: Mapping[str, np.ndarray], credit: np.ndarray, clusters: np.ndarray) -> Figures:
    """Each baseline is its credit on each row."""
    leads = {name: share_difference(hits, credit, clusters) for name, hits in baselines.items()}
    return Figures(
        baselines={"majority": None, "length": None, **{name: float(hits.mean()) for name, hits in baselines.items()}},
        lead_over={name: Lead(lead=lead.value, lead_interval=[lead.low, lead.high]) for name, lead in leads.items()},
    )


def _caught(scored: Scored, passing: Collection[str] | None) -> Figures:
    if passing is None or not (bad := ~np.isin(scored.gold, list(passing))).any():
        return Figures()
    caught, interval = share(~np.isin(scored.said[bad], list(passing)), scored.clusters[bad]).stored
    return Figures(caught=caught, caught_interval=interval)


def _kappa(gold: np.ndarray, said: np.ndarray, clusters: np.ndarray) -> Figures:
    agreed = kappa(gold, said, clusters)
    return Figures(kappa=agreed.value, kappa_interval=[agreed.low, agreed.high]) if agreed else Figures(kappa=None)


def _score_quality(good: np.ndarray, scores: np.ndarray, clusters: np.ndarray) -> Figures:
    if not len(good) or (area := auc(good, scores, clusters)) is None:
        return Figures()
    figures = Figures(auc=area.value, auc_interval=[area.low, area.high])
    if scores.min() >= 0 and scores.max() <= 1:
        figures["reliability"] = calibration(good, scores, clusters)
    return figures


def _commonest(marks: np.ndarray) -> str:
    names, counts = np.unique(marks, return_counts=True)
    return str(names[counts.argmax()])
