"""Conversations as SDKs and trace stores spell them, read into turns that keep each tool result with its call."""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import cast

from mootcourt.data.cells import from_text, is_blank, text_of
from mootcourt.data.limits import MAX_CALLS, RowProblem
from mootcourt.data.names import quoted
from mootcourt.records import Message, Tool, ToolCall

Item = Mapping[str, object]  # one message, or one part of a message

_SPEAKERS = {
    **dict.fromkeys(("human", "prompter", "customer", "client"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bot", "ai", "model", "agent", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "function"), "tool"),
    "developer": "system",
}
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function", "AIMessageChunk")
_CALLS = ("function_call", "custom_tool_call", "tool_call")  # the types of the Responses API and OpenTelemetry
_RESULTS = ("function_call_output", "custom_tool_call_output", "tool_call_response")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")  # private to the model, and often encrypted
_MEDIA = ("image", "audio", "video", "file", "document", "blob", "uri")


def is_turn(value: object) -> bool:
    item = _unwrapped(value)
    if "role" in item:
        return any(key in item for key in ("content", "tool_calls", "function_call", "parts"))
    if item.get("type") in _LANGCHAIN_TYPES:
        return "content" in item
    return ("from" in item and "value" in item) or (item.get("type") in (*_CALLS, *_RESULTS) and "call_id" in item)


def turns_of(value: object) -> list[Message] | None:
    """The conversation in a value, or None if it holds something else."""
    if (items := _items_in(value)) is None:
        return None
    turns = _paired([message for item in items for message in _as_openai(item)])
    request = _holder(_object(value))
    system = first_of(request, "system", "instructions") if request.keys() & {"messages", "input"} else None
    return (turns or None) if is_blank(system) else [Message(role="system", content=content_text(system)), *turns]


def spelled_turns_of(value: object) -> list[Message] | None:
    """The same, where the conversation may be spelled out as text, as it is in a CSV cell."""
    return turns_of(from_text(value))


def is_reply(value: object) -> bool:
    """Whether a response is an assistant's message, and not text that happens to be JSON."""
    if isinstance(parsed := from_text(value), str) or not (items := _items_in(parsed)):
        return False
    first = next((item for item in map(_unwrapped, items) if item.get("type") not in _THOUGHTS), {})
    return _speaker(first) == "assistant" or first.get("type") in _CALLS


def tools_of(value: object) -> list[Tool]:
    """Tool definitions: a list of them, or those in a request."""
    value = from_text(value)
    if isinstance(value, dict):
        value = first_of(_holder(value), "tools", "functions")
    tools = []
    for given in map(from_text, value if isinstance(value, list) else ()):
        tool = _object(_object(given).get("function") or given)
        name = first_of(tool, "name", "type") if tool else given
        schema = first_of(tool, "parameters", "input_schema", "inputSchema")
        tools.append(Tool(name=text_of(name), description=text_of(tool.get("description")), parameters=_json(schema)))
    return tools


def content_text(content: object) -> str:
    """A message's content, which may be a list of parts."""
    return "\n".join(filter(None, map(_part_text, content))) if isinstance(content, list) else text_of(content)


def first_of(item: Item, *keys: str) -> object:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _object(value: object) -> Item:
    return value if isinstance(value, dict) else {}


def _json(value: object) -> str:
    """The same text, whether it came as an object or as JSON with any spacing."""
    parsed = from_text(value)
    # JSON is read with 64-bit numbers, so a longer one stays as it was written.
    exact = not isinstance(value, str) or "".join(text_of(parsed).split()) == "".join(value.split())
    return text_of(parsed if exact else value)


def _holder(value: Item) -> Item:
    """Langfuse records a function's arguments under `kwargs`."""
    return _object(value.get("kwargs")) if value.keys() == {"args", "kwargs"} else value


def _items_in(value: object) -> list[object] | None:
    """The messages in a list, a request, a reply or an agent's state."""
    if isinstance(value, list):
        if len(value) == 1 and isinstance(value[0], list):  # LangChain's batch of one
            return _items_in(value[0])
        return value if any(map(is_turn, value)) else None
    if not isinstance(value, dict):
        return None
    if is_turn(value):
        return [value]
    for key in ("choices", "generations"):
        if isinstance(replies := value.get(key), list) and len(replies) == 1:
            only = replies[0][0] if isinstance(replies[0], list) and len(replies[0]) == 1 else replies[0]
            return _items_in(_object(only).get("message"))
    inner = (_items_in(_holder(value).get(key)) for key in ("messages", "output", "input", "message"))
    return next(filter(None, inner), None)


def _unwrapped(value: object) -> Item:
    """LangChain's `dumpd` and `messages_to_dict` each wrap a message."""
    item = _object(value)
    if "lc" in item and isinstance(path := item.get("id"), list) and path:
        return {"type": str(path[-1]).removesuffix("Message").lower(), **_object(item.get("kwargs"))}
    return {"type": item["type"], **_object(item["data"])} if item.keys() == {"type", "data"} else item


def _speaker(item: Item) -> str:
    named = text_of(first_of(item, "role", "from") or (item.get("type") if is_turn(item) else None))
    named = unicodedata.normalize("NFKC", named).strip(" \t\r\n.:").lower()
    return _SPEAKERS.get(named, "assistant" if named == "aimessagechunk" else named)


def _as_openai(value: object) -> Iterator[Item]:
    """One message of any shape as OpenAI's chat messages. A failed result has `status` set to error."""
    item = _unwrapped(value)
    kind, content = item.get("type"), first_of(item, "content", "parts", "value", "refusal")
    parts = [_object(part) for part in content] if isinstance(content, list) else []
    if kind in _THOUGHTS:
        return
    if kind in _CALLS:
        yield {"role": "assistant", "tool_calls": [item], "joins": True}
    elif kind in _RESULTS:
        yield _result(item)
    elif not is_turn(item) and "role" not in item:
        if not str(kind).endswith("_call"):
            raise RowProblem(f"a turn of the conversation has no role: {quoted(value)}")
        # A tool that the provider ran, such as a web search.
        yield {"role": "assistant", "tool_calls": [{"name": kind, "arguments": dict(item)}], "joins": True}
    elif any(part.get("type") in ("tool_use", "tool_result") for part in parts):
        yield from _converted(item, parts)
    elif first_of(item, "role", "from") == "function_call":  # ShareGPT
        calls = from_text(content)
        yield {"role": "assistant", "tool_calls": calls if isinstance(calls, list) else [calls]}
    else:
        yield from (_result(part) for part in parts if part.get("type") in _RESULTS)
        calls = _calls_in(item) or [part for part in parts if part.get("type") in _CALLS]
        if parts and isinstance(content, list):
            content = [part for part in content if _object(part).get("type") not in (*_CALLS, *_RESULTS)]
        if content or calls or not parts:
            yield {**item, "role": _speaker(item), "content": content, "tool_calls": calls}


def _converted(item: Item, parts: list[Item]) -> Iterator[Item]:
    """Anthropic's blocks, by LangChain's converter. It forgets which results were errors, so that is put back."""
    from langchain_core.messages import convert_to_openai_messages

    failed = [part.get("tool_use_id") for part in parts if part.get("is_error")]
    blocks = [{"content": "", **part} if part.get("type") == "tool_result" else part for part in parts if part]
    try:
        messages = convert_to_openai_messages([{"role": _speaker(item), "content": blocks}])
    except (ValueError, KeyError, TypeError, NotImplementedError) as error:
        raise RowProblem(f"a message cannot be read: {str(error).splitlines()[0]:.200}") from None
    for message in messages:
        yield (
            message | {"status": "error"}
            if "tool_call_id" in message and message["tool_call_id"] in failed
            else message
        )


def _calls_in(item: Item) -> list[object]:
    given = (from_text(item.get(key)) for key in ("tool_calls", "invalid_tool_calls", "function_call", "calls"))
    calls = [call for each in given if not is_blank(each) for call in (each if isinstance(each, list) else [each])]
    return calls or (_calls_in(_object(item["additional_kwargs"])) if "additional_kwargs" in item else [])


def _result(item: Item) -> Item:
    content = first_of(item, "output", "response", "result")
    return {**item, "role": "tool", "tool_call_id": first_of(item, "call_id", "id"), "content": content}


def _paired(messages: list[Item]) -> list[Message]:
    """A result joins the waiting call with its id, or else its name. If there is none, it stays a turn."""
    turns: list[Message] = []
    waiting: dict[str, list[ToolCall]] = {}  # by id, in order
    asked_in: dict[str, int] = {}  # the turn that last used each id
    for message in messages:
        role, content = _speaker(message), message.get("content")
        if role == "tool":
            content = _result_text(content)
            if call := _take_call(waiting, text_of(message.get("tool_call_id")), message.get("name"), turns):
                call["result"] = content
                if message.get("status") == "error" or message.get("is_error") is True:
                    call["failed"] = True
                continue
        last = turns[-1] if turns else None
        answered = last is None or any("result" in call for call in last.get("calls", [])[:1])
        if not (message.get("joins") and last and last["role"] == role and not answered):
            turns.append(Message(role=role, content=content_text(content)))
        for given in cast(list[object], message.get("tool_calls") or []):
            turns[-1].setdefault("calls", []).append(call := _call(given))
            if call_id := text_of(first_of(_object(given), "call_id", "id")):
                # Some servers use an id again. Within a turn results come in order; an earlier turn's call is stale.
                if asked_in.get(call_id) != len(turns):
                    asked_in[call_id], waiting[call_id] = len(turns), []
                waiting[call_id].append(call)
            if len(turns[-1]["calls"]) > MAX_CALLS:
                raise RowProblem(f"one turn has more tool calls than the limit of {MAX_CALLS:,}")
    return turns


def _take_call(waiting: dict[str, list[ToolCall]], call_id: str, name: object, turns: list[Message]) -> ToolCall | None:
    if calls := waiting.get(call_id):
        return calls.pop(0)
    if not turns or (call_id and waiting):
        return None
    open_calls = (call for call in turns[-1].get("calls", ()) if "result" not in call)
    return next((call for call in open_calls if is_blank(name) or call["name"] == name), None)


def _call(given: object) -> ToolCall:
    if not isinstance(given, dict):
        return ToolCall(name="", arguments=text_of(given))
    called = _object(first_of(given, "function", "custom")) or given
    call = ToolCall(name=text_of(called.get("name")), arguments=_json(first_of(called, "arguments", "args", "input")))
    if given.get("result") is not None:  # as we write it
        call["result"] = text_of(given["result"])
    if given.get("failed"):
        call["failed"] = True
    return call


def _result_text(content: object) -> str:
    """A result may be parts, like any content, or else data."""
    is_parts = isinstance(content, list) and all(_is_part(_object(part)) for part in content)
    return content_text(content) if content and is_parts else text_of(content)


def _is_part(part: Item) -> bool:
    kind = str(part.get("type"))
    return kind.endswith("text") or (
        any(word in kind for word in _MEDIA) and bool(part.keys() & {"source", "image_url"})
    )


def _part_text(part: object) -> str:
    if not isinstance(part, dict):
        return text_of(part)
    kind = str(part.get("type"))
    if kind in _THOUGHTS:
        return ""
    if (text := first_of(part, "text", "refusal", *(["content"] if kind == "text" else []))) is not None:
        return text_of(text)
    if any(word in kind for word in _MEDIA):
        raise RowProblem(f"a message has a part of type {quoted(kind)}, and a judge reads only text")
    return text_of(part)
