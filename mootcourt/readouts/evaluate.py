"""`moot eval`."""

from mootcourt.formats import decimal, percent
from mootcourt.readouts import judging
from mootcourt.readouts.figures import class_table, confusion_table, each_scale, scale_facts, whole_verdict_fact
from mootcourt.readouts.parts import Cell, Fact, Finding, Readout, Table, section, table
from mootcourt.readouts.row_lists import DOUBTED, slice_name
from mootcourt.readouts.summaries import EvaluateSummary
from mootcourt.stats.figures import Cut, Figures, Slice

DOUBTS_SHOWN = 10


def readout(summary: EvaluateSummary) -> Readout:
    scales, slices = each_scale(summary), summary.get("slices", [])
    whole = scales.pop("", {})
    facts = [
        *_scope(summary),
        *judging.judging_facts(summary),
        whole_verdict_fact(summary),
        *scale_facts(whole),
        *judging.leak_facts(summary, summary.get("without_leaks")),
    ]
    sections = [section("", facts, [*_tables(whole, "", slices), _doubts(summary)])]
    sections += [section(name, scale_facts(each, name), _tables(each, name, slices)) for name, each in scales.items()]
    for name, figures in summary.get("without_leaks", {}).get("criteria", {}).items():
        if figures.get("classes"):
            sections.append(section(f"{name}, without the leaked rows", [], [class_table(figures)]))
    findings = judging.findings_of(summary)
    beaten = {name: None for figures in (whole, *scales.values()) for name in figures.get("lead_over", ())}
    if beaten and not findings and summary.get("status") != "stopped" and "without_leaks" not in summary:
        baselines = " and ".join(f"the {name} baseline" for name in beaten)
        findings = [Finding(f"The judge clearly beats {baselines} on these rows.", "good")]
    return Readout(sections, findings + judging.gate_findings(summary))


def _scope(summary: EvaluateSummary) -> list[Fact]:
    if "rows" not in summary:
        return []
    # With criteria, these count only the rows that have gold for the verdict as a whole.
    counts = None if "criteria" in summary else summary.get("labelled") or summary.get("rated")
    failed, unreached = counts["failed"] if counts else summary.get("failed", 0), summary.get("not_reached", 0)
    told = [f"{counts['scored'] if counts else summary['rows'] - failed - unreached:,} scored", f"{failed:,} failed"]
    if unreached:
        told.append(f"{unreached:,} not reached")
    column, reviewed = summary.get("predictions"), summary.get("reviewed")
    return [
        Fact("Judge", ", ".join(filter(None, [judging.judge_fact(summary).value, column and f"column {column}"]))),
        Fact("Rows", f"{summary['rows']:,} with gold: {', '.join(told)}", rows={}),
        Fact("Reviews", f"{reviewed:,} of those labels are yours" if reviewed else ""),
        *judging.failure_facts(summary, {"show": "failed"}),
    ]


def _tables(figures: Figures, criterion: str, slices: list[Slice]) -> list[Table]:
    sliced = [_slice(part, part.get("criteria", {}).get(criterion, {}) if criterion else part) for part in slices]
    return [
        confusion_table(figures, criterion),
        class_table(figures),
        _sweep(figures.get("sweep", [])),
        table("Slices", sliced if figures else []),
    ]


def _sweep(sweep: list[Cut]) -> Table:
    """A few of its points, the best among them."""
    best = max(sweep, key=lambda cut: cut["accuracy"], default=None)
    lines = [
        {
            "Good from": f"{cut['threshold']:.4g}",
            "Passed": percent(cut["passed"]),
            "Bad caught": percent(cut.get("caught")),
            "Accuracy": percent(cut["accuracy"]),
            "Precision": percent(cut["precision"]),
            "Recall": percent(cut["recall"]),
            "F1": percent(cut["f1"]),
        }
        for at, cut in enumerate(sweep)
        if cut is best or len(sweep) < 8 or at % 4 == 2
    ]
    return table("Other thresholds, on these same rows", lines)


def _slice(part: Slice, figures: Figures) -> dict[str, Cell | str]:
    counts, baselines = figures.get("labelled") or figures.get("rated"), figures.get("baselines", {})
    failed, related = counts["failed"] if counts else 0, figures.get("correlation")
    values = " / ".join(value or "(blank)" for value in part["slice"].values())
    return {
        " / ".join(part["slice"]).lower(): Cell(values, {"among": slice_name(part["slice"])}),
        "Rows": f"{part['rows']:,}",
        "Bad caught": percent(figures.get("caught")),
        "Accuracy": percent(figures.get("accuracy"), figures.get("accuracy_interval")),
        "Majority": percent(baselines.get("majority")),
        "Length": percent(baselines.get("length")),
        "F1": percent(figures.get("f1")),
        "Macro F1": percent(figures.get("macro_f1")),
        "Spearman": decimal(figures.get("spearman")),
        "Mean error": decimal(figures.get("mean_error")),
        "Pearson": decimal(related["pearson"], related["pearson_interval"]) if related else "",
        "Failed": f"{failed:,}" if failed else "",
        "Of all": percent(figures.get("accuracy_of_all")) if failed else "",
    }


def _doubts(summary: EvaluateSummary) -> Table:
    lines: list[dict[str, Cell | str]] = [
        {
            "Row": Cell(str(doubt["position"] + 1), {"row": str(doubt["position"] + 1)}),
            "In the file": doubt.get("place", ""),
            "Id": doubt["id"] or "",
            "Criterion": doubt.get("criterion", ""),
            "Label": doubt["label"] or "",
            "Why": Cell(doubt["why"], {"among": DOUBTED}),
        }
        for doubt in summary.get("doubts", [])[:DOUBTS_SHOWN]
    ]
    return table(f"Gold labels to check ({summary.get('doubted', 0):,}; --out marks them all)", lines)
