"""A transformers model in this process, so that no key or server is needed."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import orjson

from mootcourt.errors import InputError, Stopped, require_extra
from mootcourt.models.entailment import (
    DEFAULT_ENTAILMENT_MODEL,
    IDENTITY_PREFIX,
    SUPPORT,
    cannot_follow,
    entailment_label,
)
from mootcourt.records import Notify, Reply, Request, Shape, content_hash

if TYPE_CHECKING:
    from mootcourt.models.embedded.answering import Answerer
    from mootcourt.models.embedded.entailing import Entailer

DEFAULT_MODEL = "Qwen/Qwen3-1.7B"
_DOWNLOADS = {DEFAULT_MODEL: " (about 4 GB)", DEFAULT_ENTAILMENT_MODEL: " (about 400 MB)"}
_METHOD = 2  # part of the identity: raise it when a change here alters replies, so that stored ones are not reused
_GATHER_SECONDS = 0.01
_LONG_JOB_SECONDS = 2 * 3600

T = TypeVar("T")
_Waiting = tuple[Request, asyncio.Future[Reply]]

# One thread for all embedded models: each already uses every core, and two at once would only slow each other.
_THREAD = ThreadPoolExecutor(1, thread_name_prefix="embedded")


class EmbeddedModel:
    """`source` is a Hugging Face id or a folder; None is the default model. Concurrent requests share batches."""

    def __init__(self, source: str | None, notify: Notify, max_tokens: int | None = None) -> None:
        self._source = source or DEFAULT_MODEL
        self._notify = notify
        self._max_tokens = max_tokens  # for requests that set no cap of their own
        self.name = f"local:{self._source}"
        self._answerer: Answerer | Entailer | None = None
        self._rows_to_time = 0
        self._load_error: Exception | None = None
        self._waiting: dict[Shape | None, list[_Waiting]] = {}
        self._worker: asyncio.Task[None] | None = None
        self._closing = threading.Event()

    @cached_property
    def identity(self) -> str:
        """A folder is known by its content, so retraining into it changes the identity and moving it does not."""
        folder = Path(self._source).expanduser()
        kind = IDENTITY_PREFIX if self._entails else "local/"
        capped = f" up to {self._max_tokens}" if self._max_tokens else ""
        return f"{kind}{_METHOD}:{folder_hash(folder) if folder.is_dir() else self._source}{capped}"

    @cached_property
    def _entails(self) -> bool:
        return is_entailment_model(self._source)

    def expect(self, rows: int) -> None:
        """A job is about to start. If its first call shows that it will take hours, the user is told then."""
        self._rows_to_time = rows

    async def complete(self, request: Request) -> Reply:
        if self._entails and request.shape != SUPPORT:
            raise Stopped(cannot_follow(self.name, "follow rules, debate or write"))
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

    async def _answer(self, waiting: list[_Waiting]) -> None:
        if not waiting:
            return
        answerer = self._answerer = self._answerer or await self._load()
        while self._rows_to_time > len(waiting) > 0:
            began, (first, *waiting) = time.monotonic(), waiting
            await self._hand_out(answerer, [first])
            if not first[1].cancelled() and not first[1].exception():
                self._say_if_long(time.monotonic() - began)
        if waiting:
            await self._hand_out(answerer, waiting)

    def _say_if_long(self, seconds: float) -> None:
        rows, self._rows_to_time = self._rows_to_time, 0
        if rows * seconds >= _LONG_JOB_SECONDS:
            self._notify(
                f"This may take hours: {self.name} took {seconds:.1f} seconds for its first call, which is about "
                f"{rows * seconds / 3600:,.0f} hours for one call on each of {rows:,} rows. Ctrl-C loses no answer. "
                "A GPU or a server (--model NAME --base-url URL) is faster."
            )

    async def _hand_out(self, answerer: "Answerer | Entailer", waiting: list[_Waiting]) -> None:
        outcomes = answerer.answer([request for request, _ in waiting])
        while batch := await _off_loop(lambda: next(outcomes, None)):
            for position, outcome in batch.items():
                _settle(waiting[position][1], outcome)

    async def _load(self) -> "Answerer | Entailer":
        if self._load_error is not None:
            raise self._load_error
        loop = asyncio.get_running_loop()
        size = _DOWNLOADS.get(self._source, "")
        notice = f"Downloading {self._source}{size} from Hugging Face, once. Pass --model to use another model."

        def load() -> "Answerer | Entailer":
            require_extra("local", "torch", "transformers")
            from mootcourt.models.embedded.loading import load_answerer, load_entailer

            loader = load_entailer if self._entails else load_answerer
            return loader(self._source, lambda: loop.call_soon_threadsafe(self._notify, notice), self._closing)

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


async def _off_loop(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREAD, work)


def _settle(reply: asyncio.Future[Reply], outcome: Reply | Exception) -> None:
    if reply.done():
        return
    if isinstance(outcome, Reply):
        reply.set_result(outcome)
    else:
        reply.set_exception(outcome)


def is_entailment_model(source: str) -> bool:
    """By the labels in its small file of settings, which is downloaded if need be."""
    if source in _DOWNLOADS:
        return source == DEFAULT_ENTAILMENT_MODEL
    try:
        if (folder := Path(source).expanduser()).is_dir():
            path = folder / "config.json"
        else:
            from huggingface_hub import hf_hub_download, try_to_load_from_cache

            cached = try_to_load_from_cache(source, "config.json")
            path = Path(cached if isinstance(cached, str) else hf_hub_download(source, "config.json"))
        return entailment_label(orjson.loads(path.read_bytes()).get("id2label") or {}) is not None
    except Exception:  # loading meets the same fault, and explains it
        return False


def folder_hash(folder: Path) -> str:
    """A name for a saved model's weights, settings and tokenizer."""
    digests = {}
    for path in folder.iterdir():
        if path.suffix in {".safetensors", ".bin", ".json", ".jinja", ".model", ".txt"} and path.is_file():
            with path.open("rb") as file:
                digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return content_hash(digests)
