"""The names and numbers of a claim that its context lacks. A paraphrase keeps them; a classifier overlooks them."""

import re
import unicodedata

from mootcourt.models.embedded.sentences import stems

_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_DIGITS = re.compile(r"\d+(?:,\d{3}\b)*")  # a whole number, or one part of 9.30 or 9:30
_INNER_WORD = re.compile(r"(?<=[\w,;] )[^\W\d_]{2,}")
_UP_TO_TWELVE = "zero one two three four five six seven eight nine ten eleven twelve"
_SPELT = {word: str(number) for number, word in enumerate(_UP_TO_TWELVE.split())}


class Specifics:
    """What a context mentions."""

    def __init__(self, context: str) -> None:
        self._stems = set(stems(_unaccented(context)))
        self._numbers = _numbers(context) | {
            _SPELT[word] for word in re.findall(r"[a-z]+", context.lower()) if word in _SPELT
        }

    def lacking(self, claim: str) -> list[str]:
        names = [name for name in _names(claim) if not self._stems.issuperset(stems(_unaccented(name)))]
        numbers = [number for number in _NUMBER.findall(claim) if not self._numbers.issuperset(_numbers(number))]
        return list(dict.fromkeys(names + numbers))


def _names(claim: str) -> list[str]:
    """Capitalised words inside a sentence. What stands before a colon may be a heading, in which any word can be."""
    return [word for word in _INNER_WORD.findall(claim.rpartition(": ")[2]) if word[0].isupper()]


def _numbers(text: str) -> set[str]:
    return {digits.replace(",", "").lstrip("0") or "0" for digits in _DIGITS.findall(text)}


def _unaccented(text: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
