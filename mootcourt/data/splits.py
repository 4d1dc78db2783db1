"""Train, validation and sealed test rows.

A row's split follows from its own text, never from a seed or from the other rows. So a file can grow or be
shuffled, and a run can be continued, and no row that a judge has learned from ever reaches its test.
"""

from collections.abc import Iterable
from typing import NamedTuple

from mootcourt.data.leaks import Seen, fingerprint
from mootcourt.records import Case, content_hash

TRAIN_SHARE = VALIDATION_SHARE = 0.35


class Splits(NamedTuple):
    train: list[Case]
    validation: list[Case]
    test: list[Case]
    left_out: int  # copies of a row, and rows whose response is also in an earlier split


def split_key(case: Case, by: str) -> bytes:
    """`by` is prompt, context or response."""
    return fingerprint(getattr(case, by) or "")


def split_cases(cases: Iterable[Case], by: str = "prompt") -> Splits:
    """Each split is in an order that is as good as random, so its first rows are a fair sample."""
    dealt: tuple[dict[str, Case], ...] = ({}, {}, {})
    total = 0
    for case in cases:
        place = int.from_bytes(split_key(case, by)[:4]) / 2**32
        split = (place >= TRAIN_SHARE) + (place >= TRAIN_SHARE + VALIDATION_SHARE)
        dealt[split][
            content_hash([case.prompt, case.response, case.rival, case.context, case.reference, case.label])
        ] = case
        total += 1
    kept: list[list[Case]] = []
    earlier = Seen([])
    for rows in dealt:
        kept.append([rows[key] for key in sorted(rows) if rows[key] not in earlier])
        earlier.keys |= Seen(rows.values()).keys
    return Splits(kept[0], kept[1], kept[2], total - sum(map(len, kept)))
