"""A prompt version as a file: JSON, which holds all of it, or a Markdown list of its rules."""

from dataclasses import asdict, replace
from pathlib import Path

import orjson
from pydantic import TypeAdapter, ValidationError

from mootcourt.data.write import Destination, replacing
from mootcourt.errors import InputError
from mootcourt.prompts.judges import read_judge
from mootcourt.prompts.rubrics import check_rubric
from mootcourt.prompts.templates import builtin_templates
from mootcourt.records import PromptVersion
from mootcourt.scales import NotOnScale
from mootcourt.specs.text_files import read_text

_LISTS = (".md", ".txt")


def as_json(version: PromptVersion) -> bytes:
    if version.artifact:
        raise InputError(f"{version.ref} is a trained model, not a prompt. `moot db copy` moves it with its weights.")
    return orjson.dumps(
        {**asdict(version), "hash": version.hash}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    )


def write_version(version: PromptVersion, out: Destination) -> None:
    suffix, content = Path(out).suffix.lower(), as_json(version)
    if suffix in _LISTS:
        if version.templates or version.rubric:
            raise InputError(f"{version.ref} has templates or a rubric, which a list cannot hold. Export it as .json.")
        rules = "".join(f"- {' '.join(rule.split())}\n" for rule in version.rules)
        content = f"{version.task}\n\n{version.question}\n\n{rules}".encode()
    elif suffix != ".json":
        raise InputError(f"Cannot tell a format from the name {out}. End it in .json, .md or .txt.")
    with replacing(out) as file:
        file.write(content)


def read_version(path: Path) -> PromptVersion:
    if path.suffix.lower() != ".json":
        return read_judge(path)
    try:
        version = TypeAdapter(PromptVersion).validate_json(read_text(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{step}: " for step in problem["loc"])
        raise InputError(
            f"{path} is not a prompt version as `moot prompts export` writes one. {place}{problem['msg']}."
        ) from None
    if problem_found := _problem_with(version):
        raise InputError(f"{path}: {problem_found}.")
    return replace(version, number=None)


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
    if unknown := set(version.needs) - {"context", "reference"}:
        return f"`needs` may hold context and reference, not {min(unknown)!r}"
    if unknown := version.templates.keys() - builtin_templates():
        return f"there is no template {min(unknown)!r}"
    return None
