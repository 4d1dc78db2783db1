"""Before a judging job starts: find its prompt version, and read and check its files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mootcourt.data.cases import load_cases
from mootcourt.errors import InputError
from mootcourt.prompts.judges import BUILTIN_JUDGES, judge_from_rules, read_judge
from mootcourt.prompts.templates import builtin_templates
from mootcourt.records import PromptVersion, Rows
from mootcourt.run import Plan
from mootcourt.specs.judging import JudgeSpec
from mootcourt.storage.history import BEST, find_version, resolve_version
from mootcourt.storage.store import Store


def resolve_judge(store: Store, spec: JudgeSpec) -> PromptVersion:
    prompt = find_judge(store, spec.judge)
    if not spec.template:
        return prompt
    replaced = {role: _read_template(role, Path(file)) for role, file in spec.template.items()}
    return replace(prompt, templates={**prompt.templates, **replaced}, number=None)


def find_judge(store: Store, judge: Any) -> PromptVersion:
    """From a list of rules, a file, a built-in's name or a stored version."""
    if isinstance(judge, PromptVersion):
        return judge
    if isinstance(judge, list | tuple):
        return judge_from_rules(judge)
    ref = str(judge)
    if Path(ref).is_file():
        return read_judge(Path(ref))
    if ref in BUILTIN_JUDGES:
        return find_version(store, ref, BEST) or BUILTIN_JUDGES[ref]
    try:
        return resolve_version(store, ref)
    except InputError:
        raise InputError(
            f"--judge: '{ref}' is not a file, a version stored in {store.name} (see `moot prompts list`), "
            f"or a built-in judge ({', '.join(BUILTIN_JUDGES)})."
        ) from None


def plan_judging(kind: str, spec: Any, prompt: PromptVersion, inputs: Mapping[str, Rows]) -> Plan:
    """`spec` is both a JudgeSpec and a ColumnSpec. Its exemplars and gold rows join the job's own `inputs`."""
    inputs = dict(inputs)
    if spec.exemplars is not None and "retrieve" not in spec.without:
        inputs["exemplars"] = load_cases(spec.exemplars, spec.for_other_files())
    if spec.gold is not None:
        inputs["gold"] = load_cases(spec.gold, spec.for_other_files(), needs=(*prompt.needs, "label"))
    return Plan(kind, spec, inputs, {"judge": prompt})


def _read_template(role: str, file: Path) -> str:
    if role not in (known := builtin_templates()):
        raise InputError(f"--template: there is no template '{role}'. Use one of {', '.join(known)}.")
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"--template: cannot read {file}: {error}") from None
