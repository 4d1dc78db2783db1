"""The body of a chat request, in the terms that one server accepts."""

from dataclasses import dataclass
from itertools import product
from typing import Any
from urllib.parse import urlsplit

from mootcourt.models.failures import settings_named_in
from mootcourt.models.reply_format import final_messages, json_schema
from mootcourt.records import Request
from mootcourt.specs.endpoint import Endpoint


@dataclass(frozen=True, slots=True)
class Dialect:
    format: str | None = "json_schema"
    top_logprobs: int | None = 10
    temperature: bool = True
    cap: str | None = "max_tokens"
    openrouter: bool = False

    @classmethod
    def first_guess(cls, url: str) -> "Dialect":
        # Ollama ignores the newer name without a word, so it goes first only where the older is known to fail.
        host = urlsplit(url).hostname or ""
        newer = host.endswith(("api.openai.com", ".azure.com"))
        return cls(cap="max_completion_tokens" if newer else "max_tokens", openrouter=host.endswith("openrouter.ai"))

    def body(self, request: Request, endpoint: Endpoint) -> dict[str, Any]:
        body: dict[str, Any] = {"model": endpoint.model, "messages": final_messages(request)}
        if self.temperature:
            body["temperature"] = request.temperature
        if self.cap and (cap := request.max_tokens or endpoint.max_reply_tokens):
            body[self.cap] = cap
        if shape := request.shape:
            if self.format == "json_schema":
                schema = {"name": shape.name, "strict": True, "schema": json_schema(shape)}
                body["response_format"] = {"type": "json_schema", "json_schema": schema}
            elif self.format:
                body["response_format"] = {"type": self.format}
            if self.top_logprobs and any(field.choices for field in shape.fields):
                body["logprobs"], body["top_logprobs"] = True, self.top_logprobs
        if self.openrouter:  # or it would cut the middle out of a long prompt, without a word
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
        return body | endpoint.extra_body

    def fallbacks(self, body: dict[str, Any]) -> list["Dialect"]:
        """Every other way to send that body, those that change least first."""
        other_cap = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}.get(self.cap or "")
        ladders: list[list[Any]] = [
            _steps(self.format, ["json_schema", "json_object", None], "response_format" in body),
            _steps(self.top_logprobs, [10, 5, None], "logprobs" in body),
            _steps(self.temperature, [True, False], "temperature" in body),
            _steps(self.cap, [self.cap, other_cap, None], self.cap in body),
            [self.openrouter],
        ]
        choices = sorted(product(*map(enumerate, ladders)), key=lambda choice: sum(depth for depth, _ in choice))
        return [Dialect(*(value for _, value in choice)) for choice in choices[1:]]

    def blamed(self, refusal: str) -> dict[str, Any]:
        """The settings that a refusal names, with the values that it refused."""
        return {name: getattr(self, name) for name in settings_named_in(refusal)}

    def has(self, settings: dict[str, Any]) -> bool:
        return all(getattr(self, name) == value for name, value in settings.items())

    def changes_from(self, old: "Dialect") -> list[str]:
        words = {
            "format": f"asking for {self.format or 'JSON in the prompt alone'} instead of {old.format}",
            "top_logprobs": f"asking for {self.top_logprobs} top_logprobs"
            if self.top_logprobs
            else "leaving out logprobs (so verdicts have no probabilities)",
            "temperature": "leaving out temperature",
            "cap": f"sending {self.cap} instead of {old.cap}" if self.cap else "leaving out the token cap",
        }
        return [change for name, change in words.items() if getattr(self, name) != getattr(old, name)]


def _steps(current: Any, ladder: list[Any], in_use: bool) -> list[Any]:
    return ladder[ladder.index(current) :] if in_use else [current]
