"""A spreadsheet's numbers as their cells show them."""

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction

from mootcourt.data.cells import NumberAsText, RoundedNumber

# One piece of a format: quoted text, an escaped letter, padding, a [bracket], a run of digit places, or one letter.
_PIECE = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|[#0?]* ?[#?]+/[#?\d]+|[#0?.][#0?,.]*(?:[Ee][+-]0+)?|.')
_DIGITS = re.compile(r"General|[#0?.].*")


def as_shown(number: float, number_format: str) -> float | str:
    """Text where the format adds meaning, as in 20%, $5 or 007. Otherwise still a number."""
    number_format = number_format.replace("_)_(", "_);_(")  # openpyxl's own Accounting format lacks its semicolons
    pieces = _section_for(number, number_format)
    places = [piece for piece in pieces if _DIGITS.fullmatch(piece)]
    if not places or pieces == ["General"]:
        return number
    size = abs(Decimal(repr(number))) * 100 ** pieces.count("%")
    digits = iter(_spread(size, places))
    text = "".join(next(digits) if _DIGITS.fullmatch(piece) else _literal(piece) for piece in pieces).strip()
    if number < 0 and not re.match(r"\D*[-(]", text):
        text = "-" + text
    is_plain = re.fullmatch(r"-?(0|[1-9][\d,]*)(\.\d+)?(E[+-]\d+)?", text)
    if is_plain and isinstance(number, int) and "." not in text:
        return number
    value = RoundedNumber(number) if is_plain else NumberAsText(text)
    value.number, value.number_format, value.shown = number, number_format, text
    return value


def _section_for(number: float, number_format: str) -> list[str]:
    """A format may have a section for positive numbers, one for negative ones and one for zero."""
    sections: list[list[str]] = [[]]
    for piece in _PIECE.findall(number_format):
        if piece == ";":
            sections.append([])
        else:
            sections[-1].append(piece)
    if re.search(r"\[[<>=]", number_format):  # sections with conditions of their own
        return []
    return sections[1] if number < 0 and len(sections) > 1 else sections[0]


def _literal(piece: str) -> str:
    if piece.startswith("[$"):  # a currency, as in [$€-407]
        return piece[2:-1].partition("-")[0]
    return "" if piece[0] in "[_*" else piece.strip('"').removeprefix("\\")


def _spread(size: Decimal, places: list[str]) -> list[str]:
    """The digits for each run of places. There are several in a code such as 000-0000."""
    if len(places) == 1:
        return [_digits(size, places[0])]
    left, runs = _digits(size, "".join(places)), []
    for run in reversed(places[1:]):
        left, last = left[: -len(run)], left[-len(run) :]
        runs.append(last)
    return [left, *reversed(runs)]


def _digits(size: Decimal, places: str) -> str:
    if places == "General":
        return f"{size.normalize():f}"
    if "/" in places:
        near = Fraction(size).limit_denominator(10 ** len(places.partition("/")[2]) - 1)
        units, part = divmod(near, 1) if " " in places else (0, near)
        return " ".join(str(each) for each in (units, part) if each) or "0"
    mantissa, _, exponent = places.upper().partition("E")
    size /= 1000 ** (len(mantissa) - len(mantissa.rstrip(",")))  # each last comma divides by a thousand
    whole, _, decimals = mantissa.rstrip(",").partition(".")
    if exponent:
        return f"{float(size):.{len(decimals)}E}"
    with localcontext(rounding=ROUND_HALF_UP):
        before, _, after = f"{size:{',' if ',' in whole else ''}.{len(decimals)}f}".partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return before.zfill(whole.count("0")) + (f".{after}" if after else "")
