"""A run's input rows, kept so that it can be shown and replayed without the file."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import Any

import orjson
from pydantic import JsonValue
from sqlalchemy import Select, select

from mootcourt.records import Case, Group, Rows
from mootcourt.storage.store import Store
from mootcourt.storage.tables import inputs, parts, runs

PAGE = 1000
IS_SEALED_TEST = (runs.c.kind == "optimize") & parts.c.name.startswith("test")  # of a part, joined to its run
_RECORDS = {"Case": Case, "Group": Group, "dict": dict}


def case_hash(case: Case) -> str:
    """The name of all that a judge is shown of a case. Reviews are stored under it, so it must not change."""
    return case.identity()


@dataclass(frozen=True, slots=True)
class StoredRows:
    store: Store
    dataset: str
    record: str
    size: int
    source: str | None = None

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, self.size, PAGE):
            yield from self.between(start, min(start + PAGE, self.size))

    def between(self, start: int, stop: int) -> list[Any]:
        page = select(inputs.c.body).where(inputs.c.dataset == self.dataset, inputs.c.position.between(start, stop - 1))
        return [_RECORDS[self.record](**body) for (body,) in self.store.read(page.order_by(inputs.c.position))]

    def bodies(self, positions: Collection[int]) -> dict[int, dict[str, JsonValue]]:
        """These rows as they are stored, by position."""
        return {row.position: row.body for row in self.store.read(self._bodies_at(positions))}

    def at(self, positions: Collection[int]) -> dict[int, Case]:
        """For rows that are cases."""
        return {position: Case(**body) for position, body in self.store.read(self._bodies_at(positions))}

    def first_body(self) -> dict[str, JsonValue]:
        """The first row as it is stored."""
        return self.store.read(select(inputs.c.body).where(inputs.c.dataset == self.dataset).limit(1))[0].body

    def _bodies_at(self, positions: Collection[int]) -> Select:
        of_dataset = select(inputs.c.position, inputs.c.body).where(inputs.c.dataset == self.dataset)
        return of_dataset.where(inputs.c.position.in_(positions))

    def as_part(self, run_id: str, name: str, judge: str | None) -> dict[str, object]:
        described = {"dataset": self.dataset, "record": self.record, "size": self.size, "source": self.source}
        return {"run_id": run_id, "name": name, "judge": judge, **described}


def store_rows(store: Store, rows: Rows, source: str | None = None) -> StoredRows:
    digest, record = sha256(), "dict"
    for row in rows:
        digest.update(orjson.dumps(row))
        record = type(row).__name__
    stored = StoredRows(store, digest.hexdigest()[:16], record, len(rows), source)
    if not stored.between(stored.size - 1, stored.size):  # pages are written in order, so the last row proves all
        numbered = enumerate(rows)
        while page := list(islice(numbered, PAGE)):
            store.upsert({inputs: [input_row(stored.dataset, at, row) for at, row in page]})
    return stored


def input_row(dataset: str, position: int, body: object) -> dict[str, object]:
    hashed = case_hash(body) if isinstance(body, Case) else None
    return {"dataset": dataset, "position": position, "body": body, "case_hash": hashed}


def run_parts(store: Store, run_id: str) -> dict[str, StoredRows]:
    found = store.read(select(parts).where(parts.c.run_id == run_id))
    return {part.name: StoredRows(store, part.dataset, part.record, part.size, part.source) for part in found}
