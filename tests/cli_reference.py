"""Writes docs/cli.md from the commands themselves: `make docs`."""

import inspect
import re

import click

from mootcourt.cli import moot
from mootcourt.cli.spec_options import SECTIONS

HEAD = """# Command reference

Generated from the commands by `make docs`. Each option is also a keyword in [Python](python.md), and a key in
`moot.toml`. `--json` prints one JSON value on standard output; progress goes to standard error. The exit status is 0
when done, 1 when a job stopped early or some rows failed, 2 for bad input, and 3 when a [gate](gate.md) is breached.
"""


def commands(group=moot, path="moot"):
    """Each command that does something, with its context."""
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
        else:
            yield click.Context(command, info_name=f"{path} {name}")


def table(records):
    escaped = ([cell.replace("|", "\\|") for cell in record] for record in records)
    return "\n".join(["| Option | Meaning |", "| --- | --- |", *(f"| `{flag}` | {text} |" for flag, text in escaped)])


def reference():
    pages, shared = [HEAD], {title: {} for title in SECTIONS.values()}
    for context in commands():
        own, also = [], {}
        for option in context.command.params:
            if isinstance(option, click.Argument) or not (record := option.get_help_record(context)):
                continue
            section = getattr(option, "section", None)
            # One that differs from the first of its name, as in its default, is this command's own.
            usual = section in shared and shared[section].setdefault(option.name, record) == record
            if usual and option.name not in context.command.most_used:
                also[section] = f"[{section.lower()}](#{section.lower().replace(' ', '-')})"
            else:
                own.append(record)
        purpose, _, example = inspect.cleandoc(context.command.help).rpartition("\b")
        purpose = re.sub(r"(?m)^  (?=\S)", "- ", purpose.replace("\b\n", ""))  # what help indents is a list
        usage = " ".join([context.info_name, *context.command.collect_usage_pieces(context)[1:]])
        examples = inspect.cleandoc(example.strip().partition("\n")[2].join("\n\n"))
        pages += [f"## {usage}\n", f"{purpose.strip()}\n", f"```console\n{examples}\n```\n", table(own) + "\n"]
        if also:
            pages.append(f"It also takes shared options: {', '.join(also.values())}.\n")
    pages.append("## Shared options\n")
    pages += [f"### {title}\n\n{table(records.values())}\n" for title, records in shared.items()]
    return "\n".join(pages)


if __name__ == "__main__":
    print(reference(), end="")
