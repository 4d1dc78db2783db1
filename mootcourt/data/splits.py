"""Train, validation and sealed test rows.

Whether a row is sealed follows from its own text or group, never from a seed or from the other rows. So a file can
grow or be shuffled, and a run can be continued, and no row that a judge has learnt from ever reaches its test.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mootcourt.data.leaks import Seen, fingerprint
from mootcourt.records import Case, content_hash

SEALED_SHARE = 0.25
TEXTS = ("prompt", "context", "response")  # any other --split-by is a column, which is read as each row's group


class Splits(NamedTuple):
    unsealed: list[Case]
    test: list[Case]
    left_out: int  # copies of a row, and sealed rows whose text is also among the others


def split_key(case: Case, by: str | None = None) -> bytes:
    """Rows that share it stay together: their group, or else the text that `by` names, or else the prompt."""
    return fingerprint(case.group or getattr(case, by if by in TEXTS else "prompt") or "")


def seal(cases: Iterable[Case], by: str | None = None) -> Splits:
    """Both lists are in an order that is as good as random, so their first rows are a fair sample."""
    given = list(cases)
    distinct = {content_hash([*case.shown(), case.label, case.marks]): case for case in given}
    rows = [distinct[key] for key in sorted(distinct)]
    unsealed = [case for case in rows if not is_sealed(case, by)]
    test = apart_from(unsealed, [case for case in rows if is_sealed(case, by)], by)
    return Splits(unsealed, test, len(given) - len(unsealed) - len(test))


def is_sealed(case: Case, by: str | None = None) -> bool:
    return int.from_bytes(split_key(case, by)[:4]) / 2**32 >= 1 - SEALED_SHARE


def apart_from(others: Sequence[Case], cases: Iterable[Case], by: str | None = None) -> list[Case]:
    """The cases that share nothing with `others`: no response, no group, and not the text that `by` names."""

    def keys(case: Case) -> set[bytes]:
        return {split_key(case, by), *([fingerprint(getattr(case, by) or "")] if by in TEXTS else [])}

    seen, taken = Seen(others), {key for case in others for key in keys(case)}
    return [case for case in cases if case not in seen and taken.isdisjoint(keys(case))]


def hold_out(cases: Sequence[Case], most: int, by: str | None = None) -> tuple[list[Case], list[Case]]:
    """The rows to train on, and up to `most` to validate on: whole groups, and first those that bring a new label."""
    groups = defaultdict[bytes, list[Case]](list)
    for case in cases:
        groups[split_key(case, by)].append(case)
    firsts = {label: key for key, rows in reversed(groups.items()) for case in rows for label in _labels(case)}
    chosen, size = set[bytes](), 0
    for key in sorted(groups, key=lambda key: key not in firsts.values()):
        if size + len(groups[key]) <= most:
            chosen.add(key)
            size += len(groups[key])
    if most and not chosen and len(groups) > 1:  # every group is larger, so part of one has to do
        chosen.add(next(iter(groups)))
    train = [case for case in cases if split_key(case, by) not in chosen]
    seen = Seen(train)
    return train, [case for case in cases if split_key(case, by) in chosen and case not in seen][:most]


def _labels(case: Case) -> list[tuple[str, str | None]]:
    return [("", case.label), *case.marks.items()]
