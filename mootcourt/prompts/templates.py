"""Turning a role's Jinja template into messages. Users' text is only ever a value, never source."""

import json
import re
from collections.abc import Iterator, Mapping, MutableMapping
from importlib.resources import files
from typing import ClassVar

from jinja2 import DictLoader, StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from mootcourt.errors import InputError
from mootcourt.records import Message, Prompt, PromptVersion, numbered_turns
from mootcourt.scales import scale_of

# Found in the source, before any value is filled in, so a value cannot start a message.
_MESSAGE_START = re.compile(r"^--- (system|user|assistant) ---[ \t\r]*$", re.MULTILINE)
_FENCE = '"""'
_QUOTED = re.compile(r'^("{3,})\n.*?\n\1$', re.MULTILINE | re.DOTALL)
_FENCE_LIKE = re.compile('"{3,}')


def builtin_templates() -> dict[str, str]:
    """The source of every template that ships, by name."""
    folder = files(__package__) / "templates"
    paths = sorted((path for path in folder.iterdir() if path.name.endswith(".jinja")), key=lambda path: path.name)
    return {path.name.removesuffix(".jinja"): path.read_text(encoding="utf-8") for path in paths}


def quote(value: Prompt) -> str:
    """A text, unchanged, between fences that it cannot close. Each turn of a conversation has its own."""
    if isinstance(value, str):
        return _fenced(value)
    if len(value) == 1 and value[0]["role"] == "user":
        return _fenced(value[0]["content"])
    return "\n".join(turns(value))


def turns(conversation: Prompt, last_reply: str = "") -> Iterator[str]:
    """Numbers and speakers stand outside the fences, so no text can pass for a turn, a call or a result."""
    said = [Message(role="user", content=conversation)] if isinstance(conversation, str) else list(conversation)
    said += [Message(role="assistant", content=last_reply)] if last_reply else []
    for number, turn in numbered_turns(said):
        calls, heading = turn.get("calls", ()), f"Turn {number}, {plain_name(turn['role'])}"
        if turn["content"] or not calls:
            yield f"{heading}:\n{_fenced(turn['content'])}"
        answered = number
        for call in calls:
            yield f"{heading}, calls {plain_name(call['name'])}:\n{_fenced(call['arguments'])}"
            if "result" in call:
                answered += 1
                outcome = "the call failed" if call.get("failed") else "its result"
                yield f"Turn {answered}, {outcome}:\n{_fenced(call['result'])}"


def plain_name(text: str) -> str:
    """A speaker's, tool's or column's name, which stands outside any fence. An odd one is quoted, on one line."""
    return text if re.fullmatch(r"[\w.-]{1,64}", text) else json.dumps(" ".join(text.split()), ensure_ascii=False)


def _fenced(text: str) -> str:
    fence = max(_FENCE_LIKE.findall(text), key=len) + '"' if _FENCE in text else _FENCE
    return f"{fence}\n{text}\n{fence}"


def blanked(message: str) -> str:
    """A rendered message with N/A in place of each quoted text, or only N/A if it quotes none."""
    blank, quoted = _QUOTED.subn(_fenced("N/A"), message)
    return blank if quoted else "N/A"


def criteria(judge: PromptVersion) -> list[str]:
    """What a judge is told of each of its criteria."""
    return [part.explained() for part in scale_of(judge).parts] if judge.rubric else []


class _Sandbox(ImmutableSandboxedEnvironment):
    """Whether an attribute is safe depends only on its name and its owner's type, and asking is half of a render."""

    _answers: ClassVar[dict[tuple[type, str], bool]] = {}

    def is_safe_attribute(self, obj: object, attr: str, value: object) -> bool:
        if (asked := (type(obj), attr)) not in self._answers:
            self._answers[asked] = super().is_safe_attribute(obj, attr, value)
        return self._answers[asked]

    def make_globals(self, d: MutableMapping[str, object] | None) -> dict[str, object]:
        """Each render copies them, which is slow for Jinja's own ChainMap."""
        return {**self.globals, **(d or {})}


class Templates:
    """A set of templates that can include and import one another.

    A line `--- system ---`, `--- user ---` or `--- assistant ---` starts a message. Text before any is the user's.
    """

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = dict(sources)
        self._compiled: dict[str, list[tuple[str, Template]]] = {}
        self._environment = _Sandbox(
            loader=DictLoader(self._sources),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters |= {"quote": quote, "turns": turns, "plain_name": plain_name, "criteria": criteria}
        # Chance would give the same row another prompt each time, and no stored call could be found again.
        del self._environment.filters["random"], self._environment.globals["lipsum"]

    def render(self, name: str, /, **values: object) -> list[Message]:
        parts = self._compiled.get(name) or self._compile(name)
        try:
            return [{"role": role, "content": template.render(values)} for role, template in parts]
        except Exception as error:  # a user's template can raise whatever its expressions can
            raise InputError(f"The template '{name}' failed: {type(error).__name__}: {error}") from error

    def _compile(self, name: str) -> list[tuple[str, Template]]:
        if name not in self._sources:
            raise InputError(f"There is no template '{name}'. The templates are {', '.join(sorted(self._sources))}.")
        pieces = ["user", *_MESSAGE_START.split(self._sources[name])]
        parts, lines_before = [], 0
        for role, source in zip(pieces[::2], pieces[1::2], strict=True):
            if body := source.strip():
                try:
                    parts.append((role, self._environment.from_string(body)))
                except TemplateSyntaxError as error:
                    line = lines_before + source.count("\n", 0, source.index(body)) + error.lineno
                    raise InputError(f"The template '{name}' is broken at line {line}: {error.message}") from error
            lines_before += source.count("\n")
        if not parts:
            raise InputError(f"The template '{name}' is empty.")
        self._compiled[name] = parts
        return parts
