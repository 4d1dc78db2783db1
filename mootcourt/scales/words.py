"""Marks as people type them."""

import math
import re
import unicodedata

_THOUSANDS_OR_DECIMAL = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")  # 1,200 could be either, so it is not guessed


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


YES = words("yes y true t 1 ja oui sí si wahr vrai verdadero 是 对 ✓ ✔")
NO = words("no n false f 0 nein non falsch faux falso 否")


def plain(cell: object) -> str:
    """Without what differs between two spellings of a word: case, width, spaces, dashes and a closing stop."""
    text = unicodedata.normalize("NFKC", str(cell)).casefold().strip().rstrip(".!\ufe0f")
    if (number := number_of(cell)) is not None:
        return f"{number:.15g}"
    return re.sub(r"[\s_-]+", "", text) or text


def number_of(value: object) -> float | None:
    """A finite number, written with a decimal point or a decimal comma or as a percentage, or else None."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if text.endswith("%") and text.count("%") == 1:
        percent = number_of(text[:-1])
        return percent and percent / 100
    if isinstance(value, str) and _THOUSANDS_OR_DECIMAL.fullmatch(text):
        return None
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def shown(cell: object) -> str:
    return repr(f"{cell!s:.60}")
