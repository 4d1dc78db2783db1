"""What a finished optimisation changes in versions that were stored before it."""

from sqlalchemy import update

from mootcourt.records import PromptVersion
from mootcourt.storage.history import BEST, resolve_version
from mootcourt.storage.store import Store
from mootcourt.storage.tables import aliases, versions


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


def move_best(store: Store, old: PromptVersion, new: PromptVersion) -> PromptVersion:
    """Point the name at `new` if it still means `old`, and return what it then means."""
    unmoved = (aliases.c.name == old.name, aliases.c.alias == BEST, aliases.c.number == old.number)
    with store.write() as connection:
        connection.execute(update(aliases).where(*unmoved), {"number": new.number})
    return resolve_version(store, old.name)
