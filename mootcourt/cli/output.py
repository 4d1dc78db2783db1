"""Printing. Stored text is never read as markup or as a terminal's escape codes."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click
import orjson
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from mootcourt.formats import counted, total_cost
from mootcourt.readouts.parts import Fact, Readout

if TYPE_CHECKING:
    from mootcourt.runtime.summary import UsageSummary

NAME_WIDTH = 19  # so that one list of facts lines up with the next
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_STYLES = {"good": "green", "bad": "red", "warn": "yellow", "accent": "yellow"}

console = Console(markup=False, highlight=False, emoji=False)


def printable(value: object) -> str:
    """Control characters are shown, not obeyed."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value).replace("\r\n", "\n"))


def say(text: object = "", style: str = "", indent: int = 0) -> None:
    line = Text(printable(text), style)
    console.print(Padding.indent(line, indent) if indent else line, soft_wrap=not indent)


def say_wrapped(text: str, style: str = "", sign: str = "") -> None:
    """Broken between words, with later lines indented as far as the `sign` that leads the first."""
    say(textwrap.fill(sign + text, console.width, subsequent_indent=" " * len(sign), break_on_hyphens=False), style)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for title in header:
        table.add_column(printable(title), overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else printable("" if cell is None else cell) for cell in row))
    console.print(table)


def show_facts(facts: Iterable[Fact | tuple[str, object]]) -> None:
    """Named lines, aligned. Those without a value are left out."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True, min_width=NAME_WIDTH)
    table.add_column(overflow="fold")
    for name, value in ((fact.name, fact.text) if isinstance(fact, Fact) else fact for fact in facts):
        if value:
            table.add_row(printable(name), printable(value))
    console.print(table)


def show_readout(readout: Readout) -> None:
    for section in readout.sections:
        if section.title:
            say(f"\n{section.title}", "bold underline")
        show_facts(section.facts)
        for table in section.tables:
            say(table.title and f"\n{table.title}", "bold")
            show_table(table.header, table.texts)
            if table.note:
                say_wrapped(table.note, "dim")
    if readout.findings or readout.sections[-1].tables:
        say()
    for finding in readout.findings:
        say(finding.text, _STYLES[finding.tone])


def show_json(value: object) -> None:
    click.echo(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS))


def usage_facts(usage: "UsageSummary") -> list[tuple[str, object]]:
    if not usage["calls"] and not usage["reused"]:
        return []
    cached = f" ({usage['cached_tokens']:,} cached)" if usage["cached_tokens"] else ""
    tokens = f"{usage['input_tokens']:,} in{cached}, {usage['output_tokens']:,} out"
    partly = "; some calls have no price, or no count of tokens" if "cost_at_least" in usage else ""
    whole = usage.get("whole_run")
    return [
        ("Calls", f"{usage['calls']:,} made, {usage['reused']:,} reused"),
        ("Tokens", usage["calls"] and (tokens if usage["tokens"] else "not reported by the server")),
        ("Cost", total_cost(usage) + partly),
        ("Whole run", whole and ", ".join(filter(None, [counted(whole["calls"], "call"), total_cost(whole)]))),
    ]
