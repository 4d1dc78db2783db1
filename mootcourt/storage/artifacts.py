"""Trained weights, stored by their hash."""

from hashlib import sha256

from sqlalchemy import select

from mootcourt.errors import InputError
from mootcourt.records import PromptVersion
from mootcourt.storage.store import Store
from mootcourt.storage.tables import artifacts


def add_artifact(store: Store, content: bytes) -> str:
    name = sha256(content).hexdigest()[:32]
    store.upsert({artifacts: [{"hash": name, "content": content}]})
    return name


def read_artifact(store: Store, version: PromptVersion) -> bytes:
    found = store.read(select(artifacts.c.content).where(artifacts.c.hash == version.artifact))
    if not found:
        raise InputError(f"{store.name} has no weights for {version.ref}. Pass the --db in which it was trained.")
    return found[0].content
