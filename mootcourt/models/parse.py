"""Read a model's reply. Only its final answer counts: not its reasoning, and nothing that it merely quotes."""

import json
import re
from collections.abc import Callable, Sequence

import orjson
from pydantic import JsonValue

from mootcourt.records import Field, Fields, FieldValue, Message, Shape

MOST_OBJECTS = 100  # whole or broken; each costs a pass over the text

# Each family of models marks its reasoning in its own way: <think>, <seed:think>, [THINK], ◁think▷ and more. So any
# tag around an object casts doubt on it, except one that plainly announces the answer.
_OPENING_TAG = re.compile(r"\s*[<\[◁]([a-z][\w:-]{0,30})[>\]▷]", re.IGNORECASE)
_CLOSING_TAG = r"[<\[◁]/([\w:-]{1,31})[>\]▷]"
_ANSWER_TAG = re.compile(r"(final[_-]?)?(answer|json|output|response|result|verdict)|final", re.IGNORECASE)
_REASONING_TAG = re.compile(r"think|thought|reasoning|scratchpad", re.IGNORECASE)
_LANDMARK = re.compile(rf'\{{\s*["}}]|{_CLOSING_TAG}')
_MARKUP = re.compile(rf"{_CLOSING_TAG}|<[^\s<>]{{1,40}}>|\[[A-Z_]{{3,40}}]")
_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_PLAIN_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")
_FENCE = re.compile(rf"```(?:json)?|[<\[]/?(?:{_ANSWER_TAG.pattern})[>\]]", re.IGNORECASE)
_COPIED = "the JSON object was copied from the input; send your own answer, and nothing else"
_decode = json.JSONDecoder(strict=False).raw_decode  # models put raw line breaks in strings


class Unparsable(ValueError):
    """The message says what is wrong, in words that the model can act on in a repair turn."""


def parse_reply(text: str, shape: Shape | None, shown: Sequence[Message] = ()) -> Fields:
    """The reply's fields. `shown` is what the model was sent: an object quoted from there is not its answer."""
    if shape is None:
        return {"text": _free_text(text)}
    try:
        answer = orjson.loads(text)
    except orjson.JSONDecodeError:
        answer = None
    copied = _copy_test(shape, shown)
    if not isinstance(answer, dict):
        answer = _final_object(_escape_stray_backslashes(after_reasoning(text)), shape, copied)
    elif copied(text) and not _only_choices(shape):
        raise Unparsable(_COPIED)
    return _fields(answer, shape.fields)


def _copy_test(shape: Shape, shown: Sequence[Message]) -> Callable[[str], bool]:
    """Tells whether an object's source was in the input, where whoever wrote the judged text could plant it."""
    if not any(field.choices for field in shape.fields):
        return lambda source: False  # no verdict is at stake
    inputs = [_squeeze(turn["content"]) for turn in shown if turn["role"] != "assistant" and "{" in turn["content"]]
    return lambda source: any(_squeeze(source) in content for content in inputs)


def _only_choices(shape: Shape) -> bool:
    """An honest answer of this shape may well equal a planted one."""
    return all(field.kind in ("choice", "number") for field in shape.fields)


def after_reasoning(text: str) -> str:
    """The reply without the tagged block that it may begin with."""
    opening = _OPENING_TAG.match(text)
    if not opening or _ANSWER_TAG.fullmatch(opening[1]):
        return text
    if closing := re.search(rf"[<\[◁]/{re.escape(opening[1])}[>\]▷]", text, re.IGNORECASE):
        return text[closing.end() :]
    raise Unparsable("the reply ended inside its reasoning, with no answer; send only the answer, with no tags")


def _escape_stray_backslashes(text: str) -> str:
    """Models write LaTeX and Windows paths into JSON strings without doubling the backslashes."""
    if all(_BACKSLASH.findall(text)):
        return text
    # Among stray ones, these two begin a word such as \frac or \beta, and are no control characters.
    return _BACKSLASH.sub(lambda found: "\\" + found[0] if found[1] in (None, "\\b", "\\f") else found[0], text)


def _free_text(text: str) -> str:
    # Some chat templates open the reasoning themselves, so that the reply holds only its end.
    head, end, tail = text.partition("</think>")
    if end and "<think>" not in head:
        text = tail
    elif (opening := _OPENING_TAG.match(text)) and _REASONING_TAG.search(opening[1]):  # other tags may be the answer's
        text = after_reasoning(text)
    if not (answer := text.strip()):
        raise Unparsable("the reply was empty")
    return answer


def _final_object(text: str, shape: Shape, copied: Callable[[str], bool]) -> dict[str, JsonValue]:
    begin, objects, syntax_error = _objects(text)
    names = {field.name.casefold() for field in shape.fields}
    answers = [found for found in objects if names.intersection(map(str.casefold, found[2]))]
    if not answers:
        raise Unparsable(f"the reply held no complete JSON object with the keys asked for{syntax_error}")
    start, end, last = answers[-1]
    if _only_choices(shape):
        if not _blank(text[begin:start] + text[end:]) and copied(text[start:end]):
            raise Unparsable(_COPIED)
    elif answers := [found for found in answers if not copied(text[found[0] : found[1]])]:
        start, end, last = answers[-1]
    else:
        raise Unparsable(_COPIED)
    if _blank(after := text[end:]):
        return last
    # With words after it, an object is the answer only if it is set apart from them and has no rival.
    line = text[max(begin, text.rfind("\n", 0, start)) : start] + after.partition("\n")[0]
    for later_start, later_end, _ in objects:
        if later_start >= end and copied(quoted := text[later_start:later_end]):
            after = after.replace(quoted, "")
    if len(answers) > 1 or not _blank(line) or _may_answer_again(after, last, shape):
        raise Unparsable("it was unclear which part of the reply was the answer; send only the JSON object")
    return last


def _may_answer_again(after: str, answer: dict[str, JsonValue], shape: Shape) -> bool:
    """Whether the words after an object could be another attempt, however malformed, which would make it a draft."""
    if "{" in after or "}" in after or _MARKUP.search(after):
        return True
    said = {name.casefold(): str(value).casefold() for name, value in answer.items()}
    for field in shape.fields:
        if re.search(rf"\b{re.escape(field.name)}\W{{0,4}}[:=]", after, re.IGNORECASE):
            return True
        for other in (choice for choice in field.choices if choice.casefold() != said.get(field.name.casefold())):
            # The choice "A" is not the word "a".
            if re.search(rf"(?<!\w){re.escape(other)}(?!\w)", after, re.IGNORECASE if len(other) > 1 else 0):
                return True
    return False


def _objects(text: str) -> tuple[int, list[tuple[int, int, dict[str, JsonValue]]], str]:
    """Where the reasoning ends; the outermost JSON objects after that, with their spans; and any syntax error."""
    objects: list[tuple[int, int, dict[str, JsonValue]]] = []
    begin = position = seen = 0
    syntax_error = ""
    while mark := _LANDMARK.search(text, position):
        if closing_tag := mark[1]:
            position = mark.end()
            if not _ANSWER_TAG.fullmatch(closing_tag):
                objects.clear()
                begin = position
            continue
        if (seen := seen + 1) > MOST_OBJECTS:
            raise Unparsable("the reply held many JSON objects; send only one")
        try:
            found, position = _decode(text, mark.start())
        except json.JSONDecodeError as error:
            objects.clear()  # what came before a broken answer was a draft
            position = max(error.pos, mark.end())
            near = text[max(mark.start(), error.pos - 30) : error.pos + 10]
            syntax_error = f" (its JSON breaks near {near!r}; escape each quotation mark inside a string)"
        except (RecursionError, ValueError):
            raise Unparsable("the reply's JSON was nested too deeply, or held too long a number") from None
        else:
            objects.append((mark.start(), position, found))
    return begin, objects, syntax_error


def _blank(text: str) -> bool:
    return not _FENCE.sub("", text).strip()


def _squeeze(text: str) -> str:
    return "".join(text.replace("\\", "").split())


def _fields(answer: dict[str, JsonValue], wanted: Sequence[Field]) -> Fields:
    if any(field.name not in answer for field in wanted):
        folded = {name.casefold(): value for name, value in answer.items()}
        required = (field for field in wanted if field.kind != "number")
        if missing := [f'"{field.name}"' for field in required if field.name.casefold() not in folded]:
            raise Unparsable(f"the JSON object had no {' and no '.join(missing)}")
        answer = {field.name: folded.get(field.name.casefold()) for field in wanted}
    return {field.name: _value(answer[field.name], field) for field in wanted}


def _value(value: JsonValue, field: Field) -> FieldValue:
    if field.kind == "choice":
        return _choice(value, field)
    if field.kind == "number":
        return _number(value, field)
    if field.kind == "objects":
        if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
            raise Unparsable(f'"{field.name}" must be a list of objects')
        return [_fields(item, field.fields) for item in value if isinstance(item, dict)]
    items = value if isinstance(value, list) else [value]
    # A list of row numbers may well come as numbers.
    if not all(isinstance(item, str) or (field.kind == "list" and type(item) is int) for item in items):
        raise Unparsable(f'"{field.name}" must be {"a string" if field.kind == "text" else "a list of strings"}')
    texts = [str(item).encode(errors="replace").decode() for item in items]  # JSON can spell half a surrogate pair
    return "\n".join(texts) if field.kind == "text" else [text for text in texts if text.strip()]


def _number(value: JsonValue, field: Field) -> int | None:
    """None for anything that does not fit: a verdict stands without its confidence."""
    if not _PLAIN_NUMBER.fullmatch(written := str(value).strip().removesuffix("%")):
        return None
    number = float(written)
    if field.most == 100 and 0 < number <= 1 and "." in written:  # a share, where a percentage was asked for
        number *= 100
    return round(number) if field.most is None or number <= field.most else None


def _choice(value: JsonValue, field: Field) -> str:
    if isinstance(value, str) and value in field.choices:
        return value
    if isinstance(value, str | int | float):
        said = str(value).removesuffix(".0").strip(" \n\t*").removesuffix(".").casefold()
        for choice in field.choices:
            if choice.casefold() == said:
                return choice
    raise Unparsable(f'"{field.name}" must be exactly one of: {", ".join(field.choices)}')
