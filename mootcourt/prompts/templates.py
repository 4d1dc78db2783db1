"""Turning a role's Jinja template into messages. Users' text is only ever a value, never source."""

import re
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import DictLoader, StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from mootcourt.errors import InputError
from mootcourt.records import Message, Prompt, PromptVersion, prompt_text
from mootcourt.scales import scale_of

# Found in the source, before any value is filled in, so a value cannot start a message.
_MESSAGE_START = re.compile(r"^--- (system|user|assistant) ---[ \t\r]*$", re.MULTILINE)
_FENCE = '"""'
_FENCE_LIKE = re.compile('"{3,}')


def builtin_templates() -> dict[str, str]:
    """The source of every template that ships, by name."""
    folder = files(__package__) / "templates"
    paths = sorted((path for path in folder.iterdir() if path.name.endswith(".jinja")), key=lambda path: path.name)
    return {path.name.removesuffix(".jinja"): path.read_text(encoding="utf-8") for path in paths}


def quote(value: Prompt) -> str:
    """A text or conversation, unchanged, between fences longer than any inside it, so that it cannot close them."""
    text = prompt_text(value)
    fence = max(_FENCE_LIKE.findall(text), key=len) + '"' if _FENCE in text else _FENCE
    return f"{fence}\n{text}\n{fence}"


def criteria(judge: PromptVersion) -> list[str]:
    """What a judge is told of each of its criteria."""
    return [part.explained() for part in scale_of(judge).parts] if judge.rubric else []


class Templates:
    """A set of templates that can include and import one another.

    A line `--- system ---`, `--- user ---` or `--- assistant ---` starts a message. Text before any is the user's.
    """

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = dict(sources)
        self._compiled: dict[str, list[tuple[str, Template]]] = {}
        self._environment = ImmutableSandboxedEnvironment(
            loader=DictLoader(self._sources),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters |= {"quote": quote, "criteria": criteria}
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
