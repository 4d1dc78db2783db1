"""moot.toml: default settings, and named models."""

from pathlib import Path
from typing import Any

from mootcourt.specs.text_files import read_toml

CONFIG_FILE = Path("moot.toml")
DEFAULT_DB = "moot.db"


def read_config() -> dict[str, Any]:
    config = read_toml(CONFIG_FILE) if CONFIG_FILE.exists() else {}
    return {name.replace("-", "_"): value for name, value in config.items()}
