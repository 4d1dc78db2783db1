"""The settings of a chat request, in the terms that one server accepts."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self
from urllib.parse import urlsplit

from mootcourt.models.failures import settings_named_in
from mootcourt.models.reply_format import final_messages, json_schema
from mootcourt.records import Message, Request
from mootcourt.specs.endpoint import Endpoint

Value = str | int | bool | None
Setting = tuple[str, Value]  # a field of a Dialect, with its value


def is_openais(url: str) -> bool:
    """OpenAI's own API, or the same at Azure."""
    return (urlsplit(url).hostname or "").endswith(("api.openai.com", ".azure.com"))


@dataclass(frozen=True, slots=True)
class Dialect:
    format: str | None = "json_schema"
    top_logprobs: int | None = 10
    temperature: bool = True
    cap: str | None = "max_tokens"
    openrouter: bool = False
    system_role: bool = True

    @classmethod
    def first_guess(cls, url: str) -> "Dialect":
        # Ollama ignores the newer name without a word, so it goes first only where the older is known to fail.
        cap = "max_completion_tokens" if is_openais(url) else "max_tokens"
        return cls(cap=cap, openrouter=(urlsplit(url).hostname or "").endswith("openrouter.ai"))

    def settings_for(self, request: Request, endpoint: Endpoint) -> dict[str, Value]:
        """The settings that this request carries, and so that a server might refuse."""
        shape = request.shape
        wanted = {
            "temperature": True,
            "system_role": request.messages[0]["role"] == "system",
            "cap": request.max_tokens or endpoint.max_reply_tokens,
            "top_logprobs": shape and any(field.choices for field in shape.fields),
            "format": shape,
        }
        return {name: value for name, needed in wanted.items() if needed and (value := getattr(self, name))}

    def messages(self, request: Request) -> list[Message]:
        first, *rest = messages = final_messages(request)
        if self.system_role or first["role"] != "system":
            return messages
        turns = [first, rest.pop(0)] if rest and rest[0]["role"] == "user" else [first]
        return [{"role": "user", "content": "\n\n".join(turn["content"] for turn in turns)}, *rest]

    def body(self, request: Request, endpoint: Endpoint) -> dict[str, object]:
        body: dict[str, object] = {"model": endpoint.model, "messages": self.messages(request)}
        settings = self.settings_for(request, endpoint)
        if self.temperature:
            body["temperature"] = request.temperature
        if self.cap and "cap" in settings:
            body[self.cap] = request.max_tokens or endpoint.max_reply_tokens
        if request.shape and self.format == "json_schema":
            schema = {"name": request.shape.name, "strict": True, "schema": json_schema(request.shape)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "format" in settings:
            body["response_format"] = {"type": self.format}
        if "top_logprobs" in settings:
            body["logprobs"], body["top_logprobs"] = True, self.top_logprobs
        if self.openrouter:  # or it would cut the middle out of a long prompt, without a word
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
        return {**body, **endpoint.extra_body}

    def fallbacks(self, request: Request, endpoint: Endpoint) -> list[Self]:
        """Every other way to send that request, those that change least first."""
        other_cap = "max_completion_tokens" if self.cap == "max_tokens" else "max_tokens"
        ladders: dict[str, list[Value]] = {
            "format": ["json_schema", "json_object", None],
            "top_logprobs": [10, 5, None],
            "cap": [self.cap, other_cap, None],
            "temperature": [True, False],
            "system_role": [True, False],
        }
        settings = self.settings_for(request, endpoint)
        steps = (enumerate(ladders[name][ladders[name].index(value) :]) for name, value in settings.items())
        choices = sorted(product(*steps), key=lambda choice: sum(depth for depth, _ in choice))[1:]
        return [self.having(dict(zip(settings, (value for _, value in choice), strict=True))) for choice in choices]

    def having(self, settings: dict[str, Value]) -> Self:
        return replace(self, **settings)  # type: ignore[arg-type]  # each value came from the field of its name

    def blamed(self, refusal: str) -> dict[str, Value]:
        """The settings that a refusal names, with the values that it refused."""
        return {name: getattr(self, name) for name in settings_named_in(refusal)}

    def has(self, settings: dict[str, Value]) -> bool:
        return all(getattr(self, name) == value for name, value in settings.items())

    def changes_from(self, old: "Dialect") -> list[str]:
        words = {
            "format": f"asking for {self.format or 'JSON in the prompt alone'} instead of {old.format}",
            "top_logprobs": f"asking for {self.top_logprobs} top_logprobs"
            if self.top_logprobs
            else "leaving out logprobs (so scores are the confidence that the model states)",
            "temperature": "leaving out temperature",
            "cap": f"sending {self.cap} instead of {old.cap}" if self.cap else "leaving out the token cap",
            "system_role": "putting the instructions in the user's turn",
        }
        return [change for name, change in words.items() if getattr(self, name) != getattr(old, name)]
