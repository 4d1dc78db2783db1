"""moot.toml: default settings, and named models."""

from pathlib import Path

from mootcourt.errors import InputError
from mootcourt.specs.text_files import read_toml

CONFIG_FILE = Path("moot.toml")
DEFAULT_DB = "moot.db"


def read_config() -> dict[str, object]:
    config = read_toml(CONFIG_FILE) if CONFIG_FILE.exists() else {}
    return {name.replace("-", "_"): value for name, value in config.items()}


def configured_db(config: dict[str, object]) -> str:
    """Takes it out of `config`."""
    if not isinstance(db := config.pop("db", DEFAULT_DB), str):
        raise InputError(f"{CONFIG_FILE}: db must be a file's name or a URL, in quotes.")
    return db
