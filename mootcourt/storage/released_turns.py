"""Finding the rows that the first release's reviews belong to, where those rows now read differently.

That release flattened turns into text: a tool call became a line of JSON, a result a turn with no id, and tool
definitions were dropped. A review is stored under a hash of its row's text, so such a row now has another hash.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from mootcourt.data.cells import from_text
from mootcourt.data.limits import RowProblem
from mootcourt.data.messages import Item, is_reply, spelled_turns_of, turns_of
from mootcourt.data.turns import reply_text, simplest
from mootcourt.records import Case, content_hash, prompt_text

_NEXT_TURN = re.compile(r"\n\n(Assistant|User|Tool): ")  # in a response of several turns
_RESULT = re.compile(r"^Tool (?:result|error): ", re.MULTILINE)
_PARTS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "reasoning")


def rows_reviewed(reviewed: Iterable[Case], rows: Iterable[Case]) -> Iterator[tuple[int, Case, str]]:
    """The position of each row that one of the `reviewed` cases was read from, the row, and that case's hash."""
    earlier = defaultdict[str, dict[str, Case]](dict)
    for case in reviewed:
        today = _as_read_today(case)
        earlier[_in_any_order(today)][case.identity()] = today
    alike = defaultdict[str, list[tuple[int, Case]]](list)
    for position, row in enumerate(rows if earlier else ()):
        if (key := _in_any_order(row)) in earlier:
            alike[key].append((position, row))
    for key, found in alike.items():
        # Rows may differ only in which call got which result. Then none but the one in the stored order is certain.
        is_only_one = len(earlier[key]) == len({_without_tools(row) for _, row in found}) == 1
        for hashed, today in earlier[key].items():
            for position, row in found:
                if row.identity() != hashed and (is_only_one or _without_tools(row) == today.identity()):
                    yield position, row, hashed


def _without_tools(case: Case) -> str:
    return replace(case, tools=[]).identity()


def _in_any_order(case: Case) -> str:
    """A name for the case that does not depend on which call each result answers, or on whether it is an error."""
    texts = (prompt_text(case.prompt), case.response, case.rival or "")
    lines = [sorted(_RESULT.sub("", text).split("\n")) if _RESULT.search(text) else text for text in texts]
    return content_hash([lines, case.is_pair, case.context, case.reference, case.extra, case.whole])


def _as_read_today(case: Case) -> Case:
    """But for its tools, and with results that join their calls in order."""
    with suppress(RowProblem):
        prompt = case.prompt
        if not isinstance(prompt, str):
            prompt = simplest(turns_of([_message(turn["role"], turn["content"]) for turn in prompt]) or prompt)
        rival, reference = (text and _response(text) for text in (case.rival, case.reference))
        return replace(case, prompt=prompt, response=_response(case.response), rival=rival, reference=reference)
    return case


def _response(text: str) -> str:
    if is_reply(text):
        return reply_text(spelled_turns_of(text) or [])
    pieces = _NEXT_TURN.split(text)
    speakers = ["assistant", *map(str.lower, pieces[1::2])]
    return reply_text(turns_of(list(map(_message, speakers, pieces[::2]))) or [])


def _message(role: str, text: str) -> Item:
    """The message that was flattened into this text."""
    lines, calls = text.split("\n"), from_text(text.rpartition("\n")[2])
    calls = calls if isinstance(calls, list) else [calls]
    if role == "assistant" and calls and all(map(_is_call, calls)):
        lines.pop()
    else:
        calls = []
    parts: list[object] = []
    for are_parts, stretch in groupby(lines, _is_part):
        alike = list(stretch)
        parts += map(from_text, alike) if are_parts else [{"type": "text", "text": "\n".join(alike)}]
    return {"role": role, "content": parts, "tool_calls": calls}


def _is_part(line: str) -> bool:
    return isinstance(part := from_text(line), dict) and part.get("type") in _PARTS


def _is_call(value: object) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"function", "name"}) and value.get("type") not in _PARTS
