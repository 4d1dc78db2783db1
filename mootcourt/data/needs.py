"""What a judge's `needs` may ask of a row."""

from collections.abc import Iterable

from mootcourt.records import Case, Group

TEXTS = ("context", "reference")  # every row must have it
CONVERSATION = "conversation"  # the judge takes --scope conversation by default
_COLUMN = "column:"  # the judge is shown this column, as by --show


def is_need(name: str) -> bool:
    return name in (*TEXTS, CONVERSATION) or (name.startswith(_COLUMN) and name != _COLUMN)


def needed_columns(needs: Iterable[str]) -> list[str]:
    return [need.removeprefix(_COLUMN) for need in needs if need.startswith(_COLUMN)]


def lacking(row: Case | Group, needs: Iterable[str]) -> list[str]:
    return [need for need in needs if need in TEXTS and getattr(row, need) is None]


def needs_to_read(cases: Iterable[Case]) -> tuple[str, ...]:
    """What makes a judge that was tuned on these cases see later rows in the same way, with no options."""
    found: set[str] = set()
    for case in cases:
        found.update((_COLUMN + name for name in case.extra), [CONVERSATION] * case.whole)
    return tuple(sorted(found))
