"""Turning bytes into text, and reading the small files that people type: settings, rules, rubrics and templates."""

import io
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from mootcourt.errors import InputError
from mootcourt.records import Notify

LARGEST_FILE = 1_000_000  # bytes
_SAMPLE_LINES = 8


def _print_notice(message: str) -> None:
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class _Job:
    encoding: str | None = None
    notify: Notify = _print_notice


_job = ContextVar[_Job | None]("job", default=None)


@contextmanager
def reading_for_job(encoding: str | None, notify: Notify = _print_notice) -> Iterator[None]:
    """Within this block, every file that is not Unicode is read in `encoding`, or else `notify` is told the guess."""
    token = _job.set(_Job(encoding, notify))
    try:
        yield
    finally:
        _job.reset(token)


def notify_of_file(message: str) -> None:
    """Tell the job's user something about a file that it reads."""
    (_job.get() or _Job()).notify(message)


def encoding_of(name: str, stream: IO[bytes]) -> str | None:
    """None if the stream is not text. One job's files may differ, so --encoding never garbles a Unicode one."""
    import chardet

    job = _job.get() or _Job()
    found = chardet.detect(_sample(stream), prefer_superset=True, compat_names=False)["encoding"]
    stream.seek(0)
    if found and found.startswith("utf-"):
        return found
    if found and not job.encoding:
        job.notify(f"{name} is not Unicode, so it is read as {found}. If its text looks wrong, add --encoding NAME.")
    return job.encoding or found


def _sample(stream: IO[bytes]) -> bytes:
    """The first lines with letters outside ASCII. The others would drown the evidence."""
    start = stream.read(4096)
    stream.seek(0)
    if b"\0" in start[:4] or start.startswith((b"\xff\xfe", b"\xfe\xff")):  # wide letters, which line ends would split
        return start
    lines = iter(partial(stream.readline, LARGEST_FILE), b"")
    return b"".join(islice((line for line in lines if not line.isascii()), _SAMPLE_LINES))


def read_text(path: Path, limit: int = LARGEST_FILE) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > limit:
        raise InputError(f"{path} is too long: the limit is {limit:,} bytes.")
    stream = io.BytesIO(content)
    if (encoding := encoding_of(str(path), stream)) is None:
        raise InputError(f"{path} is not plain text. Save it as plain text, in UTF-8.")
    try:
        return io.TextIOWrapper(stream, encoding).read().removeprefix("\ufeff")
    except UnicodeError as error:
        raise undecodable(str(path), error) from None


def undecodable(name: str, error: UnicodeError) -> InputError:
    return InputError(
        f"{name} is damaged or mixes text encodings ({error}). Save it as UTF-8, or name its encoding with --encoding."
    )


def read_toml(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as TOML: {error}") from None
