"""Cells as text and as conversations: OpenAI messages, ShareGPT turns and HH-RLHF transcripts."""

import re
from os.path import commonprefix
from typing import Any

from mootcourt.data.cells import UnsavedFormula, from_text, is_blank, to_text
from mootcourt.data.limits import RowProblem
from mootcourt.data.names import quoted
from mootcourt.records import Message, Prompt, prompt_text

_SPEAKERS = {
    "human": "user",
    "prompter": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bot": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "function_call": "assistant",
    "observation": "tool",
    "function": "tool",
    "developer": "system",
}
_MARKER = re.compile(r"(?:\A\s{0,4}|\r?\n\r?\n)(Human|Assistant):(?: |\Z|(?=[\r\n]))")


def text_of(value: Any) -> str:
    """A cell as the text that a model will see."""
    if isinstance(value, UnsavedFormula):
        raise value.refusal()
    text = to_text(value) if not isinstance(value, bytes) else value.decode(errors="surrogateescape")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise RowProblem(f"the text holds a broken character, {text[error.start]!r}") from None
    return text


def id_of(value: Any) -> str:
    """pandas turns whole numbers into floats where their column has a gap."""
    return text_of(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def passages_of(value: Any) -> str | None:
    """A context or reference, which may be a list of passages."""
    if isinstance(value, list):
        value = "\n\n".join(text_of(passage) for passage in value if not is_blank(passage))
    return None if is_blank(value) else text_of(value)


def is_turn(value: Any) -> bool:
    return isinstance(value, dict) and (
        ("role" in value and ("content" in value or "tool_calls" in value)) or ("from" in value and "value" in value)
    )


def turns_of(value: Any) -> list[Message] | None:
    """The conversation in a cell, or None if it holds something else."""
    if isinstance(value, dict):
        value = [value] if is_turn(value) else value.get("messages")
    if not isinstance(value, list) or not any(map(is_turn, value)):
        return None
    return [_turn(item) for item in value]


def spelled_turns_of(value: Any) -> list[Message] | None:
    """The same, where the conversation may be spelled out as text, as it is in a CSV cell."""
    if isinstance(value, str):
        return turns_of(from_text(value)) if value.startswith(("[", "{")) else None
    return turns_of(value)


def _turn(item: Any) -> Message:
    speaker = item.get("role") or item.get("from") if isinstance(item, dict) else None
    if not isinstance(speaker, str):
        raise RowProblem(f"a turn of the conversation has no role: {quoted(item)}")
    content = item.get("content")
    if content is None:
        content = item.get("value", item.get("refusal"))
    parts = [_part(part) for part in content] if isinstance(content, list) else [text_of(content)]
    if calls := item.get("tool_calls") or item.get("function_call"):
        parts.append(text_of(calls))
    speaker = text_of(speaker).strip().lower()
    return {"role": _SPEAKERS.get(speaker, speaker), "content": "\n".join(filter(None, parts))}


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return text_of(part)
    if (text := part.get("text")) is not None or (text := part.get("refusal")) is not None:
        return text_of(text)
    if re.search("image|audio|video|file|document", str(part.get("type"))):
        raise RowProblem(f"a message has a part of type {quoted(part['type'])}, and a judge reads only text")
    return text_of(part)


def transcript_turns(value: Any) -> list[Message] | None:
    """The turns of a `Human: ... Assistant: ...` transcript, or None if the value is not one."""
    if not isinstance(value, str) or not (opening := _MARKER.match(value)) or opening[1] != "Human":
        return None
    pieces = _MARKER.split(text_of(value))
    return [
        {"role": "user" if speaker == "Human" else "assistant", "content": content}
        for speaker, content in zip(pieces[1::2], pieces[2::2], strict=True)
    ]


def split_last_reply(turns: list[Message]) -> tuple[list[Message], str]:
    if turns[-1]["role"] != "assistant":
        raise RowProblem(f"the conversation ends with a {quoted(turns[-1]['role'])} turn, so it has no reply to judge")
    return turns[:-1], turns[-1]["content"]


def split_shared(sides: list[list[Message]]) -> tuple[list[Message], list[str]]:
    """What the conversations share, up to the last assistant turn that all of them reach, and what each says next."""
    start = 0
    for index, turns in enumerate(zip(*sides, strict=False)):
        if all(turn["role"] == "assistant" for turn in turns):
            start = index
        if any(turn != turns[0] for turn in turns):
            break
    if any(side[start]["role"] != "assistant" for side in sides):
        raise RowProblem("the conversations must be the same up to a reply by the assistant")
    rests = [side[start:] for side in sides]
    return sides[0][:start], [prompt_text(rest).removeprefix("Assistant: ") for rest in rests]


def split_common_start(texts: list[str]) -> tuple[str, list[str]]:
    """TRL's implicit prompt: the whole words, or Chinese clauses, with which every text begins."""
    shared = re.match(r".*[\s，。？！：]", commonprefix(texts), re.DOTALL)  # noqa: RUF071 (text, not paths)
    start = shared.end() if shared else 0
    return texts[0][:start].rstrip(), [text[start:] for text in texts]


def simplest(turns: list[Message]) -> Prompt:
    """One user turn is just its text, so that a prompt is the same in every shape."""
    return turns[0]["content"] if len(turns) == 1 and turns[0]["role"] == "user" else turns


def as_turns(prompt: Prompt) -> list[Message]:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
