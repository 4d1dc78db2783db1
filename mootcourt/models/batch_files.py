"""One run's batches on disk, in the format of the OpenAI Batch API and of `vllm run-batch`.

A batch is NAME.requests.jsonl, NAME.json (what a restart must know) and, once it has run, NAME.results.jsonl. Each
line's `custom_id` is its request's key, so results match in any order, and never match another request.
"""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

import orjson

from mootcourt.data.write import replacing
from mootcourt.errors import Stopped
from mootcourt.models.completion import read_completion
from mootcourt.models.dialect import Dialect
from mootcourt.models.failures import RateLimited, Refused, Transient, failure, redact, spellings
from mootcourt.models.http import HttpModel
from mootcourt.models.truncation import looks_cut
from mootcourt.models.wire import dig, load_json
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
    def __init__(self, folder: Path, run_id: str) -> None:
        self.folder, self._done, self._run_id = folder, folder / "done", run_id
        self.open = [Batch.load(note) for note in sorted(folder.glob(f"{run_id}-*.json"))]
        self.most = min((batch.most for batch in self.open if batch.most), default=None)
        self._places: dict[str, tuple[Batch, int]] = {}  # where each result's line begins
        self._answered: set[Path] = set()  # the notes of the batches in which any request got an answer
        self._drafts: list[Batch] = []
        self._queued: set[str] = set()
        self.advanced = False  # whether the open batches have moved the job on
        self.fatal: Stopped | None = None

    def read_results(self) -> Counter[Path]:
        """Begin a pass over the rows. Returns how many of each file's lines are not results."""
        unreadable = Counter[Path]()
        self._places, self._drafts, self._queued, self.advanced = {}, [], set(), False
        self._answered.clear()
        for batch in self.open:
            if not batch.results.exists():
                continue
            with batch.results.open("rb") as lines:
                offset = 0
                for line in lines:
                    if key := dig(result := _result(line), "custom_id"):
                        self._places[str(key)] = (batch, offset)
                        if _has_answer(result):
                            self._answered.add(batch.note)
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
            line = lines.readline()
        if not _has_answer(result := _result(line)):
            result = _result(redact(line.decode(errors="replace"), spellings(model.endpoint.secrets())))
        before, self.advanced = self.advanced, True
        try:
            reply = _reply(result, request)
            model.negotiator.learn(request, batch.dialect, reply)
            return reply
        except Refused as refusal:
            all_refused = batch.note not in self._answered
            if not model.negotiator.learn_from_batch(request, batch.dialect, str(refusal), all_refused=all_refused):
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
        dialect = model.negotiator.dialect_for(request)
        body = dialect.body(request, model.endpoint)
        with self._draft_for(model.identity, dialect).requests.open("ab") as file:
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

    def _draft_for(self, identity: str, dialect: Dialect) -> Batch:
        alike = (batch for batch in reversed(self._drafts) if (batch.identity, batch.dialect) == (identity, dialect))
        batch = next(alike, None)
        full = batch and (batch.size >= (self.most or MOST_REQUESTS) or batch.requests.stat().st_size >= MOST_BYTES)
        if batch is None or full:
            self.folder.mkdir(parents=True, exist_ok=True)
            batch = Batch(self.folder / f".{self._run_id}-draft{len(self._drafts)}.json", identity, dialect)
            batch.requests.write_bytes(b"")
            self._drafts.append(batch)
        batch.size += 1
        return batch


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def _result(line: str | bytes) -> object:
    try:
        return load_json(line)
    except ValueError:
        return None  # a crash leaves half a line


def _has_answer(result: object) -> bool:
    return bool(dig(result, "response", "body", "choices"))


def _reply(result: object, request: Request) -> Reply:
    body, error = dig(result, "response", "body"), dig(result, "error")
    status = int(code) if (code := str(dig(result, "response", "status_code"))).isdecimal() else 500
    if status == 200 and not error:
        completion = read_completion(body, "The batch")
        return completion.reply_to(request, was_cut=looks_cut(request, completion))
    if dig(error, "code") in ("batch_expired", "batch_cancelled"):
        raise RateLimited("The batch ended before this request's turn")
    raise failure(status, error or body, {}, "The batch")
