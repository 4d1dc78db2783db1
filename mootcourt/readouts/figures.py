"""A judge's figures against gold labels, in words. Each scale has only some of them."""

from collections.abc import Mapping
from dataclasses import replace

from mootcourt.formats import counted, decimal, percent
from mootcourt.readouts.parts import Cell, Fact, Table, Tone, number_fact, share_fact, table
from mootcourt.scales.pair import TIE
from mootcourt.stats.figures import FAILED, Figures, Measured

WIDEST_MATRIX = 12  # columns


def each_scale(measured: Measured) -> dict[str, Figures]:
    """The whole verdict's figures under "", then each criterion's. A lone criterion's, also at the top, come once."""
    criteria = measured.get("criteria", {})
    if repeats_its_criterion(measured, criteria) or ("labelled" not in measured and "rated" not in measured):
        return dict(criteria)
    return {"": measured, **criteria}


def repeats_its_criterion(whole: Mapping[str, object], criteria: Mapping[str, Mapping[str, object]]) -> bool:
    """A summary has a lone criterion's figures at its top as well, unless the verdict as a whole has its own."""
    return len(criteria) == 1 and all(each.items() <= whole.items() for each in criteria.values())


def whole_verdict_fact(measured: Measured) -> Fact:
    """Where there are criteria too, it says what the first figures are of."""
    scales = each_scale(measured)
    both = "" in scales and len(scales) > 1
    return Fact("Figures", "first for the overall pass or fail, and then for each criterion" if both else "")


def baselines_text(baselines: Mapping[str, float | None]) -> str:
    return ", ".join(f"{name} {percent(share)}" for name, share in baselines.items() if share is not None)


def accuracy_facts(figures: Figures, criterion: str = "") -> list[Fact]:
    """A judge that passes everything can be accurate, so the bad rows caught come first, and the baselines follow."""
    if figures.get("accuracy") is None:
        return []
    counts, wrong = figures["labelled"], {"show": "wrong", "criterion": criterion}
    note = f", on {counted(counts['scored'], 'labelled row')}"
    if counts["failed"] and "accuracy_of_all" in figures:
        note += f"; {percent(figures['accuracy_of_all'])} with {counted(counts['failed'], 'failed row')} as wrong"
    if "accuracy_ties_half" in figures:
        note += f"; {percent(figures['accuracy_ties_half'])} with a tie as half right"
    return [
        share_fact("Bad rows caught", figures.get("caught"), figures.get("caught_interval"), rows=wrong),
        share_fact("Accuracy", figures["accuracy"], figures["accuracy_interval"], note, wrong),
        Fact("Baselines", baselines_text(figures.get("baselines", {}))),
    ]


def scale_facts(figures: Figures, criterion: str = "") -> list[Fact]:
    untied = "; gold ties left out" if any(figures.get("confusion", {}).get(TIE, {}).values()) else ""
    return [
        *accuracy_facts(figures, criterion),
        share_fact(
            "Length-matched",
            figures.get("length_matched_accuracy"),
            figures.get("length_matched_accuracy_interval"),
            f" accuracy where length is no clue, and chance is 50%{untied}",
        ),
        share_fact(
            "Precision", figures.get("precision"), figures.get("precision_interval"), " of the rows that pass are good"
        ),
        share_fact("Recall", figures.get("recall"), figures.get("recall_interval"), " of the good rows pass"),
        share_fact("F1", figures.get("f1"), figures.get("f1_interval")),
        share_fact(
            "Macro F1",
            figures.get("macro_f1"),
            figures.get("macro_f1_interval"),
            _beside("majority", percent(figures.get("macro_f1_baseline"))),
        ),
        number_fact("Kappa", figures.get("kappa"), figures.get("kappa_interval")),
        number_fact("Weighted kappa", figures.get("weighted_kappa"), figures.get("weighted_kappa_interval")),
        number_fact(
            "Spearman",
            figures.get("spearman"),
            figures.get("spearman_interval"),
            _beside("length alone", decimal(figures.get("spearman_baseline"))),
        ),
        number_fact(
            "Mean error",
            figures.get("mean_error"),
            figures.get("mean_error_interval"),
            _beside("always the median", decimal(figures.get("mean_error_baseline"))),
        ),
        number_fact("AUC", figures.get("auc"), figures.get("auc_interval"), untied),
        *_score_facts(figures),
        *_further_facts(figures),
        *ceiling_facts(figures),
    ]


def confusion_table(figures: Figures, criterion: str = "") -> Table:
    confusion = figures.get("confusion", {})
    lines = {gold: counts for gold, counts in confusion.items() if any(counts.values())}
    # The last column is for failed rows. It is shown if it has any; so is each of a long list of classes.
    failed = next(reversed(next(iter(lines.values()), {})), FAILED)
    used = {said for counts in lines.values() for said, count in counts.items() if count} | lines.keys()
    columns = [said for said in (*confusion, failed) if said in used or (said != failed and len(confusion) <= 5)]

    def cell(gold: str, said: str) -> Cell:
        count, rows = lines[gold][said], {"show": FAILED} if said == failed else {"said": said}
        tone: Tone = "good" if said == gold else "warn" if said == failed else "bad"
        heat = count / sum(lines[gold].values())
        return Cell(f"{count:,}", {"gold": gold, "criterion": criterion, **rows} if count else None, tone, heat)

    if len(columns) > WIDEST_MATRIX:
        misses = [(gold, said) for gold in lines for said in columns if said != gold and lines[gold][said]]
        commonest = sorted(misses, key=lambda miss: -lines[miss[0]][miss[1]])[:WIDEST_MATRIX]
        listed: list[dict[str, Cell | str]] = [
            {"Gold": gold, "Said": said, "Rows": replace(cell(gold, said), heat=None)} for gold, said in commonest
        ]
        return table("The commonest confusions", listed)
    headings = {said: "Failed" if said == failed else f"Said {said}" for said in columns}
    return table(
        "Confusion", [{"Gold": Cell(gold), **{headings[said]: cell(gold, said) for said in columns}} for gold in lines]
    )


def class_table(figures: Figures) -> Table:
    lines = [
        {
            "Class": name,
            "Precision": percent(found.get("precision"), found.get("precision_interval")),
            "Recall": percent(found.get("recall"), found.get("recall_interval")),
            "F1": percent(found.get("f1"), found.get("f1_interval")),
        }
        for name, found in figures.get("classes", {}).items()
    ]
    return table("Each class", lines)


def _score_facts(figures: Figures) -> list[Fact]:
    facts = []
    if reliability := figures.get("reliability"):
        off = f"scores are off by {reliability['ece']:.3f} on average (ECE); Brier score {reliability['brier']:.3f}"
        facts.append(Fact("Calibration", off))
    if related := figures.get("correlation"):
        by_length, kendall = _beside("length alone", decimal(related["length"])), f"; Kendall {related['kendall']:.2f}"
        facts.append(number_fact("Pearson", related["pearson"], related["pearson_interval"], by_length))
        facts.append(number_fact("Spearman", related["spearman"], related["spearman_interval"], kendall))
    return facts


def _further_facts(figures: Mapping[str, object]) -> list[Fact]:
    """Figures that a scale of the user's own has added, each with its interval."""
    return [
        number_fact(name.replace("_", " ").capitalize(), value, interval)
        for name, value in figures.items()
        if name not in Figures.__annotations__
        and isinstance(value, float)
        and isinstance(interval := figures.get(f"{name}_interval"), list)
    ]


def ceiling_facts(figures: Figures) -> list[Fact]:
    if not (agreement := figures.get("agreement")):
        return []
    scope = f": {len(agreement['labellers'])} labellers on {agreement['rows']:,} rows"
    note = f" of the time, the ceiling for a judge{scope}" + _beside(
        "Krippendorff's alpha", decimal(agreement["alpha"])
    )
    return [share_fact("Labellers agree", agreement["agreement"], agreement["agreement_interval"], note)]


def _beside(name: str, figure: str) -> str:
    return f"; {name} {figure}" if figure else ""
