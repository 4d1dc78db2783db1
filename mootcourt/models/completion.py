"""What a chat model sent back, and whether it can be used. Every back end's reply is judged here, in one way."""

import re
from dataclasses import dataclass

from mootcourt.models.failures import Transient, failure, one_line
from mootcourt.models.logprobs import choice_probabilities
from mootcourt.models.wire import dig, first_of, items_of
from mootcourt.records import Reply, Request

OLLAMA = "fp_ollama"  # the fingerprint in its replies

# Each provider's spelling, in lower case without separators. Any other reason means that something went wrong.
_FINISHED = {"stop", "eos", "eostoken", "endturn", "stopsequence", "complete", "completed", ""}
_CUT_OFF = re.compile(r"length|max.*tokens|tokenlimit")


@dataclass(frozen=True, slots=True)
class Tokens:
    read: int = 0
    written: int = 0  # reasoning included
    cached: int = 0
    reasoning: int = 0

    @classmethod
    def from_usage(cls, usage: object) -> "Tokens":
        """From OpenAI's names or LangChain's. Some providers count hidden reasoning only in the total."""
        if not isinstance(usage, dict):
            return cls()
        read = _count(first_of(usage, "prompt_tokens", "input_tokens"))
        shown = _count(first_of(usage, "completion_tokens", "output_tokens"))
        cached = _count(
            dig(usage, "prompt_tokens_details", "cached_tokens")
            or dig(usage, "input_token_details", "cache_read")
            or usage.get("prompt_cache_hit_tokens")
        )
        reasoning = _count(
            dig(usage, "completion_tokens_details", "reasoning_tokens")
            or dig(usage, "output_token_details", "reasoning")
            or usage.get("reasoning_tokens")
        )
        written = max(shown + reasoning if reasoning > shown else shown, _count(usage.get("total_tokens")) - read)
        return cls(read, written, cached, reasoning or (written - shown if read and shown else 0))


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    tokens: Tokens
    finish_reason: object = None
    refusal: object = None
    logprobs: object = None
    model: object = None  # as the server names it
    fingerprint: object = None
    context: int | None = None  # the most tokens that the server reads, where we have set that

    def reply_to(self, request: Request, *, was_cut: bool = False) -> Reply:
        """`was_cut` says that the server read only part of the prompt."""
        tokens = self.tokens
        problem, cut_off = self._problem()
        if was_cut:
            problem = f"The row is too long for the model's context: the server read only {tokens.read:,} tokens of it."
        return Reply(
            self.text,
            {} if problem else choice_probabilities(self.logprobs, self.text, request),
            tokens.read,
            tokens.written,
            tokens.cached,
            problem,
            cut_off and not was_cut,
            final=was_cut,
            reasoning_tokens=tokens.reasoning,
            served_model=one_line(self.model) if isinstance(self.model, str) and self.model else None,
            counted=bool(tokens.written or (tokens.read and not self.text)),
        )

    def _problem(self) -> tuple[str | None, bool]:
        """Why the reply must not be used, and whether a larger token cap can help."""
        reason = re.sub(r"[\W_]", "", str(self.finish_reason or "").casefold())
        if _CUT_OFF.fullmatch(reason):
            if ends_in_padding(self.text):
                return "The reply was blank space, up to the token cap.", False
            return "The reply was cut off at the token cap; --max-reply-tokens allows more.", True
        if self.refusal:
            return f"The model refused: {one_line(str(self.refusal))}", False
        if reason not in _FINISHED:
            return f"The reply ended early ({one_line(str(self.finish_reason))}).", False
        return (None if self.text.strip() else "The reply was empty."), False


def ends_in_padding(text: str) -> bool:
    """A schema allows any amount of space between values, and a model held to one can get stuck there."""
    return len(text) > 2 and text[-40:].isspace()


def read_completion(body: object, where: str) -> Completion:
    """From the body of a chat completion."""
    choices = items_of(dig(body, "choices"))
    if not choices and (dig(body, "error") or dig(body, "object") == "error"):
        raise failure(200, body, {}, where)
    choice = choices[0] if choices else None
    message = dig(choice, "message") or {}
    content = dig(message, "content") or ""
    if not (isinstance(choice, dict) and isinstance(message, dict) and isinstance(content, str | list)):
        raise Transient(f"{where} answered with something other than a chat completion")
    if isinstance(content, list):
        content = "".join(str(dig(part, "text")) for part in content if dig(part, "type") == "text")
    return Completion(
        content,
        Tokens.from_usage(dig(body, "usage")),
        choice.get("finish_reason"),
        message.get("refusal"),
        choice.get("logprobs"),
        dig(body, "model"),
        dig(body, "system_fingerprint"),
    )


def _count(tokens: object) -> int:
    return int(tokens) if isinstance(tokens, int | float) and 0 <= tokens < 2**28 else 0
