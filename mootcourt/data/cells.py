"""How values are spelled in formats that hold only text, and how that spelling is undone."""

import ast
import base64
import json
import math
import re
import warnings
from contextlib import suppress
from typing import Any

import orjson

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?|-")
_UNFIT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_XML_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and math.isnan(value))


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=_spell, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError:  # an integer beyond 64 bits, or half of a surrogate pair
        return json.dumps(value, default=_spell, ensure_ascii=False).encode(errors="backslashreplace")


def to_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if is_blank(value):
        return ""
    return to_json(value).decode() if isinstance(value, (list, tuple, dict)) else _spell(value)


def _spell(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def from_text(value: Any) -> Any:
    """The list or object that a cell spells, as JSON or as pandas writes it; otherwise the value itself."""
    if isinstance(value, str) and value[:1] in ("[", "{") and value.rstrip()[-1] in "]}":
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
        # NumPy prints lists without commas, which Python would read as one joined string.
        if not re.search(r"""['"]\s+['"]""", value):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.literal_eval(value)
    return value


def guard_formula(text: str) -> str:
    """Spreadsheets run a CSV cell that starts like a formula. An apostrophe in front keeps it text."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and guard_formula(text[1:]) == text else text


def escape_for_xlsx(text: str) -> str:
    """Excel's own spelling of the characters that XML cannot hold."""
    return _UNFIT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape_from_xlsx(text: str) -> str:
    return _XML_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text
