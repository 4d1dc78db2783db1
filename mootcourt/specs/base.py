"""What every spec is made of."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from os import PathLike
from types import EllipsisType
from typing import Self, TypeVar, cast

import orjson
from pydantic import BaseModel, ConfigDict, Field, JsonValue, PrivateAttr, SkipValidation, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from mootcourt.errors import InputError

T = TypeVar("T")
Output = SkipValidation[str | PathLike[str] | None]
Source = object  # a path, "-", a DataFrame, a list of dicts or a Hugging Face Dataset


def option(
    default: T | EllipsisType,
    help: str,
    *,
    metavar: str | None = None,
    steers: bool = True,
    writes: bool = False,
    **limits: object,
) -> T:
    """Declare a setting. One that does not steer results (a budget, a pace) may change when a run is resumed."""
    traits: dict[str, JsonValue] = {"metavar": metavar, "steers": steers, "writes": writes}
    declare: Callable[..., T] = Field  # its overloads cannot follow `limits`
    return declare(default, description=help, json_schema_extra=traits, **limits)


def output_option(help: str, metavar: str = "FILE") -> Output:
    """Declare a file or folder that the job writes."""
    return option(None, help, metavar=metavar, steers=False, writes=True, exclude=True)


def file_option(help: str) -> Source:
    """Declare a file or table. A run stores its rows, never the setting."""
    return option(None, help, metavar="FILE", steers=False, exclude=True)


def traits_of(field: FieldInfo) -> Mapping[str, JsonValue]:
    """What `option` declared besides the default and the help."""
    return cast("Mapping[str, JsonValue]", field.json_schema_extra)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, protected_namespaces=(), defer_build=True
    )

    _given: set[str] = PrivateAttr(default_factory=set)

    @classmethod
    def build(cls, options: Mapping[str, object], defaults: Mapping[str, object] | None = None) -> Self:
        """Check `options`, filling in from those `defaults` that this operation has."""
        inherited = {name: value for name, value in (defaults or {}).items() if name in cls.model_fields}
        try:
            spec = cls.model_validate({**inherited, **options})
        except ValidationError as error:
            raise InputError(" ".join(_explain(problem, cls) for problem in error.errors())) from None
        # A default serves many jobs, but one that was given to this job was meant to do something.
        for name, needs in spec.idle().items():
            if name in options and options[name] != cls.model_fields[name].default:
                raise InputError(f"{flag(name)} has no effect {needs}.")
        spec._given = set(options)
        return spec

    def was_given(self, name: str) -> bool:
        """To this very job, and not by moot.toml or the court."""
        return name in self._given

    def idle(self) -> dict[str, str]:
        """The settings that the others leave without effect, each with words such as "without --lora"."""
        return {}

    def steering(self) -> dict[str, object]:
        """The settings that decide results."""
        return {name: value for name, value in self.stored().items() if self._is("steers", name)}

    def stored(self) -> dict[str, object]:
        """What a run keeps of the settings."""
        return self.model_dump(mode="json", exclude=set(self.idle()))

    def files(self, *, written: bool) -> list[object]:
        """What the settings name for the job to read, or else to write. A judge may be a file, so it is here too."""
        unstored = (name for name, field in type(self).model_fields.items() if field.exclude)
        named = (getattr(self, name) for name in unstored if self._is("writes", name) == written)
        return [each for each in named if each is not None]

    def _is(self, trait: str, name: str) -> bool:
        return bool(traits_of(type(self).model_fields[name])[trait])


def idle_unless(condition: object, needs: str, *names: str) -> dict[str, str]:
    return {} if condition else dict.fromkeys(names, needs)


def json_values(settings: Mapping[str, T]) -> dict[str, T]:
    """On the command line every value is text, and a bare word needs no quotes."""
    values = dict(settings)
    for name, value in settings.items():
        with suppress(orjson.JSONDecodeError):
            values[name] = orjson.loads(value) if isinstance(value, str) else value
    return values


def no_such_option(name: str, known: Iterable[str]) -> str:
    hint = "".join(f" Did you mean '{close}'?" for close in get_close_matches(name, list(known), n=1))
    return f"There is no option '{name}'.{hint}"


def _explain(problem: ErrorDetails, spec: type[Spec]) -> str:
    """One sentence or two. It never repeats the value, which may be a secret."""
    message = problem["msg"].removeprefix("Value error, ").removesuffix(".") + "."
    if not problem["loc"]:
        return message[0].upper() + message[1:]
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return no_such_option(name, spec.model_fields)
    if problem["type"] == "missing":
        return f"Missing option '{flag(name)}'."
    if not message.startswith("Input should"):
        return f"{flag(name)}: {message}"
    is_share = traits_of(spec.model_fields[name])["metavar"] == "SHARE"
    return flag(name) + message.removeprefix("Input") + (" It is a share, so 0.2 means 20%." if is_share else "")
