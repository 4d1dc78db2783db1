"""Back-pressure: what the reward service has taken on, and refusing more."""

from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mootcourt.data.limits import MAX_ROW_BYTES

MAX_BYTES_HELD = 2**30


class Capacity:
    def __init__(self, most: int) -> None:
        self.most, self.taken = most, 0

    def check(self) -> None:
        if self.taken >= self.most:
            raise HTTPException(429, "The service is full. Send the request again shortly.", {"Retry-After": "1"})

    @contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        self.taken += amount
        try:
            yield
        finally:
            self.taken -= amount


class BodyLimits:
    """ASGI middleware. It goes by the declared length, so a body that is refused is never read."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self._bytes = app, Capacity(MAX_BYTES_HELD)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            length = self._admitted_length(Headers(scope=scope)) if scope.get("method") == "POST" else 0
        except HTTPException as refusal:
            await JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)(scope, receive, send)
            return
        with self._bytes.holding(length):
            await self.app(scope, receive, send)

    def _admitted_length(self, headers: Headers) -> int:
        if "transfer-encoding" in headers:
            raise HTTPException(411, "Send the body with a Content-Length.")
        if (length := int(headers.get("content-length", 0))) > MAX_ROW_BYTES:
            raise HTTPException(413, f"The request is over the limit of {MAX_ROW_BYTES >> 20} MB.")
        self._bytes.check()
        return length
