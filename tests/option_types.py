"""Writes mootcourt/specs/options.py from the specs: `python -m tests.option_types`, or `make docs`."""

import subprocess
import sys
from collections import defaultdict
from inspect import get_annotations
from pathlib import Path
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin

from mootcourt.jobs.registry import every_spec

TARGET = Path(__file__).parents[1] / "mootcourt/specs/options.py"
HEAD = '''"""The keywords of each job, for editors and type checkers. `make docs` generates this file from the specs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from pandas import DataFrame

    from mootcourt.records import Case, PromptVersion

File: TypeAlias = str | PathLike[str]
Data: TypeAlias = "File | DataFrame | Iterable[Mapping[str, object]]"
JudgeChoice: TypeAlias = "File | Sequence[str] | PromptVersion | Callable[[Case], object]"
ModelChoice: TypeAlias = "str | BaseChatModel"
'''
COMMANDS_ONLY = ("ServeSpec", "ReviewSpec")  # no method takes their keywords, though a court's defaults may
PLAIN = {str: "str", int: "int", float: "float", bool: "bool", NoneType: "None"}


def written(kind, text="str"):
    """A type as source code. `text` stands for each str that is a value."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " | ".join(written(each, text) for each in inner)
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, inner))}]"
    if origin is list:  # not Sequence, which a bare str would fit
        item = written(inner[0], text)
        return f"Sequence[{item}]" if item == "ModelChoice" else f"list[{item}] | tuple[{item}, ...]"
    if origin is dict:
        return f"Mapping[str, {written(inner[1], text)}]"
    return text if kind is str else PLAIN.get(kind, "object")


def keyword_type(name, field):
    """Python takes objects where the command line takes only a name or a file."""
    kind = written(field.annotation, "ModelChoice" if name.endswith(("model", "juror")) else "str")
    if "object" not in kind.split(" | "):
        return kind
    traits = field.json_schema_extra
    by_metavar = {"JUDGE": "JudgeChoice", "FILE": "Data"}
    wide = "File" if traits["writes"] else "Embeddings" if name == "embeddings" else by_metavar.get(traits["metavar"])
    return "object" if wide is None else wide if field.default is not None else f"{wide} | None"


def any_of(kinds):
    plain = dict.fromkeys(kind.removesuffix(" | None") for kind in kinds)
    return " | ".join(plain) + " | None" * any(kind.endswith(" | None") for kind in kinds)


def declared(name, bases, keywords):
    lines = "".join(f"    {key}: {kind}\n" for key, kind in keywords.items())
    return f"\n\nclass {name}({', '.join(bases) or 'TypedDict'}, total=False):\n{lines or '    pass'}\n"


def generated():
    """A keyword stands once, under the spec that declares it, unless jobs differ in its type."""
    specs, types = list(dict.fromkeys(every_spec())), defaultdict(dict)
    for spec in specs:
        for name, field in spec.model_fields.items():
            types[name][spec] = keyword_type(name, field)
    shared, jobs = defaultdict(dict), []
    for spec in specs:
        bases, own = {}, {}
        for name in spec.model_fields:
            owner = next(base for base in reversed(spec.__mro__) if name in get_annotations(base))
            if owner is spec or len(set(types[name].values())) > 1:
                own[name] = types[name][spec]
            else:
                bases[base := f"_{owner.__name__}"] = None
                shared[base][name] = types[name][spec]
        if spec.__name__ not in COMMANDS_ONLY:
            jobs.append(declared(f"{spec.__name__.removesuffix('Spec')}Options", bases, own))
    in_shared = {name for keywords in shared.values() for name in keywords}
    others = {name: any_of(kinds.values()) for name, kinds in types.items() if name not in in_shared}
    parts = [declared(name, (), keywords) for name, keywords in shared.items()]
    source = "".join([HEAD, *parts, *jobs, declared("CourtOptions", shared, others)])
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(TARGET)]
    return subprocess.run(formatter, input=source, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    TARGET.write_text(generated())
