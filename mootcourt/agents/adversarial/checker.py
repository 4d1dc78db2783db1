"""The checker marks the generator's responses, without being told what they were meant to be."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from mootcourt.agents.adversarial.grading import CLEARLY_WRONG, Grading, with_gold
from mootcourt.agents.adversarial.reading import Row, each_label_in_turn, shards, shown, size_shown
from mootcourt.agents.adversarial.waves import Task, Waves
from mootcourt.agents.role import Asker
from mootcourt.records import Answer, Field, PromptVersion, Shape, content_hash
from mootcourt.storage.optimization import Attack

GOLD_SHOWN = 40
UNCLEAR = "unclear"


async def check(
    waves: Waves, grading: Grading, judge: PromptVersion, purpose: str, gold: Sequence[Row], attacks: Sequence[Attack]
) -> list[Attack]:
    """One that the checker marks otherwise than the generator, or passes over, stays unconfirmed."""
    if not attacks:
        return []
    shuffled = sorted(attacks, key=lambda each: content_hash(each.case))  # their order would give their kind away
    labelled = each_label_in_turn(row for row in gold if row.gold)[:GOLD_SHOWN]

    def tasks(room: int) -> list[Task[list[Attack]]]:
        examples, waiting, found = shards(labelled, room // 2)[0], iter(shuffled), []
        for rows in shards((Row(each.case) for each in shuffled), room // 2):
            batch = [next(waiting) for _ in rows]
            cases = zip(shown(rows, room // 2), (grading.question(each.criterion) for each in batch), strict=True)
            values = {
                "purpose": purpose,
                "rows": shown(examples, room // 2),
                "cases": list(cases),
                "several": len(grading.questions) > 1,
            }
            size = size_shown([*examples, *rows], room // 2)
            shape, read = _shape(grading, len(batch), len(examples)), partial(_read, grading, batch, examples)
            found.append(Task(Asker(waves.run, judge), shape, values, size, read))
        return found

    checked = {_key(each): each for batch in await waves.write("checker", tasks, needed=False) for each in batch}
    return [checked.get(_key(each), each) for each in attacks]


def _key(attack: Attack) -> str:
    return content_hash(replace(attack.case, label=None, marks={}))


def _shape(grading: Grading, cases: int, examples: int) -> Shape:
    marks = dict.fromkeys([*(mark for question in grading.questions for mark in question.choices), UNCLEAR])
    ask = "A gold row of the very same kind that the labellers marked otherwise than you mark this case, or else 0."
    fields = (
        Field("case", "number", "Its number.", most=cases),
        Field("reason", "text", "The deciding reason, in one short sentence."),
        Field("mark", "choice", "What it clearly deserves.", tuple(marks)),
        *([Field("against_row", "number", ask, most=examples)] if examples else []),
    )
    return Shape("checks", (Field("checks", "objects", "One for each case.", most=cases, fields=fields),))


def _read(grading: Grading, batch: Sequence[Attack], examples: Sequence[Row], answer: Answer) -> list[Attack] | None:
    checked = []
    for each in answer.objects("checks"):
        if not (number := each.number("case")) or number > len(batch):
            continue
        attack, mark = replace(batch[number - 1], check=each.text("reason")), each.text("mark")
        question = grading.question(attack.criterion)
        if mark in question.choices and question.loss(mark, attack.deserves or mark) < CLEARLY_WRONG:
            against = each.number("against_row") or 0
            theirs = question.gold(examples[against - 1].case) if 0 < against <= len(examples) else None
            endorsed = theirs is not None and question.loss(theirs, mark) >= CLEARLY_WRONG
            attack = replace(attack, case=with_gold(attack.case, question, mark), confirmed=True, endorsed=endorsed)
        checked.append(attack)
    return checked or None
