"""One server, reached through the openai SDK. Its secrets go to it alone, and nothing that comes back holds them."""

import os
from base64 import b64encode
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import openai
import orjson
from openai._models import FinalRequestOptions

from mootcourt.errors import Stopped
from mootcourt.models.completion import load_json
from mootcourt.models.failures import Transient, Unreachable, failure, one_line, redact
from mootcourt.specs.endpoint import OPENAI_URL, public_url

CONNECT_TIMEOUT = 5.0

_POST = FinalRequestOptions.construct(method="post", url="")  # a copy costs a tenth of a new one
_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_JSON = httpx2.Headers({"Content-Type": "application/json"})
_parsed = lru_cache(maxsize=64)(httpx2.URL)


class Server:
    def __init__(self, url: str, key_variable: str) -> None:
        self.where = public_url(url).partition("?")[0]
        self.in_flight = 0
        self.avoid_until = 0.0
        headers, query, secrets = _credentials(url, _key(key_variable, self.where))
        if self.where == OPENAI_URL:
            headers |= {name: os.environ[variable] for name, variable in _ACCOUNT.items() if os.environ.get(variable)}
        self._secrets = sorted((secret for secret in secrets if len(secret) >= 4), key=len, reverse=True)
        # A placeholder such as "not-needed" may be a word of an honest reply.
        self._unmistakable = [s for s in self._secrets if len(s) >= 16 or (len(s) >= 8 and any(map(str.isdigit, s)))]
        transport = _Aiohttp(self.where, headers, query)
        self._client = _Client(api_key="unsent", base_url=self.where, max_retries=0, http_client=transport)

    async def json(self, path: str, body: Any = None, files: Any = None) -> Any:
        text = await self.text(path, body, files)
        try:
            return load_json(text)
        except ValueError:
            raise Transient(f"{self.where} answered with something other than JSON: {self._quote(text)}") from None

    async def text(self, path: str, body: Any = None, files: Any = None) -> str:
        """GET, or POST where there is a body."""
        if files:
            call = {"json_data": body, "files": files, "headers": {"Content-Type": "multipart/form-data"}}
        else:
            call = {"method": "get"} if body is None else {"content": orjson.dumps(body)}
        self.in_flight += 1
        try:
            options = _POST.model_copy(update={"url": self.where + path, **call})
            response = await self._client.request(httpx2.Response, options)
            return redact(response.content.decode(errors="replace"), self._unmistakable)
        except openai.APIStatusError as error:
            said = redact(error.response.text, self._secrets)
            problem = failure(error.status_code, _json_or_text(said), error.response.headers, self.where)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            problem = Unreachable(f"Cannot connect to {self.where}: {self._quote(getattr(error, 'os_error', error))}")
        except aiohttp.ClientError as error:
            problem = Transient(f"The connection to {self.where} broke ({type(error).__name__})")
        finally:
            self.in_flight -= 1
        raise problem  # out here it has no context, which would hold the request and its key

    async def close(self) -> None:
        await self._client.close()

    def _quote(self, said: object) -> str:
        return one_line(redact(str(said), self._secrets))


class _Client(openai.AsyncOpenAI):
    def _build_request(self, options: FinalRequestOptions, *, retries_taken: int = 0) -> httpx2.Request:
        if not isinstance(options.content, bytes):
            return super()._build_request(options, retries_taken=retries_taken)
        # The SDK would spend longer on headers that _Aiohttp drops than aiohttp does on the whole request.
        return httpx2.Request("POST", _parsed(options.url), headers=_JSON, stream=httpx2.ByteStream(options.content))


class _Aiohttp(httpx2.AsyncClient):
    """Hands the SDK's requests straight to aiohttp, without cookies or redirects.

    The credentials are added only here, so the SDK's logs and errors never hold them. The SDK's own headers are
    dropped: they describe this machine, and carry whatever OPENAI_* variables are set, to any host.
    """

    def __init__(self, url: str, headers: dict[str, str], query: dict[str, str]) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        parts = urlsplit(url)
        self._query = query
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=parts.scheme != "https" or httpx2.create_ssl_context()),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "mootcourt", **headers},
            proxy=None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme),
        )

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        async with self._session.request(
            request.method,
            str(request.url),
            params=self._query,
            data=request.read(),
            headers={"Content-Type": request.headers.get("Content-Type", "application/json")},
            allow_redirects=False,
        ) as response:
            content = await response.read()
        hints = None if response.ok else [pair for pair in response.raw_headers if b"retry-after" in pair[0].lower()]
        return httpx2.Response(response.status, headers=hints, content=content, request=request)

    async def aclose(self) -> None:
        await self._session.close()


def _key(variable: str, where: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise Stopped(f"{variable} holds a character that no key has, such as a line break.")
    if not key and where == OPENAI_URL:
        raise Stopped(
            f"Set {variable or 'api_key_env'} to use OpenAI. For another server pass --base-url; "
            "for an embedded model, --model local:HUB_ID."
        )
    return key


def _credentials(url: str, key: str) -> tuple[dict[str, str], dict[str, str], set[str]]:
    """The headers and query to send, and each secret in them as a server might repeat it."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    if key and "api-version" in query:  # Azure
        headers["api-key"] = key
    secrets = {key, *(value for name, value in query.items() if name != "api-version")}
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        login = b64encode(f"{user}:{password}".encode()).decode()
        headers["Authorization"] = f"Basic {login}"
        secrets |= {login, password or user, parts.password or ""}
    in_json = {orjson.dumps(secret).decode()[1:-1] for secret in secrets}
    return headers, query, secrets | in_json | {secret.replace("/", "\\/") for secret in in_json}


def _json_or_text(text: str) -> Any:
    try:
        return load_json(text)
    except ValueError:
        return text
