"""A provider's model, made from an endpoint's settings by LangChain's factory."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from langchain_core.language_models import BaseChatModel

from mootcourt.errors import Stopped, require_extra
from mootcourt.models.dialect import Dialect
from mootcourt.models.failures import one_line, redact
from mootcourt.models.langchain import PLAIN_CHAT, LangChainModel
from mootcourt.models.langchain_settings import secrets_of
from mootcourt.models.providers import OLLAMA, Provider
from mootcourt.models.reply_format import json_schema
from mootcourt.records import Notify, Request
from mootcourt.specs.endpoint import Endpoint
from mootcourt.specs.secrets import public_url


class ProviderModel(LangChainModel):
    def __init__(self, provider: Provider, model: str, endpoint: Endpoint, notify: Notify, memory: Path | None) -> None:
        require_extra(provider.extra, *dict.fromkeys(["langchain", provider.module]))
        url = endpoint.base_url or next(filter(None, map(os.environ.get, provider.url_variables)), None)
        where = f" at {public_url(url if '://' in url else f'http://{url}')}" if url else ""
        identity = f"{model} through {provider.name}{where}{endpoint.distinction()}"
        dialect = replace(PLAIN_CHAT, format="json_schema", top_logprobs=10) if provider is OLLAMA else PLAIN_CHAT
        super().__init__(model, identity, endpoint, notify, memory, dialect, provider.may_cut)
        self._provider, self._credentials = provider, provider.credentials
        self._made: BaseChatModel | None = None
        self._making = asyncio.Lock()

    async def _chat_model(self) -> BaseChatModel:
        async with self._making:
            if self._made is None:
                self._made = await asyncio.to_thread(self._make)  # a client may read files to find its credentials
        return self._made

    def _make(self) -> BaseChatModel:
        from langchain.chat_models import init_chat_model

        endpoint, provider = self.endpoint, self._provider
        settings = dict(provider.settings)
        if endpoint.base_url:
            settings["base_url"] = endpoint.base_url
        if endpoint.api_key_env not in ("", Endpoint().api_key_env):  # OpenAI's key is for no other provider
            settings["api_key"] = os.environ.get(endpoint.api_key_env, "").strip()
        if headers := endpoint.headers():
            in_client = {"client_kwargs": {"headers": headers}}
            settings |= in_client if provider is OLLAMA else {provider.headers_setting: headers}
        secrets = {*endpoint.secrets(), str(settings.get("api_key", ""))}
        self._secrets = [secret for secret in secrets if len(secret) >= 8]
        make: Callable[..., BaseChatModel] = partial(init_chat_model, self.name, model_provider=provider.name)
        try:
            made = make(**{**settings, **endpoint.extra_body})
        except Exception as error:  # each integration has its own kinds
            said = one_line(redact(str(error).partition("[type=")[0], self._secrets))  # pydantic goes on to quote keys
        else:
            self._secrets = sorted([*self._secrets, *secrets_of(made)], key=len, reverse=True)
            return made
        raise Stopped(f"Cannot use {provider.name}: {said.rstrip('.')}. Check {provider.credentials}.")

    def _settings(self, chat_model: BaseChatModel, request: Request, dialect: Dialect) -> dict[str, object]:
        settings, sent = super()._settings(chat_model, request, dialect), dialect.settings_for(request, self.endpoint)
        if dialect.temperature:
            settings["temperature"] = request.temperature
        if request.shape and "format" in sent:
            settings["format"] = json_schema(request.shape) if dialect.format == "json_schema" else "json"
        if "top_logprobs" in sent:
            settings |= {"logprobs": True, "top_logprobs": dialect.top_logprobs}
        known = type(chat_model).model_fields.keys() - self.endpoint.extra_body.keys()
        return {name: value for name, value in settings.items() if name in known}
