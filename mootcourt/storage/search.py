"""Finding rows by a user's text inside stored JSON, or by a criterion's marks."""

from collections.abc import Sequence
from typing import Literal

import orjson
from sqlalchemy import ColumnElement, Text, func, type_coerce

from mootcourt.records import Case, Group, Verdict
from mootcourt.storage.store import Store

_EMPTY = (":null", ":false", ":true")
CASE_SCAFFOLD = (
    *(f'"label":"{label}"' for label in ("good", "bad", "A", "B", "tie")),
    *(f'"role":"{role}"' for role in ("system", "user", "assistant")),
    *(f'"{key}":' for key in (*Case.__slots__, "content", "calls", "name", "arguments", "result", "failed")),
    *_EMPTY,
)
_ENTRY_KEYS = "ranking texts group judge source score good response reason reasons error failed exact cyclic rewards"
GROUP_SCAFFOLD = (*(f'"{key}":' for key in (*Group.__slots__, *_ENTRY_KEYS.split())), '"first"', '"second"', *_EMPTY)


def holds(store: Store, column: ColumnElement[object], search: str, scaffolds: Sequence[str]) -> ColumnElement[bool]:
    """Whether the text is there, other than in the `scaffolds`: the keys and values that we put round it."""
    needle = orjson.dumps(search).decode()[1:-1]  # as it is stored
    stored = type_coerce(column, Text)
    clashes = [scaffold for scaffold in scaffolds if needle.lower() in scaffold.lower()]
    text: ColumnElement[str] = stored
    for scaffold in clashes:
        text = func.replace(text, scaffold, ":", type_=Text)
    # SQLite's LIKE ignores case already, and lowering every text first would add a third to the time.
    contains = text.contains if store.engine.dialect.name == "sqlite" else text.icontains
    found = contains(needle, autoescape=True)
    if len(clashes) > 1:  # a letter or two: most responses hold it, and a look there spares the replacing
        return stored.contains(f'"response":"%{needle}%","rival":') | found
    return found


def mark_tags(case: Case, verdict: Verdict) -> str | None:
    """A line for each mark given, each gold mark and each criterion on which they differ.

    They are small enough for the index, so that a list by criterion need not read every verdict.
    """
    given = {} if case.is_pair else verdict.marks
    lines = [f"said {name}={mark}" for name, mark in given.items()]
    for name, gold in case.marks.items():
        # The mean of several ratings may lie between two marks.
        mark = round(float(gold)) if isinstance(given.get(name), int) else gold
        lines += [f"gold {name}={mark}", *([f"wrong {name}"] if given.get(name, mark) != mark else [])]
    return "\n".join(["", *lines, ""]) if lines else None


def marks_in(tags: str | None, kind: Literal["said", "gold"]) -> dict[str, str]:
    """By criterion, read back from `mark_tags`."""
    lines = (line.removeprefix(f"{kind} ") for line in (tags or "").split("\n") if line.startswith(f"{kind} "))
    return {name: mark for name, _, mark in (line.partition("=") for line in lines)}


def is_wrong(case: Case, verdict: Verdict) -> bool:
    """Whether it differs from the file's gold, in its decision or in any mark. A failure is not wrong."""
    if verdict.decision is None:
        return False
    return case.label not in (None, verdict.decision) or "\nwrong " in (mark_tags(case, verdict) or "")
