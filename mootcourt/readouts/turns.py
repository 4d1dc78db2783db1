"""A conversation's turns, numbered as the judge saw them."""

from dataclasses import dataclass
from itertools import count

from mootcourt.records import Message, ToolCall, numbered_turns


@dataclass(frozen=True, slots=True)
class ShownTurn:
    role: str
    content: str
    numbers: list[int]  # its own, and then those of its calls' results
    calls: list[tuple[ToolCall, int | None]]  # each with its result's number


def shown_turns(turns: list[Message]) -> list[ShownTurn]:
    shown = []
    for own, turn in numbered_turns(turns):
        results = count(own + 1)
        calls = [(call, next(results) if "result" in call else None) for call in turn.get("calls", ())]
        shown.append(ShownTurn(turn["role"], turn["content"], [own, *(at for _, at in calls if at)], calls))
    return shown
