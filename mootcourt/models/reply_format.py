"""Tell a chat model what shape its reply must have: in words, and as a JSON schema."""

from functools import lru_cache

from pydantic import JsonValue

from mootcourt.records import Field, Message, Request, Shape

LONGEST_LIST = 5  # held to a schema with no bound, a small model may never close the list
BYTES_PER_TOKEN = 4  # of UTF-8: about right for English, and for Chinese at three bytes a character


def final_messages(request: Request) -> list[Message]:
    """The messages exactly as a chat model gets them. The format joins the unchanging start, which servers cache."""
    if request.shape is None:
        return request.messages
    first, *rest = request.messages
    parts = (first["content"], _instruction(request.shape))
    content = "\n\n".join(parts if first["role"] == "system" else reversed(parts))
    return [{"role": first["role"], "content": content}, *rest]


def estimate_input_tokens(request: Request) -> int:
    return sum(len(turn["content"].encode()) for turn in final_messages(request)) // BYTES_PER_TOKEN


@lru_cache(maxsize=256)
def json_schema(shape: Shape) -> dict[str, JsonValue]:
    """A strict schema: every property is required, and no other is allowed."""
    properties: dict[str, JsonValue] = {field.name: _property(field) for field in shape.fields}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@lru_cache(maxsize=256)
def _instruction(shape: Shape) -> str:
    lines = [f'- "{field.name}" ({_kind(field)}): {field.ask}' for field in shape.fields]
    return "\n".join(["Reply with one JSON object and nothing else. Its keys, in this order:", *lines])


def _kind(field: Field) -> str:
    if field.kind != "choice":
        return "a string" if field.kind == "text" else "a list of strings"
    # `ask` may be a yes-or-no question, so say which choice stands for which answer.
    meanings = zip(field.choices, field.spoken or field.choices, strict=True)
    return " or ".join(f'"{choice}"' + ("" if said == choice else f" for {said}") for choice, said in meanings)


def _property(field: Field) -> dict[str, JsonValue]:
    if field.kind == "list":
        return {"type": "array", "items": {"type": "string"}, "maxItems": LONGEST_LIST}
    return {"type": "string", "enum": list(field.choices)} if field.choices else {"type": "string"}
