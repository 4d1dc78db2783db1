"""Any LangChain chat model, behind the same pace, retries and checks as a server."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langsmith import tracing_context

from mootcourt.errors import CallFailed, InputError, MootError
from mootcourt.models.completion import OLLAMA, Completion, Tokens
from mootcourt.models.dialect import Dialect
from mootcourt.models.dialect_memory import DialectMemory
from mootcourt.models.dispatch import Dispatcher
from mootcourt.models.failures import Transient, Unreachable, failure, one_line, redact
from mootcourt.models.langchain_settings import deciding_settings, secrets_of
from mootcourt.models.negotiation import Negotiator
from mootcourt.models.truncation import TruncationCheck
from mootcourt.models.wire import dig, first_of
from mootcourt.records import Notify, Reply, Request, content_hash
from mootcourt.specs.endpoint import Endpoint

PLAIN_CHAT = Dialect(format=None, top_logprobs=None)  # LangChain has no common way to ask for either

_CAPS = ("max_tokens", "max_output_tokens", "max_new_tokens", "num_predict")
_FINISH_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


class LangChainModel:
    """A subclass says which chat model to call, and with which settings."""

    def __init__(
        self,
        name: str,
        identity: str,
        endpoint: Endpoint,
        notify: Notify,
        memory: Path | None,
        dialect: Dialect = PLAIN_CHAT,
        may_cut: bool = True,
    ) -> None:
        self.name, self.identity, self.endpoint = name, identity, endpoint
        self.dispatcher = Dispatcher(endpoint, notify)
        named = endpoint.model_copy(update={"model": name})
        self.negotiator = Negotiator(named, dialect, self._send, notify, DialectMemory(memory, identity))
        self._truncation = TruncationCheck(endpoint.timeout, may_cut=may_cut)
        self._secrets: list[str] = []
        self._credentials = "the chat model's key"

    async def complete(self, request: Request) -> Reply:
        return await self.negotiator.complete(request)

    async def close(self) -> None:
        """LangChain has no way to close a chat model."""

    async def _chat_model(self) -> BaseChatModel:
        raise NotImplementedError

    def _settings(self, chat_model: BaseChatModel, request: Request, dialect: Dialect) -> dict[str, object]:
        """The chat model's fields to set for one request."""
        cap = dialect.cap and (request.max_tokens or self.endpoint.max_reply_tokens)
        return {name: cap for name in _CAPS if cap and name in type(chat_model).model_fields}

    async def _send(self, request: Request, dialect: Dialect) -> Reply:
        invoke = partial(self._invoke, await self._chat_model(), dialect)
        completion = await self.dispatcher.send(request, partial(invoke, request))
        return await self._truncation.reply(request, completion, invoke)

    async def _invoke(self, chat_model: BaseChatModel, dialect: Dialect, request: Request) -> Completion:
        turns = [(turn["role"], turn["content"]) for turn in dialect.messages(request)]
        # LangChain's cache would turn several samples of one prompt into one.
        tuned = chat_model.model_copy(update={"cache": False, **self._settings(chat_model, request, dialect)})
        try:
            with tracing_context(enabled=False):
                message = await tuned.ainvoke(turns)
        except Exception as error:  # each integration has its own kinds
            problem = self._failure(error)
        else:
            return self._completion(message, getattr(chat_model, "num_ctx", None))
        raise problem  # out here it has no context, which may hold the key

    def _completion(self, message: AIMessage, context: int | None) -> Completion:
        facts = message.response_metadata
        refusal = next((dig(block, "refusal") for block in message.content if dig(block, "type") == "refusal"), None)
        return Completion(
            redact(str(message.text), self._secrets),
            Tokens.from_usage(message.usage_metadata or first_of(facts, "token_usage", "usage")),
            dig(facts, "incomplete_details", "reason") or first_of(facts, *_FINISH_REASONS),
            message.additional_kwargs.get("refusal") or refusal,
            facts.get("logprobs"),
            first_of(facts, "model_name", "model"),
            OLLAMA if "prompt_eval_count" in facts else facts.get("system_fingerprint"),
            context,
        )

    def _failure(self, error: Exception) -> MootError:
        said, kind = redact(str(error), self._secrets), type(error).__name__
        for cause in _causes(error):
            response = getattr(cause, "response", None)
            of_aws = dig(response, "ResponseMetadata", "HTTPStatusCode")
            for status in (getattr(cause, "status_code", None), getattr(response, "status_code", of_aws)):
                if isinstance(status := status or getattr(cause, "code", None), int) and 300 <= status < 600:
                    return failure(status, said, getattr(response, "headers", {}), self.name, self._credentials)
        message = f"{self.name} raised {kind}: {one_line(said)}"
        kinds = " ".join(type(cause).__name__ for cause in _causes(error))
        if re.search("ConnectionRefused|ConnectError|ConnectorError", kinds):
            return Unreachable(message)
        return Transient(message) if re.search("Connection|Timeout|Protocol|ReadError", kinds) else CallFailed(message)


class GivenModel(LangChainModel):
    """A chat model that the caller made."""

    def __init__(self, chat_model: BaseChatModel, endpoint: Endpoint, notify: Notify, memory: Path | None) -> None:
        kind = type(chat_model).__name__
        if not isinstance(chat_model, BaseChatModel):
            raise InputError(f"Pass a LangChain chat model itself, not a {kind}.")
        name = str(first_of(dict(chat_model), "model_name", "model") or kind)
        settings = content_hash([deciding_settings(chat_model), endpoint.max_reply_tokens])
        super().__init__(name, f"{name} through {kind} with {settings[:12]}", endpoint, notify, memory)
        self._given, self._secrets = chat_model, secrets_of(chat_model)

    async def _chat_model(self) -> BaseChatModel:
        return self._given

    def _settings(self, chat_model: BaseChatModel, request: Request, dialect: Dialect) -> dict[str, object]:
        """The caller's settings stand, except where they would make samples alike or cut a reply short again."""
        settings = super()._settings(chat_model, request, dialect)
        if dialect.temperature and request.temperature and getattr(chat_model, "temperature", None) == 0:
            settings["temperature"] = request.temperature
        return settings


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
