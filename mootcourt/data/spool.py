"""A list that moves to disk when it grows."""

import pickle
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Generic, TypeVar

from mootcourt.errors import Stopped

IN_MEMORY_BYTES = 1 << 20  # so that a program can keep any number of small results without an open file for each

T = TypeVar("T")


class Spool(Generic[T]):
    """Filled once, then read in any order from any thread. Its file has no name, so even kill -9 leaves nothing."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, buffering=1 << 16)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        self._offsets = array("Q", [0])
        self._lock = threading.Lock()

    def append(self, item: T) -> int:
        """Returns the item's size in bytes."""
        try:
            size = self._file.write(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
        except OSError as error:
            raise _no_room(error) from None
        self._offsets.append(self._offsets[-1] + size)
        return size

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> T:
        start, end = self._offsets[index], self._offsets[index + 1]
        with self._lock:
            try:
                self._file.seek(start)  # the first one writes out the last items
            except OSError as error:
                raise _no_room(error) from None
            return pickle.loads(self._file.read(end - start))

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # what is still buffered is no longer wanted
        file.close()


def _no_room(error: OSError) -> Stopped:
    return Stopped(f"Cannot keep the rows in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to another folder.")
