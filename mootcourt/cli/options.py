"""Command-line options, generated from the specs."""

from collections.abc import Callable
from inspect import get_annotations
from types import UnionType
from typing import Literal, TypeVar, Union, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from mootcourt.specs.base import Spec, flag, traits_of

F = TypeVar("F", bound=Callable[..., object])

# Help groups an option under the spec that first declares it. The command's own come first.
SECTIONS = {
    "JudgeSpec": "Judge",
    "MethodOptions": "Method",
    "CalibratedSpec": "Method",
    "CascadeSpec": "Method",
    "Endpoint": "Model",
    "CallSpec": "Calls",
    "BatchSpec": "Calls",
    "ClusterSpec": "Calls",
    "FileSpec": "Reading files",
    "ColumnSpec": "Reading files",
}
PYTHON_ONLY = {"embeddings"}


class SpecOption(click.Option):
    def __init__(self, *declarations: object, section: str, **settings: object) -> None:
        create: Callable[..., None] = super().__init__
        create(*declarations, **settings)
        self.section = section


class SpecCommand(click.Command):
    """Passes on only the spec's options that the user typed, so that moot.toml can supply the rest."""

    most_used: tuple[str, ...] = ()  # the options that help lists first, by name

    def put_first(self, names: tuple[str, ...]) -> None:
        by_name = {option.name: option for option in self.params}
        self.most_used = names
        self.params = [*(by_name.pop(name) for name in names), *by_name.values()]

    def invoke(self, ctx: click.Context) -> object:
        for option in self.params:
            untyped = ctx.get_parameter_source(option.name or "") is click.core.ParameterSource.DEFAULT
            if isinstance(option, SpecOption) and untyped:
                del ctx.params[option.name or ""]
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        titles = ("Most used", "Options", *SECTIONS.values())
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in titles}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                title = "Most used" if option.name in self.most_used else getattr(option, "section", "Options")
                sections[title].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def spec_options(spec: type[Spec]) -> Callable[[F], F]:
    """Give a `SpecCommand` one option for each of the spec's settings."""

    declare: Callable[..., Callable[[F], F]] = click.option

    def decorate(function: F) -> F:
        for name, field in reversed(spec.model_fields.items()):
            if name not in PYTHON_ONLY:
                owner = next(base for base in reversed(spec.__mro__) if name in get_annotations(base))
                section = SECTIONS.get(owner.__name__, "Options")
                spelled = flag(name) + (f"/{flag(f'no_{name}')}" if field.default is True else "")
                function = declare(spelled, name, cls=SpecOption, section=section, **_settings(field))(function)
        return function

    return decorate


db_option = click.option("--db", metavar="FILE|URL", help="The database. [default: moot.db]")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def _settings(field: FieldInfo) -> dict[str, object]:
    kind: object = field.annotation
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]
    shows_default = (
        not field.is_required() and not isinstance(field.default, bool) and field.default not in (None, [], {})
    )
    settings: dict[str, object] = {
        "help": f"{field.description} [default: {field.default}]" if shows_default else field.description,
        "metavar": traits_of(field)["metavar"],
    }
    if kind is bool:
        return settings | {"is_flag": True}
    if get_origin(kind) is dict:
        return settings | {"multiple": True, "callback": _as_mapping}
    if get_origin(kind) is list:
        settings |= {"multiple": True, "callback": lambda ctx, option, values: list(values)}
        (kind,) = get_args(kind)
    if get_origin(kind) is Literal:
        return settings | {"type": click.Choice(get_args(kind), case_sensitive=False)}
    return settings | {"type": kind if kind in (int, float) else str}


def _as_mapping(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in value for value in values):
        raise click.BadParameter(f"write it as {option.metavar}")
    return dict(value.split("=", 1) for value in values)
