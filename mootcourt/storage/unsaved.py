"""Calls that were paid for while the database was out of reach. They wait in local files until a job starts."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

import orjson

from mootcourt.records import content_hash
from mootcourt.storage.store import Store
from mootcourt.storage.tables import calls


def keep_unsaved(store: Store, rows: Sequence[Mapping[str, object]]) -> Path:
    """Returns the folder in which they wait."""
    folder = store.folder_for("unsaved")
    folder.mkdir(mode=0o700, exist_ok=True)
    partial = folder / f"{_tag(store)}-{secrets.token_hex(6)}.partial"
    partial.write_bytes(orjson.dumps(rows))
    partial.rename(partial.with_suffix(".json"))
    return folder


def store_unsaved(store: Store) -> None:
    """A file goes only once its calls are stored, and storing a call twice changes nothing."""
    for path in sorted(store.folder_for("unsaved").glob(f"{_tag(store)}-*.json")):
        try:
            rows = orjson.loads(path.read_bytes())
        except FileNotFoundError:  # another job has just stored it
            continue
        store.upsert({calls: rows})
        path.unlink(missing_ok=True)


def _tag(store: Store) -> str:
    """Several servers' calls may wait in one folder."""
    return content_hash(store.path.name if store.path else store.name)[:12]
