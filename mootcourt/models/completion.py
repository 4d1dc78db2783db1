"""Turn a chat completion into a Reply: its text, what is wrong with it, and the odds of each choice."""

import json
import re
from typing import Any

import orjson

from mootcourt.models.failures import Transient, failure, one_line
from mootcourt.models.logprobs import choice_probabilities
from mootcourt.records import Reply, Request

SMALLEST_CONTEXT = 512  # a lower count of prompt tokens is a server's poor bookkeeping, not a full context

# The usual "stop", and its spellings at Together, TGI and the providers behind LangChain.
_FINISHED = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", ""}
_CUT_OFF = {"length", "max_tokens", "max_output_tokens"}
_HAN = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")


def load_json(text: str | bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    # Servers written in Python may send -Infinity as a logprob, or half a surrogate pair. The reply is still paid for.
    try:
        lenient = json.loads(text, parse_constant=lambda _: -9999.0)
        return orjson.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def read_completion(completion: Any, request: Request, where: str) -> Reply:
    try:
        if not completion.get("choices") and (completion.get("error") or completion.get("object") == "error"):
            raise failure(200, completion, {}, where)
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        message = choice.get("message") or {}
        text = message.get("content") or ""
        if not isinstance(text, str):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        read, written = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
        details = usage.get("prompt_tokens_details") or {}
        cached = _count(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens"))
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Transient(f"{where} answered with something other than a chat completion") from None
    problem, cut_off = problem_with(text, choice.get("finish_reason"), message.get("refusal"))
    if read >= SMALLEST_CONTEXT and _prompt_was_cut(request, read, completion.get("system_fingerprint")):
        problem = f"The row is too long for the model's context: the server read only {read:,} tokens of it."
        return Reply(text, {}, read, written, cached, problem, final=True)
    odds = {} if problem else choice_probabilities(choice.get("logprobs"), text, request)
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
    if fingerprint == "fp_ollama" and read > 2000 and any((read + off).bit_count() == 1 for off in (0, 1, -2)):
        return True  # Ollama keeps a full context, or in later versions half of one and two tokens
    if sum(len(turn["content"]) for turn in request.messages) < 2 * read:
        return False
    text = " ".join(turn["content"] for turn in request.messages)
    # Fewer than any tokenizer makes: one for each word, or for three Chinese, Japanese or Korean characters.
    fewest = max(0.95 * sum(map(str.isalnum, text.split())), 0 if text.isascii() else len(_HAN.findall(text)) / 3)
    return fewest > read


def _count(tokens: Any) -> int:
    return int(tokens) if isinstance(tokens, int | float) and 0 <= tokens < 2**28 else 0
