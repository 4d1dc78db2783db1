"""Prompt versions and optimisation rounds, as the terminal shows them."""

from collections.abc import Sequence
from typing import Any

import click
from rich.cells import set_cell_size

from mootcourt.cli.output import console, dollars, moment, percent, printable, say, show_facts, show_table

BAR_WIDTH = 12
FLIPS_SHOWN = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"
_SIGNS = {"add": "+", "reword": "~", "drop": "-"}


def show_names(names: list[dict[str, Any]]) -> None:
    if not names:
        say("There are no prompt versions yet. `moot optimize` and `moot prompts import` make them.")
        return
    rows = (
        (
            *(each[key] for key in ("name", "kind", "versions")),
            _number(each["best"]),
            ", ".join(f"{alias}={number}" for alias, number in each["aliases"].items()),
            moment(each["updated"]),
        )
        for each in names
    )
    show_table(("Name", "Kind", "Versions", "Best", "Aliases", "Updated"), rows)


def show_log(versions: list[dict[str, Any]]) -> None:
    """Plain lines, since a table of a thousand versions takes seconds to lay out."""
    lines = [click.style(f"{'Version':9}{'Parent':8}{'Round':7}{'Validation':{BAR_WIDTH + 9}}Outcome", bold=True)]
    for each in versions:
        inherited = each["parent"] and each["parent"].rpartition("@")[0] == each["ref"].rpartition("@")[0]
        place = f"{_number(each['ref']):9}{_number(each['parent']) if inherited else '':8}{each['round'] or '':<7}"
        outcome = ("accepted" if each["accepted"] else "rejected") + _tally(each) if each["edit"] else each["reason"]
        outcome += "".join(f" [{alias}]" for alias in each["aliases"])
        text = f"{place}{_bar(each['accuracy'])}  {printable(outcome)}"
        if edit := each["edit"]:
            text += f"\n{'':9}{_SIGNS[edit['action']]} {printable(edit['new'] or edit['old'])}"
        if not each["accepted"]:
            text += f"\n{'':11}({printable(each['reason'])})"
        lines.append(click.style(text, dim=not each["accepted"]))
    click.echo("\n".join(lines))


def show_trajectory(rounds: Sequence[dict[str, Any]]) -> None:
    priced = rounds[-1]["cost"] is not None
    rows = (
        (
            each["round"],
            _number(each["version"]),
            _bar(each["accuracy"]),
            *("" if each[key] is None else f"{each[key]:.0%}" for key in ("precision", "recall", "f1", "fooling_rate")),
            dollars(each["cost"]) if priced else f"{each['calls']:,}",
        )
        for each in rounds
    )
    show_table(
        ("Round", "Best", "Validation accuracy", "Prec.", "Recall", "F1", "Fooled", "Cost" if priced else "Calls"), rows
    )


def show_version(version: dict[str, Any]) -> None:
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
            ("Validation", percent(version["accuracy"])),
            ("Task", version["task"]),
            ("Question", version["question"]),
            ("Needs", ", ".join(version["needs"])),
            ("Templates", ", ".join(version["templates"])),
            *(
                ("Criterion", f"{each['name']}: {each['description']}")
                for each in (version["rubric"] or {}).get("criteria", ())
            ),
        ]
    )
    say()
    for number, rule in enumerate(version["rules"], 1):
        say(f"{number}. {rule}")
    if version["diagnosis"]:
        say()
        _show_cause(version)


def show_diff(diff: dict[str, Any]) -> None:
    say(f"{diff['old']} -> {diff['new']}", "bold")
    for setting in diff["settings"]:
        say(f"- {setting['name']}: {setting['old']}", "red")
        say(f"+ {setting['name']}: {setting['new']}", "green")
    for rule in diff["rules"]:
        if rule["change"] == "kept":
            say(f"  {rule['old']}", "dim")
            continue
        for sign, text, colour in (("-", rule["old"], "red"), ("+", rule["new"], "green")):
            if text is not None:
                say(f"{sign} {text}", colour)
    if not diff["compared"]:
        say("\nNo stored row was judged by both. `moot eval` with each, on one file, would show what flips.")
        return
    say(f"\n{diff['flips']:,} of the {diff['compared']:,} rows that both judged flipped.", "bold")
    width = max(12, (console.width - 34) // 2)
    rows = [
        (row["effect"], f"{row['old']} -> {row['new']}", _brief(row["prompt"], width), _brief(_responses(row), width))
        for row in diff["flipped"][:FLIPS_SHOWN]
    ]
    if rows:
        show_table(("Effect", "Verdict", "Prompt", "Response"), rows)
    if diff["flips"] > len(rows):
        say("--json lists more of them.")


def show_blame(rules: list[dict[str, Any]]) -> None:
    for rule in rules:
        say(f"{rule['number']}. {rule['rule']}", "bold")
        say(
            f"{rule['ref']}, " + (f"round {rule['round']} of run {rule['run']}" if rule["round"] else rule["reason"]),
            indent=3,
        )
        if rule["diagnosis"]:
            _show_cause(rule, indent=3)


def _show_cause(version: dict[str, Any], indent: int = 0) -> None:
    say(f"Cause: {version['diagnosis']}", indent=indent)
    for mistake in version["mistakes"]:
        kind = "generated" if mistake["generated"] else "gold"
        texts = f"{_brief(mistake['prompt'], 60)} | {_brief(_responses(mistake), 120)}"
        say(f"- said {mistake['decision']}, {kind} {mistake['label']}: {texts}", "dim", indent)


def _outcome(version: dict[str, Any]) -> str:
    return f"{'' if version['accepted'] else 'rejected: '}{version['reason']}{_tally(version)}"


def _tally(version: dict[str, Any]) -> str:
    evidence = version["evidence"]
    return f" (won {evidence['wins']}, lost {evidence['losses']} of {evidence['rows']})" if evidence else ""


def _number(ref: str) -> str:
    return "@" + ref.rpartition("@")[2]


def _bar(share: float | None) -> str:
    if share is None:
        return " " * (BAR_WIDTH + 7)
    full, part = divmod(round(share * BAR_WIDTH * 8), 8)
    return f"{share:6.1%} " + ("█" * full + _EIGHTHS[part]).ljust(BAR_WIDTH)[:BAR_WIDTH]


def _responses(row: dict[str, Any]) -> str:
    return (row["response"] or "(empty)") if row["rival"] is None else f"A: {row['response']} B: {row['rival']}"


def _brief(text: str, width: int) -> str:
    line = printable(" ".join(text.split()))
    cut = set_cell_size(line, width - 1).rstrip()
    return line if cut == line else cut + "…"
