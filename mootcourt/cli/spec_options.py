"""Command-line options, generated from the specs."""

from collections.abc import Callable, Iterator
from inspect import get_annotations
from types import UnionType
from typing import Literal, Union, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from mootcourt.specs.base import Spec, flag, traits_of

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
MOST_USED, OWN = "Most used", "More options"
PYTHON_ONLY = {"embeddings"}


class SpecOption(click.Option):
    def __init__(self, name: str, field: FieldInfo, section: str) -> None:
        spelled = flag(name) + (f"/{flag(f'no_{name}')}" if field.default is True else "")
        create: Callable[..., None] = super().__init__  # its signature cannot follow `_settings`
        create([spelled, name], **_settings(field))
        self.section = section


class SpecCommand(click.Command):
    """Passes on only the spec's options that the user typed, so that moot.toml can supply the rest."""

    most_used: tuple[str, ...] = ()  # the options that help lists first, by name

    def invoke(self, ctx: click.Context) -> object:
        for option in self.params:
            untyped = ctx.get_parameter_source(option.name or "") is click.core.ParameterSource.DEFAULT
            if isinstance(option, SpecOption) and untyped:
                del ctx.params[option.name or ""]
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in (MOST_USED, OWN, *SECTIONS.values())}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                section = option.section if isinstance(option, SpecOption) else OWN
                sections[MOST_USED if option.name in self.most_used else section].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def spec_command(
    spec: type[Spec], most_used: tuple[str, ...], name: str | None = None
) -> Callable[[Callable[..., None]], SpecCommand]:
    """A command with one option for each of the spec's settings, besides those that its function declares."""

    def decorate(function: Callable[..., None]) -> SpecCommand:
        command = click.command(name, cls=SpecCommand)(function)
        by_name = {option.name: option for option in (*_options_of(spec), *command.params)}
        command.most_used = most_used
        command.params = [*(by_name.pop(name) for name in most_used), *by_name.values()]
        return command

    return decorate


def _options_of(spec: type[Spec]) -> Iterator[SpecOption]:
    for name, field in spec.model_fields.items():
        if name not in PYTHON_ONLY:
            owner = next(base for base in reversed(spec.__mro__) if name in get_annotations(base))
            yield SpecOption(name, field, SECTIONS.get(owner.__name__, OWN))


def _settings(field: FieldInfo) -> dict[str, object]:
    kind: object = field.annotation
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]
    described = field.description
    if field.is_required():
        described = f"{described} [required]"
    elif not isinstance(field.default, bool) and field.default not in (None, [], {}):
        described = f"{described} [default: {field.default}]"
    settings: dict[str, object] = {"help": described, "metavar": traits_of(field)["metavar"]}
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
