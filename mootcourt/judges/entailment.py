"""The built-in judge `groundedness`, served by an entailment classifier."""

from typing import TypeVar

from mootcourt.agents.role import Asker
from mootcourt.errors import InputError
from mootcourt.models.embedded.model import is_entailment_model
from mootcourt.models.entailment import DEFAULT_ENTAILMENT_MODEL, IDENTITY_PREFIX, cannot_follow, support_request
from mootcourt.prompts.judges import BUILTIN_JUDGES
from mootcourt.records import Case, Judge, PromptVersion, Verdict
from mootcourt.runtime.branches import together
from mootcourt.runtime.plan import MAIN_MODEL
from mootcourt.runtime.run import Run
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import winner_by
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.judging import CascadeSpec, JudgeSpec, MethodOptions

S = TypeVar("S", bound=JudgeSpec)

TIE_WITHIN = 0.01  # of two responses' support


def prefer_entailment(spec: S, judge: PromptVersion) -> S:
    """With no model set, a classifier does whatever it can. And with one, a job does not default to a debate."""
    method_is_open = spec.method == "single" or (spec.method == "auto" and "method" not in spec.model_fields_set)
    if spec.model:
        is_classifier = spec.model.startswith("local:") and is_entailment_model(spec.model.removeprefix("local:"))
        return spec.model_copy(update={"method": "single"}) if is_classifier and method_is_open else spec
    shows_more = isinstance(spec, ColumnSpec) and (spec.show or spec.scope == "conversation")
    if spec.urls() or spec.role_model or spec.exemplars is not None or shows_more or not _can_serve(judge):
        return spec
    default = f"local:{DEFAULT_ENTAILMENT_MODEL}"
    if isinstance(spec, CascadeSpec) and spec.traits.bounded and not spec.first_model and spec.first_judge is None:
        return spec.model_copy(update={"first_model": default})
    return spec.model_copy(update={"model": default, "method": "single"}) if method_is_open else spec


def entailment_judge(asker: Asker, options: MethodOptions) -> Judge | None:
    """None unless the asker's model is an entailment classifier."""
    run = asker.run
    model = run.pinned[asker.model or run.plan.calling.role_model.get("judge", MAIN_MODEL)]
    if not model.identity.startswith(IDENTITY_PREFIX):
        return None
    if not _can_serve(asker.prompt):
        raise InputError(cannot_follow(model.name, f"follow the rules of {asker.prompt.name}"))
    if options.method != "single":
        raise InputError(cannot_follow(model.name, f"judge by --method {options.method}"))
    if "exemplars" in run.plan.inputs and asker.model is None:  # in a cascade, they are for the debate
        raise InputError(cannot_follow(model.name, "learn from exemplars"))
    run.notify(
        f"{model.name} is an entailment classifier: it checks each sentence against the context, and reads no prompt "
        "or rules. For a language that it was not trained on, or for reasoning, pass a chat model."
    )
    return lambda case: _judge(run, asker.model, case)


def _can_serve(judge: PromptVersion) -> bool:
    """A tuned or edited version has rules of its own, which the classifier would ignore."""
    return judge.hash == BUILTIN_JUDGES["groundedness"].hash


async def _judge(run: Run, model: str | None, case: Case) -> Verdict:
    async def support(response: str) -> Verdict:
        return BINARY.decode(await run.ask("judge", support_request(case.context or "", response), model))

    if case.whole or case.extra:
        return Verdict(error="An entailment classifier reads one response and its context. Pass a chat model.")
    if case.rival is None:
        return await support(case.response)
    first, second = await together(support(case.response), support(case.rival))
    answers = first.answers + second.answers
    if first.error or second.error:
        return Verdict(error=first.error or second.error, answers=answers)
    lead = (first.score or 0) - (second.score or 0)
    winner, reason = winner_by(lead * (abs(lead) > TIE_WITHIN)), f"A: {first.reason}\nB: {second.reason}"
    return Verdict(winner, (1 + lead) / 2, reason, None, answers, {"score_from": "probabilities"})
