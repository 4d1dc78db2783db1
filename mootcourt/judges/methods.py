"""The judge for each `--method`, before any calibration."""

from collections.abc import Callable

from mootcourt.agents.judge import Retrieve
from mootcourt.agents.role import Asker
from mootcourt.judges.entailment import entailment_judge
from mootcourt.judges.function import function_judge
from mootcourt.judges.panel import Panel, jurors, samples
from mootcourt.records import Case, Judge, Verdict
from mootcourt.runtime.branches import together
from mootcourt.runtime.plan import MAIN_MODEL
from mootcourt.runtime.run import Run
from mootcourt.scales.pair import PAIR
from mootcourt.specs.judging import CascadeSpec, JudgeSpec, MethodOptions

# Who votes, in each method that has no debate.
VOTERS: dict[str, Callable[[Asker, MethodOptions], list[Asker]]] = {
    "single": lambda asker, options: [asker],
    "vote": lambda asker, options: samples(asker, options.votes),
    "jury": lambda asker, options: jurors(asker, options.juror),
}


def method_judge(asker: Asker, options: MethodOptions, retrieve: Retrieve | None, both_orders: bool = False) -> Judge:
    """A trained model, a function, a classifier, or the model's word by the options' method."""
    if asker.prompt.kind == "reward":
        from mootcourt.judges.trained import reward_judge

        trained = reward_judge(asker.run, asker.prompt)
        return in_both_orders(trained) if both_orders else trained
    if asker.prompt.kind == "function":
        return function_judge(asker.run, asker.prompt)
    if classifier := entailment_judge(asker, options):
        return classifier
    _note_another_model(asker)
    if not options.traits.debates:
        return Panel(VOTERS[options.method](asker, options), retrieve, both_orders)
    from mootcourt.judges.debate import Debater, is_sure  # LangGraph takes half a second to load

    debater = Debater.of(asker, options, retrieve, both_orders)
    return debater.only_unless(is_sure) if options.traits.staged and not options.traits.bounded else debater


def first_stage(run: Run, spec: CascadeSpec, retrieve: Retrieve | None, both_orders: bool = False) -> Judge:
    """A cascade's cheap judge: one call, or a trained model."""
    asker = Asker(run, run.plan.prompts.get("first", run.plan.prompts["judge"]), model=spec.first_model)
    return method_judge(asker, MethodOptions(), retrieve, both_orders)


def retriever(run: Run[JudgeSpec]) -> Retrieve | None:
    """Make one for a run, and share it: it holds the index."""
    if "exemplars" not in run.plan.inputs:
        return None
    from mootcourt.agents.exemplars import Retriever

    return Retriever(run)


def in_both_orders(judge: Judge) -> Judge:
    """For a judge that sees a pair only as it is given."""

    async def judge_twice(case: Case) -> Verdict:
        return PAIR.join(await together(*map(judge, PAIR.views(case, both_orders=True))))

    return judge_twice


def _note_another_model(asker: Asker) -> None:
    judge, run = asker.prompt, asker.run
    model = run.pinned.get(run.plan.calling.role_model.get("judge", MAIN_MODEL))
    if judge.measured_with and model and asker.model is None and model.name != judge.measured_with:
        figures = "accuracy" if judge.threshold is None else "accuracy and threshold"
        run.notify(
            f"{judge.name} was measured with {judge.measured_with}. Its {figures} may not hold for {model.name}."
        )
