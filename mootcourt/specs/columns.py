"""How to read a user's table."""

from mootcourt.specs.base import Spec, option


class ColumnSpec(Spec):
    column: dict[str, str] = option({}, "Map a column, such as response=answer_text.", metavar="ROLE=NAME")
    limit: int | None = option(None, "Use only the first N rows.", metavar="N", ge=1)
