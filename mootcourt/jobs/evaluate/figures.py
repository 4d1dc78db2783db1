"""Every figure that `moot eval` gives for a sheet, and what they amount to in plain words."""

from collections.abc import Iterator

import numpy as np

from mootcourt.formats import counted
from mootcourt.jobs.evaluate.sheet import Sheet
from mootcourt.readouts.figures import each_scale
from mootcourt.scales import Scale
from mootcourt.stats.agreement import labeller_agreement
from mootcourt.stats.by_scale import rating_figures
from mootcourt.stats.figures import Figures, Measured, Slice, brief
from mootcourt.stats.marks import gathered, measure


def evaluate(sheet: Sheet, scale: Scale) -> Measured:
    unmeasured = Measured(accuracy=None, baselines={"majority": None, "length": None})
    return unmeasured | gathered(_by_question(sheet, scale))


def slices(sheet: Sheet, scale: Scale) -> list[Slice]:
    def of_slice(members: list[int]) -> Measured:
        return gathered({name: brief(figures) for name, figures in _by_question(sheet.take(members), scale).items()})

    return [Slice(slice=values, rows=len(members), **of_slice(members)) for values, members in sheet.slice_members()]


def findings(measured: Measured) -> list[str]:
    return [
        f"{name}: {finding}" if name else finding
        for name, figures in each_scale(measured).items()
        for finding in (*_missed_faults(figures), *_accuracy_findings(figures), *_score_findings(figures))
    ]


def _by_question(sheet: Sheet, scale: Scale) -> dict[str, Figures]:
    figures = {name: measure(question, sheet.marking(name)) for name, question in sheet.questions(scale).items()}
    whole, clusters = figures.setdefault("", Figures()), np.array(sheet.clusters)
    if sheet.ratings is not None and (given := sheet.worth or sheet.scores) is not None:
        lengths = None if sheet.lengths is None else np.array(sheet.lengths)
        whole.update(rating_figures(np.array(sheet.ratings, float), np.array(given, float), clusters, lengths))
    if len(sheet.raters) > 1:
        whole["agreement"] = labeller_agreement(sheet.raters, clusters)
    return figures


def _missed_faults(figures: Figures) -> Iterator[str]:
    if "caught" in figures and figures["caught_interval"][1] < 0.5:
        yield f"The judge catches only {figures['caught']:.1%} of the bad rows."
    if "recall" in figures and figures["recall_interval"][1] < 0.5:
        yield f"The judge passes only {figures['recall']:.1%} of the good rows."


def _accuracy_findings(figures: Figures) -> list[str]:
    said = []
    for name, lead in figures.get("lead_over", {}).items():
        accuracy, baseline = (
            figures.get("accuracy_ties_half", figures["accuracy"]) or 0,
            figures["baselines"][name] or 0,
        )
        scored, failed = figures["labelled"]["scored"], figures["labelled"]["failed"]
        against = f"the {name} baseline: {accuracy:.1%} against {baseline:.1%}"
        if lead["lead"] <= 0:
            said.append(f"The judge does not beat {against}.")
        elif lead["lead_interval"][0] <= 0:
            said.append(f"The judge does not clearly beat {against}, which could be chance on these rows.")
        elif lead["lead_interval"][0] * scored <= baseline * failed:  # the baseline would have answered those rows
            said.append(
                f"With its {counted(failed, 'failed row')} as wrong, the judge may not beat the {name} baseline."
            )
    matched = figures.get("length_matched_accuracy_interval")
    if matched and matched[0] <= 0.5 and not said:
        said.append("Among responses of like length, the judge is not clearly better than a coin.")
    return said


def _score_findings(figures: Figures) -> Iterator[str]:
    related = figures.get("correlation")
    own, length = (
        (related["pearson"], related["length"])
        if related
        else (figures.get("spearman"), figures.get("spearman_baseline"))
    )
    if own is not None and length is not None and own <= abs(length):
        yield f"The judge does not beat the length baseline: a correlation of {own:.2f} against {length:.2f}."
    elif "spearman" in figures and figures["spearman_interval"][0] <= 0:
        yield f"The judge's marks do not clearly rise with the gold: a correlation of {own:.2f} could be chance."
    if "mean_error" in figures and (error := figures["mean_error"]) >= (baseline := figures["mean_error_baseline"]) > 0:
        yield f"The judge does not beat always giving the median mark: it is off by {error:.2f} against {baseline:.2f}."
