"""Turn a chat completion into a Reply: its text, what is wrong with it, and the odds of each choice."""

import math
import re
from bisect import bisect_right
from itertools import accumulate
from typing import Any

from mootcourt.models.failures import Transient, failure, one_line
from mootcourt.records import Field, Reply, Request, Shape

SMALLEST_CONTEXT = 512  # a lower count of prompt tokens is a server's poor bookkeeping, not a full context

# The usual "stop", and its spellings at Together, TGI and the providers behind LangChain.
_FINISHED = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", ""}
_CUT_OFF = {"length", "max_tokens", "max_output_tokens"}
_HAN = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")


def read_completion(completion: Any, request: Request, where: str) -> Reply:
    try:
        if not completion.get("choices") and (completion.get("error") or completion.get("object") == "error"):
            raise failure(200, completion, {}, where)
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        message = choice.get("message") or {}
        text = message.get("content") or ""
        if not isinstance(text, str):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        read, written = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
        details = usage.get("prompt_tokens_details") or {}
        cached = int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Transient(f"{where} answered with something other than a chat completion") from None
    problem, cut_off = problem_with(text, choice.get("finish_reason"), message.get("refusal"))
    if read >= SMALLEST_CONTEXT and _prompt_was_cut(request, read, completion.get("system_fingerprint")):
        problem = f"The row is too long for the model's context: the server read only {read:,} tokens of it."
        return Reply(text, {}, read, written, cached, problem, final=True)
    odds = {} if problem else choice_probabilities(choice.get("logprobs"), request.shape)
    return Reply(text, odds, read, written, cached, problem, cut_off)


def problem_with(text: str, finish_reason: Any, refusal: Any) -> tuple[str | None, bool]:
    """Why a reply must not be used, and whether a larger token cap can help."""
    reason = str(finish_reason or "").casefold()
    if reason in _CUT_OFF:
        return "The reply was cut off at the token cap; --max-reply-tokens allows more.", True
    if refusal:
        return f"The model refused: {one_line(str(refusal))}", False
    if reason not in _FINISHED:
        return f"The reply ended early ({one_line(reason)}).", False
    return (None if text.strip() else "The reply was empty."), False


def _prompt_was_cut(request: Request, read: int, fingerprint: Any) -> bool:
    """Some servers cut a long prompt without a word. Their count of its tokens gives them away."""
    if fingerprint == "fp_ollama" and read >= 2048 and 1 in (read.bit_count(), (read + 1).bit_count()):
        return True  # exactly a full context
    if sum(len(turn["content"]) for turn in request.messages) < 2 * read:
        return False
    text = " ".join(turn["content"] for turn in request.messages)
    # Fewer than any tokenizer makes: one for each word, for three Chinese characters, or for 12 others.
    han = 0 if text.isascii() else len(_HAN.findall(text))
    words = text.split()
    return max(len(words) * 0.95, han / 3, sum(map(len, words)) / 12) > read


def choice_probabilities(logprobs: Any, shape: Shape | None) -> dict[str, dict[str, float]]:
    """Each choice field's odds, from the token where its value begins."""
    if not logprobs or shape is None:
        return {}
    try:
        tokens = logprobs["content"]
        pieces = [token["token"] for token in tokens]
        text, ends = "".join(pieces), list(accumulate(map(len, pieces)))
        found = {field.name: _odds(field, tokens, text, ends) for field in shape.fields if field.choices}
    except (LookupError, TypeError, ValueError, OverflowError):
        return {}  # the answer stands without a score
    return {name: odds for name, odds in found.items() if odds}


def _odds(field: Field, tokens: list[Any], text: str, ends: list[int]) -> dict[str, float] | None:
    # Reasoning comes first, and inside a string the quotes are escaped, so the last such key is the answer's.
    places = list(re.finditer(rf'"{re.escape(field.name)}"\s*:\s*"?([^",}}\n]*)', text, re.IGNORECASE))
    if not places or "}" not in text[places[-1].end() :]:
        return None
    start, said = places[-1].start(1), places[-1][1].strip().casefold()
    rivals = {choice.casefold(): choice for choice in field.choices}
    if said not in rivals:
        return None
    odds, reach = dict.fromkeys(field.choices, 0.0), 1.0
    # Choices that begin alike (1 and 10) part ways at a later token.
    for index in range(bisect_right(ends, start), len(tokens)):
        token = tokens[index]
        begins = ends[index] - len(token["token"])
        written, lead = text[start:begins], max(0, start - begins)
        options = {option["token"]: option["logprob"] for option in token["top_logprobs"]}
        if not options or (token["token"] not in options and token["logprob"] is None):
            return None
        options.setdefault(token["token"], token["logprob"])
        undecided = 0.0
        for option, logprob in options.items():
            if option[:lead].strip() != token["token"][:lead].strip() and lead and not option.startswith(('"', ' "')):
                continue
            value = written + option if written else option.lstrip(' \t\n:"')
            begun, *closed = re.split(r'[",}\n]', value.casefold(), maxsplit=1)
            fits = [choice for name, choice in rivals.items() if (name == begun if closed else name.startswith(begun))]
            if len(fits) == 1 and begun:
                odds[fits[0]] += reach * math.exp(logprob)
            elif option == token["token"]:
                undecided = reach * math.exp(logprob)
            elif begun in rivals:
                odds[rivals[begun]] += reach * math.exp(logprob)
        if not (reach := undecided):
            break
    total = sum(odds.values())
    return {choice: share / total for choice, share in odds.items()} if 0 < total < math.inf else None
