"""Cutting a response into the sentences to check, and finding the passages of a long context that bear on each."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from math import log

_SHORTEST_CLAIM = 4  # words: "Yes!" or "Steps:" says nothing that could be checked by itself
_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'”’)])\s+(?![a-z])|(?<=[。！？])|\s*\n\s*")
_SHORT_FORM = re.compile(r"(?:\b[A-Z]|\.\w|\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Inc|Ltd|vs|approx))\.\Z")
_HEADING = re.compile(r"^(#+ .*\w|\*\*[^*\n]*\w\*\*)[ \t\r]*$", re.MULTILINE)
# Markdown's marks for items, headings and bold type, and citations such as [1] or [2, 3].
_MARKUP = re.compile(r"^[ \t]*(?:\d+[.)]|[-*•]|#+)[ \t]+|\*\*| ?\[\^?\d{1,2}(?:, ?\d{1,2})*\]", re.MULTILINE)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_STEM = 5  # letters: "founded" finds "founder"
_PASSAGES_IN_A_PREMISE = 5
# A whole sentence that states no fact, such as "Let me know if you have any other questions". It reads plain words.
_COURTESY = re.compile(
    r"(i |please )?(sure|certainly|of course|hello|hi|thanks?|(good|great) question|hope|let me know|feel free"
    r"|happy to help|is there anything|you re welcome)"
    r"( (answers|any|anything|ask|asking|assistance|can|else|for|further|have|help|helps|i|if|more|need|other"
    r"|questions?|that|this|to|with|you|your))*"
)

Size = Callable[[str], int]  # in tokens


def claims(response: str, size: Size, most: int) -> list[str]:
    """Its sentences, apart from courtesies. Short ones and headings join the next, and none is larger than `most`."""
    found: list[list[str]] = [[]]
    words = 0
    for sentence in _sentences(_MARKUP.sub("", _HEADING.sub(r"\1:", response))):
        said = _WORD.findall(sentence.casefold())
        if _COURTESY.fullmatch(" ".join(said)):
            continue
        found[-1].append(sentence)
        words += len(said)
        if words >= _SHORTEST_CLAIM and not sentence.endswith(":"):
            found.append([])
            words = 0
    rest = found.pop()
    found[-1:] = [(found[-1] if found else []) + rest]
    return [piece for claim in found for piece in _within(" ".join(claim), size, most) if _WORD.search(piece)]


class Passages:
    """A context in pieces, from which premises of up to `most` tokens are put together."""

    def __init__(self, context: str, size: Size, most: int) -> None:
        self._most, self._texts, self._sizes = most, list[str](), list[int]()
        largest = most // _PASSAGES_IN_A_PREMISE
        for piece in (piece for sentence in _sentences(context) for piece in _within(sentence, size, most // 2)):
            tokens = size(piece) + 1
            if self._texts and self._sizes[-1] + tokens <= largest:
                self._texts[-1] += f" {piece}"
                self._sizes[-1] += tokens
            else:
                self._texts.append(piece)
                self._sizes.append(tokens)
        self._holding = defaultdict[str, list[int]](list)
        for position, text in enumerate(self._texts):
            for stem in stems(text):
                self._holding[stem].append(position)

    def premises(self, claim: str) -> Iterator[str]:
        """Each passage is in one. The first holds those that share the claim's rarest words, in the context's order."""
        shared = [0.0] * len(self._texts)
        for stem in stems(claim):
            for position in (holding := self._holding.get(stem, [])):
                shared[position] += log(1 + len(self._texts) / len(holding))
        chosen, room = list[int](), self._most
        for position in sorted(range(len(shared)), key=lambda position: -shared[position]):
            if self._sizes[position] > room:
                yield self._joined(chosen)
                chosen, room = [], self._most
            chosen.append(position)
            room -= self._sizes[position]
        if chosen:
            yield self._joined(chosen)

    def _joined(self, positions: list[int]) -> str:
        return " ".join(self._texts[position] for position in sorted(positions))


def _sentences(text: str) -> list[str]:
    sentences: list[list[str]] = []
    for piece in filter(None, _BREAK.split(" \n".join(" ".join(line.split()) for line in text.splitlines()))):
        if sentences and _SHORT_FORM.search(sentences[-1][-1][-10:]):
            sentences[-1].append(piece)
        else:
            sentences.append([piece])
    return [" ".join(pieces) for pieces in sentences]


def _within(text: str, size: Size, most: int) -> list[str]:
    """The text, halved at spaces until each piece fits."""
    if len(text) < 2 or (len(text) <= 20 * most and size(text) <= most):
        return [text]
    middle = len(text) // 2
    cut = space if (space := text.rfind(" ", middle // 2, middle)) > 0 else middle
    return [*_within(text[:cut], size, most), *_within(text[cut:].lstrip(), size, most)]


def stems(text: str) -> list[str]:
    return list(dict.fromkeys(word[:_STEM] for word in _WORD.findall(text.casefold())))
