"""A run's calls, and whether each answer that it kept is what the reply says."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from pydantic import JsonValue
from sqlalchemy import ColumnElement, Row, select

from mootcourt.jobs.replay.stored import StoredAnswer, StoredReply, StoredRun, require
from mootcourt.models.parse import Unparsable, parse_reply
from mootcourt.records import Field, Message, Shape
from mootcourt.storage.journal import USABLE
from mootcourt.storage.seals import LATE, is_intact, is_late
from mootcourt.storage.store import Store, pages
from mootcourt.storage.tables import calls, reuses, shapes

_OBJECT_START = re.compile(r'\{\s*"')
_REASONING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?</(think|thinking|reasoning)>", re.DOTALL)
_decode = json.JSONDecoder(strict=False).raw_decode


class Replies:
    def __init__(self, store: Store, run: StoredRun) -> None:
        self._store, self._run = store, run
        self.count = 0
        self.read_differently: dict[str, str] = {}  # by the call's key: where it was used
        self.quoted: set[str] = set()  # the keys of the calls whose answers a result holds
        self._shapes = defaultdict[str, list[Shape]](list)
        for row in store.read(select(shapes).where(shapes.c.run_id == run.id)):
            fields = (Field(each["name"], each["kind"], each["ask"], tuple(each["choices"])) for each in row.fields)
            self._shapes[row.role].append(Shape(row.name, tuple(fields)))

    def check_calls(self) -> None:
        paid = 0
        for page in pages(self._store, select(calls).where(self._of_run()), calls.c.id):
            for call in page:
                name = f"The {call.role} call {call.key[:12]}"
                require(is_intact(calls, call._asdict()), f"{name} was altered after it was stored.")
                self.count += call.outcome == USABLE
                paid += call.run_id == self._run.id and call.reply is not None
        stored_calls = select(calls.c.id).where(calls.c.id == reuses.c.call_id).exists()
        lost = self._store.read(select(reuses).where(reuses.c.run_id == self._run.id, ~stored_calls).limit(1))
        require(not lost, "A call that the run reused is missing.")
        expected = self._run.progress.get("calls")
        if self._run.finished and isinstance(expected, int):
            require(paid >= expected, f"The run paid for {expected:,} calls, and only {paid:,} are stored.")

    def check_answers(self, answers: Sequence[tuple[str, StoredAnswer, bool]]) -> None:
        """Each comes with its place in the run, and with whether its result was sealed when it was written."""
        usable = [each for each in answers if not each[1]["error"] and each[1]["key"]]  # a function has no key
        wanted = calls.c.key.in_({answer["key"] for _, answer, _ in usable})
        found = defaultdict(list)
        for call in self._store.read(select(calls).where(wanted, calls.c.outcome == USABLE, self._uses_call())):
            found[call.key].append(call)
        for place, answer, is_sealed in usable:
            name = f"{place}: the {answer['role']} call {answer['key'][:12]}"
            require(answer["key"] in found, f"{name} is not in the run's journal.")
            agreeing = [
                call
                for call in found[answer["key"]]
                if (is_sealed and not is_late(call.seal)) or _agrees(call.reply, answer, may_derive=is_sealed)
            ]
            require(agreeing, f"{name} has another reply than the one that the result was made from.")
            if not self._reads_alike(agreeing[0].reply["text"], agreeing[0].messages or [], answer):
                self.read_differently.setdefault(answer["key"], place)
            self.quoted.add(answer["key"])

    def of_first_release(self, outcome: str | None = USABLE) -> Iterator[Row]:
        """The calls to a model that were sealed only by the upgrade; with this outcome, unless it is None."""
        listed = select(calls).where(self._of_run(), calls.c.seal.startswith(LATE), calls.c.model != "")
        for page in pages(self._store, listed.where(calls.c.outcome == outcome) if outcome else listed, calls.c.id):
            yield from page

    def _of_run(self) -> ColumnElement[bool]:
        paid = select(calls.c.id).where(calls.c.run_id == self._run.id).correlate(None)
        return calls.c.id.in_(paid.union(select(reuses.c.call_id).where(reuses.c.run_id == self._run.id)))

    def _uses_call(self) -> ColumnElement[bool]:
        """As `_of_run`, for a few calls that are found by their keys."""
        reused = select(reuses).where(reuses.c.call_id == calls.c.id, reuses.c.run_id == self._run.id)
        return (calls.c.run_id.concat("") == self._run.id) | reused.exists()  # the concat keeps SQLite on the keys

    def _reads_alike(self, text: str, shown: Sequence[Message], answer: StoredAnswer) -> bool:
        """Whether today's parser finds the stored answer in the text."""
        for shape in self._shapes.get(answer["role"]) or [_likely_shape(answer)]:
            try:
                read = parse_reply(text, shape, shown)
            except Unparsable:
                continue
            if all(
                plain_words(answer["fields"][name]) == plain_words(read[name])
                for name in read.keys() & answer["fields"]
            ):
                return True
        return False


def objects_in(text: str) -> Iterator[dict[str, JsonValue]]:
    """Every JSON object that follows the text's opening reasoning: whatever any parser might take for the answer."""
    text = _REASONING.sub("", text, count=1)
    for start in _OBJECT_START.finditer(text):
        try:
            found, _ = _decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        yield {name.casefold(): value for name, value in found.items()}


def plain_text(value: JsonValue) -> str:
    """A choice without what a lenient parser forgives: its case, stars, a full stop."""
    return str(value).removesuffix(".0").strip(" \n\t*").removesuffix(".").casefold()


def _agrees(reply: StoredReply, answer: StoredAnswer, *, may_derive: bool) -> bool:
    """Whether the answer can have come from the reply. One that `may_derive` can hold more than the model sent."""
    fields, odds = _as_sent(answer)
    if may_derive:
        odds = {name: odds.get(name, sent) for name, sent in reply["probabilities"].items()}
    if odds != reply["probabilities"]:
        return False
    for found in objects_in(reply["text"]):
        names = [name for name in fields if not may_derive or name.casefold() in found]
        if names and all(_same_field(found.get(name.casefold()), fields[name]) for name in names):
            return True
    return False


def _as_sent(answer: StoredAnswer) -> tuple[Mapping[str, JsonValue], Mapping[str, dict[str, float]]]:
    """An answer's fields and probabilities, less the verdict that was worked out from a rubric's marks."""
    fields, odds = dict(answer["fields"]), dict(answer["probabilities"])
    if "verdict" in fields and fields.keys() - {"reason", "verdict"}:
        del fields["verdict"]
        odds.pop("verdict", None)
    return fields, odds


def _same_field(sent: JsonValue, kept: JsonValue) -> bool:
    is_choice = isinstance(kept, str) and kept.isalnum()
    return plain_words(sent) == plain_words(kept) or (is_choice and plain_text(sent) == plain_text(kept))


def plain_words(value: object) -> str:
    """A text, or a list of them, whatever its spacing."""
    texts = value if isinstance(value, list) else [value]
    return " ".join(" ".join(map(str, texts)).encode(errors="replace").decode().split())


def _likely_shape(answer: StoredAnswer) -> Shape:
    """For a run that recorded no shapes."""
    fields = [
        Field(name, "list", "")
        if isinstance(value, list)
        else Field(name, "text", "")
        if name == "reason"
        else Field(name, "choice", "", (str(value),))
        for name, value in _as_sent(answer)[0].items()
    ]
    return Shape("stored", tuple(fields))
