"""moot.toml: default settings, and named models."""

import tomllib
from pathlib import Path
from typing import Any

from mootcourt.errors import InputError

CONFIG_FILE = Path("moot.toml")
DEFAULT_DB = "moot.db"


def read_config() -> dict[str, Any]:
    if not CONFIG_FILE.exists():
        return {}
    try:
        config = tomllib.loads(CONFIG_FILE.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{CONFIG_FILE}: {error}") from None
    return {name.replace("-", "_"): value for name, value in config.items()}
