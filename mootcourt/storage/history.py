"""Prompt versions and their aliases."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from sqlalchemy import Connection, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from mootcourt.errors import InputError
from mootcourt.records import PromptVersion
from mootcourt.storage.store import Store
from mootcourt.storage.tables import aliases, runs, versions

BEST, LATEST = "best", "latest"
_NAME = re.compile(r"\w[\w.-]{0,79}")
_NUMBER = re.compile(r"[0-9]{1,9}")


def check_name(name: str, what: str = "name") -> str:
    """A name or alias goes into references, file names and addresses, so it is kept plain."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"The {what} {name[:100]!r} must be up to 80 letters, digits, '-', '_' and '.', as in my-judge."
        )
    return name


# Two jobs can reach for the same number; the primary key lets one through, and the other looks again.
@retry(retry=retry_if_exception_type(IntegrityError), stop=stop_after_attempt(100), reraise=True)
def add_version(
    store: Store,
    prompt: PromptVersion,
    origin: Mapping[str, object],
    *,
    parent: str | None = None,
    accepted: bool = True,
    run_id: str | None = None,
) -> PromptVersion:
    """Give `prompt` its number. Content that the name already holds keeps the number that it has.

    A candidate that was rejected, and now beats a parent, takes on its new lineage.
    """
    if parent and (forebear := find_version(store, *parent.rsplit("@", 1))):
        prompt = _knowing(prompt, forebear.learnt_from)
    of_name = versions.c.name == prompt.name
    same_content = func.min(versions.c.number).filter(versions.c.hash == prompt.hash)
    with store.write() as connection:
        known, last = connection.execute(select(same_content, func.max(versions.c.number)).where(of_name)).one()
        stored = replace(prompt, number=known or (last or 0) + 1)
        lineage = {"parent": parent, "accepted": accepted, "run_id": run_id, "origin": origin}
        if not known:
            content = {"name": stored.name, "number": stored.number, "hash": stored.hash, "body": stored}
            connection.execute(insert(versions), {**content, **lineage, "created": time.time()})
        elif accepted and run_id:
            connection.execute(
                update(versions).where(of_name, versions.c.number == known, ~versions.c.accepted), lineage
            )
        if known and prompt.learnt_from:
            _amend(connection, stored, lambda kept: _knowing(kept, prompt.learnt_from))
    return stored


def note_measurement(store: Store, version: PromptVersion) -> None:
    """Give the stored version this one's method, threshold and model, which are no part of its hash."""
    with store.write() as connection:
        _amend(
            connection,
            version,
            lambda kept: replace(
                kept, method=version.method, threshold=version.threshold, measured_with=version.measured_with
            ),
        )


def fill_in_measurement(store: Store, version: PromptVersion, accuracy: float | None) -> None:
    """Give a stored version the method and model of `version`, and an accuracy. What it has already stays."""
    this = (versions.c.name == version.name, versions.c.number == version.number)
    with store.write() as connection:
        stored = connection.execute(versions.select().where(*this)).one()
        body, origin = stored.body, stored.origin
        if body.get("method") is None:
            body |= {"method": version.method, "measured_with": version.measured_with}
        if origin.get("accuracy") is None and accuracy is not None:
            origin |= {"accuracy": accuracy}
        connection.execute(update(versions).where(*this), {"body": body, "origin": origin})


def add_given(store: Store, prompt: PromptVersion, reason: str) -> PromptVersion:
    """A version as a user wrote it. Its parent is the last of its name that no run made: the file as it was."""
    given = select(func.max(versions.c.number)).where(versions.c.name == prompt.name, versions.c.run_id.is_(None))
    last = next((number for (number,) in store.read(given)), None)
    return add_version(store, prompt, {"reason": reason}, parent=last and f"{prompt.name}@{last}")


def set_alias(store: Store, version: PromptVersion, alias: str) -> None:
    if check_name(alias, "alias") == LATEST or alias.isdecimal():
        raise InputError(f"The alias '{alias}' would hide {version.name}@{alias}. Choose a word, such as best or prod.")
    store.upsert({aliases: [{"name": version.name, "alias": alias, "number": version.number}]})


def move_best(store: Store, old: PromptVersion, new: PromptVersion) -> PromptVersion:
    """Point the name at `new` if it still means `old`, and return what it then means."""
    unmoved = (aliases.c.name == old.name, aliases.c.alias == BEST, aliases.c.number == old.number)
    with store.write() as connection:
        connection.execute(update(aliases).where(*unmoved), {"number": new.number})
    return resolve_version(store, old.name)


def delete_alias(store: Store, name: str, alias: str) -> None:
    if alias in (BEST, LATEST) or alias.isdecimal():
        raise InputError(f"{name}@{alias} is part of the history. Only an alias of your own, or a whole name, can go.")
    with store.write() as connection:
        connection.execute(delete(aliases).where(aliases.c.name == name, aliases.c.alias == alias))


def delete_name(store: Store, name: str) -> None:
    """With the generator that attacked it. Nothing that stays may rest on either."""
    names = (name, f"{name}.generator")
    for run in store.read(select(runs.c.id, runs.c.prompts, runs.c.summary)):
        used = {str(run.summary.get("judge")).rpartition("@")[0], *(each["name"] for each in run.prompts.values())}
        if not used.isdisjoint(names):
            raise InputError(f"Run {run.id} needs {name}. Delete it first: moot runs delete {run.id}")
    for heir in store.read(select(versions.c.name, versions.c.parent).where(versions.c.name.not_in(names))):
        if str(heir.parent).rpartition("@")[0] in names:
            raise InputError(f"{heir.name} descends from {heir.parent}. Delete it first.")
    with store.write() as connection:
        for table in (aliases, versions):
            connection.execute(delete(table).where(table.c.name.in_(names)))


def find_version(store: Store, name: str, tag: str) -> PromptVersion | None:
    """`tag` is a number, an alias, or `latest` for the newest accepted version."""
    of_name = select(versions.c.body).where(versions.c.name == name)
    if tag == LATEST:
        query = of_name.where(versions.c.accepted).order_by(versions.c.number.desc()).limit(1)
    elif _NUMBER.fullmatch(tag):
        query = of_name.where(versions.c.number == int(tag))
    else:
        aliased = select(aliases.c.number).where(aliases.c.name == name, aliases.c.alias == tag)
        query = of_name.where(versions.c.number == aliased.scalar_subquery())
    found = store.read(query)
    return PromptVersion.from_json(found[0].body) if found else None


def find_content(store: Store, prompt: PromptVersion) -> PromptVersion | None:
    """The stored version with this name and content. The hash is computed again, so an altered row is not found."""
    found = store.read(select(versions.c.body).where(versions.c.name == prompt.name, versions.c.hash == prompt.hash))
    stored = (PromptVersion.from_json(row.body) for row in found)
    return next((version for version in stored if version.hash == prompt.hash), None)


def find_hash(store: Store, content_hash: str, name: str) -> PromptVersion | None:
    """A version with this content; of this name, if there is one."""
    with_hash = select(versions.c.body).where(versions.c.hash == content_hash)
    found = store.read(with_hash.order_by(versions.c.name != name, versions.c.created).limit(1))
    return PromptVersion.from_json(found[0].body) if found else None


def versions_of(store: Store, name: str) -> list[PromptVersion]:
    """The accepted ones first, and among them the newest."""
    of_name = select(versions.c.body).where(versions.c.name == name)
    found = store.read(of_name.order_by(versions.c.accepted.desc(), versions.c.number.desc()))
    return [PromptVersion.from_json(row.body) for row in found]


def find_current(store: Store, name: str) -> PromptVersion | None:
    """What a bare name means: its best version, or failing that its latest."""
    return find_version(store, name, BEST) or find_version(store, name, LATEST)


def resolve_version(store: Store, ref: str) -> PromptVersion:
    """NAME, NAME@3 or NAME@ALIAS."""
    name, _, tag = ref.rpartition("@")
    found = (find_version(store, name, tag) if name else None) or find_current(store, ref)
    if found is None and (newest := find_version(store, name, LATEST)):
        named = [row.alias for row in store.read(select(aliases.c.alias).where(aliases.c.name == name))]
        raise InputError(
            f"There is no '{ref}'. Use a number, such as {newest.ref}, or one of: {', '.join([*named, LATEST])}."
        )
    if found is None:
        raise InputError(f"There is no prompt version '{ref}' in {store.name}. `moot prompts list` shows the names.")
    return found


def _knowing(version: PromptVersion, keys: Iterable[str]) -> PromptVersion:
    return replace(version, learnt_from=tuple(sorted({*version.learnt_from, *keys})))


def _amend(connection: Connection, version: PromptVersion, change: Callable[[PromptVersion], PromptVersion]) -> None:
    this = (versions.c.name == version.name, versions.c.number == version.number)
    kept = PromptVersion.from_json(connection.execute(select(versions.c.body).where(*this)).scalar_one())
    if (changed := change(kept)) != kept:
        connection.execute(update(versions).where(*this), {"body": changed})
