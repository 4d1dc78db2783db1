"""The probability of each choice, read at the token where the final answer makes it."""

import math
import re
from bisect import bisect_right
from itertools import accumulate
from typing import Any

from mootcourt.models.parse import Unparsable, parse_reply
from mootcourt.records import Field, Request

_END_OF_VALUE = re.compile(r'[",}\n]')


def choice_probabilities(logprobs: Any, reply: str, request: Request) -> dict[str, dict[str, float]]:
    """By field. One whose token cannot be found for certain is left out: the answer stands without a score."""
    if not logprobs or request.shape is None:
        return {}
    try:
        answer = parse_reply(reply, request.shape, request.messages)
        tokens = logprobs["content"]
        pieces = [token["token"] for token in tokens]
        text, ends = "".join(pieces), list(accumulate(map(len, pieces)))
        found = {}
        for field in request.shape.fields:
            start = _value_start(field, answer[field.name], text, reply) if field.choices else None
            if start is not None and (odds := _odds(field, tokens, ends, start)):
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
    if len(places) > 1 and len(key.findall(reply.partition("</think>")[2] or reply)) > 1:
        return None  # unless the reply also quotes one
    return places[-1].start(1)


def _odds(field: Field, tokens: list[Any], ends: list[int], start: int) -> dict[str, float] | None:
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
    return {choice: share / total for choice, share in odds.items()} if 0 < total < math.inf else None


def _extended(written: str, token: str) -> str:
    """The value so far. Its first token may begin with the punctuation before it."""
    return written + token.casefold() if written else token.rpartition(":")[2].lstrip(' \t\n"').casefold()
