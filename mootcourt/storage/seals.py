"""What lets a later release vouch for a run: a checksum on each row, and the version of the logic that wrote it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import orjson
from sqlalchemy import ColumnElement, Table, func, select, update

from mootcourt.storage.store import Store
from mootcourt.storage.tables import entries, results, run_logic

# The columns that a row's seal covers, by table. Stored seals depend on these lists, so they never change.
SEALED = {
    "calls": ("key", "role", "model", "outcome", "tokens", "error", "reply", "messages"),
    "results": ("part", "position", "decision", "score", "gold", "overridden", "contested", "verdict"),
    "entries": ("kind", "step", "body"),
}
LATE = "~"  # begins the seal of a row of the first release, which got it when its database was upgraded
_JSON_COLUMNS = frozenset({"reply", "messages", "verdict", "body"})
_DECIDE_NO_RESULT = frozenset({"cli", "web", "training", "integrations"})


@cache
def logic_version() -> str:
    """A digest of the source that decides results. It changes with any reply shape, constant or algorithm."""
    package, digest = Path(__file__).parents[1], sha256()
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in _DECIDE_NO_RESULT:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def seal_of(table: str, row: Mapping[str, object]) -> str:
    values = [_as_stored(name, row[name]) for name in SEALED[table]]
    return sha256(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)).hexdigest()[:16]


def sealed(table: Table, row: Mapping[str, object]) -> Mapping[str, object]:
    """The row with its seal, if its table has seals. Its JSON is encoded once, for the seal and for the database."""
    if table.name not in SEALED:
        return row
    encoded = dict(row)
    for name in _JSON_COLUMNS.intersection(row):
        if row[name] is not None:
            encoded[name] = orjson.Fragment(orjson.dumps(row[name], option=orjson.OPT_SERIALIZE_NUMPY))
    return {**encoded, "seal": seal_of(table.name, encoded)}


def late_seal(table: str, columns: Mapping[str, object]) -> str:
    """`columns` have their JSON as text."""
    row = dict(columns)
    for name, text in columns.items():
        if isinstance(text, str) and (name in _JSON_COLUMNS or name == "error"):
            with suppress(orjson.JSONDecodeError):  # one damaged row must not keep the database from opening
                row[name] = orjson.loads(text)
    return LATE + seal_of(table, row)


def is_late(seal: str | None) -> bool:
    return seal is None or seal.startswith(LATE)


def is_intact(table: Table, row: Mapping[str, object]) -> bool:
    return str(row["seal"]).removeprefix(LATE) == seal_of(table.name, row)


def stored_logic(store: Store, run_id: str) -> str | None:
    """None for a run of the first release."""
    return next((row.version for row in store.read(select(run_logic).where(run_logic.c.run_id == run_id))), None)


def row_counts(run_id: str) -> dict[str, ColumnElement[int]]:
    return {
        table.name: select(func.count()).where(table.c.run_id == run_id).scalar_subquery()
        for table in (results, entries)
    }


def note_row_counts(store: Store, run_id: str) -> None:
    """A seal cannot show that its row is gone, so the run also keeps how many it wrote."""
    with store.write() as connection:
        connection.execute(update(run_logic).where(run_logic.c.run_id == run_id).values(row_counts(run_id)))


def _as_stored(column: str, value: object) -> object:
    """A database hands back a score of 1 as 1.0, and of -0.0 as 0.0."""
    return float(value) + 0.0 if column == "score" and isinstance(value, int | float) else value
