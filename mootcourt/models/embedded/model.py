"""A transformers model in this process, so that no key or server is needed."""

import asyncio
import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mootcourt.errors import InputError, Stopped, require_extra
from mootcourt.records import Notify, Reply, Request, Shape, content_hash

if TYPE_CHECKING:
    from mootcourt.models.embedded.answering import Answerer

DEFAULT_MODEL = "Qwen/Qwen3-1.7B"
_DEFAULT_SIZE = "about 4 GB"
_METHOD = 1  # part of the identity: raise it when a change here alters replies, so that stored ones are not reused
_GATHER_SECONDS = 0.01

# One thread for all embedded models: each already uses every core, and two at once would only slow each other.
_THREAD = ThreadPoolExecutor(1, thread_name_prefix="embedded")


class EmbeddedModel:
    """`source` is a Hugging Face id or a folder; None is the default model. Concurrent requests share batches."""

    def __init__(self, source: str | None, notify: Notify, max_tokens: int | None = None) -> None:
        self._source = source or DEFAULT_MODEL
        self._notify = notify
        self._max_tokens = max_tokens  # for requests that set no cap of their own
        self.name = f"local:{self._source}"
        self._answerer: Answerer | None = None
        self._load_error: Exception | None = None
        self._waiting: dict[Shape | None, list[tuple[Request, asyncio.Future[Reply]]]] = {}
        self._worker: asyncio.Task[None] | None = None
        self._closing = threading.Event()

    @cached_property
    def identity(self) -> str:
        """A folder is known by its content, so retraining into it changes the identity and moving it does not."""
        folder = Path(self._source).expanduser()
        capped = f" up to {self._max_tokens}" if self._max_tokens else ""
        return f"local/{_METHOD}:{folder_hash(folder) if folder.is_dir() else self._source}{capped}"

    async def complete(self, request: Request) -> Reply:
        request = replace(request, max_tokens=request.max_tokens or self._max_tokens)
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(request.shape, []).append((request, reply))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await reply

    async def close(self) -> None:
        self._closing.set()
        if self._worker is not None and not self._worker.done():
            await self._worker
        self._closing.clear()
        self._answerer = self._load_error = None

    async def _work(self) -> None:
        while self._waiting:
            await self._gather()
            waiting = self._waiting.pop(next(iter(self._waiting)))
            try:
                await self._answer([(request, reply) for request, reply in waiting if not reply.done()])
            except Exception as error:  # handed to the callers, who would otherwise wait for ever
                for _, reply in waiting:
                    _settle(reply, error)

    async def _gather(self) -> None:
        """Wait for our turn on the thread, then for as long as requests keep arriving."""
        await _off_loop(lambda: None)
        seen = 0
        while seen < (seen := sum(map(len, self._waiting.values()))):
            await asyncio.sleep(_GATHER_SECONDS)

    async def _answer(self, waiting: list[tuple[Request, asyncio.Future[Reply]]]) -> None:
        if not waiting:
            return
        answerer = self._answerer = self._answerer or await self._load()
        outcomes = answerer.answer([request for request, _ in waiting])
        while batch := await _off_loop(lambda: next(outcomes, None)):
            for position, outcome in batch.items():
                _settle(waiting[position][1], outcome)

    async def _load(self) -> "Answerer":
        if self._load_error is not None:
            raise self._load_error
        loop = asyncio.get_running_loop()
        size = f" ({_DEFAULT_SIZE})" if self._source == DEFAULT_MODEL else ""
        notice = f"Downloading {self._source}{size} from Hugging Face, once. Pass --model to use another model."

        def load() -> "Answerer":
            require_extra("local", "torch", "transformers")
            from mootcourt.models.embedded.loading import load_answerer

            return load_answerer(self._source, lambda: loop.call_soon_threadsafe(self._notify, notice), self._closing)

        try:
            return await _off_loop(load)
        except Exception as error:  # the hub, the weights' readers and the tokenizers each raise their own kinds
            cause = str(error) if isinstance(error, InputError) else str(error).strip().partition("\n")[0]
            self._load_error = Stopped(
                f"Cannot load the embedded model {self._source}: {cause}\n"
                "Pass --model local:HUB_ID_OR_FOLDER for another embedded model, "
                "or --model NAME --base-url URL for a server."
            )
            raise self._load_error from error


async def _off_loop(work: Callable[[], Any]) -> Any:
    return await asyncio.get_running_loop().run_in_executor(_THREAD, work)


def _settle(reply: asyncio.Future[Reply], outcome: Reply | Exception) -> None:
    if reply.done():
        return
    if isinstance(outcome, Reply):
        reply.set_result(outcome)
    else:
        reply.set_exception(outcome)


def folder_hash(folder: Path) -> str:
    """A name for a saved model's weights, settings and tokenizer."""
    digests = {}
    for path in folder.iterdir():
        if path.suffix in {".safetensors", ".bin", ".json", ".jinja", ".model", ".txt"} and path.is_file():
            with path.open("rb") as file:
                digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return content_hash(digests)
