"""A judge as a file: JSON, which holds all of it, or a Markdown list of its rules."""

import re
from dataclasses import MISSING, fields, is_dataclass, replace
from math import isfinite
from pathlib import Path
from typing import NamedTuple

import orjson
from pydantic import TypeAdapter, ValidationError

from mootcourt.data.needs import is_need
from mootcourt.errors import InputError
from mootcourt.prompts.judges import read_judge
from mootcourt.prompts.rubrics import check_rubric
from mootcourt.prompts.templates import builtin_templates
from mootcourt.records import MeasuredMethod, PromptVersion
from mootcourt.scales import NotOnScale
from mootcourt.specs.base import no_such_option
from mootcourt.specs.judging import WithoutCascade
from mootcourt.specs.optimize import SUCCESSORS
from mootcourt.specs.text_files import LARGEST_FILE, read_text

LISTS = (".md", ".txt")
LARGEST_WITH_KEYS = 50_000_000  # bytes, with the keys of over a million training rows
_EXPORTED_FROM = re.compile(r"^<!--\sExported\sfrom\s\S+,\shash\s([0-9a-f]{32})\.", re.MULTILINE)
_HEX = re.compile(r"(?:[0-9a-f]{2})+")


class JudgeFile(NamedTuple):
    version: PromptVersion
    exported_hash: str | None  # of the version that was written to the file, which may have been edited since


def as_json(version: PromptVersion) -> bytes:
    """A rule, a line of a template or a key to a line, and nothing that differs between two databases."""
    _refuse_weights(version)
    given = _set_fields(replace(version, number=None, learnt_from=()))
    if version.templates:
        given["templates"] = {role: source.split("\n") for role, source in version.templates.items()}
    keys = {"learnt_from": sorted(version.learnt_from)} if version.learnt_from else {}
    return pretty({"name": version.name, "hash": version.hash, **given, **keys})


def as_list(version: PromptVersion) -> bytes:
    _refuse_weights(version)
    if version.templates or version.rubric:
        raise InputError(f"{version.ref} has templates or a rubric, which a list cannot hold. Export it as .json.")
    origin = f"<!-- Exported from {version.ref}, hash {version.hash}. Keep this line when you edit the rules. -->"
    rules = "".join(f"- {' '.join(rule.split())}\n" for rule in version.rules)
    return f"{origin}\n{version.task}\n\n{version.question}\n\n{rules}".encode()


def pretty(value: object) -> bytes:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_PASSTHROUGH_DATACLASS
    return orjson.dumps(value, _set_fields, options)


def read_file(path: Path) -> JudgeFile:
    if path.suffix.lower() != ".json":
        version, origin = read_judge(path), _EXPORTED_FROM.search(read_text(path))
        return JudgeFile(version, origin[1] if origin else None)
    text, not_ours = (
        read_text(path, LARGEST_WITH_KEYS),
        f"{path} is not a prompt version as `moot prompts export` writes one.",
    )
    if len(text.partition('"learnt_from"')[0]) > LARGEST_FILE:
        raise InputError(f"{path} is too long: the limit is {LARGEST_FILE:,} bytes, besides learnt_from.")
    try:
        given = orjson.loads(text)
        exported_hash = given.pop("hash", None) if isinstance(given, dict) else None
        version = TypeAdapter(PromptVersion).validate_python(_with_templates_joined(given))
    except orjson.JSONDecodeError as error:
        raise InputError(f"{not_ours} Line {error.lineno}: {error.msg}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{not_ours} {''.join(f'{step}: ' for step in problem['loc'])}{problem['msg']}.") from None
    for table, record in ((given, PromptVersion), (given.get("method") or {}, MeasuredMethod)):
        if unknown := table.keys() - (known := {field.name for field in fields(record)}):
            raise InputError(f"{path}: {no_such_option(min(unknown), known)}")
    if problem_found := _problem_with(version):
        raise InputError(f"{path}: {problem_found}.")
    if rubric := version.rubric:  # the hash tells a weight of 1 from one of 1.0, and pydantic makes both 1.0
        as_written = zip(rubric.criteria, given["rubric"]["criteria"], strict=True)
        criteria = (replace(read, weight=1) if repr(table.get("weight")) == "1" else read for read, table in as_written)
        version = replace(version, rubric=replace(rubric, criteria=tuple(criteria)))
    return JudgeFile(replace(version, number=None), str(exported_hash) if exported_hash else None)


def _refuse_weights(version: PromptVersion) -> None:
    if version.artifact:
        raise InputError(f"{version.ref} is a trained model, not a prompt. `moot db copy` moves it with its weights.")


def _set_fields(record: object) -> dict[str, object]:
    """A record's fields, less those that have their default."""
    assert is_dataclass(record)
    defaults = {
        each.name: each.default if each.default_factory is MISSING else each.default_factory()
        for each in fields(record)
    }
    given = {name: getattr(record, name) for name in defaults}
    return {name: value for name, value in given.items() if repr(value) != repr(defaults[name])}  # 1 is not 1.0


def _with_templates_joined(given: object) -> object:
    if not isinstance(given, dict) or not isinstance(templates := given.get("templates"), dict):
        return given
    joined = {
        role: "\n".join(map(str, lines)) if isinstance(lines, list) else lines for role, lines in templates.items()
    }
    return given | {"templates": joined}


def _problem_with(version: PromptVersion) -> str | None:
    if version.kind == "reward" or version.artifact:
        return "a trained model cannot be imported without its weights"
    if not (version.rules or version.rubric) or not all(text.strip() for text in (version.question, *version.rules)):
        return "it needs a question and at least one rule, and none of them may be blank"
    if version.rubric:
        try:
            check_rubric(version.rubric)
        except NotOnScale as problem:
            return f"its rubric makes no sense: {problem}"
    if unknown := {need for need in version.needs if not is_need(need)}:
        return f"`needs` may hold context, reference, conversation and column:NAME, not {min(unknown)!r}"
    # An export of the first release may hold templates for roles that have since been replaced.
    if unknown := version.templates.keys() - builtin_templates() - SUCCESSORS.keys():
        return f"there is no template {min(unknown)!r}"
    if version.threshold is not None and not (isfinite(version.threshold) and 0 <= version.threshold <= 1):
        return "its threshold must be from 0 to 1"
    if not all(map(_HEX.fullmatch, version.learnt_from)):
        return "`learnt_from` may hold only the keys that an export writes"
    try:
        WithoutCascade.build(_set_fields(version.method) if version.method else {})
    except InputError as problem:
        return f"its method makes no sense: {str(problem).removesuffix('.')}"
    return None
