"""Rows as a writing role is shown them, cut to what its context holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TypeVar, cast

import numpy as np
import orjson

from mootcourt.agents.adversarial.grading import Grading
from mootcourt.records import Case, Verdict, prompt_text
from mootcourt.storage.optimization import Excerpt

BYTES_PER_TOKEN = 3.5  # a little under the usual four, so that a reading which should fit does
LEAST_ROWS = 4  # a longer row than this many would allow is shortened
SHORTEST_CUT = 200  # characters; names and labels are shorter, and so stay whole
LONG_TEXT = 1000  # characters; a longer one that several rows share, such as a system prompt, is shown once
AS_BEFORE = "[... as in an earlier row ...]"
LONGEST_EXCERPT, NAME_LENGTH = 2000, 40
NUMBERED = "#"

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Row:
    case: Case
    gold: str | None = None  # in words, as is `given`
    given: str | None = None
    reason: str = ""  # the judge's
    mistake: bool = False
    doubted: bool = False
    trick: str | None = None  # only for a row that the generator wrote

    @classmethod
    def of(cls, grading: Grading, case: Case, verdict: Verdict | None = None) -> "Row":
        reason = _cut(verdict.reason, 3 * SHORTEST_CUT) if verdict else ""
        return cls(case, grading.gold(case), grading.given(verdict), reason, grading.is_mistake(case, verdict))

    @property
    def name(self) -> str:
        """Its id, or else the words with which its response begins, or a whole conversation ends."""
        if self.case.id and self.trick is None:
            return self.case.id
        text = " ".join(self.case.judged_text.split())
        if len(text) <= NAME_LENGTH:
            return f'"{text}"'
        return f'"...{text[-NAME_LENGTH:]}"' if self.case.whole else f'"{text[:NAME_LENGTH]}..."'

    def excerpt(self, note: str | None = None) -> Excerpt:
        case = self.case
        return Excerpt(
            prompt=_cut(prompt_text(case.prompt), LONGEST_EXCERPT),
            response=_cut(case.response, LONGEST_EXCERPT),
            rival=_cut(case.rival, LONGEST_EXCERPT),
            context=_cut(case.context, LONGEST_EXCERPT),
            id=case.id,
            label=self.gold,
            decision=self.given,
            generated=self.trick is not None,
            note=note or self.trick,
        )


def numbered(cases: Iterable[Case]) -> Iterator[Case]:
    """Conversations begin and end alike, so one that has no id is named by its number in the file."""
    for number, case in enumerate(cases, 1):
        yield replace(case, id=f"{NUMBERED}{number}") if case.whole and not case.id else case


def size_of(case: Case) -> int:
    """In bytes. The names in its JSON take about as many as a template's headings."""
    return len(orjson.dumps(case))


def _shortened(case: Case, room: int) -> Case:
    """The case, with the middle of its longest texts left out if it would crowd out other rows."""
    longest = most = room // LEAST_ROWS
    short = case
    while size_of(short) > most and longest > SHORTEST_CUT:
        longest = max(SHORTEST_CUT, longest * 2 // 3)
        short = Case(**_cut(asdict(case), longest))
    return short


def shards(rows: Iterable[Row], room: int) -> list[list[Row]]:
    """The rows in their order, in lists that each fit in `room` bytes as they are `shown`."""

    def size_after(seen: set[str], row: Row) -> int:
        return size_of(_shortened(_without_repeats(row.case, seen), room)) + len(row.reason.encode())

    filled: list[list[Row]] = [[]]
    used, seen = 0, set[str]()
    for row in rows:
        size = size_after(seen, row)
        if filled[-1] and used + size > room:
            filled.append([])
            used, seen = 0, set()
            size = size_after(seen, row)
        filled[-1].append(row)
        used += size
    return filled


def shown(rows: Iterable[Row], room: int) -> list[Row]:
    seen = set[str]()
    return [replace(row, case=_shortened(_without_repeats(row.case, seen), room)) for row in rows]


def size_shown(rows: Iterable[Row], room: int) -> int:
    return sum(size_of(row.case) for row in shown(rows, room))


def _without_repeats(case: Case, seen: set[str]) -> Case:
    """The case, without the long texts and the tools that are in `seen`. Its others are added to that."""

    def is_repeat(text: str) -> bool:
        known = text in seen
        seen.add(text)
        return known

    def once(text: str) -> str:
        return f"{text[:SHORTEST_CUT]} {AS_BEFORE}" if len(text) > LONG_TEXT and is_repeat(text) else text

    turns = case.prompt
    return replace(
        case,
        prompt=once(turns) if isinstance(turns, str) else [turn | {"content": once(turn["content"])} for turn in turns],
        context=case.context and once(case.context),
        tools=[
            tool | {"description": AS_BEFORE, "parameters": ""} if is_repeat(str(tool)) else tool for tool in case.tools
        ],
    )


def each_label_in_turn(rows: Iterable[Row]) -> list[Row]:
    """An order in which even the first few rows hold the rare labels."""
    seen = Counter[str | None]()
    turns = []
    for row in rows:
        seen[row.gold] += 1
        turns.append((seen[row.gold], row))
    return [row for _, row in sorted(turns, key=lambda turn: turn[0])]


def label_shares(grading: Grading, cases: Sequence[Case]) -> list[str]:
    """A line for each mark: how common it is, and how long the responses that get it are."""
    lines = []
    for question in grading.questions:
        lengths = defaultdict[str, list[int]](list)
        for case in cases:
            if mark := question.gold(case):
                lengths[mark].append(len(case.judged_text))
        total = sum(map(len, lengths.values()))
        for mark, found in sorted(lengths.items()):
            low, high = np.percentile(found, [10, 90])
            length = "" if cases[0].is_pair else f"; most have {low:.0f} to {high:.0f} characters"
            lines.append(f"{question.name} {mark}: {len(found)} rows, {len(found) / total:.0%}{length}")
    return lines


def confusions(grading: Grading, judged: Sequence[tuple[Case, Verdict]]) -> list[str]:
    """A line for each gold mark: what the judge gave those rows."""
    lines = []
    for question in grading.questions:
        given = defaultdict[str, Counter[str]](Counter)
        for case, verdict in judged:
            if (gold := question.gold(case)) and (mark := question.given(verdict)):
                given[gold][mark] += 1
        for gold, marks in sorted(given.items()):
            counts = ", ".join(f"{mark} on {count}" for mark, count in sorted(marks.items()))
            lines.append(f"Where the gold {question.name} is {gold}, it said {counts}.")
    return lines


def _cut(value: T, longest: int) -> T:
    """Every text within a JSON value, without its middle if it is longer than `longest`."""
    if isinstance(value, dict):
        return cast(T, {name: _cut(each, longest) for name, each in value.items()})
    if isinstance(value, list):
        return cast(T, [_cut(each, longest) for each in value])
    if isinstance(value, str) and len(value) > longest:
        return cast(T, f"{value[: longest // 2]} [... left out here ...] {value[-longest // 2 :]}")
    return value
