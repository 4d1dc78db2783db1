"""What in a LangChain chat model's settings decides its replies, and what is secret."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import PurePath

from langchain_core.language_models import BaseChatModel, BaseLanguageModel
from pydantic import BaseModel, JsonValue, SecretStr

from mootcourt.specs.secrets import is_credential, public_url, secrets_in_path

DEEPEST = 12  # settings may refer to one another in a ring

_MAY_BE_SECRET = re.compile(r"key|secret|password|credential|header|(?<!max)_token$", re.IGNORECASE)
_PACE = re.compile(r"timeout|retries|verbose|stream|^tags$|^metadata$|^cache$|^profile$")
_MACHINERY = re.compile(r"client|session|transport|callback|limiter|tokenizer|pipeline")


def deciding_settings(value: object, depth: int = 0) -> JsonValue:
    """All that is stable between processes, however deep it lies: data, but no client object and no credential."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str):
        return public_url(value) if value.startswith(("http://", "https://")) else value
    if isinstance(value, int | float):
        return value
    if isinstance(value, PurePath):
        return str(value)
    if depth == DEEPEST:
        return None
    if isinstance(value, list | tuple | set | frozenset):
        items = [deciding_settings(item, depth + 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=repr)
    if (parts := _parts(value)) is None:
        return None
    settings: dict[str, JsonValue] = {}
    for name, part in parts.items():
        if is_credential(name) or (isinstance(value, BaseLanguageModel) and _PACE.search(name)):
            continue
        is_machinery = _MACHINERY.search(name) and not isinstance(part, str | int | float | list | tuple | Mapping)
        setting = None if is_machinery else deciding_settings(part, depth + 1)
        if setting or not _MAY_BE_SECRET.search(name):
            settings[name] = setting
    return settings


def secrets_of(chat_model: BaseChatModel) -> list[str]:
    """Longest first."""
    return sorted({secret for secret in _secrets(dict(chat_model)) if len(secret) >= 8}, key=len, reverse=True)


def _parts(value: object) -> dict[str, object] | None:
    """The named parts of a mapping or of any object that holds data."""
    if isinstance(value, Mapping):
        return {str(name): part for name, part in value.items()}
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, type):
        return {"class": value.__qualname__}
    if callable(value):
        return None
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return {name: part for name, part in getattr(value, "__dict__", {}).items() if not name.startswith("_")} or None


def _secrets(value: object, secret: bool = False) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, Mapping):
        for name, part in value.items():
            yield from _secrets(part, secret or is_credential(str(name)) or bool(_MAY_BE_SECRET.search(str(name))))
    elif isinstance(value, str) and secret:
        yield from (value, value.rpartition(" ")[2])  # as in "Bearer TOKEN"
    elif isinstance(value, str) and value.startswith(("http://", "https://")):
        yield from secrets_in_path(value)
