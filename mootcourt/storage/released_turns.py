"""Cases as format 0002 stored them: a turn's tool calls were JSON on its last line, and tools were not kept."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import orjson

from mootcourt.data.limits import RowProblem
from mootcourt.data.messages import turns_of
from mootcourt.records import Case, turn_text


def as_read_today(case: Case) -> Case:
    """The case that its row gives now, but for its tools. Results had no ids, so they join their calls in order."""
    with suppress(RowProblem):
        prompt = case.prompt
        if not isinstance(prompt, str):
            prompt = turns_of([_with_calls(turn["role"], turn["content"]) for turn in prompt]) or prompt
        return replace(case, prompt=prompt, response=_reply(case.response), rival=case.rival and _reply(case.rival))
    return case


def _reply(text: str) -> str:
    turn = _with_calls("assistant", text)
    return turn_text(turns[0]) if "tool_calls" in turn and (turns := turns_of([turn])) else text


def _with_calls(role: str, text: str) -> Mapping[str, object]:
    words, _, last_line = text.rpartition("\n")
    with suppress(orjson.JSONDecodeError):
        given = orjson.loads(last_line)
        calls = given if isinstance(given, list) else [given]
        if (
            role == "assistant"
            and calls
            and all(isinstance(call, dict) and call.keys() & {"function", "name"} for call in calls)
        ):
            return {"role": role, "content": words, "tool_calls": calls}
    return {"role": role, "content": text}
