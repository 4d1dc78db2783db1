"""Turns, with their tool calls."""

from collections.abc import Iterator
from typing import NotRequired

from typing_extensions import TypedDict  # pydantic reads judge files, and needs this one before Python 3.12


class Tool(TypedDict):
    name: str
    description: str
    parameters: str  # a JSON schema


class ToolCall(TypedDict):
    name: str
    arguments: str
    result: NotRequired[str]  # absent if the call was never answered
    failed: NotRequired[bool]


class Message(TypedDict):
    role: str
    content: str
    calls: NotRequired[list[ToolCall]]  # only in a user's conversations, never in a request to a model


Prompt = str | list[Message]


def numbered_turns(turns: list[Message]) -> Iterator[tuple[int, Message]]:
    """Each turn with the number that a judge cites. The results of its calls take the next numbers, as in a file."""
    number = 1
    for turn in turns:
        yield number, turn
        number += 1 + count_results(turn)


def count_results(turn: Message) -> int:
    return sum("result" in call for call in turn.get("calls", ()))


def turn_text(turn: Message) -> str:
    """What was said, then each tool call with its result."""
    lines = [turn["content"]] if turn["content"] else []
    for call in turn.get("calls", ()):
        lines.append(f"Tool call: {call['name']}({call['arguments']})")
        if "result" in call:
            lines.append(f"Tool {'error' if call.get('failed') else 'result'}: {call['result']}")
    return "\n".join(lines)


def prompt_text(prompt: Prompt) -> str:
    """A prompt as a reader sees it. A conversation of one user turn reads the same as that text alone."""
    if isinstance(prompt, str):
        return prompt
    if len(prompt) == 1 and prompt[0]["role"] == "user":
        return prompt[0]["content"]
    return "\n\n".join(f"{turn['role'].capitalize()}: {turn_text(turn)}" for turn in prompt)
