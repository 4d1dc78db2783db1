"""Who may reach a server of ours, and starting one. The reward service and the viewer share both."""

import base64
import os
import socket
from collections.abc import Collection
from contextlib import suppress
from hmac import compare_digest
from ipaddress import ip_address

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mootcourt.errors import InputError
from mootcourt.specs.serve import TOKEN_VARIABLE

SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_for(host: str) -> str | None:
    """The token that clients must send. Only a server on loopback may go without."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if token is None and not is_loopback(host):
        raise InputError(
            f"Other machines could reach --host {host or repr('')}, so it needs a token. "
            f"Set {TOKEN_VARIABLE} to a secret of {SHORTEST_TOKEN} characters or more."
        )
    if token and len(token) < SHORTEST_TOKEN:
        raise InputError(f"{TOKEN_VARIABLE} could be guessed. Use {SHORTEST_TOKEN} characters or more.")
    return token


class Guard:
    """ASGI middleware. It refuses what other web sites send through a browser, and all who lack the token."""

    def __init__(self, app: ASGIApp, token: str | None = None, open_paths: Collection[str] = ()) -> None:
        self.app, self._token, self._open_paths = app, token, open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope, Headers(scope=scope))
        await (refusal or self.app)(scope, receive, send)

    def _refusal(self, scope: Scope, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "")
        # A site can point its own name at 127.0.0.1, and a browser then treats us as that site.
        if self._token is None and not is_loopback(_without_port(host)):
            return JSONResponse({"detail": "Use the address 127.0.0.1 or localhost."}, 403)
        follows_link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_link
        if foreign or headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return JSONResponse({"detail": "Requests from other web sites are refused."}, 403)
        if self._token is None or scope["path"] in self._open_paths:
            return None
        if compare_digest(_credential(headers.get("authorization", "")), self._token.encode()):
            return None
        advice = f"Send {TOKEN_VARIABLE} as 'Authorization: Bearer TOKEN', or as the password in the URL."
        return JSONResponse({"detail": advice}, 401, {"WWW-Authenticate": 'Basic realm="moot"'})


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket and its URL. Port 0 takes any that is free."""
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {shown}:{port}: {error}. Pass another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited; without it a reply can wait 40 ms
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


def http_server(app: ASGIApp) -> uvicorn.Server:
    """Then `await server.serve([listener])`, or `server.run([listener])`. It ends on Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        app,
        ws="none",
        proxy_headers=False,
        timeout_keep_alive=75,  # longer than clients keep a connection, so that none is closed just as they use it
        log_level="warning",
        access_log=False,
        server_header=False,
    )
    return uvicorn.Server(config)


def _without_port(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _credential(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode() if scheme.lower() == "bearer" else b""
