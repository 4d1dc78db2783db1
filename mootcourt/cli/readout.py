"""Printing a job's Readout."""

from collections.abc import Callable, Mapping
from typing import TypeVar, cast

from mootcourt.cli.output import say, show_facts, show_table
from mootcourt.readouts.parts import Readout

Summary = TypeVar("Summary")
_STYLES = {"good": "green", "bad": "red", "warn": "yellow", "accent": "yellow"}


def printing(readout_of: Callable[[Summary], Readout]) -> Callable[[Mapping[str, object]], None]:
    """What `perform` presents a summary with."""
    return lambda summary: show_readout(readout_of(cast(Summary, summary)))


def show_readout(readout: Readout) -> None:
    for section in readout.sections:
        if section.title:
            say(f"\n{section.title}", "bold underline")
        show_facts(section.facts)
        for table in section.tables:
            say(table.title and f"\n{table.title}", "bold")
            show_table(table.header, ([cell.text for cell in line] for line in table.lines))
    if readout.findings or readout.sections[-1].tables:
        say()
    for finding in readout.findings:
        say(finding.text, _STYLES[finding.tone])
