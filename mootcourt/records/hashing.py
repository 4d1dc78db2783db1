"""Stable names for records. Databases hold them, so what goes into one never changes."""

from hashlib import sha256

import orjson


def content_hash(value: object) -> str:
    """A stable name for any JSON value or record."""
    return sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


def hashed_as(always: dict[str, object], **if_set: object) -> orjson.Fragment:
    """A record's named fields, in order. One that is not set is left out, so adding a field changes no stored hash."""
    return orjson.Fragment(orjson.dumps(always | {name: value for name, value in if_set.items() if value}))
