"""A job's output files. None replaces an input, or what a person has typed into an earlier one."""

import asyncio
import shutil
from hashlib import file_digest
from itertools import count
from pathlib import Path

from sqlalchemy import select

from mootcourt.data.table import Table
from mootcourt.data.write import Destination, check_output, replacing
from mootcourt.jobs.report import Report
from mootcourt.records import content_hash
from mootcourt.runtime.run import Run
from mootcourt.specs.base import Source, Spec
from mootcourt.storage.store import Store
from mootcourt.storage.tables import outputs


def check_outputs(store: Store, spec: Spec, data: Source, like: Table | None = None) -> None:
    protected = [store.path, data, *spec.files(written=False)]
    for out in spec.files(written=True):
        check_output(out, *protected, like=like)
        protected.append(out)


async def write_output(run: Run, report: Report, out: Destination | None) -> None:
    if out is not None:
        await asyncio.to_thread(_write, run, report, out)


def _write(run: Run, report: Report, out: Destination) -> None:
    if str(out) == "-":
        report.write(out)
        return
    path = Path(out).expanduser().resolve()
    place, done = content_hash(str(path)), 0 if run.progress.stage.startswith("gold") else run.progress.done
    for older in run.store.read(select(outputs).where(outputs.c.place == place)) if path.is_file() else ():
        if older.digest != _digest(path):
            run.notify(f"{out} was changed after it was written. That version is kept as {_keep_a_copy(path).name}.")
        elif run.stopped and older.done > done:
            run.notify(f"{out} is left as it was: it has results for {older.done:,} rows, and this run for {done:,}.")
            return
    report.write(out)
    run.store.upsert({outputs: [{"place": place, "digest": _digest(path), "done": done}]})


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _keep_a_copy(path: Path) -> Path:
    stem, dot, endings = path.name.partition(".")
    names = (path.with_name(f"{stem}-edited-{number}{dot}{endings}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with path.open("rb") as edited, replacing(copy) as file:
        shutil.copyfileobj(edited, file)
    shutil.copymode(path, copy)
    return copy
