"""The database that `moot demo` shows. examples/record-demo.sh makes it."""

import gzip
import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from mootcourt.errors import InputError
from mootcourt.storage.copy import copy_history
from mootcourt.storage.runs import list_runs
from mootcourt.storage.store import Store

PACKED = files("mootcourt.storage") / "recorded.db.gz"


def unpack_recording(target: Path) -> dict[str, str]:
    """Returns the id of each recorded run, by kind. A file that is already there is never replaced."""
    with TemporaryDirectory(prefix="moot-") as folder:
        Path(folder, "moot.db").write_bytes(gzip.decompress(PACKED.read_bytes()))
        with closing(Store(Path(folder, "moot.db"))) as recording:
            runs = {run["kind"]: run["run"] for run in list_runs(recording)}
            if not target.exists():
                _copy(recording, target)
            elif not set(runs.values()) <= _run_ids(target):
                raise InputError(
                    f"{target} is already there, and does not hold the demo. It was left as it is. "
                    "Move it, or pass --db FILE."
                )
    return runs


def _copy(recording: Store, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {target.parent}: {error.strerror}. Pass --db FILE.") from None
    with closing(Store(target)) as copy:
        copy_history(recording, copy)


def _run_ids(path: Path) -> set[str]:
    """Not through a Store, which would bring somebody's older database up to date."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            return {run_id for (run_id,) in connection.execute("SELECT id FROM runs")}
    except sqlite3.Error:
        return set()
