"""The prompt versions that a run used or made."""

from collections.abc import Mapping

from sqlalchemy import select

from mootcourt.jobs.replay.stored import StoredRun, require
from mootcourt.records import PromptVersion
from mootcourt.storage.store import Store
from mootcourt.storage.tables import parts, versions


def check_lineage(store: Store, run: StoredRun, used: Mapping[str, PromptVersion]) -> None:
    """Each of them, and each of their ancestors, is stored and has the content of its hash."""
    judges = store.read(select(parts.c.judge).where(parts.c.run_id == run.id, parts.c.judge.is_not(None)))
    made = store.read(select(versions.c.name, versions.c.number).where(versions.c.run_id == run.id))
    waiting = [*(each.ref for each in used.values()), *(part.judge for part in judges)]
    waiting += [f"{version.name}@{version.number}" for version in made]
    hashes: dict[str, str] = {}
    while waiting:
        if (ref := waiting.pop()) not in hashes:
            hashes[ref], parent = intact_version(store, ref)
            waiting += [parent] if parent else []
    for prompt in used.values():
        require(
            hashes[prompt.ref] == prompt.hash,
            f"{prompt.ref} no longer has the hash {prompt.hash[:12]} that the run used.",
        )


def intact_version(store: Store, ref: str) -> tuple[str, str | None]:
    """Its hash and its parent."""
    name, _, number = ref.rpartition("@")
    found = store.read(select(versions).where(versions.c.name == name, versions.c.number == int(number)))
    require(found, f"{ref} is missing from the history.")
    row = found[0]
    content = PromptVersion.from_json(row.body)
    require(content.hash == row.hash, f"{ref} no longer has the hash {row.hash[:12]} that it was stored with.")
    return row.hash, row.parent
