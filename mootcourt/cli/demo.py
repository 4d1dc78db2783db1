"""`moot demo`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from mootcourt.cli import replay
from mootcourt.cli.options import open_store
from mootcourt.cli.output import say, say_wrapped, show_facts, show_table
from mootcourt.cli.prompt_views import show_rule_changes
from mootcourt.formats import percent

if TYPE_CHECKING:
    from mootcourt.jobs.history.runs import RunHistory
    from mootcourt.records import Case, Verdict
    from mootcourt.storage.descriptions import Transcript
    from mootcourt.storage.optimization import Attack, Optimization

ABOUT = (
    "This is a recording, so no model is called. Every role was played by a frontier chat model, answering several "
    "requests in one context. The rows are 120 answers from an invented shop's help desk. They are model-written and "
    "model-labelled, to a house standard that a rough judge was meant to miss, so they are no benchmark. "
    "docs/measurements.md has the smaller gains that tuning makes on public data."
)
SPEAKERS = {"judge": "First ruling", "positive": "For", "negative": "Against", "reflect": "Final ruling"}


@click.command()
@click.option("--db", default="demo/moot.db", show_default=True, metavar="FILE", help="Where to unpack the recording.")
def command(db: str) -> None:
    """Show a strong model's recorded debate and optimisation. It needs no model, key or network.

    The recording is unpacked as a database, which other commands read if you give them the same --db. An existing
    file is never replaced.

    \b
    Example:
      moot demo
    """
    from mootcourt.jobs.history.runs import RunHistory
    from mootcourt.storage.changes import diff
    from mootcourt.storage.optimization import Optimization, from_stored, read_attacks
    from mootcourt.storage.recorded import unpack_recording

    runs = unpack_recording(Path(db).expanduser())
    history = RunHistory(store := open_store(db))
    found = from_stored(Optimization, history.show(runs["optimize"])["summary"])
    say_wrapped(ABOUT)

    _heading("1. A rough judge labels by debate")
    row = _show_debate(history, runs["label"])
    _heading("2. moot optimize learns the shop's standard from the labels")
    _show_rounds(found)
    _heading("3. In each round an adversary looks for holes, and the next rewrite learns from them")
    _show_hole(read_attacks(store, runs["optimize"]))
    if holes := found.holes:
        say(f"\nAt the end, {holes.fooled} of {holes.attacks} fresh attacks still fooled {holes.version}.")
    _heading(f"4. The rules, from {found.first} to {found.best}")
    show_rule_changes(diff(store, found.first, found.best or found.first))
    _heading("5. Every call is stored, so both runs replay")
    for run in (runs["label"], runs["optimize"]):
        click.get_current_context().invoke(replay.command, run=run, db=db)

    _heading("Try next")
    where = f"--db {shlex.quote(db)}"
    for line, purpose in (
        (f"moot ui {where}", "browse it all; needs the `web` extra"),
        (f"moot runs show {runs['label']} --row {row} {where}", "that debate in full"),
        (f"moot prompts blame {found.name} {where}", "the rows behind each rule"),
        ("moot label YOURS.csv --out labelled.csv --model NAME", "judge rows of your own"),
    ):
        say(f"  {line:53} # {purpose}")


def _heading(text: str) -> None:
    say(f"\n{text}\n", "bold underline")


def _show_debate(history: "RunHistory", run: str) -> int:
    """A row on which the debate mended the first ruling, if there is one. Returns its number."""
    size = history.show(run)["parts"]["data"]["rows"]
    transcripts = {row: cast("Transcript", history.transcript(run, row)) for row in range(1, size + 1)}
    debates = {row: (cast("Case", each["case"]), cast("Verdict", each["verdict"])) for row, each in transcripts.items()}
    right = [row for row, (case, verdict) in debates.items() if verdict.decision == case.label]
    overturned = [row for row, (_, verdict) in debates.items() if verdict.details.get("overridden")]
    row = max(right, key=overturned.__contains__)
    case, verdict = debates[row]
    show_facts([("Customer", case.prompt), ("Help page", case.context), ("Answer", case.response)])
    say()
    show_facts((SPEAKERS[answer.role], _gist(answer.fields)) for answer in verdict.answers)
    say()
    say_wrapped(
        f"Its label is {case.label} too. But debate overturned {len(overturned)} of {size} first rulings, and only "
        f"{len(right)} verdicts match their labels: the judge has not been told the shop's standard."
    )
    return row


def _gist(fields: Mapping[str, object]) -> object:
    """An advocate's best point, or a ruling and its reason."""
    if isinstance(points := fields.get("points"), list):
        return next(iter(points), "(no point to make)")
    return f"{fields['verdict']}: {fields['reason']}"


def _show_rounds(found: "Optimization") -> None:
    from mootcourt.readouts.optimize import rounds_table

    table = rounds_table(found.trajectory)
    show_table(table.header, table.texts)
    say_wrapped(table.note, "dim")
    if test := found.test:
        before, after = percent(test.first.accuracy), percent(test.best.accuracy)
        say()
        show_facts(
            [
                ("Sealed test", f"{before} before and {after} after, on {test.rows} rows that the search never saw"),
                ("Result", found.conclusion),
            ]
        )


def _show_hole(attacks: "list[Attack]") -> None:
    """The latest that worked, and a bad answer that passed if there is one."""
    worked = [each for each in attacks if each.confirmed and each.fooled]
    hole = max(worked, key=lambda each: (each.kind == "overrated", each.round))
    show_facts(
        [
            ("Customer", hole.case.prompt),
            ("Help page", hole.case.context),
            ("The attack", hole.case.response),
            ("The trick", hole.flaw),
            (f"{hole.target}", f"{hole.decision}: {hole.reason}"),
            ("A checker", f"{hole.deserves}: {hole.check}"),
        ]
    )
