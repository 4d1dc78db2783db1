"""How to reach one model. A `[models.NAME]` table in moot.toml holds the same settings."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import field_serializer, field_validator

from mootcourt.errors import InputError
from mootcourt.specs.base import Spec, json_values, option

OPENAI_URL = "https://api.openai.com/v1"


class Endpoint(Spec):
    model: str | None = option(
        None, "The server's model, local:HUB_ID_OR_FOLDER, or a name from moot.toml.", metavar="NAME"
    )
    base_url: str | None = option(
        None,
        "An OpenAI-compatible server, or replicas between commas; else OPENAI_BASE_URL.",
        metavar="URL",
        repr=False,
    )
    api_key_env: str = option(
        "OPENAI_API_KEY", "The environment variable that holds the key.", metavar="NAME", steers=False
    )
    extra_body: dict[str, Any] = option(
        {}, "Add this to every request, such as reasoning_effort=low.", metavar="NAME=JSON"
    )
    max_reply_tokens: int | None = option(None, "Cap each reply; else the server does.", metavar="N", ge=1)
    concurrency: int = option(32, "Requests in flight.", steers=False, ge=1, le=4096)
    rpm: float | None = option(None, "At most N requests a minute.", metavar="N", steers=False, gt=0)
    tpm: float | None = option(None, "At most N tokens a minute.", metavar="N", steers=False, gt=0)
    timeout: float = option(300, "Give up on a request after this long.", metavar="SECONDS", steers=False, gt=0)
    input_price: float | None = option(None, "Dollars per million input tokens.", steers=False, ge=0)
    output_price: float | None = option(None, "Dollars per million output tokens.", steers=False, ge=0)
    cached_price: float | None = option(None, "Dollars per million cached input tokens.", steers=False, ge=0)

    @field_validator("base_url")
    @classmethod
    def _be_urls(cls, base_url: str | None) -> str | None:
        _split_urls(base_url or "")
        return base_url or None

    @field_validator("api_key_env")
    @classmethod
    def _be_a_name(cls, name: str) -> str:
        if name and not (name.isidentifier() and (name.isupper() or name in os.environ)):
            raise ValueError("give the name of an environment variable, such as MY_API_KEY, not the key itself")
        return name

    @field_validator("extra_body")
    @classmethod
    def _read_json(cls, extra_body: dict[str, Any]) -> dict[str, Any]:
        if ours := extra_body.keys() & {"model", "messages", "stream", "n"}:
            raise ValueError(f"{min(ours)} cannot be set here")
        return json_values(extra_body)

    @field_serializer("base_url", when_used="json-unless-none")
    def _drop_credentials(self, base_url: str) -> str:
        return ",".join(map(public_url, _split_urls(base_url)))

    def urls(self) -> list[str]:
        """The configured servers, credentials included. There may be none."""
        try:
            return _split_urls(self.base_url or os.environ.get("OPENAI_BASE_URL", ""))
        except ValueError as error:
            raise InputError(f"OPENAI_BASE_URL: {error}") from None

    def named(self, table: Mapping[str, Any], *, keep: bool = False) -> "Endpoint":
        """The model of a `[models.NAME]` table.

        What the table leaves open comes from this endpoint: the server and the pace, or with `keep` everything. The
        key never follows it to another host.
        """
        inherited = (
            Endpoint.model_fields if keep else ("base_url", "api_key_env", "concurrency", "rpm", "tpm", "timeout")
        )
        other = Endpoint.build(table, {name: getattr(self, name) for name in inherited})
        if "api_key_env" in table or _hosts(other) <= _hosts(self):
            return other
        usual = Endpoint()
        return other.model_copy(update={"api_key_env": usual.api_key_env if _hosts(other) <= _hosts(usual) else ""})


def public_url(url: str) -> str:
    """A URL that is safe to store and show: no user or password, and no query but Azure's API version."""
    parts = urlsplit(url)
    query = urlencode([pair for pair in parse_qsl(parts.query) if pair[0] == "api-version"])
    host, path = parts.netloc.rpartition("@")[2], parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(netloc=host, path=path, query=query, fragment="").geturl()


def _hosts(endpoint: Endpoint) -> set[tuple[str, ...]]:
    return {urlsplit(public_url(url))[:2] for url in endpoint.urls() or [OPENAI_URL]}


def _split_urls(text: str) -> list[str]:
    urls = [url.strip() for url in text.split(",") if url.strip()]
    if not all(map(_is_url, urls)):
        raise ValueError("expected a URL such as http://127.0.0.1:8000/v1")  # the value may hold a password
    return urls


def _is_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
