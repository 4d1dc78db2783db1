"""One run's batches on disk, in the format of the OpenAI Batch API and of `vllm run-batch`.

A batch is NAME.requests.jsonl, NAME.json (what a restart must know) and, once it has run, NAME.results.jsonl. Each
line's `custom_id` is its request's key, so results match in any order, and never match another request.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import orjson

from mootcourt.data.write import replacing
from mootcourt.errors import Stopped
from mootcourt.models.completion import load_json, read_completion
from mootcourt.models.dialect import Dialect
from mootcourt.models.failures import RateLimited, Refused, Transient, failure
from mootcourt.models.http import HttpModel
from mootcourt.records import Reply, Request

CHAT_PATH = "/v1/chat/completions"
# OpenAI takes 50,000 requests and 200 MB, but with logprobs the results of so many would fill the memory.
MOST_REQUESTS, MOST_BYTES = 5_000, 100_000_000


@dataclass
class Batch:
    note: Path  # NAME.json
    identity: str
    dialect: Dialect
    size: int = 0
    remote: dict[str, str] = field(default_factory=dict)  # its `file`, `id` and `error` at the Batch API
    most: int | None = None  # the requests that a batch may have, once the provider has refused a larger one
    too_large: bool = False

    @property
    def requests(self) -> Path:
        return self.note.with_suffix(".requests.jsonl")

    @property
    def results(self) -> Path:
        return self.note.with_suffix(".results.jsonl")

    @classmethod
    def load(cls, note: Path) -> "Batch":
        saved = orjson.loads(note.read_bytes())
        return cls(note, **{**saved, "dialect": Dialect(**saved["dialect"])})

    def save(self) -> None:
        write_whole(self.note, orjson.dumps({name: value for name, value in asdict(self).items() if name != "note"}))


class BatchFiles:
    def __init__(self, folder: Path, run_id: str, models: Mapping[str, HttpModel]) -> None:
        self.folder, self._done, self._run_id, self._models = folder, folder / "done", run_id, models
        self.open = [Batch.load(note) for note in sorted(folder.glob(f"{run_id}-*.json"))]
        for batch in self.open:
            models[batch.identity].dialect = batch.dialect
        self.most = min((batch.most for batch in self.open if batch.most), default=None)
        self._places: dict[str, tuple[Batch, int]] = {}  # where each result's line begins
        self._drafts: list[Batch] = []
        self._queued: set[str] = set()
        self.advanced = False  # whether the open batches have moved the job on
        self.fatal: Stopped | None = None

    def read_results(self) -> Counter[Path]:
        """Begin a pass over the rows. Returns how many of each file's lines are not results."""
        unreadable = Counter[Path]()
        self._places, self._drafts, self._queued, self.advanced = {}, [], set(), False
        for batch in self.open:
            if not batch.results.exists():
                continue
            with batch.results.open("rb") as lines:
                offset = 0
                for line in lines:
                    if key := _result(line).get("custom_id"):
                        self._places[str(key)] = (batch, offset)
                    elif line.strip():
                        unreadable[batch.results] += 1
                    offset += len(line)
        return unreadable

    def take(self, model: HttpModel, request: Request) -> Reply | None:
        """The request's reply, or None if it has to go in the next batch."""
        if not (place := self._places.pop(request.key(model.identity), None)):
            return None
        batch, offset = place
        with batch.results.open("rb") as lines:
            lines.seek(offset)
            result = _result(lines.readline())
        before, self.advanced = self.advanced, True
        try:
            return _reply(result, request)
        except Refused as refusal:
            if not self._adapt(model, batch.dialect, request, str(refusal)):
                raise
        except RateLimited:
            self.advanced = before
        except Transient as error:
            return Reply("", problem=str(error))  # so that it counts among the request's attempts
        except Stopped as error:
            self.fatal = error  # raised once the other results are in the journal
        return None

    def queue(self, model: HttpModel, request: Request) -> None:
        if (key := request.key(model.identity)) in self._queued:
            return
        self._queued.add(key)
        body = model.dialect.body(request, model.endpoint)
        with self._draft_for(model).requests.open("ab") as file:
            file.write(orjson.dumps({"custom_id": key, "method": "POST", "url": CHAT_PATH, "body": body}) + b"\n")

    def retire(self) -> None:
        """Set the open batches aside. Their replies must be in the journal."""
        for batch in self.open:
            batch.note.unlink()
            if batch.results.exists():
                self._done.mkdir(exist_ok=True)
                batch.results.replace(self._done / batch.results.name)
            batch.requests.unlink(missing_ok=True)
        self.open = []

    def seal(self) -> None:
        """Make the queued requests the open batches."""
        earlier = [int(path.name.split(".")[0].split("-")[1]) for path in self._done.glob(f"{self._run_id}-*")]
        for number, batch in enumerate(self._drafts, max(earlier, default=0) + 1):
            draft, batch.note = batch.requests, self.folder / f"{self._run_id}-{number:03}.json"
            draft.replace(batch.requests)
            batch.most = self.most
            batch.save()
        self.open, self._drafts = self._drafts, []

    def _draft_for(self, model: HttpModel) -> Batch:
        batch = next((batch for batch in reversed(self._drafts) if batch.identity == model.identity), None)
        full = batch and (batch.size >= (self.most or MOST_REQUESTS) or batch.requests.stat().st_size >= MOST_BYTES)
        if batch is None or full or batch.dialect != model.dialect:
            self.folder.mkdir(parents=True, exist_ok=True)
            batch = Batch(self.folder / f".{self._run_id}-draft{len(self._drafts)}.json", model.identity, model.dialect)
            batch.requests.write_bytes(b"")
            self._drafts.append(batch)
        batch.size += 1
        return batch

    def _adapt(self, model: HttpModel, sent: Dialect, request: Request, refusal: str) -> bool:
        """Trying costs a whole batch, so only a refusal that names its parameter leads to a change."""
        blame = sent.blamed(refusal)
        if blame and not model.dialect.has(blame):
            return True
        old = model.dialect
        for dialect in old.fallbacks(old.body(request, model.endpoint)) if blame else ():
            if not dialect.has(blame):
                model.adopt(dialect)
                return True
        return False


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def _result(line: bytes) -> dict[str, Any]:
    try:
        result = load_json(line)
    except ValueError:
        return {}  # a crash leaves half a line
    return result if isinstance(result, dict) else {}


def _reply(result: dict[str, Any], request: Request) -> Reply:
    response, error = result.get("response"), result.get("error")
    if not isinstance(response, dict):
        response = {}
    status = int(code) if (code := str(response.get("status_code"))).isdecimal() else 500
    if status == 200 and not error:
        return read_completion(response.get("body"), request, "The batch")
    if isinstance(error, dict) and error.get("code") in ("batch_expired", "batch_cancelled"):
        raise RateLimited("The batch ended before this request's turn")
    raise failure(status, error or response.get("body"), {}, "The batch")
