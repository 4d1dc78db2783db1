"""Tell a chat model what shape its reply must have: in words, and as a JSON schema."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from pydantic import JsonValue

from mootcourt.records import Field, Message, Request, Shape

LONGEST_LIST = 5  # held to a schema with no bound, a small model may never close the list
BYTES_PER_TOKEN = 4  # of UTF-8: about right for English, and for Chinese at three bytes a character
_KINDS = {"text": "a string", "list": "a list of strings", "number": "a whole number", "objects": "a list of objects"}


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
    return _object(shape.fields)


@lru_cache(maxsize=256)
def _instruction(shape: Shape) -> str:
    return "\n".join(["Reply with one JSON object and nothing else. Its keys, in this order:", *_lines(shape.fields)])


def _lines(fields: Sequence[Field], indent: str = "") -> Iterator[str]:
    for field in fields:
        yield f'{indent}- "{field.name}" ({_kind(field)}): {field.ask}'
        yield from _lines(field.fields, indent + "  ")


def _kind(field: Field) -> str:
    if field.kind != "choice":
        return _KINDS[field.kind] + (f" up to {field.most}" if field.kind == "number" and field.most else "")
    # `ask` may be a yes-or-no question, so say which choice stands for which answer.
    meanings = zip(field.choices, field.spoken or field.choices, strict=True)
    return " or ".join(f'"{choice}"' + ("" if said == choice else f" for {said}") for choice, said in meanings)


def _object(fields: Sequence[Field]) -> dict[str, JsonValue]:
    properties: dict[str, JsonValue] = {field.name: _property(field) for field in fields}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _property(field: Field) -> dict[str, JsonValue]:
    if field.kind in ("list", "objects"):
        items: JsonValue = _object(field.fields) if field.fields else {"type": "string"}
        return {"type": "array", "items": items, "maxItems": field.most or LONGEST_LIST}
    if field.kind == "number":
        return {"type": "integer"}  # some servers refuse a schema with a minimum or a maximum
    return {"type": "string", "enum": list(field.choices)} if field.choices else {"type": "string"}
