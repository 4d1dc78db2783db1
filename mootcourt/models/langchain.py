"""Any LangChain chat model, behind the same pace, retries and checks as a server."""

import re
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel, BaseLanguageModel
from langsmith import tracing_context
from pydantic import SecretStr

from mootcourt.errors import CallFailed, InputError, MootError
from mootcourt.models.completion import problem_with
from mootcourt.models.dispatch import Dispatcher
from mootcourt.models.failures import Transient, Unreachable, failure, one_line, redact
from mootcourt.models.logprobs import choice_probabilities
from mootcourt.models.reply_format import final_messages
from mootcourt.records import Notify, Reply, Request, content_hash
from mootcourt.specs.endpoint import Endpoint, public_url

_CAPS = ("max_tokens", "max_output_tokens", "max_new_tokens", "num_predict")
_SECRET = re.compile(r"key|secret|password|credential|header|(?<!max)_token$", re.IGNORECASE)
_PACE = re.compile(r"timeout|retries|verbose|stream|^tags$|^metadata$|^cache$|^profile$")


class LangChainModel:
    def __init__(self, chat_model: BaseChatModel, endpoint: Endpoint, notify: Notify) -> None:
        if not isinstance(chat_model, BaseChatModel):
            raise InputError(f"Pass a LangChain chat model itself, not a {type(chat_model).__name__}.")
        # LangChain's cache would turn several samples of one prompt into one.
        self._model = chat_model.model_copy(update={"cache": False})
        self._cap = endpoint.max_reply_tokens
        fields = dict(chat_model)
        self.name = str(fields.get("model_name") or fields.get("model") or type(chat_model).__name__)
        self._secrets = _secrets(fields)
        settings = _plain(chat_model)
        self.identity = (
            f"{self.name} through {type(chat_model).__name__} with {content_hash([settings, self._cap])[:12]}"
        )
        self.dispatcher = Dispatcher(endpoint, notify)

    async def complete(self, request: Request) -> Reply:
        return await self.dispatcher.send(request, partial(self._invoke, request))

    async def close(self) -> None:
        """The chat model is the caller's, and stays open."""

    async def _invoke(self, request: Request) -> Reply:
        turns = [(turn["role"], turn["content"]) for turn in final_messages(request)]
        try:
            with tracing_context(enabled=False):
                message = await self._tuned(request).ainvoke(turns)
        except Exception as error:  # each integration has its own kinds
            problem = self._failure(error)
        else:
            facts, usage = message.response_metadata, dict[str, Any](message.usage_metadata or {})
            text = redact(str(message.text), self._secrets)
            finish = facts.get("finish_reason") or facts.get("stop_reason") or facts.get("done_reason")
            flaw, cut_off = problem_with(text, finish, message.additional_kwargs.get("refusal"))
            odds = {} if flaw else choice_probabilities(facts.get("logprobs"), text, request)
            cached = usage.get("input_token_details", {}).get("cache_read") or 0
            return Reply(text, odds, usage.get("input_tokens", 0), usage.get("output_tokens", 0), cached, flaw, cut_off)
        raise problem  # out here it has no context, which may hold the key

    def _tuned(self, request: Request) -> BaseChatModel:
        """The caller's settings stand, except where they would make samples alike or cut a reply short again."""
        changes: dict[str, Any] = {}
        if request.temperature and getattr(self._model, "temperature", None) == 0:
            changes["temperature"] = request.temperature
        if cap := request.max_tokens or self._cap:
            changes |= {name: cap for name in _CAPS if name in type(self._model).model_fields}
        return self._model.model_copy(update=changes) if changes else self._model

    def _failure(self, error: Exception) -> MootError:
        said, kind = redact(str(error), self._secrets), type(error).__name__
        response = getattr(error, "response", None)
        status = getattr(error, "status_code", None) or getattr(response, "status_code", getattr(error, "code", None))
        if isinstance(status, int):
            return failure(status, said, getattr(response, "headers", {}), self.name)
        message = f"{self.name} raised {kind}: {one_line(said)}"
        if _never_connected(error):
            return Unreachable(message)
        return Transient(message) if re.search("Connection|Timeout", kind) else CallFailed(message)


def _never_connected(error: BaseException | None) -> bool:
    if error is None:
        return False
    refused = isinstance(error, ConnectionRefusedError) or type(error).__name__ == "ConnectError"
    return refused or _never_connected(error.__cause__)


def _secrets(fields: dict[str, Any]) -> list[str]:
    found = [value.get_secret_value() for value in fields.values() if isinstance(value, SecretStr)]
    found += [value for name, value in fields.items() if isinstance(value, str) and _SECRET.search(name)]
    return [secret for secret in found if len(secret) >= 8]


def _plain(value: Any) -> Any:
    """What of a setting is stable between processes: data, but no client object and no credential."""
    if isinstance(value, BaseLanguageModel):
        value = {name: item for name, item in value if not _PACE.search(name)}
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items() if not _SECRET.search(str(name))}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return public_url(value) if value.startswith(("http://", "https://")) else value
    return value if isinstance(value, int | float) else None
