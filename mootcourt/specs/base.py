"""What every spec is made of."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mootcourt.errors import InputError

Source = Any  # a path, "-", a DataFrame, a list of dicts or a Hugging Face Dataset


def option(default: Any, help: str, *, metavar: str | None = None, steers: bool = True, **limits: Any) -> Any:
    """Declare a setting. One that does not steer results (a budget, a pace) may change when a run is resumed."""
    return Field(default, description=help, json_schema_extra={"metavar": metavar, "steers": steers}, **limits)


def file_option(help: str, *, required: bool = False) -> Any:
    """Declare a file or table. A run stores its rows, never the setting."""
    return option(... if required else None, help, metavar="FILE", steers=False, exclude=True)


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, protected_namespaces=(), defer_build=True
    )

    @classmethod
    def build(cls, options: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Self:
        """Check `options`, filling in from those `defaults` that this operation has."""
        inherited = {name: value for name, value in (defaults or {}).items() if name in cls.model_fields}
        try:
            return cls(**{**inherited, **options})
        except ValidationError as error:
            raise InputError("; ".join(map(_explain, error.errors()))) from None

    def steering(self) -> dict[str, Any]:
        """The settings that decide results."""
        fields: dict[str, Any] = type(self).model_fields
        settings = self.model_dump(mode="json")
        return {name: value for name, value in settings.items() if fields[name].json_schema_extra["steers"]}


def _explain(problem: Any) -> str:
    message = "no such option" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
    return f"--{str(problem['loc'][0]).replace('_', '-')}: {message}" if problem["loc"] else message
