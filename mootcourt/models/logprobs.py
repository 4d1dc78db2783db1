"""The probability of each choice, read at the token where the final answer makes it."""

import math
import re
from bisect import bisect_right
from itertools import accumulate
from typing import TypedDict, cast

from mootcourt.models.parse import Unparsable, after_reasoning, parse_reply
from mootcourt.models.wire import dig
from mootcourt.records import Field, Request

# A server that forces the reply into a schema may report the odds from before it did so. If the choices had next to
# none of the probability, or the one that was written had none, then their ratio says nothing about the verdict.
LEAST_MASS = 1e-3
LEAST_CHOSEN_MASS = 1e-9

_END_OF_VALUE = re.compile(r'[",}\n]')


class Option(TypedDict):
    token: str
    logprob: float


class Token(Option):
    top_logprobs: list[Option]


def choice_probabilities(logprobs: object, reply: str, request: Request) -> dict[str, dict[str, float]]:
    """By field. One whose token cannot be found for certain is left out: the answer stands without a score."""
    if not logprobs or request.shape is None:
        return {}
    try:
        answer = parse_reply(reply, request.shape, request.messages)
        tokens = cast(list[Token], dig(logprobs, "content") or logprobs)  # any other shape raises, and gives no score
        pieces = [token["token"] for token in tokens]
        text, ends = "".join(pieces), list(accumulate(map(len, pieces)))
        found = {}
        for field in request.shape.fields:
            said = str(answer.get(field.name))
            start = _value_start(field, said, text, reply) if field.choices else None
            if start is not None and (odds := _odds(field, said, tokens, ends, start)):
                found[field.name] = odds
    except (Unparsable, AttributeError, LookupError, TypeError, OverflowError):
        return {}
    return found


def _value_start(field: Field, said: str, text: str, reply: str) -> int | None:
    # Reasoning tokens come first, and inside a string the quotes are escaped, so the last such key is the answer's.
    key = re.compile(rf'"{re.escape(field.name)}"\s*:\s*"?([^",}}\n]*)', re.IGNORECASE)
    places = list(key.finditer(text))
    if not places or places[-1][1].strip().casefold() != said.casefold():
        return None
    if len(places) > 1 and len(key.findall(reply.partition("</think>")[2] or after_reasoning(reply))) > 1:
        return None  # unless the reply also quotes one
    return places[-1].start(1)


def _odds(field: Field, said: str, tokens: list[Token], ends: list[int], start: int) -> dict[str, float] | None:
    choices = {choice.casefold(): choice for choice in field.choices}
    odds, written, reach = dict.fromkeys(field.choices, 0.0), "", 1.0
    # Nearly always one token decides. Choices that begin alike, such as 1 and 10, part ways at a later one.
    for token in tokens[bisect_right(ends, start) :]:
        if not token["top_logprobs"]:
            return None
        options = [(option["token"], option["logprob"]) for option in token["top_logprobs"]]
        if all(option != token["token"] for option, _ in options):
            options.append((token["token"], token["logprob"]))
        onward = 0.0
        for option, logprob in options:
            begun, *closed = _END_OF_VALUE.split(_extended(written, option), maxsplit=1)
            fits = [choice for name, choice in choices.items() if (name == begun if closed else name.startswith(begun))]
            if begun and len(fits) == 1:
                odds[fits[0]] += reach * math.exp(logprob)
            elif option == token["token"]:
                onward = reach * math.exp(logprob)
            elif begun in choices:
                odds[choices[begun]] += reach * math.exp(logprob)
        if not onward:
            break
        written, reach = _extended(written, token["token"]), onward
    total = sum(odds.values())
    if not LEAST_MASS <= total < math.inf or odds[said] < LEAST_CHOSEN_MASS:
        return None
    return {choice: share / total for choice, share in odds.items()}


def _extended(written: str, token: str) -> str:
    """The value so far. Its first token may begin with the punctuation before it."""
    return written + token.casefold() if written else token.rpartition(":")[2].lstrip(' \t\n"').casefold()
