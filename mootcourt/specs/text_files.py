"""Reading the small files that people type: settings, rules, rubrics and templates."""

import tomllib
from pathlib import Path
from typing import Any

from mootcourt.errors import InputError

LARGEST_FILE = 1_000_000  # bytes


def read_text(path: Path, limit: int = LARGEST_FILE) -> str:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is too long: the limit is {limit:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text, in UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as TOML: {error}") from None
