"""How to reach one model. A `[models.NAME]` table in moot.toml holds the same settings."""

import os
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from pydantic import JsonValue, field_serializer, field_validator

from mootcourt.errors import InputError
from mootcourt.records import content_hash
from mootcourt.specs.base import Spec, json_values, option
from mootcourt.specs.secrets import hashed, is_credential, public_url, public_value, secrets_in, secrets_in_path

OPENAI_URL = "https://api.openai.com/v1"

_VARIABLE = re.compile(r"\$\{(\w+)}")
_SERVER = ("base_url", "provider", "api_key_env", "header")  # the settings that belong to one server


class Endpoint(Spec):
    model: str | None = option(
        None,
        "The model to call: a name such as gpt-5-mini, PROVIDER:NAME for anthropic and others, local:HUB_ID_OR_FOLDER "
        "to run it on this machine, or a name from moot.toml. [default, if no server is set: a small local one]",
        metavar="NAME",
    )
    base_url: str | None = option(
        None,
        "The URL of an OpenAI-compatible server. Separate replicas with commas. [default: $OPENAI_BASE_URL, or OpenAI]",
        metavar="URL",
        repr=False,
    )
    provider: str | None = option(
        None, "Reach the model through this LangChain provider, even with --base-url.", metavar="NAME", steers=False
    )
    api_key_env: str = option(
        "OPENAI_API_KEY", "The environment variable that holds the key.", metavar="NAME", steers=False
    )
    header: dict[str, str] = option(
        {},
        "Send this header with every request. ${NAME} reads an environment variable.",
        metavar="NAME=VALUE",
        steers=False,
        repr=False,
    )
    extra_body: dict[str, JsonValue] = option(
        {}, "Add this to every request, such as reasoning_effort=low.", metavar="NAME=JSON", repr=False
    )
    max_reply_tokens: int | None = option(
        None, "Limit each reply to N tokens. [default: the server's limit]", metavar="N", ge=1
    )
    concurrency: int = option(32, "Send at most N requests at once.", metavar="N", steers=False, ge=1, le=4096)
    rpm: float | None = option(None, "Send at most N requests a minute.", metavar="N", steers=False, gt=0)
    tpm: float | None = option(None, "Use at most N tokens a minute.", metavar="N", steers=False, gt=0)
    timeout: float = option(300, "Give up on a request after this long.", metavar="SECONDS", steers=False, gt=0)
    input_price: float | None = option(
        None, "The price of a million input tokens.", metavar="DOLLARS", steers=False, ge=0
    )
    output_price: float | None = option(
        None, "The price of a million output tokens.", metavar="DOLLARS", steers=False, ge=0
    )
    cached_price: float | None = option(
        None, "The price of a million cached input tokens.", metavar="DOLLARS", steers=False, ge=0
    )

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

    @field_validator("header")
    @classmethod
    def _be_headers(cls, header: dict[str, str]) -> dict[str, str]:
        if not all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in header):
            raise ValueError("a header's name has only letters, digits and hyphens; write it as NAME=VALUE")
        return header

    @field_validator("extra_body")
    @classmethod
    def _read_json(cls, extra_body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if ours := extra_body.keys() & {"model", "messages", "stream", "n"}:
            raise ValueError(f"{min(ours)} cannot be set here")
        return json_values(extra_body)

    @field_serializer("base_url", when_used="json-unless-none")
    def _drop_credentials(self, base_url: str) -> str:
        return ",".join(map(public_url, _split_urls(base_url)))

    @field_serializer("extra_body", when_used="json")
    def _hide_secrets(self, extra_body: dict[str, JsonValue]) -> JsonValue:
        return public_value(extra_body)

    @field_serializer("header", when_used="json")
    def _hide_values(self, header: dict[str, str]) -> dict[str, str]:
        return {name: hashed(value) for name, value in header.items()}

    def headers(self) -> dict[str, str]:
        """The extra headers as they are sent."""
        return {name: _header_value(name, value) for name, value in self.header.items()}

    def variables(self) -> set[str]:
        """The environment variables that these settings name."""
        return {self.api_key_env, *_VARIABLE.findall(" ".join(self.header.values()))} - {""}

    def secrets(self) -> set[str]:
        """What may be secret in the extra body, the headers and the URLs' paths, for hiding it in a server's errors."""
        values = self.headers().values()
        without_scheme = (value.rpartition(" ")[2] for value in values)  # as in "Bearer TOKEN"
        return secrets_in(self.extra_body).union(values, without_scheme, *map(secrets_in_path, self.urls()))

    def distinction(self) -> str:
        """The end of the model's identity: a hash of the settings that can change its replies, if it has any."""
        settings: list[object] = [self.extra_body, self.max_reply_tokens]
        steering = {name: value for name, value in self.header.items() if not is_credential(name)}
        if steering:  # a gateway may choose the model by a header
            settings.append({name.lower(): _header_value(name, value) for name, value in steering.items()})
        return f" with {content_hash(settings)[:12]}" if any(settings) else ""

    def urls(self) -> list[str]:
        """The configured servers, credentials included. There may be none."""
        try:
            return _split_urls(self.base_url or os.environ.get("OPENAI_BASE_URL", ""))
        except ValueError as error:
            raise InputError(f"OPENAI_BASE_URL: {error}") from None

    def named(self, table: Mapping[str, object], *, keep: bool = False) -> "Endpoint":
        """The model of a `[models.NAME]` table.

        What the table leaves open comes from this endpoint: the server and the pace, or with `keep` everything. The
        key and the headers never follow it to another host.
        """
        inherited = set(Endpoint.model_fields if keep else (*_SERVER, "concurrency", "rpm", "tpm", "timeout"))
        if table.get("provider", self.provider) != self.provider:
            inherited -= set(_SERVER)
        elif "base_url" in table:
            inherited -= {"provider"}
        other = Endpoint.build(table, {name: getattr(self, name) for name in inherited})
        if _hosts(other) <= _hosts(self):
            return other
        usual = Endpoint()
        withheld = {"api_key_env": usual.api_key_env if _hosts(other) <= _hosts(usual) else "", "header": {}}
        return other.model_copy(update={name: value for name, value in withheld.items() if name not in table})


def _header_value(name: str, template: str) -> str:
    try:
        value = _VARIABLE.sub(lambda found: os.environ[found[1]], template).strip()
    except KeyError as missing:
        raise InputError(f"The header {name} needs the environment variable {missing.args[0]}.") from None
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"The header {name} holds a character that no header may have, such as a line break.")
    return value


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
