"""A judge as a file. JSON holds all of it. A list of rules, or TOML for criteria, holds what people edit.

Those two begin with a comment that names the exported version and holds its other settings.
"""

import re
from collections.abc import Collection
from dataclasses import MISSING, fields, is_dataclass, replace
from math import isfinite
from pathlib import Path
from typing import NamedTuple

import orjson
from pydantic import JsonValue, TypeAdapter, ValidationError

from mootcourt.data.names import count_known
from mootcourt.data.needs import is_need
from mootcourt.errors import InputError
from mootcourt.prompts.judges import read_judge
from mootcourt.prompts.rubrics import check_rubric, read_rubric
from mootcourt.prompts.rule_lists import parse_rule_list
from mootcourt.prompts.templates import builtin_templates
from mootcourt.records import MeasuredMethod, PromptVersion, Rubric
from mootcourt.scales import NotOnScale
from mootcourt.specs.base import no_such_option
from mootcourt.specs.judging import WithoutCascade
from mootcourt.specs.optimize import SUCCESSORS
from mootcourt.specs.text_files import LARGEST_FILE, read_text

ENDINGS = (".json", ".toml", ".md", ".txt")
LARGEST_WITH_KEYS = 50_000_000  # bytes, with the keys of over a million training rows
_EXPORTED_FROM = re.compile(
    r"^(?:<!--|#)\sExported\sfrom\s.{1,200},\shash\s([0-9a-f]{32})\.[^{\n]*(\{.*\})?", re.MULTILINE
)
_TABLES = (".csv", ".tsv", ".jsonl")
_ONLY_IN_JSON = ("examples", "learnt_from")  # the comment only counts them
_IN_COMMENT = ("kind", "needs", "question", "method", "threshold", "measured_with")
_HEX = re.compile(r"(?:[0-9a-f]{2})+")


class JudgeFile(NamedTuple):
    version: PromptVersion
    exported_hash: str | None  # of the version that was written to the file, which may have been edited since
    left_out: Collection[str] = ()  # those of `_ONLY_IN_JSON` that this version had


def file_content(version: PromptVersion, ending: str) -> bytes:
    """For one of the `ENDINGS`."""
    if version.artifact:
        raise InputError(f"{version.ref} is a trained model, not a prompt. `moot db copy` moves it with its weights.")
    if ending == ".json":
        return _as_json(version)
    if version.templates:
        raise InputError(f"{version.ref} has templates of its own, which only a .json file holds.")
    if bool(version.rubric) != (ending == ".toml"):
        has, other = ("criteria", ".toml") if version.rubric else ("rules and no criteria", ".md")
        raise InputError(f"{version.ref} has {has}. Export it as .json or {other}.")
    return (_as_toml(version, version.rubric) if version.rubric else _as_list(version)).encode()


def _as_json(version: PromptVersion) -> bytes:
    """A rule, a line of a template or a key to a line, and nothing that differs between two databases."""
    given = _set_fields(replace(version, number=None, learnt_from=()))
    if version.templates:
        given["templates"] = {role: source.split("\n") for role, source in version.templates.items()}
    keys = {"learnt_from": sorted(version.learnt_from)} if version.learnt_from else {}
    return pretty({"name": version.name, "hash": version.hash, **given, **keys})


def _as_list(version: PromptVersion) -> str:
    task, question, *rules = (" ".join(text.split()) for text in (version.task, version.question, *version.rules))
    text = f"{task}\n\n{question}\n\n" + "".join(f"- {rule}\n" for rule in rules)
    if (read := parse_rule_list(text)).prose != [task] or (read.question, read.rules) != (question, rules):
        raise InputError(f"{version.ref} would not read the same from a list of rules. Export it as .json.")
    return f"<!-- {_comment(version, held='question')} -->\n{text}"


def _as_toml(version: PromptVersion, rubric: Rubric) -> str:
    import tomlkit

    criteria = [
        {"name": each.name, "description": each.description}
        | ({} if repr(each.weight) == "1" else {"weight": each.weight})
        | each.settings
        for each in rubric.criteria
    ]
    rules = tomlkit.item(list(version.rules)).multiline(True)
    given = {"task": version.task, "needs": version.needs, "rules": rules, "scale": (rubric.lowest, rubric.highest)}
    given = {name: value for name, value in given.items() if value}
    pass_mark = {} if rubric.pass_mark is None else {"pass_mark": rubric.pass_mark}
    return f"# {_comment(version, held='needs')}\n{tomlkit.dumps(given | pass_mark | {'criteria': criteria})}"


def _comment(version: PromptVersion, held: str) -> str:
    """`held` is the setting for which the file has a place of its own."""
    rest = {name: value for name, value in _set_fields(version).items() if name in _IN_COMMENT and name != held}
    rest |= {name: count for name in _ONLY_IN_JSON if (count := len(getattr(version, name)))}
    settings = orjson.dumps(rest, _set_fields, orjson.OPT_PASSTHROUGH_DATACLASS).decode().replace(">", r"\u003e")
    origin = f"Exported from {version.ref}, hash {version.hash}. Keep this line when you edit the rules."
    return f"{origin} {settings}" if rest else origin


def pretty(value: object) -> bytes:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_PASSTHROUGH_DATACLASS
    return orjson.dumps(value, _set_fields, options)


def read_file(path: Path) -> JudgeFile:
    if (ending := path.suffix.lower()) == ".json":
        return _read_json(path)
    if ending in _TABLES and count_known(re.split(r'[,;|:"\t]', read_text(path).partition("\n")[0])) > 1:
        raise InputError(f"{path} holds rows to judge. A judge is a list of rules, or a .toml or .json file.")
    version = read_rubric(path) if ending == ".toml" else read_judge(path)
    if not (comment := _EXPORTED_FROM.search(read_text(path))):
        return JudgeFile(version, None)
    given = _object_in(path, comment[2] or "{}")
    left_out = [name for name in _ONLY_IN_JSON if given.pop(name, None)]
    rest = _checked(path, orjson.loads(pretty(version)) | given)
    return JudgeFile(replace(rest, rubric=version.rubric), comment[1], left_out)


def _read_json(path: Path) -> JudgeFile:
    text = read_text(path, LARGEST_WITH_KEYS)
    if len(text.partition('"learnt_from"')[0]) > LARGEST_FILE:
        raise InputError(f"{path} is too long: the limit is {LARGEST_FILE:,} bytes, besides learnt_from.")
    given = _object_in(path, text)
    exported_hash = given.pop("hash", None)
    if isinstance(templates := given.get("templates"), dict):
        given["templates"] = {
            role: "\n".join(map(str, lines)) if isinstance(lines, list) else lines for role, lines in templates.items()
        }
    return JudgeFile(_checked(path, given), str(exported_hash) if exported_hash else None)


def _object_in(path: Path, text: str) -> dict[str, JsonValue]:
    try:
        given = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise _not_an_export(path, f"Line {error.lineno}: {error.msg}") from None
    if not isinstance(given, dict):
        raise _not_an_export(path, "It must hold one JSON object")
    return given


def _checked(path: Path, given: dict[str, JsonValue]) -> PromptVersion:
    try:
        version = TypeAdapter(PromptVersion).validate_python(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise _not_an_export(path, "".join(f"{step}: " for step in problem["loc"]) + problem["msg"]) from None
    for table, record in ((given, PromptVersion), (given.get("method"), MeasuredMethod)):
        known = {field.name for field in fields(record)}
        if isinstance(table, dict) and (unknown := table.keys() - known):
            raise InputError(f"{path}: {no_such_option(min(unknown), known)}")
    if problem_found := _problem_with(version):
        raise InputError(f"{path}: {problem_found}.")
    match version.rubric, given.get("rubric"):
        case Rubric() as rubric, {"criteria": list(tables)}:  # the hash tells a weight of 1 from pydantic's 1.0
            whole = [isinstance(table, dict) and repr(table.get("weight")) == "1" for table in tables]
            criteria = (replace(each, weight=1) if whole[at] else each for at, each in enumerate(rubric.criteria))
            version = replace(version, rubric=replace(rubric, criteria=tuple(criteria)))
    return replace(version, number=None)


def _not_an_export(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is not a prompt version as `moot prompts export` writes one. {cause}.")


def _set_fields(record: object) -> dict[str, object]:
    """A record's fields, less those that have their default."""
    assert is_dataclass(record)
    defaults = {
        each.name: each.default if each.default_factory is MISSING else each.default_factory()
        for each in fields(record)
    }
    given = {name: getattr(record, name) for name in defaults}
    return {name: value for name, value in given.items() if repr(value) != repr(defaults[name])}  # 1 is not 1.0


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
