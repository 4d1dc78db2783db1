"""`moot compare`."""

from collections.abc import Callable, Sequence

from mootcourt.formats import decimal, p_value, percent, points
from mootcourt.readouts import judging
from mootcourt.readouts.figures import repeats_its_criterion
from mootcourt.readouts.parts import Cell, Fact, Finding, Readout, RowFilter, Table, section, share_fact, table
from mootcourt.readouts.row_lists import CHANGED, DIFFERING, UNMATCHED
from mootcourt.readouts.summaries import CompareSummary
from mootcourt.stats.figures import Compared, SideBySide

SIDES = ("first", "second")
DIFFERENCES_SHOWN = 10

Wording = Callable[[float | None, Sequence[float] | None], str]


def readout(summary: CompareSummary) -> Readout:
    graders = summary.get("graders", [None, None])
    names = [summary.get("first", ""), summary.get("second", "")]
    facts = [
        Fact(side.capitalize(), _side(name, grader), rows={"part": side})
        for side, name, grader in zip(SIDES, names, graders, strict=True)
    ]
    facts += [*_scope(summary), *judging.failure_facts(summary), _agreement(summary)]
    sections = [section("", facts, [_measures(summary), _differences(summary)])]
    criteria = summary.get("criteria", {})
    if not repeats_its_criterion(summary, criteria):
        sections += [section(name, [_agreement(each)], [_measures(each)]) for name, each in criteria.items()]
    warnings = [Finding(warning) for warning in summary.get("warnings", ())]
    return Readout(sections, judging.findings_of(summary, "accent") + warnings + judging.gate_findings(summary))


def _side(name: str, grader: str | None) -> str:
    """A side that is itself a judge is named once."""
    if grader is None:
        return name
    return grader if name in (grader, grader.partition("@")[0]) else f"{name}, judged by {grader}"


def _scope(summary: CompareSummary) -> list[Fact]:
    if "rows" not in summary:
        return []
    paired_by = (
        "the same responses" if summary["compares"] == "judges" else "other responses to the same prompts or ids"
    )
    changed, differing, named = summary.get("changed", 0), summary.get("differing"), summary.get("changed_rows", [])
    facts = [Fact("Rows paired", f"{summary['rows']:,}, with {paired_by}")]
    if changed and summary["compares"] == "judges":
        facts = [
            Fact("Rows paired", f"{summary['rows']:,}"),
            Fact(
                "Text changed",
                f"{changed:,}, left out of accuracy and agreement{_first_few(named, changed)}",
                rows=_among(CHANGED),
            ),
        ]
    return [
        *facts,
        Fact("Gold labels", _each(summary.get("gold_rows", []))),
        Fact("Failed", _each(summary["failed_rows"]), rows={"part": _fuller(summary["failed_rows"]), "show": "failed"}),
        Fact("Unmatched", _unmatched(summary), rows=_among(UNMATCHED, _fuller(summary["unmatched"]))),
        Fact("Verdicts differ", f"on {differing:,} of them" if differing else "", rows=_among(DIFFERING)),
    ]


def _agreement(compared: Compared) -> Fact:
    return share_fact("Agreement", compared.get("agreement"), compared.get("agreement_interval"))


def _measures(compared: Compared) -> Table:
    shares = {
        "Accuracy": compared.get("accuracies"),
        "Accuracy, failed as wrong": compared.get("accuracies_of_all"),
        "Pass rate": compared.get("pass_rates"),
        "Corrected pass rate": compared.get("corrected_pass_rates"),
        "A wins": compared.get("a_wins"),
        **{f"Said {name}": measure for name, measure in compared.get("shares", {}).items()},
    }
    lines = [_line(title, measure, percent, points) for title, measure in shares.items() if measure]
    if means := compared.get("means"):
        lines.append(_line("Mean mark", means, decimal, decimal))
    return table("", lines)


def _line(title: str, measure: SideBySide, side: Wording, difference: Wording) -> dict[str, str]:
    return {
        "": title,
        "First": side(measure["first"], measure["first_interval"]),
        "Second": side(measure["second"], measure["second_interval"]),
        "Difference": difference(measure.get("difference"), measure.get("difference_interval")),
        "McNemar's test": p_value(measure["p_value"]) if "p_value" in measure else "",
    }


def _differences(summary: CompareSummary) -> Table:
    lines: list[dict[str, Cell | str]] = [
        {
            "Row": str(each["second_row"]),
            "Id": each["id"] or "",
            "First": Cell(each["first"], {"part": "first", "row": str(each["first_row"])}),
            "Second": Cell(each["second"], {"part": "second", "row": str(each["second_row"])}),
        }
        for each in summary.get("differences", [])[:DIFFERENCES_SHOWN]
    ]
    return table(f"Where the verdicts differ ({summary.get('differing', 0):,}; --out writes them all)", lines)


def _each(counts: list[int]) -> str:
    return f"{counts[0]:,} in the first, {counts[1]:,} in the second" if any(counts) else ""


def _unmatched(summary: CompareSummary) -> str:
    if "unmatched_rows" not in summary:
        return _each(summary["unmatched"])
    sides = zip(SIDES, summary["unmatched"], summary["unmatched_rows"], strict=True)
    return "; ".join(f"{count:,} in the {side}{_first_few(named, count)}" for side, count, named in sides if count)


def _first_few(named: list[str], count: int) -> str:
    return ": " + ", ".join(named) + (", ..." if count > len(named) else "") if named else ""


def _fuller(counts: list[int]) -> str:
    return SIDES[counts[1] >= counts[0]]


def _among(name: str, side: str = "second") -> RowFilter:
    return {"part": side, "among": name}
