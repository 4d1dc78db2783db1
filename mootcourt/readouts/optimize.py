"""`moot optimize`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from mootcourt.formats import counted, dollars, percent
from mootcourt.readouts.figures import baselines_text
from mootcourt.readouts.judging import failure_facts
from mootcourt.readouts.parts import Fact, Readout, Table, section, table
from mootcourt.readouts.summaries import LabelSummary
from mootcourt.records import Case
from mootcourt.stats.figures import Measured
from mootcourt.storage.optimization import Attack, Excerpt, Figures, Holes, Optimization, Round, read_optimization

EXAMPLES_SHOWN, EXAMPLE_LENGTH = 3, 160
_ENDINGS = {
    "rounds": "as many as --rounds allows",
    "patience": "ended by --patience",
    "budget": "the budget could not pay for another",
    "nothing to learn": "ended with no mistake or hole left to learn from",
    "failures": "ended by failures",
}


class Measure(NamedTuple):
    """What an optimisation calls `accuracy`, and the baselines of that same measure."""

    name: str
    baselines: Mapping[str, float | None]
    meaning: str = ""


def measure_of(summary: Measured) -> Measure:
    criteria = list(summary.get("criteria", {}).values())
    if len(criteria) > 1 or any("mean_error" in each for each in criteria):
        meaning = "closeness to the gold is a mean over the criteria; a score that is nearly right earns part credit"
        return Measure("closeness", {}, meaning)
    return Measure("accuracy", (criteria[0] if criteria else summary).get("baselines", {}))


def readout(summary: Mapping[str, object]) -> Readout:
    if (found := read_optimization(summary)) is None:
        return Readout([section("")])
    figures, name = cast(LabelSummary, summary), found.name
    measure = measure_of(figures)
    accepted = sum(each.accepted for each in found.candidates.values())
    rounds = found.trajectory[-1].round if found.trajectory else 0
    facts = [
        Fact("Rows", ", ".join(f"{rows:,} {split}" for split, rows in found.splits.items())),
        Fact("Rounds", f"{rounds}, {_ENDINGS[found.ended]}" if found.ended else ""),
        Fact("Versions", f"{accepted} accepted, {len(found.candidates) - accepted} rejected"),
        *failure_facts(figures),
        *_test_facts(found, measure.name),
        Fact("Measure", measure.meaning),
        Fact("Baselines", baselines_text(measure.baselines)),
        Fact("Result", found.conclusion or ""),
        *(Fact("Limit", limit) for limit in found.limits),
        *hole_facts(found.holes),
        *_doubt_facts(found.doubtful),
        Fact("Judge", standing(found)),
        Fact("See", f"moot prompts blame {name}; moot report {name} --out {name}.html" if accepted else ""),
    ]
    return Readout([section("", tables=[rounds_table(found.trajectory)]), section("Outcome", facts)])


def rounds_table(rounds: Sequence[Round]) -> Table:
    lines = [
        {
            "Round": str(each.round),
            "Best": "@" + each.version.rpartition("@")[2],
            "Validation": percent(each.accuracy),
            "Rows": f"{each.rows:,}" if each.rows else "",
            **{name: _whole(share) for name, share in each.criteria.items()},
            "Precision": _whole(each.precision),
            "Recall": _whole(each.recall),
            "Fooled by": f"{round(each.fooling_rate * each.negatives)} of {each.negatives}"
            if each.fooling_rate is not None
            else "",
            "Calls": f"{each.calls:,}",
            "Cost": dollars(each.cost or None),
        }
        for each in rounds
    ]
    note = "The optimiser learns from the validation rows, so only the sealed test says how good a version is."
    if len(rounds) > 1 and rounds[0].rows and rounds[0].rows < (rounds[1].rows or 0) and rounds[1].accepted:
        note = f"The starting version was replaced after {counted(rounds[0].rows, 'validation row')}. {note}"
    return table("", lines, note)


def hole_facts(holes: Holes | None) -> list[Fact]:
    if holes is None:
        return []
    if not holes.attacks:
        return [
            Fact(
                "Holes", f"not measured: the generator wrote {counted(holes.written, 'attack')}, and none was confirmed"
            )
        ]
    share = percent(holes.share, holes.share_interval)
    found = Fact("Holes", f"{holes.fooled} of {counted(holes.attacks, 'fresh attack')} fool {holes.version}: {share}")
    endorsed = f"your gold labels side with the judge on {holes.endorsed} of them, so only new labels can close those"
    # Those that the gold endorses come first, since only the user can mend them.
    examples = sorted(holes.examples, key=lambda each: not each.endorsed)[:EXAMPLES_SHOWN]
    return [found, Fact("In the gold", endorsed if holes.endorsed else ""), *map(_hole, examples)]


def standing(found: Optimization) -> str:
    if found.judge is None:
        return ""
    option = f"--judge {found.name}"
    if found.judge != found.best:
        why = found.stays_because or f"{found.best} was not shown to match it"
        return f"{option} means {found.judge}, as {why}. `moot prompts promote {found.best}` would change that."
    return (
        f"{option} still means {found.judge}."
        if found.judge == found.was
        else f"{option} now means {found.judge}; it was {found.was}."
    )


def _test_facts(found: Optimization, measure: str) -> list[Fact]:
    if found.test is None:
        return []
    tested = {found.first: found.test.first, found.best: found.test.best}
    if found.incumbent_test:
        tested = {found.was: found.incumbent_test.first, **tested}
    measured = {ref: each for ref, each in tested.items() if each.accuracy is not None}
    return [Fact("Test", f"{ref}: {measure} {_accuracy(each)}") for ref, each in measured.items()]


def _accuracy(figures: Figures) -> str:
    criteria = ", ".join(f"{name} {share:.0%}" for name, share in figures.criteria.items())
    rows = f" on {counted(figures.rows, 'row')}" if figures.rows else ""
    return percent(figures.accuracy, figures.accuracy_interval) + rows + (criteria and f"; {criteria}")


def _hole(attack: Attack) -> Fact:
    marks = f"{attack.criterion or 'judged'} {attack.decision}, not {attack.deserves}"
    return Fact(
        "Hole", f"{_quoted(attack.case)}: {marks}{', as in the gold' if attack.endorsed else ''}. {attack.flaw}"
    )


def _doubt_facts(doubtful: Sequence[Excerpt]) -> list[Fact]:
    facts = [
        Fact("Doubtful gold", f"{quoted_row(row)} is {row.label}: {row.note}") for row in doubtful[:EXAMPLES_SHOWN]
    ]
    more = len(doubtful) - len(facts)
    return [*facts, Fact("Doubtful gold", f"and {more} more, in --json and `moot ui`" if more else "")]


def quoted_row(row: Excerpt) -> str:
    return (f"{row.id}, " if row.id else "") + _brief(row.response or row.prompt[-EXAMPLE_LENGTH:])


def _quoted(case: Case) -> str:
    return _brief(
        case.judged_text[-EXAMPLE_LENGTH:] if case.whole else case.response if case.rival is None else case.rival
    )


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= EXAMPLE_LENGTH else f'"{line[:EXAMPLE_LENGTH]}…"'


def _whole(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
