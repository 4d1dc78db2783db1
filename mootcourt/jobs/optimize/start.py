"""The version that an optimisation starts from, and what it inherits from the runs before."""

from dataclasses import asdict, replace
from difflib import get_close_matches

from mootcourt.agents.adversarial.generator import first_generator
from mootcourt.agents.adversarial.grading import Grading
from mootcourt.data.guessed_scale import guess_rubric
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.jobs.judging.plan import resolve_judge
from mootcourt.jobs.judging.purpose import purpose_of
from mootcourt.prompts.judges import BUILTIN_JUDGES
from mootcourt.records import Case, PromptVersion
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.optimize import SUCCESSORS, TUNING_ROLES, OptimizeSpec
from mootcourt.storage.history import BEST, add_version, find_current, resolve_version, set_alias
from mootcourt.storage.lineage import ancestry, banked_attacks, list_names, version_log
from mootcourt.storage.store import Store

TUNING_TEMPLATES = {*TUNING_ROLES, "shorten", "survey", "gold_rows"}


def choose_start(
    workspace: Workspace, table: Table, spec: OptimizeSpec, current: PromptVersion | None
) -> tuple[PromptVersion, dict[str, str]]:
    """The judge, and apart from it the templates of the tuning roles, which belong to the run and to no judge."""
    store, named = workspace.store, "judge" in spec.model_fields_set or current or spec.name in BUILTIN_JUDGES
    if named and "judge" not in spec.model_fields_set:
        spec = spec.model_copy(update={"judge": current or spec.name})
    start = resolve_judge(store, spec)
    for version in filter(None, (start, current)):
        if version.kind != "judge":
            raise InputError(f"{version.ref} is a {version.kind}, and only a judge's rules can be optimised.")
    given = {role: start.templates[role] for role in spec.template.keys() & TUNING_TEMPLATES}
    own = {role: text for role, text in start.templates.items() if role not in {*TUNING_TEMPLATES, *SUCCESSORS}}
    start = replace(start, templates=own)
    if not named:
        start = _for_a_new_name(workspace, table, spec, start)
    workspace.notify(_starting_point(store, spec, start, current))
    return start, given


def with_history(store: Store, plan: Plan[OptimizeSpec]) -> Plan[OptimizeSpec]:
    """Store the first version under the run's name, and add the generator and the attacks that went into it."""
    spec, start = plan.spec, plan.prompts["judge"]
    current = find_current(store, spec.name)
    chosen = bool("judge" in spec.model_fields_set or current or spec.name in BUILTIN_JUDGES)
    source = f"'{start.ref}'" if chosen or start.rules else "no rules"
    origin = {"reason": f"started from {source}", **({} if chosen else {"by_default": True})}
    first = add_version(store, replace(start, name=spec.name), origin, parent=start.ref if start.number else None)
    # The name keeps its meaning until the run ends, so that the same command finds the same start and resumes.
    set_alias(store, current or first, BEST)
    line = ancestry(store, first)
    generator = first_generator(f"{spec.name}.generator", purpose_of(store, first, spec.purpose))
    ref = next(filter(None, (row.origin.get("generator") for row in line)), None)
    if ref and (earlier := resolve_version(store, ref)).question == generator.question:  # not of the first release
        generator = replace(generator, rules=earlier.rules)
    prompts = {
        **plan.prompts,
        "judge": first,
        "generator": add_version(store, generator, {"reason": "the start"}, parent=ref),
    }
    rows: list[Case] = list(plan.inputs["train"])
    grading, run_ids = Grading.of(first, rows), [row.run_id for row in reversed(line) if row.run_id]
    attacks = banked_attacks(store, list(dict.fromkeys(run_ids)))
    bank = [asdict(each) for each in attacks if each.case.is_pair == rows[0].is_pair and grading.gold(each.case)]
    return replace(plan, inputs={**plan.inputs, **({"bank": bank} if bank else {})}, prompts=prompts)


def _for_a_new_name(workspace: Workspace, table: Table, spec: OptimizeSpec, usual: PromptVersion) -> PromptVersion:
    """With no judge to go by, the labels say what the scale is."""
    rubric, notice = guess_rubric(table, spec)
    if rubric:
        workspace.notify(notice)
    if not (rubric or spec.purpose):
        return usual
    task = spec.purpose or "Mark a response on each criterion."
    return PromptVersion(spec.name, task, "Does the response pass?", templates=usual.templates, rubric=rubric)


def _starting_point(store: Store, spec: OptimizeSpec, start: PromptVersion, current: PromptVersion | None) -> str:
    """With whatever suggests that the user meant another."""
    said = f"Starting from {start.ref if start.rules or start.number or spec.was_given('judge') else 'no rules'}"
    if spec.was_given("judge"):
        return f"{said}."
    if current is None:
        close = get_close_matches(spec.name, [each["name"] for each in list_names(store)], n=1)
        hint = f" (did you mean '{close[0]}'?)" if close else ""
        return f"{said}, since '{spec.name}' is a new name{hint}. --judge gives another start."
    log = version_log(store, spec.name)[current.number :]
    if newer := [each["ref"] for each in log if each["aliases"] or not each["run"]]:
        return f"{said}. It lacks the changes of {newer[-1]}; --judge {newer[-1]} would start from that."
    return f"{said}."
