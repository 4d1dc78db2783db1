"""Read a server's JSON, which may have any shape whatever its documents say."""

import json
from collections.abc import Mapping

import orjson
from pydantic import JsonValue

NEGLIGIBLE_LOGPROB = -9999.0  # OpenAI's stand-in for minus infinity


def load_json(text: str | bytes) -> JsonValue:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    # Servers written in Python may send -Infinity as a logprob, or half a surrogate pair. The reply is still paid for.
    try:
        lenient = json.loads(text, parse_constant=lambda _: NEGLIGIBLE_LOGPROB)
        return orjson.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def dig(value: object, *path: str) -> object:
    """What lies under these keys, one inside the other; or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first_of(value: Mapping[str, object], *keys: str) -> object:
    """The first value that is set, of several names for one thing."""
    return next(filter(None, map(value.get, keys)), None)


def items_of(value: object) -> list[object]:
    return value if isinstance(value, list) else []
