"""Read a model's reply. Only its final answer counts: not its reasoning, and nothing that it merely quotes."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import orjson

from mootcourt.records import Field, Message, Shape

MOST_OBJECTS = 100  # whole or broken; each costs a pass over the text

_TAG = "(?:think|thinking|reasoning)"
_REASONING_START = re.compile(rf"\s*<{_TAG}>")
_REASONING_END = re.compile(rf"</{_TAG}>")
_LANDMARK = re.compile(rf'\{{\s*["}}]|</{_TAG}>')
_FENCE = re.compile(r"```(?:json)?", re.IGNORECASE)
_COPIED = "the JSON object was copied from the input; send your own answer, and nothing else"
_decode = json.JSONDecoder(strict=False).raw_decode  # models put raw line breaks in strings


class Unparsable(ValueError):
    """The message says what is wrong, in words that the model can act on in a repair turn."""


def parse_reply(text: str, shape: Shape | None, shown: Sequence[Message] = ()) -> dict[str, Any]:
    """The reply's fields. `shown` is what the model was sent: an object quoted from there is not its answer."""
    if shape is None:
        return {"text": _free_text(text)}
    try:
        answer = orjson.loads(text)
    except orjson.JSONDecodeError:
        answer = None
    copied = _copy_test(shape, shown)
    if not isinstance(answer, dict):
        answer = _final_object(_after_reasoning(text), shape, copied)
    elif copied(text) and not _only_choices(shape):
        raise Unparsable(_COPIED)
    return _fields(answer, shape)


def _copy_test(shape: Shape, shown: Sequence[Message]) -> Callable[[str], bool]:
    """Tells whether an object's source was in the input, where whoever wrote the judged text could plant it."""
    if not any(field.choices for field in shape.fields):
        return lambda source: False  # no verdict is at stake
    inputs = [_squeeze(turn["content"]) for turn in shown if turn["role"] != "assistant" and "{" in turn["content"]]
    return lambda source: any(_squeeze(source) in content for content in inputs)


def _only_choices(shape: Shape) -> bool:
    """An honest answer of this shape may well equal a planted one."""
    return all(field.choices for field in shape.fields)


def _after_reasoning(text: str) -> str:
    if not _REASONING_START.match(text):
        return text
    if end := _REASONING_END.search(text):
        return text[end.end() :]
    raise Unparsable("the reply ended inside its reasoning, with no answer")


def _free_text(text: str) -> str:
    # Some chat templates open the reasoning themselves, so that the reply holds only its end.
    head, end, tail = text.partition("</think>")
    answer = (tail if end and "<think>" not in head else _after_reasoning(text)).strip()
    if not answer:
        raise Unparsable("the reply was empty")
    return answer


def _final_object(text: str, shape: Shape, copied: Callable[[str], bool]) -> dict[str, Any]:
    begin, objects = _objects(text)
    names = {field.name.casefold() for field in shape.fields}
    answers = [found for found in objects if names.intersection(map(str.casefold, found[2]))]
    if not answers:
        raise Unparsable("the reply held no complete JSON object with the keys asked for")
    start, end, last = answers[-1]
    if _only_choices(shape):
        if not _blank(text[begin:start] + text[end:]) and copied(text[start:end]):
            raise Unparsable(_COPIED)
    elif answers := [found for found in answers if not copied(text[found[0] : found[1]])]:
        start, end, last = answers[-1]
    else:
        raise Unparsable(_COPIED)
    # With words after it, an object is the answer only if it is set apart from them and has no rival.
    line = text[max(begin, text.rfind("\n", 0, start)) : start] + text[end:].partition("\n")[0]
    if not _blank(text[end:]) and (len(answers) > 1 or not _blank(line)):
        raise Unparsable("it was unclear which part of the reply was the answer; send only the JSON object")
    return last


def _objects(text: str) -> tuple[int, list[tuple[int, int, dict[str, Any]]]]:
    """Where the reasoning ends, and the outermost JSON objects after that, with their spans."""
    objects: list[tuple[int, int, dict[str, Any]]] = []
    begin = position = seen = 0
    while mark := _LANDMARK.search(text, position):
        if mark[0].startswith("<"):
            objects.clear()
            begin = position = mark.end()
            continue
        if (seen := seen + 1) > MOST_OBJECTS:
            raise Unparsable("the reply held many JSON objects; send only one")
        try:
            found, position = _decode(text, mark.start())
        except json.JSONDecodeError as error:
            objects.clear()  # what came before a broken answer was a draft
            position = max(error.pos, mark.end())
        except (RecursionError, ValueError):
            raise Unparsable("the reply's JSON was nested too deeply, or held too long a number") from None
        else:
            objects.append((mark.start(), position, found))
    return begin, objects


def _blank(text: str) -> bool:
    return not _FENCE.sub("", text).strip()


def _squeeze(text: str) -> str:
    return "".join(text.split())


def _fields(answer: dict[str, Any], shape: Shape) -> dict[str, Any]:
    if any(field.name not in answer for field in shape.fields):
        folded = {name.casefold(): value for name, value in answer.items()}
        if missing := [f'"{field.name}"' for field in shape.fields if field.name.casefold() not in folded]:
            raise Unparsable(f"the JSON object had no {' and no '.join(missing)}")
        answer = {field.name: folded[field.name.casefold()] for field in shape.fields}
    return {field.name: _value(answer[field.name], field) for field in shape.fields}


def _value(value: Any, field: Field) -> str | list[str]:
    if field.kind == "choice":
        return _choice(value, field)
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise Unparsable(f'"{field.name}" must be {"a string" if field.kind == "text" else "a list of strings"}')
    texts = [text.encode(errors="replace").decode() for text in texts]  # JSON can spell half a surrogate pair
    return "\n".join(texts) if field.kind == "text" else [text for text in texts if text.strip()]


def _choice(value: Any, field: Field) -> str:
    if value in field.choices:
        return value
    if isinstance(value, str | int | float):
        said = str(value).removesuffix(".0").strip(" \n\t*").removesuffix(".").casefold()
        for choice in field.choices:
            if choice.casefold() == said:
                return choice
    raise Unparsable(f'"{field.name}" must be exactly one of: {", ".join(field.choices)}')
