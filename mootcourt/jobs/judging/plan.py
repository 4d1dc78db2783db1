"""Before a judging job starts: find its prompt version, and read and check its files."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import TypeVar

from mootcourt.data.cases import load_cases
from mootcourt.data.leaks import Seen
from mootcourt.data.names import quoted
from mootcourt.data.needs import TEXTS
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.jobs.history.complete_judge import as_calibrated, from_file
from mootcourt.judges.entailment import prefer_entailment
from mootcourt.judges.function import FunctionVersion, version_of
from mootcourt.prompts.judges import BUILTIN_JUDGES, judge_from_rules
from mootcourt.prompts.templates import builtin_templates
from mootcourt.records import Case, PromptVersion, Rows
from mootcourt.runtime.plan import Plan
from mootcourt.scales import scale_of
from mootcourt.scales.pair import winner_and_loser
from mootcourt.specs.columns import FileSpec
from mootcourt.specs.judging import CalibratedSpec, CascadeSpec, JudgeSpec
from mootcourt.specs.text_files import read_text
from mootcourt.storage.history import BEST, find_current, find_version, resolve_version
from mootcourt.storage.inputs import StoredRows
from mootcourt.storage.provenance import training_rows, tuning_method
from mootcourt.storage.store import Store

S = TypeVar("S", bound=JudgeSpec)
_TAKE_A_FUNCTION = ("label", "evaluate", "compare", "judge")
_NEED_A_CHAT_MODEL = ("optimize", "pairs", "audit", "methods")  # to write, or to follow other rules or methods


class NamedCases(list[Case]):
    """Some of a file's cases. A run stores the name with them."""

    def __init__(self, name: str, cases: Iterable[Case]) -> None:
        super().__init__(cases)
        self.name = name


def resolve_judge(store: Store, spec: JudgeSpec) -> PromptVersion:
    prompt = find_judge(store, spec.judge)
    if not spec.template:
        return prompt
    replaced = {role: _read_template(role, Path(file)) for role, file in spec.template.items()}
    return replace(prompt, templates={**prompt.templates, **replaced}, number=None)


def find_judge(store: Store, judge: object, option: str = "--judge") -> PromptVersion:
    """From a function, a list of rules, a file, a built-in's name or a stored version."""
    if isinstance(judge, PromptVersion):
        return judge
    if callable(judge):
        return version_of(judge)
    if isinstance(judge, list | tuple):
        return judge_from_rules(judge)
    if not isinstance(judge, str | PathLike):
        raise InputError(f"{option} takes a name, a file, a list of rules or a function, not a {type(judge).__name__}.")
    ref = str(judge)
    if isfile(ref):  # noqa: PTH113 (Path's raises on a name that is too long)
        return from_file(store, Path(ref))[0]
    if ref in BUILTIN_JUDGES:
        return find_version(store, ref, BEST) or BUILTIN_JUDGES[ref]
    if not (find_current(store, ref) or find_current(store, ref.rpartition("@")[0])):
        raise InputError(
            f"{option}: {quoted(ref)} is not a file, a version stored in {store.name} (see `moot prompts list`), "
            f"or a built-in judge ({', '.join(BUILTIN_JUDGES)})."
        )
    return resolve_version(store, ref)


def named_judge(store: Store, table: Table, predictions: str) -> PromptVersion | None:
    """The judge whose name `moot label` wrote beside these verdicts, if this database has it."""
    if predictions.startswith("moot_") and isinstance(ref := table.row(0).get("moot_judge"), str):
        with suppress(InputError):
            return resolve_version(store, ref)
    return None


def plan_judging(kind: str, spec: S, prompt: PromptVersion, inputs: Mapping[str, Rows], store: Store) -> Plan[S]:
    """The spec's exemplars and gold rows join the job's own `inputs`."""
    calibrates_anew = isinstance(spec, CalibratedSpec) and spec.gold is not None
    if kind != "optimize" and not calibrates_anew:
        prompt = as_calibrated(store, prompt, spec)
    inputs, spec, prompts = dict(inputs), spec.for_judge(with_tuning_method(store, prompt)), {"judge": prompt}
    if isinstance(spec, FileSpec):
        spec = spec.scoped_for(prompt.needs)  # so that the run records how its rows were read
    if prompt.kind == "function" and kind not in _TAKE_A_FUNCTION:
        raise InputError(f"A function can be the judge only of these Court methods: {', '.join(_TAKE_A_FUNCTION)}.")
    if kind not in _NEED_A_CHAT_MODEL and prompt.kind != "function":
        spec = prefer_entailment(spec, prompt)
    if isinstance(spec, CascadeSpec) and spec.traits.bounded and spec.first_judge is not None:
        prompts["first"] = find_judge(store, spec.first_judge, "--first-judge")
    _refuse_unfit(spec, prompts)
    if isinstance(spec, FileSpec) and spec.exemplars is not None and "retrieve" not in spec.without:
        needs = [need for need in prompt.needs if need not in TEXTS]  # an exemplar may do without a context
        inputs["exemplars"] = load_cases(spec.exemplars, spec.for_other_files(), needs=needs, scale=scale_of(prompt))
    if isinstance(spec, CalibratedSpec) and spec.gold is not None:
        trained_on = [rows for each in prompts.values() for rows in training_rows(store, each)]
        inputs |= _gold_parts(spec, prompts, inputs.get("data", ()), trained_on)
    return Plan(kind, spec, inputs, prompts, calls_models=prompt.kind == "judge")


def method_used(plan: Plan[JudgeSpec]) -> str | None:
    """A trained model or a function has only its own way to judge."""
    return plan.spec.method if plan.prompts["judge"].kind == "judge" else None


def with_tuning_method(store: Store, prompt: PromptVersion) -> PromptVersion:
    return prompt if prompt.method else replace(prompt, method=tuning_method(store, prompt))


def _refuse_unfit(spec: JudgeSpec, prompts: Mapping[str, PromptVersion]) -> None:
    for prompt in prompts.values():
        if prompt.kind == "generator":
            raise InputError(f"{prompt.ref} writes flawed responses for the optimiser. It is not a judge.")
        if prompt.kind == "function" and not isinstance(prompt, FunctionVersion):
            raise InputError(f"{prompt.ref} is a Python function, whose code is not stored. Pass the function itself.")
        if unmet := set(prompt.needs) - set(prompts["judge"].needs):
            raise InputError(
                f"--first-judge: {prompt.ref} needs a {min(unmet)} with each row, and {prompts['judge'].ref} does not."
            )
    if (
        "first" in prompts
        and prompts["first"].rubric != prompts["judge"].rubric
        and not all(scale_of(each).gates for each in prompts.values())
    ):
        raise InputError(f"{prompts['first'].ref} cannot answer for {prompts['judge'].ref}: their criteria differ.")
    if spec.traits.bounded and prompts["judge"].kind != "judge":
        raise InputError(
            "A cascade ends in a debate, which a trained model or a function cannot hold. Give this judge as "
            "--first-judge, and the debate's rules as --judge."
        )


def _gold_parts(
    spec: CalibratedSpec, prompts: Mapping[str, PromptVersion], data: Rows, trained_on: list[StoredRows]
) -> dict[str, Rows]:
    """The labelled rows to calibrate on. Those that are also in the data, or were trained on, are set apart."""
    scale = scale_of(prompts["judge"])
    if not (scale.gates or spec.traits.bounded):
        raise InputError(
            f"--gold sets the threshold between pass and fail, and nothing passes under {prompts['judge'].ref}. "
            "To measure it on gold rows, use `moot eval`."
        )
    assert isinstance(spec, FileSpec)
    file = load_cases(spec.gold, spec.for_other_files(), needs=(*prompts["judge"].needs, "label"), scale=scale)
    gold = [case for case in file if case.label or (case.marks and not scale.gates)]
    if any(getattr(row, "is_pair", False) for row in islice(data, 1)):
        if not spec.traits.bounded:
            raise InputError("--gold sets a threshold between good and bad, and the data is pairs. Leave it out.")
        if not file.is_pair:
            raise InputError(f"The data is pairs, so the cascade needs gold pairs, and {file.name} has none.")
    elif file.is_pair:
        gold = [single for pair in gold for single in winner_and_loser(pair)]
    if not gold or (scale.gates and not gold[0].is_pair and len({case.label for case in gold}) < 2):
        raise InputError(f"--gold needs both good and bad rows to set a threshold, and {file.name} lacks one kind.")
    overlap = Seen(gold).shared_with(chain(data, *trained_on))
    kept, left_out = (
        NamedCases(file.name, (case for case in gold if (case in overlap) == out)) for out in (False, True)
    )
    if spec.traits.bounded and not kept:
        raise InputError(
            f"Every labelled row of {file.name} is also in the data, or in what a judge was trained on. "
            "A cascade's bound needs gold rows apart from both."
        )
    return {name: rows for name, rows in (("gold", kept), ("gold-left-out", left_out)) if rows}


def _read_template(role: str, file: Path) -> str:
    if role not in (known := builtin_templates()):
        raise InputError(f"--template: there is no template '{role}'. Use one of {', '.join(known)}.")
    return read_text(file)
