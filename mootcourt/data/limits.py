"""The stated limits on input. Past them a file is refused; below them cost grows in proportion."""

from collections.abc import Mapping, Sequence

MAX_ROW_BYTES = 16 * 2**20
MAX_DEPTH = 32
MAX_COLUMNS = 16_384
MAX_GROUP = 1_024
MAX_CALLS = 1_024
MAX_LABELLERS = 100
MAX_WORKBOOK_BYTES = 2**30

TOO_LARGE = f"the row is over the limit of {MAX_ROW_BYTES >> 20} MB"
TOO_DEEP = f"lists and objects are nested beyond the limit of {MAX_DEPTH} levels"


class RowProblem(Exception):
    """What is wrong with one row. Whoever knows where the row is turns it into an InputError."""


def check_depth(value: Mapping[str, object] | Sequence[object], allowed: int = MAX_DEPTH) -> None:
    if not allowed:
        raise RowProblem(TOO_DEEP)
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, (dict, list, tuple)):
            check_depth(item, allowed - 1)


def check_group_size(size: int, of: str = "responses") -> None:
    if size > MAX_GROUP:
        raise RowProblem(f"one prompt has {size:,} {of}, and the limit is {MAX_GROUP:,}")
