"""Carry a batch's file to the OpenAI Batch API, and its results back. Any step can be taken up again."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import quote

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt

from mootcourt.errors import CallFailed, Stopped
from mootcourt.models import dispatch
from mootcourt.models.batch_files import CHAT_PATH, Batch, write_whole
from mootcourt.models.failures import Transient, one_line
from mootcourt.models.http import HttpModel
from mootcourt.models.wire import dig, items_of
from mootcourt.records import Notify

ENDED = {"completed", "expired", "cancelled", "failed"}
OVER_THE_LIMIT = {"token_limit_exceeded", "request_limit_exceeded", "too_many_tasks"}
SHORTEST_POLL, LONGEST_POLL = 0.1, 60.0

T = TypeVar("T")


class RemoteBatch:
    def __init__(self, batch: Batch, model: HttpModel, notify: Notify) -> None:
        self._batch, self._server, self._timeout, self._notify = batch, model.servers[0], model.endpoint.timeout, notify

    async def submit(self) -> None:
        remote = self._batch.remote
        if "file" not in remote:
            upload = [("file", (self._batch.requests.name, self._batch.requests.read_bytes()))]
            remote["file"] = await self._patiently(lambda: self._id_from("/files", {"purpose": "batch"}, upload))
            self._batch.save()
        if "id" not in remote:
            remote["id"] = await self._patiently(self._create)
            self._batch.save()
        self._notify(
            f"Waiting for batch {remote['id']} of {self._batch.size:,} requests. "
            "It is safe to interrupt: the same command goes on from here."
        )

    async def fetch_results(self) -> None:
        path, wait = f"/batches/{quote(self._batch.remote['id'])}", SHORTEST_POLL
        while str(dig(state := await self._patiently(lambda: self._server.json(path)), "status")) not in ENDED:
            await asyncio.sleep(wait)
            wait = min(1.5 * wait, LONGEST_POLL)
        files = [str(name) for name in (dig(state, "output_file_id"), dig(state, "error_file_id")) if name]
        texts = [await self._download(name) for name in files]
        errors = items_of(dig(state, "errors", "data"))
        reasons = [self._server.redact(str(dig(error, "message"))) for error in errors]
        self._batch.too_large = not files and any(str(dig(error, "code")) in OVER_THE_LIMIT for error in errors)
        self._batch.remote["error"] = one_line(": ".join([str(dig(state, "status")), *reasons[:1]]))
        self._batch.save()
        write_whole(self._batch.results, "\n".join(texts).encode())

    async def _create(self) -> str:
        # An earlier try may have got through with its reply lost, and a second batch would be paid for too.
        file = self._batch.remote["file"]
        for existing in items_of(dig(await self._server.json("/batches?limit=100"), "data")):
            if dig(existing, "input_file_id") == file:
                return str(dig(existing, "id"))
        return await self._id_from(
            "/batches", {"input_file_id": file, "endpoint": CHAT_PATH, "completion_window": "24h"}
        )

    async def _id_from(self, path: str, body: object, files: list[tuple[str, tuple[str, bytes]]] | None = None) -> str:
        if made := dig(await self._server.json(path, body, files), "id"):
            return str(made)
        raise CallFailed(f"{self._server.where}{path} answered with no id.")

    async def _download(self, file: str) -> str:
        return await self._patiently(lambda: self._server.text(f"/files/{quote(file)}/content"))

    async def _patiently(self, step: Callable[[], Awaitable[T]]) -> T:
        async def attempt() -> T:
            async with asyncio.timeout(self._timeout):  # on Python 3.11, wait_for can swallow a Ctrl-C
                return await step()

        transient = retry_if_exception_type((Transient, TimeoutError))
        try:
            return await AsyncRetrying(
                retry=transient, stop=stop_after_attempt(8), wait=dispatch.BACKOFF, reraise=True
            )(attempt)
        except (CallFailed, Stopped, TimeoutError) as error:
            raise Stopped(f"The Batch API cannot be used. {str(error) or 'It did not answer in time.'}") from None
