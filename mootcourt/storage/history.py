"""Prompt versions and their aliases."""

import time
from dataclasses import replace
from typing import Any

from sqlalchemy import func, insert, select
from sqlalchemy.exc import IntegrityError
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from mootcourt.errors import InputError
from mootcourt.records import PromptVersion
from mootcourt.storage.store import Store
from mootcourt.storage.tables import aliases, versions

BEST, LATEST = "best", "latest"


# Two jobs can reach for the same number; the primary key lets one through, and the other looks again.
@retry(retry=retry_if_exception_type(IntegrityError), stop=stop_after_attempt(100), reraise=True)
def add_version(
    store: Store,
    prompt: PromptVersion,
    origin: dict[str, Any],
    *,
    parent: str | None = None,
    accepted: bool = True,
    run_id: str | None = None,
) -> PromptVersion:
    """Give `prompt` its number. Content that the name already holds keeps the number that it has."""
    of_name = versions.c.name == prompt.name
    same_content = func.min(versions.c.number).filter(versions.c.hash == prompt.hash)
    with store.write() as connection:
        known, last = connection.execute(select(same_content, func.max(versions.c.number)).where(of_name)).one()
        stored = replace(prompt, number=known or (last or 0) + 1)
        if not known:
            content = {"name": stored.name, "number": stored.number, "hash": stored.hash, "body": stored}
            lineage = {"parent": parent, "accepted": accepted, "run_id": run_id, "origin": origin}
            connection.execute(insert(versions), {**content, **lineage, "created": time.time()})
    return stored


def set_alias(store: Store, version: PromptVersion, alias: str) -> None:
    store.upsert({aliases: [{"name": version.name, "alias": alias, "number": version.number}]})


def find_version(store: Store, name: str, tag: str) -> PromptVersion | None:
    """`tag` is a number, an alias, or `latest` for the newest accepted version."""
    of_name = select(versions.c.body).where(versions.c.name == name)
    if tag == LATEST:
        query = of_name.where(versions.c.accepted).order_by(versions.c.number.desc()).limit(1)
    elif tag.isdecimal():
        query = of_name.where(versions.c.number == int(tag))
    else:
        aliased = select(aliases.c.number).where(aliases.c.name == name, aliases.c.alias == tag)
        query = of_name.where(versions.c.number == aliased.scalar_subquery())
    found = store.read(query)
    return PromptVersion.from_json(found[0].body) if found else None


def resolve_version(store: Store, ref: str) -> PromptVersion:
    """NAME, NAME@3 or NAME@ALIAS. A bare name is its best version, or failing that its latest."""
    name, _, tag = ref.partition("@")
    found = find_version(store, name, tag or BEST) or (None if tag else find_version(store, name, LATEST))
    if found is None:
        raise InputError(f"There is no prompt version '{ref}' in {store.name}. `moot prompts list` shows the names.")
    return found
