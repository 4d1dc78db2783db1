"""A readout for a pull request or a CI job's summary."""

import re

from mootcourt.readouts.parts import Readout, Table

HEADING = "### moot "  # begins every summary, before the command's name
MOST_LINES = 30  # of a table; GitHub refuses a comment of over 65,536 characters
# Text of only these characters is no markup, link, mention, emoji or reference to an issue or a commit.
_INERT = re.compile(r"(?:[^\W_]|[ ,;%()+/'=?!]|[.:](?![^\s\d])|(?<!\w)-|-(?!\d)|(?<=p )<(?= ))*")


def failure_markdown(command: str, status: int, error: str) -> str:
    return f"{HEADING}{command}\n\n**No result: the command ended with status {status}.**\n\n{_text(error)}\n"


def markdown(command: str, readout: Readout) -> str:
    blocks = [f"{HEADING}{command}"]
    blocks += [f"**{_text(finding.text)}**" for finding in readout.findings if finding.decisive]
    blocks += [_text(finding.text) for finding in readout.findings if not finding.decisive]
    for section in readout.sections:
        if section.title:
            blocks.append(f"#### {_text(section.title)}")
        if section.facts:
            blocks.append("\n".join(f"- **{_text(fact.name)}:** {_text(fact.text)}" for fact in section.facts))
        for table in section.tables:
            blocks += _table(table)
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> list[str]:
    texts = [table.header, *table.texts[:MOST_LINES]]
    lines = ["| " + " | ".join(_text(text).replace("|", r"\|") for text in line) + " |" for line in texts]
    lines.insert(1, "|" + " --- |" * len(table.header))
    cut = f"The first {MOST_LINES} of {len(table.lines):,} lines." if len(table.lines) > MOST_LINES else ""
    return list(filter(None, [table.title and f"#### {_text(table.title)}", "\n".join(lines), _text(table.note), cut]))


def _text(text: str) -> str:
    """Anything else goes in a code span. Backslashes would not do: GitHub finds @names and links after reading them."""
    text = " ".join(text.split())
    if _INERT.fullmatch(text):
        return text
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"
