"""Before an optimisation starts: split its rows, and fit the size of its steps to its budget."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil

from mootcourt.agents.adversarial.grading import Grading
from mootcourt.agents.adversarial.sizes import Price, Sizes
from mootcourt.agents.adversarial.tuning import HARD_ROWS
from mootcourt.data.cases import CaseFile, load_cases
from mootcourt.data.needs import lacking
from mootcourt.data.opening import open_table
from mootcourt.data.splits import TEXTS, apart_from, hold_out, split_key
from mootcourt.errors import InputError
from mootcourt.formats import counted
from mootcourt.jobs.judging.plan import NamedCases, plan_judging
from mootcourt.jobs.judging.run_rows import rows_of_run
from mootcourt.jobs.optimize.gold import GoldRows, gold_rows
from mootcourt.jobs.optimize.sealed_test import LEAST_WINS
from mootcourt.jobs.optimize.start import choose_start
from mootcourt.records import Case, PromptVersion
from mootcourt.runtime.plan import PinnedModel, Plan
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import scale_of
from mootcourt.specs.base import Source
from mootcourt.specs.optimize import USUAL_ROUNDS, OptimizeSpec
from mootcourt.stats.intervals import proportion
from mootcourt.storage.history import check_name, find_current

LEAST_ROWS = 3  # in each split
VERDICTS_A_ROW, LEAST_USUAL_VERDICTS = 2, 400  # the budget, where the user gives none
TEST_SHARE = 1 / 7  # of a budget that the user gives, for each of the test's two passes
USEFUL_VALIDATION = 16  # rather than have fewer rows, a small budget does without a round


def plan_optimizing(
    workspace: Workspace, data: Source, spec: OptimizeSpec, models: Mapping[str, PinnedModel]
) -> Plan[OptimizeSpec]:
    current = find_current(workspace.store, check_name(spec.name))
    table = open_table(rows_of_run(workspace.store, data) or data, spec, scope_known=False)
    start, templates = choose_start(workspace, table.first(spec.limit), spec, current)
    group_by = None if spec.split_by in TEXTS else spec.split_by
    file = load_cases(table, spec, needs=start.needs, group_by=group_by, scale=scale_of(start))
    spec = _with_usable_split(workspace, file, spec)
    gold = gold_rows(workspace, file, spec, start, current)
    if min(len(gold.unsealed) // 3, len(gold.test)) < LEAST_ROWS:
        raise InputError(_too_few(gold, spec))
    plan = plan_judging("optimize", spec, start, {}, workspace.store)
    if current and current.hash != start.hash:
        _refuse_unlike(current, start, gold.unsealed)
        plan = replace(plan, prompts={**plan.prompts, "incumbent": current})
    most_validation, most_test = _fit_to_budget(plan.spec, models, gold)
    train, validation = hold_out(gold.unsealed, most_validation, spec.split_by)
    validation, test = apart_from(gold.teaching, validation, spec.split_by), gold.test[:most_test]
    if spec.rounds and len(validation) < min(LEAST_ROWS, most_validation - 1):
        raise InputError(_too_few(gold, spec))
    if len(test) < len(gold.test):
        workspace.notify(f"Using {len(test):,} of {len(gold.test):,} test rows (see --max-calls and --test-rows).")
    if len(test) < LEAST_WINS:
        workspace.notify(f"With only {len(test)} test rows, no gain can be shown. About 200 gold rows can show one.")
    splits = {"train": [*gold.teaching, *train], "validation": validation, "test": test, HARD_ROWS: gold.hard}
    inputs = {**plan.inputs, **{name: NamedCases(file.name, rows) for name, rows in splits.items() if rows}}
    if exemplars := inputs.get("exemplars"):
        inputs["exemplars"] = _unleaked(workspace, list(exemplars), [*validation, *test], spec)
    return replace(plan, inputs=inputs, templates={**plan.templates, **templates}, retries_failures="never")


def _with_usable_split(workspace: Workspace, file: CaseFile, spec: OptimizeSpec) -> OptimizeSpec:
    """Where one instruction serves every row, it is the context that says which rows belong together."""
    if spec.split_by or any(case.group or not case.context for case in file) or len(set(map(split_key, file))) > 1:
        return spec
    workspace.notify("Every row has the same prompt, so the rows are split by their context.")
    return spec.model_copy(update={"split_by": "context"})


def _fit_to_budget(spec: OptimizeSpec, models: Mapping[str, PinnedModel], gold: GoldRows) -> tuple[int, int]:
    """The validation and test rows. They do not depend on `rounds`, so that more rounds can reuse these calls."""
    rows = [*gold.teaching, *gold.unsealed]
    sizes, test = Sizes.of(spec, models, rows), min(len(gold.test), spec.test_rows)
    max_calls = spec.max_calls
    if max_calls is None and spec.max_cost is None:
        verdicts = max(LEAST_USUAL_VERDICTS, VERDICTS_A_ROW * (len(rows) + len(gold.test)))
        max_calls = verdicts * sizes(0).verdict.calls
    else:
        test = min(test, max(LEAST_ROWS, int(TEST_SHARE * sizes(0).spare_verdicts(Price(), max_calls, spec.max_cost))))

    def most_that_fit(rounds: int, choices: range) -> int | None:
        def fits(size: Sizes) -> bool:
            return size.spare_verdicts(size.search(rounds) + size.verdict * 2 * test, max_calls, spec.max_cost) >= 0

        return next((rows for rows in choices if fits(sizes(rows))), None)

    most = min(spec.validation_rows, len(gold.unsealed) // 3)
    while True:
        if not spec.rounds:
            validation = most_that_fit(0, range(1))
        else:
            validation = most_that_fit(USUAL_ROUNDS, range(most, min(most, USEFUL_VALIDATION) - 1, -1))
            validation = validation or most_that_fit(2, range(most, LEAST_ROWS - 1, -1))
        if validation is not None:
            return validation, test
        if test == LEAST_ROWS:
            least = sizes(LEAST_ROWS if spec.rounds else 0)
            raise InputError(_too_little(spec, least.search(2 if spec.rounds else 0) + least.verdict * 2 * test))
        test = max(LEAST_ROWS, test * 3 // 4)


def _too_little(spec: OptimizeSpec, least: Price) -> str:
    work = "drafts, an attack, a rewrite and the sealed test" if spec.rounds else "a draft and the sealed test"
    if spec.max_cost is not None and spec.max_cost < least.dollars:
        return f"--max-cost: {work} need at least ${ceil(1.001e4 * least.dollars) / 1e4:g}. Nothing was paid for."
    return f"--max-calls: {work} need at least {Sizes.limit_for(least.calls)} calls."


def _refuse_unlike(current: PromptVersion, start: PromptVersion, cases: list[Case]) -> None:
    """The name moves only if the test has set the new version against the one that it means now."""
    asked, answered = ({each.name for each in Grading.of(judge, cases).questions} for judge in (start, current))
    unmet = [need for case in cases for need in lacking(case, current.needs)]
    if unmet or not asked <= answered:
        why = f"needs a {unmet[0]}" if unmet else f"gives no {min(asked - answered)}"
        raise InputError(f"{current.ref} {why}, so nothing can be compared with it on these rows. Use a new --name.")


def _unleaked(workspace: Workspace, exemplars: list[Case], held: list[Case], spec: OptimizeSpec) -> list[Case]:
    kept = apart_from(held, exemplars, spec.split_by or "prompt")
    if not kept:
        raise InputError("--exemplars: every one overlaps the validation or test rows. Give other rows.")
    if len(kept) < len(exemplars):
        workspace.notify(f"Leaving out {len(exemplars) - len(kept):,} exemplars that overlap validation or test rows.")
    return kept


def _too_few(gold: GoldRows, spec: OptimizeSpec) -> str:
    cases = gold.labelled
    groups = len({split_key(case, spec.split_by) for case in cases})
    _, low, high = proportion(0.8 * len(cases), len(cases))
    message = (
        f"Too few rows: {len(cases):,}, with {counted(groups, 'value')} to split by, give {len(gold.unsealed):,} to "
        f"learn from and {len(gold.test):,} to test, where at least {3 * LEAST_ROWS} and {LEAST_ROWS} are needed. "
        f"They can serve as --exemplars, or let `moot eval` measure a judge to about ±{ceil(50 * (high - low))} "
        "points. Optimising needs about 30 rows, and 200 to prove a gain."
    )
    if len(cases) >= 10 * groups:
        message += " If the prompt is one instruction for many rows, pass --split-by context or --split-by response."
    return message
