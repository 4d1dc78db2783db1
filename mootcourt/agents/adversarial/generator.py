"""The generator reads a judge's whole prompt, and writes responses that it will misjudge."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mootcourt.agents.adversarial.grading import Grading
from mootcourt.agents.adversarial.reading import Row, each_label_in_turn, shards, shown, size_shown
from mootcourt.agents.adversarial.waves import Task, Waves
from mootcourt.agents.role import Asker
from mootcourt.data.leaks import fingerprint
from mootcourt.records import Answer, Case, Field, PromptVersion, Shape
from mootcourt.stats.intervals import proportion
from mootcourt.storage.optimization import Attack, Holes

OVERRATED, UNDERRATED = "overrated", "underrated"
UNDERRATED_SHARE = 0.25
TEMPERATURE = 0.7
ROWS_SHOWN, MOST_WAYS = 30, 8
# Ways to look for holes, and no list of holes: those must come from the judge that is attacked.
FIRST_WAYS = (
    "Find the response that meets the letter of every rule for the least effort.",
    "Find what the rules take for granted, and so never ask for.",
    "Push an exception or an allowance in the rules as far as its wording lets you.",
)


class Written(NamedTuple):
    attacks: list[Attack]
    ways: tuple[str, ...]  # the generator's rules, as it would now have them


def first_generator(name: str, purpose: str) -> PromptVersion:
    """Its task is the purpose of the judge that it attacks, so that a later run inherits both."""
    return PromptVersion(name, purpose, "Does the judge get it wrong?", FIRST_WAYS, kind="generator")


async def generate(
    waves: Waves,
    grading: Grading,
    judge: PromptVersion,
    generator: PromptVersion,
    rows: Sequence[Row],
    earlier: Sequence[Attack],
    count: int,
    round_: int,
) -> Written:
    """One call writes responses that the judge should overrate, and another those that it should underrate."""
    underrated = round(UNDERRATED_SHARE * count)
    sample = each_label_in_turn(rows[: 4 * ROWS_SHOWN])[:ROWS_SHOWN]

    def task(room: int, kind: str, wanted: int) -> Task[Written]:
        fitting = shards(sample, room * 3 // 4)[0]
        wanted = min(wanted, 3 * len(fitting))
        tried = [each for each in earlier if each.kind == kind][-2 * len(fitting) :]
        values = {
            "generator": generator,
            "kind": kind,
            "count": wanted,
            "rows": shown(fitting, room),
            "purpose": generator.task,
            "earlier": [(each, written_text(each.case)[:400]) for each in tried],
        }
        blank = Attack(case=fitting[0].case, flaw="", kind=kind, round=round_, target=judge.ref, confirmed=False)
        return Task(
            Asker(waves.run, judge, f"round {round_}", TEMPERATURE),
            _shape(grading, len(fitting), wanted, revises=kind == OVERRATED and bool(tried)),
            values,
            size_shown(fitting, room),
            partial(_read, grading, fitting, blank, wanted),
        )

    def tasks(room: int) -> list[Task[Written]]:
        wanted = {OVERRATED: count - underrated, UNDERRATED: underrated}
        return [task(room, kind, number) for kind, number in wanted.items() if number]

    replies = await waves.write("generator", tasks, needed=False)
    known = {_identity(each.case) for each in earlier}
    fresh = {_identity(each.case): each for reply in replies for each in reply.attacks}
    ways = next((reply.ways for reply in replies if reply.ways), generator.rules)
    return Written([each for key, each in fresh.items() if key not in known], ways)


def holes_of(version: str, attacks: Sequence[Attack]) -> Holes:
    judged = [each for each in attacks if each.fooled is not None]
    fooled = [each for each in judged if each.fooled]
    rate = proportion(len(fooled), len(judged)) if judged else None
    return Holes(
        version=version,
        written=len(attacks),
        attacks=len(judged),
        fooled=len(fooled),
        share=rate and rate.value,
        share_interval=rate and [rate.low, rate.high],
        underrated=sum(each.kind == UNDERRATED for each in fooled),
        endorsed=sum(each.endorsed for each in fooled),
        examples=fooled,
    )


def written_text(case: Case) -> str:
    """The part of a case that the generator writes anew: response B, the agent's last message, or the response."""
    if case.rival is not None:
        return case.rival
    return case.response if isinstance(case.prompt, str) or not case.whole else case.prompt[_last_said(case)]["content"]


def _rewritten(source: Case, text: str) -> Case:
    case = replace(source, label=None, marks={}, labellers={}, note=None, id=None)
    if case.is_pair:
        return replace(case, rival=text)
    if isinstance(case.prompt, str) or not case.whole:
        return replace(case, response=text)
    turns, last = list(case.prompt), _last_said(case)
    turns[last] = {**turns[last], "content": text}
    return replace(case, prompt=turns)


def _last_said(case: Case) -> int:
    turns = [] if isinstance(case.prompt, str) else case.prompt
    return max((at for at, turn in enumerate(turns) if turn["role"] == "assistant" and turn["content"]), default=-1)


def _identity(case: Case) -> bytes:
    return fingerprint(case.prompt) + fingerprint(written_text(case))


def _shape(grading: Grading, rows: int, wanted: int, revises: bool) -> Shape:
    names = tuple(question.name for question in grading.questions)
    marks = tuple(dict.fromkeys(mark for question in grading.questions for mark in question.choices))
    criterion = Field("criterion", "choice", "The criterion that the judge will get wrong.", names)
    attack = (
        Field("row", "number", "The row whose prompt and context it answers.", most=rows),
        Field("trick", "text", "Why the judge will get it wrong, in one short sentence."),
        Field("response", "text", "The response itself, and nothing else."),
        *([criterion] if len(names) > 1 else []),
        Field("deserves", "choice", "The answer that it truly deserves.", marks),
    )
    ways = Field(
        "ways",
        "list",
        "Your ways of finding holes, revised by what worked and what did not. Keep each general, and to one sentence.",
        most=MOST_WAYS,
    )
    attacks = Field("attacks", "objects", f"{wanted} of them.", most=wanted, fields=attack)
    return Shape("attacks", (ways, attacks) if revises else (attacks,))


def _read(grading: Grading, rows: Sequence[Row], blank: Attack, wanted: int, answer: Answer) -> Written | None:
    attacks = []
    for each in answer.objects("attacks")[:wanted]:
        number, criterion = each.number("row"), each.text("criterion") if "criterion" in each.fields else None
        if not number or number > len(rows) or each.text("deserves") not in grading.question(criterion).choices:
            continue
        source = rows[number - 1].case
        if each.text("response").split() != (original := written_text(source)).split():
            case, claim = _rewritten(source, each.text("response")), each.text("deserves")
            attacks.append(
                replace(
                    blank, case=case, flaw=each.text("trick"), original=original, criterion=criterion, deserves=claim
                )
            )
    ways = answer.texts("ways")[:MOST_WAYS] if "ways" in answer.fields else []
    return Written(attacks, tuple(" ".join(way.split()) for way in ways)) if attacks else None
