"""`moot label`."""

from mootcourt.formats import counted
from mootcourt.readouts import judging
from mootcourt.readouts.figures import accuracy_facts, ceiling_facts, each_scale, scale_facts, whole_verdict_fact
from mootcourt.readouts.parts import Fact, Readout, section
from mootcourt.readouts.summaries import LabelSummary


def readout(summary: LabelSummary) -> Readout:
    scales, reviewed = each_scale(summary), summary.get("reviewed")
    whole, cited = scales.pop("", {}), summary.get("turns_cited")
    facts = [
        judging.judge_fact(summary),
        Fact("Rows", _rows(summary), rows={}),
        *(Fact(name, _marks(counts), rows={"criterion": name}) for name, counts in summary.get("marks", {}).items()),
        Fact("Turn at fault", f"cited for {counted(cited, 'row')}, in moot_turn" if cited else ""),
        *judging.failure_facts(summary, {"show": "failed"}),
        *judging.judging_facts(summary),
        whole_verdict_fact(summary),
        *_student_facts(summary),
        *accuracy_facts(whole),
        *ceiling_facts(whole),
        *judging.leak_facts(summary, summary.get("without_leaks")),
        Fact("Reviews", f"{reviewed:,} in moot_label; the figures above do not use them" if reviewed else ""),
    ]
    criteria = (section(name, scale_facts(figures, name)) for name, figures in scales.items())
    return Readout([section("", facts), *criteria], judging.findings_of(summary) + judging.gate_findings(summary))


def _student_facts(summary: LabelSummary) -> list[Fact]:
    if not (student := summary.get("student")):
        return []
    if not student["rows"]:
        return [Fact("Student", "answered no row: it could not show that it agrees with the judge often enough")]
    checks = f"it matched the judge on {student['checked'] - student['wrong']:,} of {student['checked']:,} spot checks"
    promise = f"at least {100 * student['agreement']:g}% of all rows have the judge's verdict"
    return [
        Fact("Student", f"answered {student['rows']:,} rows, with no call; {checks}"),
        Fact("Agreement", f"{promise}, with {student['confidence']:.0%} confidence"),
    ]


def _rows(summary: LabelSummary) -> str:
    if "verdicts" not in summary:
        return ""
    judged, marks = sum(summary["verdicts"].values()), summary.get("marks", {})
    # Where nothing passes or fails a verdict is only its marks, and each criterion's line counts those.
    only_marks = any(
        verdict in counts or verdict.startswith(f"{name}: ")
        for name, counts in marks.items()
        for verdict in summary["verdicts"]
    )
    counts = [*([("judged", judged)] if only_marks else summary["verdicts"].items()), ("failed", summary["failed"])]
    if unreached := summary["rows"] - judged - summary["failed"]:
        counts.append(("not reached", unreached))
    return f"{summary['rows']:,}: " + ", ".join(f"{count:,} {name}" for name, count in counts)


def _marks(counts: dict[str, int]) -> str:
    return ", ".join(f"{mark} ({counted(count, 'row')})" for mark, count in counts.items())
