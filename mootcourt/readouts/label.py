"""`moot label`."""

from mootcourt.readouts import judging
from mootcourt.readouts.figures import accuracy_facts, ceiling_facts, each_scale, scale_facts
from mootcourt.readouts.parts import Fact, Readout, section
from mootcourt.readouts.summaries import LabelSummary


def readout(summary: LabelSummary) -> Readout:
    scales, reviewed = each_scale(summary), summary.get("reviewed")
    whole = scales.pop("", {})
    facts = [
        judging.judge_fact(summary),
        Fact("Rows", _rows(summary), rows={}),
        *judging.failure_facts(summary, {"show": "failed"}),
        *judging.judging_facts(summary),
        *accuracy_facts(whole),
        *ceiling_facts(whole),
        *judging.leak_facts(summary, summary.get("without_leaks")),
        Fact("Reviews", f"{reviewed:,} in moot_label; the figures above do not use them" if reviewed else ""),
    ]
    criteria = (section(name, scale_facts(figures, name)) for name, figures in scales.items())
    return Readout([section("", facts), *criteria], judging.findings_of(summary) + judging.gate_findings(summary))


def _rows(summary: LabelSummary) -> str:
    if "verdicts" not in summary:
        return ""
    counts = [*summary["verdicts"].items(), ("failed", summary["failed"])]
    if unreached := summary["rows"] - sum(count for _, count in counts):
        counts.append(("not reached", unreached))
    told = (f"{count:,} {name}" if name[:1].isalpha() else f"{count:,} marked {name}" for name, count in counts)
    return f"{summary['rows']:,}: {', '.join(told)}"
