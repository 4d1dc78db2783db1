"""A job's output files. Writing one never loses an input, a person's edits, or an earlier run's fuller results."""

import asyncio
import shutil
from hashlib import file_digest
from itertools import count
from pathlib import Path
from typing import cast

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
        check_output(cast(Destination, out), *protected, like=like)
        protected.append(out)


async def write_output(run: Run, report: Report, out: Destination | None) -> None:
    if out is not None:
        await asyncio.to_thread(_write, run, report, out)


def _write(run: Run, report: Report, out: Destination) -> None:
    if str(out) == "-":
        report.write(out)
        return
    path = Path(out).expanduser().resolve()
    place, progress = content_hash(str(path)), run.progress
    results = 0 if progress.stage.startswith("gold") else progress.done - progress.failed
    last_write = next(iter(run.store.read(select(outputs).where(outputs.c.place == place))), None)
    if path.is_file() and path.stat().st_size:
        unchanged = last_write is not None and last_write.digest == _digest(path)
        had = last_write.done if last_write else 0
        would_lose_results = had > results or (not unchanged and not results)
        if would_lose_results and (run.stopped or progress.failed):
            why = f"its run judged {had:,} rows, and this one {results:,}" if had else "this run has no results"
            if run.stopped or results <= progress.failed:
                run.notify(f"{out} is left as it was: {why}.")
                return
            run.notify(f"The earlier {out} is kept as {_keep_a_copy(path, 'earlier').name}: {why}.")
        elif last_write and not unchanged:
            copy = _keep_a_copy(path, "edited")
            run.notify(f"{out} was changed after it was written. That version is kept as {copy.name}.")
    report.write(out)
    run.store.upsert({outputs: [{"place": place, "digest": _digest(path), "done": results}]})


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _keep_a_copy(path: Path, why: str) -> Path:
    stem, dot, endings = path.name.partition(".")
    names = (path.with_name(f"{stem}-{why}-{number}{dot}{endings}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with path.open("rb") as original, replacing(copy) as file:
        shutil.copyfileobj(original, file)
    shutil.copymode(path, copy)
    return copy
