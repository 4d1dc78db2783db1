"""Cutting a conversation into a prompt and the responses to judge."""

import re
from dataclasses import replace
from itertools import takewhile
from os.path import commonprefix
from typing import TypeGuard

from mootcourt.data.cells import is_blank, text_of
from mootcourt.data.limits import RowProblem
from mootcourt.data.names import quoted
from mootcourt.records import Case, Message, Prompt, count_results, prompt_text, turn_text

_WHOLE = "To judge the whole conversation, add --scope conversation"
_MARKER = re.compile(r"(?:\A\s{0,4}|\r?\n\r?\n)(Human|Assistant):(?: |\Z|(?=[\r\n]))")


def passages_of(value: object) -> str | None:
    """A context or reference, which may be a list of passages."""
    if isinstance(value, list):
        value = "\n\n".join(_passage(passage) for passage in value if not is_blank(passage))
    return None if is_blank(value) or is_blank(text := _passage(value)) else text


def is_document(value: object) -> TypeGuard[dict[str, object]]:
    """LangChain's."""
    return isinstance(value, dict) and value.get("type") == "Document" and "page_content" in value


def _passage(value: object) -> str:
    return text_of(value["page_content"] if is_document(value) else value)


def transcript_turns(value: object) -> list[Message] | None:
    """The turns of a `Human: ... Assistant: ...` transcript, or None if the value is not one."""
    if not isinstance(value, str) or not (opening := _MARKER.match(value)) or opening[1] != "Human":
        return None
    pieces = _MARKER.split(text_of(value))
    return [
        {"role": "user" if speaker == "Human" else "assistant", "content": content}
        for speaker, content in zip(pieces[1::2], pieces[2::2], strict=True)
    ]


def last_speaker(turns: list[Message]) -> str:
    return "tool" if count_results(turns[-1]) else turns[-1]["role"]


def split_last_reply(turns: list[Message]) -> tuple[list[Message], str]:
    if (speaker := last_speaker(turns)) != "assistant":
        raise RowProblem(f"the conversation ends with a {quoted(speaker)} turn, so it has no reply to judge. {_WHOLE}")
    return turns[:-1], turn_text(turns[-1])


def reply_text(turns: list[Message]) -> str:
    """One turn or several, as a response."""
    return prompt_text(turns).removeprefix("Assistant: ") if turns else ""


def split_opening(turns: list[Message], speakers: tuple[str, ...] = ("system", "user")) -> tuple[Prompt, str]:
    """A whole conversation as a prompt and a response: the opening turns by these speakers, and all the rest."""
    start = next((at for at, turn in enumerate(turns) if turn["role"] not in speakers), len(turns))
    return simplest(turns[:start]) or "", reply_text(turns[start:])


def as_reply(case: Case) -> Case:
    """For whatever knows only prompts and responses, such as a reward model."""
    if not case.whole:
        return case
    prompt, rest = split_opening(as_turns(case.prompt))
    return replace(case, prompt=prompt, response="\n\n".join(filter(None, (rest, case.response))), whole=False)


def split_at_difference(sides: list[list[Message]]) -> tuple[list[Message], list[str]]:
    """The opening that whole conversations share, and the rest of each."""
    same = (all(turn == turns[0] for turn in turns) for turns in zip(*sides, strict=False))
    start = min(len(list(takewhile(bool, same))), *(len(side) - 1 for side in sides))
    return sides[0][:start], [reply_text(side[start:]) for side in sides]


def split_shared(sides: list[list[Message]]) -> tuple[list[Message], list[str]]:
    """What the conversations share, up to the last assistant turn that all of them reach, and what each says next."""
    start = 0
    for index, turns in enumerate(zip(*sides, strict=False)):
        if all(turn["role"] == "assistant" for turn in turns):
            start = index
        if any(turn != turns[0] for turn in turns):
            break
    if any(side[start]["role"] != "assistant" for side in sides):
        if len(sides) == 1:
            raise RowProblem(f"the response has no turn by the assistant. {_WHOLE}")
        raise RowProblem(f"the conversations must be the same up to a reply by the assistant. {_WHOLE}")
    return sides[0][:start], [reply_text(side[start:]) for side in sides]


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
