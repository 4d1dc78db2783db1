"""One server, reached through the openai SDK. Its secrets go to it alone, and nothing that comes back holds them."""

import os
from base64 import b64encode
from urllib.parse import parse_qsl, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import openai
import orjson
from pydantic import JsonValue

from mootcourt.errors import Stopped
from mootcourt.models.failures import Transient, Unreachable, failure, one_line, redact, spellings
from mootcourt.models.wire import load_json
from mootcourt.specs.endpoint import OPENAI_URL, Endpoint
from mootcourt.specs.secrets import bare_url, public_url

CONNECT_TIMEOUT = 5.0

Upload = list[tuple[str, tuple[str, bytes]]]  # form fields, each with a file's name and content

_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
# Left open, these would be worked out anew for each request, and none of them is used.
_PLAIN: openai.RequestOptions = {"headers": {}, "params": {}, "timeout": None, "max_retries": 0, "idempotency_key": ""}
_MULTIPART: openai.RequestOptions = {"headers": {"Content-Type": "multipart/form-data"}}


class Server:
    def __init__(self, url: str, endpoint: Endpoint) -> None:
        self.where = public_url(url).partition("?")[0]
        self.in_flight = 0
        self.avoid_until = 0.0
        headers, query, credentials = _credentials(url, _key(endpoint.api_key_env, self.where))
        if self.where == OPENAI_URL:
            headers |= {name: os.environ[variable] for name, variable in _ACCOUNT.items() if os.environ.get(variable)}
        headers |= {name.title(): value for name, value in endpoint.headers().items()}
        self._secrets = spellings(credentials | endpoint.secrets())
        # A placeholder such as "not-needed" may be a word of an honest reply.
        long = (s for s in credentials if len(s) >= 16 or (len(s) >= 8 and any(map(str.isdigit, s))))
        self._unmistakable = spellings(set(long))
        transport = _Aiohttp(bare_url(url), headers, query)
        self._client = _Client(api_key="unsent", base_url=_Aiohttp.ROOT, max_retries=0, http_client=transport)

    async def json(self, path: str, body: object = None, files: Upload | None = None) -> JsonValue:
        text = await self.text(path, body, files)
        try:
            answer = load_json(text)
        except ValueError:
            raise Transient(f"{self.where} answered with something other than JSON: {self._quote(text)}") from None
        failed = isinstance(answer, dict) and (answer.get("error") or answer.get("object") == "error")
        return _json_or_text(self.redact(text)) if failed else answer

    async def text(self, path: str, body: object = None, files: Upload | None = None) -> str:
        """GET, or POST where there is a body."""
        client, url = self._client, _Aiohttp.ROOT + path
        self.in_flight += 1
        try:
            if files:
                response = await client.post(url, cast_to=httpx2.Response, body=body, files=files, options=_MULTIPART)
            elif body is None:
                response = await client.get(url, cast_to=httpx2.Response)
            else:
                response = await client.post(url, cast_to=httpx2.Response, content=orjson.dumps(body), options=_PLAIN)
            return redact(response.content.decode(errors="replace"), self._unmistakable)
        except openai.APIStatusError as error:
            said = _json_or_text(self.redact(error.response.text))
            problem = failure(error.status_code, said, error.response.headers, self.where)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            problem = Unreachable(f"Cannot connect to {self.where}: {self._quote(getattr(error, 'os_error', error))}")
        except aiohttp.ClientError as error:
            problem = Transient(f"The connection to {self.where} broke ({type(error).__name__})")
        finally:
            self.in_flight -= 1
        raise problem  # out here it has no context, which would hold the request and its key

    def redact(self, text: str) -> str:
        return redact(text, self._secrets)

    async def close(self) -> None:
        await self._client.close()

    def _quote(self, said: object) -> str:
        return one_line(self.redact(str(said)))


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """None of the SDK's own: they describe this machine, and carry whatever OPENAI_* variables are set."""
        return {}


class _Aiohttp(httpx2.AsyncClient):
    """Hands the SDK's requests straight to aiohttp, without cookies or redirects.

    The real URL and the credentials are added only here, so the SDK's logs and errors never hold them.
    """

    ROOT = "http://server.invalid"

    def __init__(self, url: str, headers: dict[str, str], query: list[tuple[str, str]]) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        parts = urlsplit(url)
        self._url, self._query = url, query
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=parts.scheme != "https" or httpx2.create_ssl_context()),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "mootcourt", **headers},
            proxy=None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme),
        )

    def build_request(self, method: str, url: httpx2.URL | str, **parts: object) -> httpx2.Request:
        if isinstance(content := parts.get("content"), bytes):  # skip merging headers and cookies that are not sent
            return httpx2.Request(method, url, stream=httpx2.ByteStream(content))
        return super().build_request(method, url, **parts)  # type: ignore[arg-type]

    async def send(self, request: httpx2.Request, **_: object) -> httpx2.Response:
        async with self._session.request(
            request.method,
            self._url + request.url.raw_path.decode(),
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


def _credentials(url: str, key: str) -> tuple[dict[str, str], list[tuple[str, str]], set[str]]:
    """The headers and query to send, and the credentials among them."""
    parts = urlsplit(url)
    query = parse_qsl(parts.query, keep_blank_values=True)
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    if key and "api-version" in dict(query):  # Azure
        headers["Api-Key"] = key
    secrets = {key, *(value for name, value in query if name != "api-version")}
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        login = b64encode(f"{user}:{password}".encode()).decode()
        headers["Authorization"] = f"Basic {login}"
        secrets |= {login, password or user, parts.password or ""}
    return headers, query, secrets


def _json_or_text(text: str) -> JsonValue:
    try:
        return load_json(text)
    except ValueError:
        return text
