"""What the judging jobs all report: failures, calibration, the cascade, leaks, findings and the gate."""

from mootcourt.formats import percent
from mootcourt.readouts.figures import baselines_text
from mootcourt.readouts.parts import Fact, Finding, RowFilter, Tone
from mootcourt.readouts.summaries import Judging
from mootcourt.runtime.summary import Cascade
from mootcourt.stats.figures import Measured

_SOURCES = {"exemplars": "the exemplars", "gold": "the gold file", "training": "the judge's training data"}


def judge_fact(summary: Judging) -> Fact:
    method = summary.get("method")
    return Fact("Judge", ", ".join(filter(None, [summary.get("judge"), method and f"by {method}"])))


def failure_facts(summary: Judging, rows: RowFilter | None = None) -> list[Fact]:
    return [Fact("Failure", f"{count:,} x {error}", rows=rows) for error, count in summary.get("errors", {}).items()]


def judging_facts(summary: Judging) -> list[Fact]:
    facts = []
    if calibration := summary.get("calibration"):
        facts.append(Fact("Threshold", f"{calibration['threshold']:.3f}, from {calibration['rows']:,} gold rows"))
    if left_out := summary.get("gold_left_out"):
        facts.append(Fact("Gold", f"{left_out:,} rows left out, as they are in the data or the training data"))
    return facts + (_cascade_facts(summary["cascade"]) if "cascade" in summary else [])


def leak_facts(summary: Judging, rest: Measured | None = None) -> list[Fact]:
    """`rest` has the figures of the rows that did not leak."""
    if not (leaks := summary.get("leaks")):
        return []
    if not leaks["rows"]:
        return [Fact("Leaks", "none from " + " or ".join(words for name, words in _SOURCES.items() if name in leaks))]
    where = ", ".join(f"{leaks[name]:,} in {words}" for name, words in _SOURCES.items() if leaks.get(name))
    facts = [Fact("Leaks", f"{leaks['rows']:,} rows were seen by the judge before: {where}")]
    rest = rest or {}
    for name, figures in ({"": rest} if rest.get("accuracy") is not None else rest.get("criteria", {})).items():
        if accuracy := percent(figures.get("accuracy"), figures.get("accuracy_interval")):
            told = f"{name} accuracy {accuracy} on {figures['labelled']['scored']:,} rows"
            facts.append(Fact("Without leaks", f"{told.strip()}; {baselines_text(figures['baselines'])}"))
    return facts


def findings_of(summary: Judging, tone: Tone = "warn") -> list[Finding]:
    return [Finding(text, tone) for text in summary.get("findings", ())]


def gate_findings(summary: Judging) -> list[Finding]:
    if not (gate := summary.get("gate")):
        return []
    tone: Tone = "good" if gate["passed"] else "bad" if gate["outcome"] == "breached" else "warn"
    return [Finding(gate["message"], tone, decisive=True)]


def _cascade_facts(cascade: Cascade) -> list[Fact]:
    answered, first = cascade["answered"], cascade["stages"]["first"]
    sure = [f"{name} {end:.3f}" for name, end in (("from", first["high"]), ("up to", first["low"])) if end is not None]
    bound = f"at most {cascade['max_error']:.0%} wrong, with {cascade['confidence']:.0%} confidence"
    trusted = f"{answered['first']:,} rows, scoring {' or '.join(sure)}: {bound}"
    return [
        Fact("First stage", trusted if sure else "not trusted"),
        Fact("Debate", f"{answered['debate']:,} rows, of which it is unsure of {answered['unsure']:,}"),
        Fact("Calibration", f"{first['gold_rows']:,} gold rows, {cascade['calibration']['calls']:,} calls"),
    ]
