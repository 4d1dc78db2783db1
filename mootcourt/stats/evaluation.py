"""Every figure that `moot eval` gives for a sheet, and what they amount to in plain words."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from mootcourt.records import BAD, GOOD, LEAN, TIE, A, B
from mootcourt.stats.agreement import labeller_agreement
from mootcourt.stats.baselines import length_hits, length_matched_accuracy, majority_hits
from mootcourt.stats.by_scale import rating_figures
from mootcourt.stats.classification import auc, calibration, kappa, precision_recall_f1, threshold_sweep
from mootcourt.stats.intervals import Estimate, cluster_codes, share
from mootcourt.stats.paired import share_difference
from mootcourt.stats.sheet import Sheet


def evaluate(sheet: Sheet) -> dict[str, Any]:
    """A failed row is counted, and left out of every figure but `accuracy_of_all`, where it is wrong."""
    figures: dict[str, Any] = {"accuracy": None, "baselines": {"majority": None, "length": None}}
    figures |= _decision_figures(sheet, brief=False) | _rating_figures(sheet)
    if len(sheet.labellers) > 1:
        figures["agreement"] = labeller_agreement(sheet.labellers, np.array(sheet.clusters))
    if sheet.reviews:
        figures["reviewed"] = sheet.reviews
    if any(sheet.only_reviewed or ()):
        others = sheet.take([at for at, added in enumerate(sheet.only_reviewed or ()) if not added])
        figures["without_reviewed"] = _decision_figures(others, brief=True)
    if sheet.slices:
        figures["slices"] = _slices(sheet)
    return figures | {"findings": findings(figures)}


def findings(figures: dict[str, Any]) -> list[str]:
    said, accuracy = [], figures.get("accuracy_ties_half", figures["accuracy"])
    for name, lead in figures.get("lead_over", {}).items():
        against = f"the {name} baseline: {accuracy:.1%} against {figures['baselines'][name]:.1%}"
        if lead["lead"] <= 0:
            said.append(f"The judge does not beat {against}.")
        elif lead["lead_interval"][0] <= 0:
            said.append(f"The judge does not clearly beat {against}, which could be chance on these rows.")
    matched = figures.get("length_matched_accuracy_interval")
    if matched and matched[0] <= 0.5 and not said:
        said.append("Among responses of like length, the judge is not clearly better than a coin.")
    related = figures.get("correlation", {})
    if related.get("length") is not None and related["pearson"] <= abs(related["length"]):
        said.append(
            f"The judge does not beat the length baseline: a correlation of {related['pearson']:.2f} "
            f"against {related['length']:.2f}."
        )
    if (others := figures.get("without_reviewed")) is not None:
        said.insert(0, _review_caveat(others))
    return said


def _review_caveat(others: dict[str, Any]) -> str:
    caveat = "The review queue puts the hardest rows first, so figures that rest on reviews understate the judge."
    if "accuracy" not in others:
        return f"{caveat} To measure it, label a random sample."
    rows, accuracy = others["labelled"]["scored"], others["accuracy"]
    return f"{caveat} On the {rows:,} rows that had gold labels before, its accuracy is {accuracy:.1%}."


def _decision_figures(sheet: Sheet, *, brief: bool) -> dict[str, Any]:
    outcomes = list(zip(sheet.gold, sheet.decisions or (), strict=False))
    labelled = sum(label is not None for label, _ in outcomes)
    scored = [at for at, (label, decision) in enumerate(outcomes) if label and decision]
    figures: dict[str, Any] = (
        {"labelled": {"scored": len(scored), "failed": labelled - len(scored)}} if labelled else {}
    )
    if not scored:
        return figures
    gold, decided = np.array([(LEAN[outcomes[at][0] or ""], LEAN[outcomes[at][1] or ""]) for at in scored]).T
    clusters, right = np.array(sheet.clusters)[scored], gold == decided
    lengths = None if sheet.lengths is None else np.array(sheet.lengths)[scored]
    hits = {"majority": majority_hits(gold, pair=sheet.pair)}
    if lengths is not None:
        hits["length"] = length_hits(gold, lengths, clusters, pair=sheet.pair)
    figures |= share(right, clusters).named("accuracy") | {"accuracy_of_all": int(right.sum()) / labelled}
    figures["baselines"] = {"majority": None, "length": None} | {
        name: float(each.mean()) for name, each in hits.items()
    }
    if not sheet.pair:
        figures |= precision_recall_f1(gold > 0, decided > 0, clusters)
    if brief:
        return figures
    # The baselines toss a coin where they cannot tell, so against them a judge's tie is half right.
    credit = right + ((decided == 0) & (gold != 0)) / 2
    if np.any(credit != right):
        figures["accuracy_ties_half"] = float(credit.mean())
    figures["lead_over"] = {name: share_difference(each, credit, clusters).named("lead") for name, each in hits.items()}
    if lengths is not None:
        matched = length_matched_accuracy(credit, gold, lengths, clusters, pair=sheet.pair)
        figures |= _named("length_matched_accuracy", matched)
    tally, names = Counter(outcomes), (A, B, TIE) if sheet.pair else (GOOD, BAD)
    figures["confusion"] = {label: {said or "failed": tally[label, said] for said in (*names, None)} for label in names}
    scores = np.array(sheet.scores or [None] * len(outcomes), float)[scored]
    if sheet.pair:  # which response is called A is arbitrary, so each pair is counted from both sides
        gold, decided, clusters = np.append(gold, -gold), np.append(decided, -decided), _twice(clusters)
        scores = np.append(scores, 1 - scores)
    figures |= _named("kappa", kappa(gold, decided, clusters))
    known = ~np.isnan(scores) & (gold != 0)
    return figures | _score_figures(gold[known] > 0, scores[known], clusters[known], pair=sheet.pair)


def _score_figures(good: np.ndarray, scores: np.ndarray, clusters: np.ndarray, *, pair: bool) -> dict[str, Any]:
    if not len(good) or (area := auc(good, scores, clusters)) is None:
        return {}
    figures = area.named("auc")
    if scores.min() >= 0 and scores.max() <= 1:
        figures["reliability"] = calibration(good, scores, clusters)
    return figures if pair else figures | {"sweep": threshold_sweep(good, scores)}


def _rating_figures(sheet: Sheet) -> dict[str, Any]:
    if sheet.ratings is None or (given := sheet.marks or sheet.scores) is None:
        return {}
    lengths = None if sheet.lengths is None else np.array(sheet.lengths)
    return dict(
        rating_figures(np.array(sheet.ratings, float), np.array(given, float), np.array(sheet.clusters), lengths)
    )


def _slices(sheet: Sheet) -> list[dict[str, Any]]:
    members = defaultdict[tuple[str, ...], list[int]](list)
    for at, values in enumerate(zip(*sheet.slices.values(), strict=True)):
        members[values].append(at)
    parts = ((values, sheet.take(members[values])) for values in sorted(members))
    return [
        {
            "slice": dict(zip(sheet.slices, values, strict=True)),
            "rows": len(part.rows),
            **_decision_figures(part, brief=True),
            **_rating_figures(part),
        }
        for values, part in parts
    ]


def _twice(clusters: np.ndarray) -> np.ndarray:
    """Both sides of a pair stay in one cluster, even where all pairs have the same prompt."""
    return np.tile(cluster_codes(clusters, len(clusters)), 2)


def _named(name: str, estimate: Estimate | None) -> dict[str, Any]:
    return estimate.named(name) if estimate else {name: None}
