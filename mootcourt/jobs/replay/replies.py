"""A run's calls, and whether each answer that it kept is what the reply says."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import isclose

from pydantic import JsonValue
from sqlalchemy import ColumnElement, select

from mootcourt.jobs.replay.stored import StoredAnswer, StoredReply, StoredRun, require
from mootcourt.jobs.replay.verdicts import RULING_ROLES
from mootcourt.models.parse import Unparsable, parse_reply
from mootcourt.records import Field, Message, Shape
from mootcourt.storage.journal import USABLE
from mootcourt.storage.seals import LATE, is_intact, is_late, stored_logic
from mootcourt.storage.store import Store, pages
from mootcourt.storage.tables import calls, reuses, shapes

NEAR_TIE = 0.1  # a choice may be spelt as several tokens, so the likeliest token need not be the likeliest choice
_OBJECT_START = re.compile(r'\{\s*"')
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
                if is_late(call.seal) and call.model and call.reply:
                    _check_sums(name, call.reply, call.tokens)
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

    def check_unquoted(self) -> int:
        """Check what can be checked of the first release's replies that no result holds, and count them."""
        run, count = self._run, 0
        samples = run.settings.get("method") == "vote" or run.kind in ("audit", "methods")
        unsampled = not samples and not run.settings.get("extra_body") and stored_logic(self._store, run.id) is None
        for role, key, reply in self.of_first_release():
            if key not in self.quoted:
                count += 1
                if unsampled and role in RULING_ROLES:
                    require(is_likeliest(reply), f"The {role} call {key[:12]} disagrees with its probabilities.")
        return count

    def of_first_release(self) -> Iterator[tuple[str, str, StoredReply]]:
        """The role, key and reply of each model's usable call that the first release made."""
        wanted = (self._of_run(), calls.c.seal.startswith(LATE), calls.c.outcome == USABLE, calls.c.model != "")
        listed = select(calls.c.id, calls.c.role, calls.c.key, calls.c.reply).where(*wanted)
        for page in pages(self._store, listed, calls.c.id):
            yield from ((call.role, call.key, call.reply) for call in page)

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
            if all(_plain(answer["fields"][name]) == _plain(read[name]) for name in read.keys() & answer["fields"]):
                return True
        return False


def objects_in(text: str) -> Iterator[dict[str, JsonValue]]:
    """Every JSON object in a text, drafts and quotations included: whatever any parser might take for the answer."""
    for start in _OBJECT_START.finditer(text):
        try:
            found, _ = _decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        yield {name.casefold(): value for name, value in found.items()}


def plain_text(value: JsonValue) -> str:
    """A choice without what a lenient parser forgives: its case, stars, a full stop."""
    return str(value).removesuffix(".0").strip(" \n\t*").removesuffix(".").casefold()


def is_likeliest(reply: StoredReply) -> bool:
    """A model that does not sample writes the choice to which it gives the most probability."""
    for name, odds in reply["probabilities"].items():
        likeliest = {choice.casefold() for choice, chance in odds.items() if chance >= max(odds.values()) - NEAR_TIE}
        if not any(plain_text(found.get(name.casefold())) in likeliest for found in objects_in(reply["text"])):
            return False
    return True


def _check_sums(name: str, reply: StoredReply, tokens: int) -> None:
    require(tokens == reply["input_tokens"] + reply["output_tokens"], f"{name} disagrees with its count of tokens.")
    for odds in reply["probabilities"].values():
        require(isclose(sum(odds.values()), 1, abs_tol=1e-6), f"{name} has probabilities that do not sum to 1.")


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
    return _plain(sent) == _plain(kept) or (is_choice and plain_text(sent) == plain_text(kept))


def _plain(value: object) -> str:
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
