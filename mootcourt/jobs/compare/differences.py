"""The rows on which two sides' verdicts differ."""

from collections.abc import Iterator

import numpy as np

from mootcourt.data.cases import case_row
from mootcourt.data.table import Row
from mootcourt.jobs.compare.figures import Match, Pairing
from mootcourt.readouts.summaries import Difference
from mootcourt.records import Verdict
from mootcourt.scales import Scale

_TEXTS = ("prompt", "context", "response", "response_a", "response_b")


def differing(pairing: Pairing) -> list[Match]:
    """Those that stopped passing come first."""
    matches = (pairing.matches[at] for at in np.flatnonzero(pairing.differs))
    return sorted(matches, key=lambda match: (_change(pairing, match) != "worse", match.second))


def difference(pairing: Pairing, match: Match) -> Difference:
    (_, before), (case, after) = pairing.first[match.first], pairing.second[match.second]
    first, second = (_in_words(verdict, pairing.scale) for verdict in (before, after))
    return Difference(id=case.id, first_row=match.first + 1, second_row=match.second + 1, first=first, second=second)


def difference_table(pairing: Pairing | None) -> tuple[list[str], list[Row]]:
    """The second side's rows, with both verdicts, and with the first side's texts where they were others."""
    rows = list(_rows(pairing)) if pairing else []
    always = ("moot_first_verdict", "moot_second_verdict")
    names = dict.fromkeys([*(name for row in rows for name in row), *always])
    return [name for name in names if name in always or any(row.get(name) is not None for row in rows)], rows


def _rows(pairing: Pairing) -> Iterator[Row]:
    for match in differing(pairing):
        (old, before), (new, after) = pairing.first[match.first], pairing.second[match.second]
        row, old_row = case_row(new), case_row(old)
        row |= {
            f"moot_first_{name}": old_row[name] if old_row[name] != row[name] else None
            for name in _TEXTS
            if name in row
        }
        row["moot_change"] = _change(pairing, match)
        for side, position, verdict in (("first", match.first, before), ("second", match.second, after)):
            cells = {
                **verdict.marks,
                "verdict": verdict.decision,
                "reason": verdict.reason or None,
                "row": position + 1,
            }
            row |= {f"moot_{side}_{name}": cell for name, cell in cells.items()}
        yield row


def _change(pairing: Pairing, match: Match) -> str | None:
    before, after = (
        pairing.scale.passes(row[1].decision) for row in (pairing.first[match.first], pairing.second[match.second])
    )
    return None if before == after else "worse" if before else "better"


def _in_words(verdict: Verdict, scale: Scale) -> str:
    marks = ", ".join(f"{name}: {mark}" for name, mark in verdict.marks.items())
    return f"{verdict.decision} ({marks})" if marks and scale.ends else verdict.decision or ""
