"""Prompt versions and optimisation rounds, as the terminal shows them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import click
from rich.cells import set_cell_size

from mootcourt.cli.output import printable, say, say_wrapped, show_facts, show_table
from mootcourt.formats import moment, percent
from mootcourt.readouts.versions import flips_text, version_facts, why

if TYPE_CHECKING:  # the database's libraries take long to load
    from mootcourt.storage.changes import Diff, Flip
    from mootcourt.storage.lineage import Blamed, Described, Logged, LogLine, Named, QuotedRow

BAR_WIDTH = 12
FLIPS_SHOWN, ROWS_SHOWN = 10, 2
_EIGHTHS = " ▏▎▍▌▋▊▉"
_SIGNS = {"add": "+", "reword": "~", "drop": "-"}


def show_names(names: "list[Named]") -> None:
    rows = (
        (
            *(each["name"], each["kind"], each["versions"]),
            _number(each["best"]),
            ", ".join(f"{alias}={number}" for alias, number in each["aliases"].items()),
            moment(each["updated"]),
        )
        for each in names
    )
    show_table(("Name", "Kind", "Versions", "Best", "Aliases", "Updated"), rows)


def show_log(versions: "list[LogLine]") -> None:
    """Plain lines, since a table of a thousand versions takes seconds to lay out."""
    lines = [
        click.style(f"{'Version':9}{'Parent':8}{'Round':7}{'Validation':{BAR_WIDTH + 9}}{'Rows':6}Outcome", bold=True)
    ]
    for each in versions:
        parent = each["parent"] or ""
        inherited = parent.rpartition("@")[0] == each["ref"].rpartition("@")[0]
        place = f"{_number(each['ref']):9}{_number(parent) if inherited else '':8}{each['round'] or '':<7}"
        outcome = _outcome(each) + "".join(f" [{alias}]" for alias in each["aliases"])
        rows = each["accuracy"] is not None and each["validation_rows"]
        text = f"{place}{_bar(each['accuracy'])}  {rows or '':<6}{printable(outcome)}"
        if edit := each["edit"]:
            text += f"\n{'':9}{_SIGNS[edit['action']]} {printable(edit['new'] or edit['old'] or '')}"
        else:
            for sign, rules in (("-", each["dropped"]), ("+", each["added"])):
                text += "".join(f"\n{'':9}{sign} {printable(rule)}" for rule in rules)
        if each["redescribed"]:
            text += f"\n{'':9}~ the description of {printable(', '.join(each['redescribed']))}"
        lines.append(click.style(text, dim=not each["accepted"]))
    click.echo("\n".join(lines))


def show_trajectory(rounds: Sequence[Mapping[str, object]]) -> None:
    from mootcourt.readouts.optimize import rounds_table
    from mootcourt.storage.optimization import Round, from_stored

    table = rounds_table([from_stored(Round, each) for each in rounds])
    show_table(table.header, table.texts)


def show_version(version: "Described") -> None:
    edit = version["edit"]
    show_facts(
        [
            ("Version", " ".join([version["ref"], *(f"[{alias}]" for alias in version["aliases"])])),
            ("Hash", version["hash"]),
            ("Made", moment(version["created"]) + (f", by run {version['run']}" if version["run"] else "")),
            ("Round", version["round"]),
            ("Parent", version["parent"]),
            ("Edit", edit and f"{edit['action']}: {edit['new'] or edit['old']}"),
            ("Outcome", _outcome(version)),
            ("Validation", _validation(version)),
            *version_facts(version),
            ("Templates", ", ".join(version["templates"])),
            ("Examples", version["examples"]),
            *(
                ("Class" if "=" in name else "Criterion", f"{name}: {text}")
                for name, text in version["descriptions"].items()
            ),
        ]
    )
    say()
    for number, rule in enumerate(version["rules"], 1):
        say(f"{number}. {rule}")
    if version["diagnosis"]:
        say(f"\nWhy it was written: {version['diagnosis']}")
        _show_rows(version["mistakes"], indent=0)


def show_diff(diff: "Diff") -> None:
    say(f"{diff['old']} -> {diff['new']}", "bold")
    for setting in diff["settings"]:
        _show_change(setting["old"], setting["new"], f"{setting['name']}: ")
    show_rule_changes(diff)
    say(f"\n{flips_text(diff)}", "bold")
    for row in diff["flipped"][:FLIPS_SHOWN]:
        place = f"Row {row['position'] + 1}" + (f" ({row['id']})" if row["id"] else "")
        say(f"{place}, {row['effect']}: {row['old']} -> {row['new']}", "red" if row["effect"] == "broken" else "")
        _show_texts(row, indent=2)
    if diff["flips"] > FLIPS_SHOWN:
        say("--json and `moot ui` list more of them.")


def show_rule_changes(diff: "Diff") -> None:
    for rule in diff["rules"]:
        if rule["change"] == "kept":
            say(rule["old"], "dim", indent=2)
        else:
            _show_change(rule["old"], rule["new"])


def _show_change(old: object, new: object, name: str = "") -> None:
    for sign, text, colour in (("- ", old, "red"), ("+ ", new, "green")):
        if text is not None:
            say_wrapped(f"{name}{text}", colour, sign)


def show_blame(rules: "list[Blamed]") -> None:
    told = set[str]()
    for rule in rules:
        say(f"{rule['number']}. {rule['rule']}", "bold")
        made = f"round {rule['round']} of run {rule['run']}: {rule['reason']}" if rule["round"] else rule["reason"]
        say(f"{rule['ref']}, {made}", indent=3)
        _show_rows(rule["mistakes"], indent=3)
        if rule["diagnosis"] and rule["diagnosis"] not in told:  # a draft has one for all its rules
            told.add(rule["diagnosis"])
            say(f"Why {rule['ref']} was written: {rule['diagnosis']}", "dim", indent=3)


def _show_rows(rows: "list[QuotedRow]", indent: int) -> None:
    for row in rows[:ROWS_SHOWN]:
        gold = f"An attack that deserves {row['label']}" if row["generated"] else f"A row whose gold is {row['label']}"
        said = f"; the judge said {row['decision']}" if row["decision"] else ""
        say(f"{gold if row['label'] else 'A row'}{said}:", indent=indent)
        _show_texts(row, indent + 2)
    if (more := len(rows) - ROWS_SHOWN) > 0:
        say(f"--json and `moot ui` show {more} more.", indent=indent)


def _show_texts(row: "QuotedRow | Flip", indent: int) -> None:
    if not row["response"] and row["rival"] is None:  # a whole conversation, whose start is often a long system prompt
        say(_brief(row["prompt"], 300, keep_end=True), indent=indent)
        return
    say(_brief(row["prompt"], 150), "dim", indent)
    for name, text in (
        [("", row["response"])] if row["rival"] is None else [("A: ", row["response"]), ("B: ", row["rival"])]
    ):
        say(name + (_brief(text, 500) or "(empty)"), indent=indent)


def _outcome(version: "Logged") -> str:
    return f"{'' if version['accepted'] else 'rejected: '}{why(version['reason'], version['evidence'])}"


def _validation(version: "Logged") -> str:
    rows = version["validation_rows"]
    return percent(version["accuracy"]) + (f" of {rows:,} rows" if rows and version["accuracy"] is not None else "")


def _number(ref: str) -> str:
    return "@" + ref.rpartition("@")[2]


def _bar(share: float | None) -> str:
    if share is None:
        return " " * (BAR_WIDTH + 7)
    full, part = divmod(round(share * BAR_WIDTH * 8), 8)
    return f"{share:6.1%} " + ("█" * full + _EIGHTHS[part]).ljust(BAR_WIDTH)[:BAR_WIDTH]


def _brief(text: str, width: int, *, keep_end: bool = False) -> str:
    line = printable(" ".join(text.split()))
    if keep_end:
        return line if len(line) <= width else "…" + line[-width:]
    cut = set_cell_size(line, width - 1).rstrip()
    return line if cut == line else cut + "…"
