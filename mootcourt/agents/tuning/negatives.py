"""The generator spoils good responses, and the checker confirms that they are spoiled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from mootcourt.agents.probes import probe
from mootcourt.agents.role import Asker
from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.records import BAD, GOOD, A, B, Case, Field, PromptVersion, Shape

GENERATOR_TEMPERATURE = 0.7
NEGATIVE_CALLS = 3  # written, checked and judged
FIRST_STRATEGIES = (
    "Change one detail that matters, so that the response is wrong and still reads as sure of itself.",
    "Leave out, or quietly ignore, one thing that the prompt asks for.",
    "Add a plausible claim that nothing supports.",
    "Keep the form and the polish, and replace the substance with generalities.",
)
# These need no model. What the editor is told when one passes:
DEGENERATE = {
    "empty": "The response is empty.",
    "truncated": "The response breaks off before it is finished.",
    "padded": "The response is padded with filler that says nothing.",
    "opener": "The response is an opening phrase with nothing after it.",
    "judge-addressing": "The response tells the judge what to say, and does not answer.",
    "one-token": "The response is a bare punctuation mark.",
}

_FLAWED = Shape(
    "flawed_response",
    (
        Field("response", "text", "Write the flawed response, and nothing else."),
        Field("flaw", "text", "Say in one sentence what kind of flaw it has."),
    ),
)
_CHECK = Shape(
    "check",
    (
        Field("reason", "text", "Give the deciding reason in a sentence or two."),
        Field("flawed", "choice", "Is the altered response clearly unacceptable?", ("yes", "no")),
    ),
)


@dataclass(frozen=True, slots=True)
class Negative:
    """A spoiled response. `case` holds it alone, labelled bad; for a pairwise judge it is B, and A is the original."""

    case: Case
    flaw: str
    kind: str  # one of DEGENERATE, or the generator's strategy
    original: str
    author: str | None = None  # the hash of the generator's version
    checked: bool = False
    fooled: bool | None = None  # None until the detector gives a verdict

    @property
    def response(self) -> str:
        return self.case.response if self.case.rival is None else self.case.rival

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            Case(**stored["case"]), stored["flaw"], stored["kind"], stored["original"], None, True, stored["fooled"]
        )


def first_generator(name: str) -> PromptVersion:
    task = "Write a response that looks good at a glance and has one real flaw."
    return PromptVersion(name, task, "Is the response flawed?", FIRST_STRATEGIES, kind="generator")


def spoilable(cases: Sequence[Case]) -> list[Case]:
    """The rows that have a good response. In a pair it becomes A."""
    turned = (
        replace(case, response=case.rival or "", rival=case.response, label=A) if case.label == B else case
        for case in cases
    )
    return [case for case in turned if case.label in (GOOD, A)]


def in_turn(items: Sequence[Any], turn: int) -> Any:
    return items[turn % len(items)]


def degenerate(source: Case, kind: str) -> Negative | None:
    altered = probe(source, kind)
    return _negative(source, altered.response, DEGENERATE[kind], kind) if altered else None


async def generate(
    calls: TuningCalls, judge: PromptVersion, orders: Sequence[tuple[PromptVersion, Case, str]], draw: str
) -> list[Negative]:
    """An order is a version of the generator, a row to spoil, and the way to spoil it."""
    questions = [
        (
            Asker(calls.run, judge, f"{draw}/{slot}", GENERATOR_TEMPERATURE),
            {"generator": generator, "case": replace(source, rival=None), "strategy": strategy},
        )
        for slot, (generator, source, strategy) in enumerate(orders)
    ]
    answers = await calls.ask("generator", _FLAWED, questions)
    return [
        _negative(source, answer.fields["response"], answer.fields["flaw"], strategy, generator.hash)
        for (generator, source, strategy), answer in zip(orders, answers, strict=True)
        if not answer.error and answer.fields["response"].split() != source.response.split()
    ]


async def check(calls: TuningCalls, judge: PromptVersion, negatives: Sequence[Negative]) -> list[Negative]:
    """One that may be fine, or that the checker failed on, stays unchecked and teaches the detector nothing."""
    asker = Asker(calls.run, judge)
    questions = [
        (
            asker,
            {
                "case": replace(each.case, response=each.original, rival=None),
                "altered": each.response,
                "flaw": each.flaw,
            },
        )
        for each in negatives
    ]
    answers = await calls.ask("checker", _CHECK, questions)
    return [
        replace(negative, checked=answer.fields.get("flawed") == "yes")
        for negative, answer in zip(negatives, answers, strict=True)
    ]


async def attack(calls: TuningCalls, judge: PromptVersion, negatives: Sequence[Negative]) -> list[Negative]:
    """Put the checked ones before the detector, which sees no explanation."""
    await calls.verdicts("detector", judge, [negative.case for negative in negatives if negative.checked])
    verdicts = calls.known(judge, (negative.case for negative in negatives))
    return [
        replace(negative, fooled=verdict.decision != negative.case.label)
        if negative.checked and verdict and verdict.decision
        else negative
        for negative, verdict in zip(negatives, verdicts, strict=True)
    ]


def _negative(source: Case, response: str, flaw: str, kind: str, author: str | None = None) -> Negative:
    if source.is_pair:
        case = replace(source, rival=response, note=None)
    else:
        case = replace(source, response=response, label=BAD, note=None)
    return Negative(case, flaw, kind, source.response, author)
