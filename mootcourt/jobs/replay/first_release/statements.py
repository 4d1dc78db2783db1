"""What a run's replies say, in a form in which a copy of it can be looked up."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import JsonValue

from mootcourt.jobs.replay.first_release.verdicts import DECISION_FIELDS, RULING_ROLES, score_from
from mootcourt.jobs.replay.replies import Replies, objects_in, plain_text, plain_words
from mootcourt.jobs.replay.stored import Json, StoredReply

_CITED_CASES = re.compile(r"^[^\d:：]{0,12}\d[^:：]{0,60}[:：]\s*")  # "Cases 1, 3:" before a diagnosis
_ITEM_MARK = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_END_OF_REASONING = re.compile(r"</(?:think|thinking|reasoning)>")


class Statement(NamedTuple):
    """A reply makes several: its text alone, its text with its choice, and so on."""

    role: str
    text: str
    choice: str | None = None
    score: float | None = None


class Statements:
    def __init__(self, replies: Replies) -> None:
        self.confirmed: set[str] = set()  # the keys of the calls of which a copy has been found
        self._keys = defaultdict[Statement, list[str]](list)
        for call in replies.of_first_release():
            for statement in set(_statements(call.role, call.reply, call.messages)):
                self._keys[statement].append(call.key)

    def __bool__(self) -> bool:
        return bool(self._keys)

    def count(self, *alternatives: Statement) -> int:
        """How many replies say one of these. They are then confirmed."""
        keys = {key for each in alternatives for key in self._keys.get(each._replace(text=plain_words(each.text)), ())}
        self.confirmed |= keys
        return len(keys)


def _statements(role: str, reply: StoredReply, shown: list[Json]) -> Iterator[Statement]:
    if role == "policy":
        texts = (reply["text"], _END_OF_REASONING.split(reply["text"], maxsplit=1)[-1])
        yield from (Statement(role, plain_words(text)) for text in texts)
    for found in objects_in(reply["text"]):
        if role in RULING_ROLES:
            yield from _ruled(role, found, reply)
        elif role == "checker":  # all that a bank keeps of it is that it confirmed the flaw
            altered = dict(passages(str(shown[1]["content"]))).get("Altered response") if len(shown) > 1 else None
            yield Statement(role, plain_words(altered), plain_text(found.get("flawed")))
        else:
            yield from (Statement(role, plain_words(text)) for text in _written(role, found))


def _ruled(role: str, found: Json, reply: StoredReply) -> Iterator[Statement]:
    said = Statement(role, plain_words(found.get("reason")))
    yield said
    for name in found.keys() & DECISION_FIELDS:
        yield said._replace(choice=(choice := plain_text(found[name])))
        yield said._replace(score=score_from(reply["probabilities"].get(name) or {choice: 1.0}))


def _written(role: str, found: Json) -> list[JsonValue]:
    match role, found:
        case "generator", _:
            return [[plain_words(found.get("response")), plain_words(found.get("flaw"))]]
        case "reflector", {"diagnoses": given}:
            diagnoses = list(map(str, given if isinstance(given, list) else [given]))
            return [*diagnoses, *(_CITED_CASES.sub("", each) for each in diagnoses)]
        case "editor" | "coach", {"edit": edit, "rule": rule}:
            return [[plain_text(edit).partition(" ")[0], _ITEM_MARK.sub("", plain_words(rule))]]
    return [found.get("points")]


def passages(prompt: str) -> Iterator[tuple[str, str]]:
    """Each quoted text with the line above it. No text can close its own fence, so none can pass for a heading."""
    for found in re.finditer(r'^(.*?):?\n("{3,})\n((?s:.*?))\n\2$', prompt, re.MULTILINE):
        yield found[1], found[3]
