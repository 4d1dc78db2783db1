"""What a server has been found to refuse, kept in a file for later jobs. Without it, they only learn it again."""

import time
from contextlib import suppress
from pathlib import Path

import orjson

from mootcourt.data.write import replacing
from mootcourt.errors import MootError
from mootcourt.models.dialect import Dialect
from mootcourt.records import content_hash

REMEMBERED_SECONDS = 7 * 24 * 3600  # servers get upgraded


class DialectMemory:
    def __init__(self, folder: Path | None, model_identity: str) -> None:
        self._file = folder and folder / f"{content_hash(model_identity)[:16]}.json"

    def recall(self) -> Dialect | None:
        with suppress(OSError, ValueError, TypeError):
            if self._file and time.time() - self._file.stat().st_mtime < REMEMBERED_SECONDS:
                return Dialect(**orjson.loads(self._file.read_bytes()))
        return None

    def keep(self, dialect: Dialect) -> None:
        if self._file:
            with suppress(OSError, MootError):
                self._file.parent.mkdir(exist_ok=True)
                with replacing(self._file) as file:
                    file.write(orjson.dumps(dialect))

    def forget(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.unlink()
