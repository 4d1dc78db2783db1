"""One server, reached through the openai SDK. Its secrets go to it alone, and nothing that comes back holds them."""

import os
from base64 import b64encode
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import openai
import orjson

from mootcourt.errors import Stopped
from mootcourt.models.failures import Transient, Unreachable, failure, one_line, redact
from mootcourt.specs.endpoint import OPENAI_URL, public_url

CONNECT_TIMEOUT = 5.0
LARGEST_RESPONSE = 2**30  # a batch's results come as one response


class Server:
    def __init__(self, url: str, key_variable: str) -> None:
        self.where = public_url(url).partition("?")[0]
        self.in_flight = 0
        self.avoid_until = 0.0
        parts = urlsplit(url)
        key = os.environ.get(key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise Stopped(f"{key_variable} holds a character that no key has, such as a line break.")
        if not key and self.where == OPENAI_URL:
            raise Stopped(
                f"Set {key_variable or 'api_key_env'} to use OpenAI. For another server pass --base-url; "
                "for an embedded model, --model local:HUB_ID."
            )
        self._query = dict(parse_qsl(parts.query))
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        if key and "api-version" in self._query:
            headers["api-key"] = key
        secrets = {key, *(value for name, value in self._query.items() if name != "api-version")}
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            login = b64encode(f"{user}:{password}".encode()).decode()
            headers["Authorization"] = f"Basic {login}"
            secrets |= {login, password or user, parts.password or ""}
        secrets |= {orjson.dumps(secret).decode()[1:-1].replace("/", "\\/") for secret in secrets}
        self._secrets = sorted((secret for secret in secrets if len(secret) >= 4), key=len, reverse=True)
        # A placeholder such as "not-needed" may be a word of an honest reply.
        self._unmistakable = [s for s in self._secrets if len(s) >= 16 or (len(s) >= 8 and any(map(str.isdigit, s)))]
        self._client = _Client(self.where, headers)

    async def json(self, method: str, path: str, body: Any = None, **upload: Any) -> Any:
        text = await self.text(method, path, body, **upload)
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            raise Transient(f"{self.where} answered with something other than JSON: {self._quote(text)}") from None

    async def text(self, method: str, path: str, body: Any = None, files: Any = None, **query: Any) -> str:
        options: Any = {"params": self._query | query}
        self.in_flight += 1
        try:
            if method == "GET":
                response = await self._client.get(self.where + path, cast_to=httpx2.Response, options=options)
            else:
                if files:
                    options["headers"] = {"Content-Type": "multipart/form-data"}
                content = {"body": body, "files": files} if files else {"content": orjson.dumps(body)}
                response = await self._client.post(
                    self.where + path, cast_to=httpx2.Response, options=options, **content
                )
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
    """Sends only the headers given: none from the SDK's environment variables, and none about this machine."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        super().__init__(api_key="unused", base_url=url, max_retries=0, timeout=None, http_client=_Aiohttp(url))
        usual = {"Authorization": openai.omit, "Content-Type": "application/json", "User-Agent": "mootcourt"}
        if url == OPENAI_URL:
            usual |= {"OpenAI-Organization": self.organization, "OpenAI-Project": self.project}
        self._headers = {name: value for name, value in (usual | headers).items() if isinstance(value, str)}

    def _build_headers(self, options: Any, *, retries_taken: int = 0) -> httpx2.Headers:
        return httpx2.Headers(self._headers | (options.headers or {}))

    def _prepare_url(self, url: str) -> httpx2.URL:
        return _parsed(url)


class _Aiohttp(httpx2.AsyncClient):
    """Hands the SDK's requests straight to aiohttp, with no cookies and no redirects. It halves the SDK's cost."""

    def __init__(self, url: str) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        parts = urlsplit(url)
        self._secure = parts.scheme == "https"
        self._proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=httpx2.create_ssl_context() if self._secure else True),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy,
        )

    def build_request(self, method: str, url: Any, *, timeout: Any = None, **parts: Any) -> httpx2.Request:
        return httpx2.Request(method, _parsed(url), **parts)

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        async with self._session.request(
            request.method,
            str(request.url),
            data=request.read(),
            headers=request.headers.items(),
            allow_redirects=False,
        ) as response:
            content = await response.read()
        hints = [pair for pair in response.raw_headers if pair[0].lower().startswith(b"retry-after")]
        return httpx2.Response(response.status, headers=hints, content=content, request=request)

    async def aclose(self) -> None:
        await self._session.close()


_parsed = lru_cache(maxsize=64)(httpx2.URL)


def _json_or_text(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text
