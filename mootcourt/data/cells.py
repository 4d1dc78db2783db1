"""Spelling any value as text or JSON, and reading such a spelling back."""

import ast
import base64
import json
import math
import re
import warnings
from contextlib import suppress
from typing import Self, TypeGuard

import orjson

from mootcourt.data.limits import RowProblem, check_depth
from mootcourt.errors import InputError

_MOST_LITERAL_COMMAS = 50_000  # Python's parser takes about a kilobyte for each item


class Formatted:
    """A spreadsheet's number. It is spelled as its cell shows it, and goes back into a workbook as it was."""

    number: float
    number_format: str
    shown: str

    def __str__(self) -> str:
        return self.shown


class RoundedNumber(Formatted, float):
    """Such as 3.10."""


class NumberAsText(Formatted, str):
    """Such as 20%, $5 or 007, where the format is part of the meaning."""


class UnsavedFormula(str):
    """A formula that no spreadsheet has calculated. It does no harm in a column that nothing reads."""

    place: str

    @classmethod
    def of(cls, source: str, place: str) -> Self:
        formula = cls(source)
        formula.place = place
        return formula

    def refusal(self) -> InputError:
        return InputError(
            f"{self.place} is a formula with no saved result. Open the workbook in a spreadsheet and save it. "
            "If the cell is text that starts with =, save the table as CSV instead."
        )


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and math.isnan(value))


def to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, default=_for_json, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError:  # an integer beyond 64 bits, or half of a surrogate pair
        return json.dumps(value, default=_spell, ensure_ascii=False).encode(errors="backslashreplace")


def to_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if is_blank(value):
        return ""
    return to_json(value).decode() if isinstance(value, (list, tuple, dict)) else _spell(value)


def _for_json(value: object) -> float | str:
    return float(value) if isinstance(value, RoundedNumber) else _spell(value)


def _spell(value: object) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def text_of(value: object) -> str:
    """A cell as the text that a model will see."""
    if type(value) is str:
        text = value
    elif isinstance(value, UnsavedFormula):
        raise value.refusal()
    else:
        text = value.decode(errors="surrogateescape") if isinstance(value, bytes) else to_text(value)
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise RowProblem(f"the text holds a broken character, {text[error.start]!r}") from None
    return text


def id_of(value: object) -> str:
    """pandas turns whole numbers into floats where their column has a gap, and writes 12 as 12.0."""
    if value is None or type(value) is int:
        return "" if value is None else str(value)
    text = text_of(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def is_prose(value: object) -> TypeGuard[str]:
    """Text that spells no list or object, and so no conversation. Nearly every cell is, and this is the quick test."""
    return isinstance(value, str) and not value.startswith(("[", "{"))


def from_text(value: object) -> object:
    """The list or object that a cell spells, as JSON or as pandas writes it; otherwise the value itself."""
    if isinstance(value, str) and value[:1] in ("[", "{") and value.rstrip()[-1] in "]}":
        for parse in (orjson.loads, _python_literal):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, RowProblem):
                if isinstance(parsed := parse(value), (list, dict)):
                    check_depth(parsed)
                    return parsed
    return value


def _python_literal(text: str) -> object:
    if text.count(",") > _MOST_LITERAL_COMMAS:
        return None
    if re.match(r"""\[('([^'\\]|\\.)*+'|"([^"\\]|\\.)*+")\s+['"]""", text):
        return None  # NumPy prints a list without commas, which Python would read as one joined string
    with warnings.catch_warnings(action="ignore"):
        return orjson.loads(orjson.dumps(ast.literal_eval(text)))  # refuses sets, bytes and keys that are not text
