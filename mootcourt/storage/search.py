"""Finding what users and models wrote inside stored JSON. The database narrows the rows, and `mentions` decides."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice

import orjson
from pydantic import JsonValue
from sqlalchemy import ColumnElement, Select, Text, func, type_coerce

from mootcourt.scales.binary import BINARY
from mootcourt.storage.store import Store

_NOT_PROSE = {"label", "marks", "labellers", "comparisons", "reward"}  # the keys of gold, winners and settings
_NAMES = {"group", "names"}  # these may be numbers
# Our own words that many rows have, each with what stays of it. No text can hold these, as its quotes are escaped.
_IN_MANY_ROWS = {
    **{f'"label":"{label}"': '"label":' for label in BINARY.parts[0].choices},
    **{f'"role":"{role}"': ":" for role in ("system", "user", "assistant")},
    '"content":': ":",
    '":null,"': '":,"',
    '"whole":false': '"whole":',
}
_SHORT = 2  # characters; nearly every text holds so short a search, so removing our own words saves nothing
_CHECKED_AT_ONCE = 100


def mentions(value: JsonValue, search: str) -> bool:
    """Whether one of its texts holds `search`, in any letter case."""
    wanted = search.lower()
    return any(wanted in text.lower() for text in _texts_in(value))


def may_mention(
    store: Store, column: ColumnElement[object], search: str, keys: Collection[str] = ()
) -> ColumnElement[bool]:
    """True wherever `mentions` is, and seldom elsewhere. `keys` are those that every row has."""
    needle = orjson.dumps(search).decode()[1:-1]  # as it is stored
    stored: ColumnElement[str] = type_coerce(column, Text)
    text = stored
    for ours, rest in _IN_MANY_ROWS.items():
        if len(needle) > _SHORT and needle.lower() in ours:
            text = func.replace(text, ours, rest, type_=Text)
    times = 1 + sum(key.count(needle.lower()) for key in keys)  # "text" is in every row once, in the key "context"
    # LIKE does not take É for é, so it lets any letter stand there, and a slower regular expression decides.
    cased = {letter for letter in needle if not letter.isascii() and letter.swapcase() != letter}
    pattern = "".join("_" if letter in cased else f"/{letter}" if letter in "/%_" else letter for letter in needle)
    # SQLite's LIKE ignores case already, and lowering every text first would add a third to the time.
    like = (text.like if store.path else text.ilike)(f"%{f'{pattern}%' * times}", escape="/")
    spellings = ("".join(map(re.escape, {letter, letter.lower(), letter.upper()[0]})) for letter in needle)
    return like & stored.regexp_match("".join(f"[{each}]" for each in spellings)) if cased else like


def first_confirmed(
    store: Store, candidates: Select[int], confirmed: Callable[[Sequence[int]], Collection[int]], wanted: int | None
) -> list[int]:
    """The first `wanted` of the query's positions that `confirmed` keeps, which is nearly always all of them."""
    for most in (wanted + _CHECKED_AT_ONCE, None) if wanted else (None,):
        positions = [position for (position,) in store.read(candidates.limit(most))]
        found = list(islice(_kept(positions, confirmed), wanted))
        if len(found) == wanted or len(positions) != most:
            break
    return found


def _kept(positions: Sequence[int], confirmed: Callable[[Sequence[int]], Collection[int]]) -> Iterator[int]:
    for start in range(0, len(positions), _CHECKED_AT_ONCE):
        kept = confirmed(some := positions[start : start + _CHECKED_AT_ONCE])
        yield from (position for position in some if position in kept)


def _texts_in(value: JsonValue, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        passed_over = () if key == "extra" else {"role"} if "content" in value else _NOT_PROSE
        yield from (text for name in value if name not in passed_over for text in _texts_in(value[name], name))
    elif isinstance(value, list):
        yield from (text for item in value for text in _texts_in(item, key))
    elif isinstance(value, str) or (key in _NAMES and value is not None):
        yield str(value)
