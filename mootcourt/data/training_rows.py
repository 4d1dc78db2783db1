"""Rows as trainers take them: the prompt that a policy sees, and TRL's and LLaMA-Factory's columns."""

from collections.abc import Iterator

from mootcourt.data.turns import as_turns
from mootcourt.records import Case, Group, Message, ToolCall, prompt_text, turn_text

_SHAREGPT_ROLES = {"user": "human", "assistant": "gpt", "tool": "observation"}


def policy_turns(row: Case | Group) -> list[Message]:
    """The context joins the last turn, or a policy would learn to state what it was never told."""
    *earlier, last = _plain_turns(as_turns(row.prompt))
    if not row.context:
        return [*earlier, last]
    return [*earlier, {"role": last["role"], "content": f"{row.context}\n\n{last['content']}".rstrip()}]


def _plain_turns(turns: list[Message]) -> Iterator[Message]:
    """Chat templates read only a role and a text, so calls join the text, and each result is a turn."""
    for turn in turns:
        calls = turn.get("calls", [])
        asked = [ToolCall(name=call["name"], arguments=call["arguments"]) for call in calls]
        yield {"role": turn["role"], "content": turn_text({**turn, "calls": asked})}
        yield from (Message(role="tool", content=call["result"]) for call in calls if "result" in call)


def plain_prompt(turns: list[Message]) -> str:
    """For a base model, which has no chat template. A trainer joins the response on with nothing between."""
    return prompt_text(turns) + "\n"


def training_row(
    style: str, turns: list[Message], responses: dict[str, str], label: bool | None = None
) -> dict[str, object]:
    """`responses` holds `chosen` and `rejected`, or one `completion`. With a `label` it is a KTO row."""
    if style == "llama-factory":
        return _sharegpt_row(turns, responses, label)
    row: dict[str, object]
    if style == "trl-plain":
        row = {"prompt": plain_prompt(turns), **responses}
    else:
        row = {"prompt": turns, **{name: [{"role": "assistant", "content": text}] for name, text in responses.items()}}
    return row if label is None else {**row, "label": label}


def dataset_info(file_name: str, kind: str) -> dict[str, object]:
    """The file's entry in LLaMA-Factory's dataset_info.json."""
    own = {"preference": ("chosen", "rejected"), "kto": ("kto_tag",), "sft": ()}[kind]
    columns = {"messages": "conversations", **{name: name for name in own}}
    return {"file_name": file_name, "formatting": "sharegpt", "ranking": kind == "preference", "columns": columns}


def _sharegpt_row(turns: list[Message], responses: dict[str, str], label: bool | None) -> dict[str, object]:
    said = [{"from": _SHAREGPT_ROLES.get(turn["role"], turn["role"]), "value": turn["content"]} for turn in turns]
    replies = {name: {"from": "gpt", "value": text} for name, text in responses.items()}
    if "completion" not in replies:
        return {"conversations": said, **replies}
    row: dict[str, object] = {"conversations": [*said, replies["completion"]]}
    return row if label is None else {**row, "kto_tag": label}
