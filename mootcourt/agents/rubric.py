"""Judging by a rubric. The model gives each criterion a mark; weighing them and deciding is our arithmetic."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from mootcourt.agents.role import Asker
from mootcourt.prompts.rubrics import rubric_shape
from mootcourt.records import BAD, GOOD, TIE, A, Answer, B, Case, Judge, Rubric, Shape, Verdict

DIGITS = 9  # so that 3.4999999999999996 meets a pass mark of 3.5
NEGLIGIBLE = 1e-5


@dataclass(frozen=True, slots=True)
class RubricAsker(Asker):
    """The advocates argue about the criteria, and the roles that decide give marks, from which the verdict follows."""

    @classmethod
    def of(cls, asker: Asker) -> Self:
        return cls(**{field.name: getattr(asker, field.name) for field in fields(asker)})

    async def ask(self, role: str, shape: Shape | None, *, template: str | None = None, **values: Any) -> Answer:
        rubric = self.prompt.rubric
        assert rubric
        if role not in ("judge", "reflect"):
            rules = (*self.prompt.rules, *(f"{each.name}: {each.description}" for each in rubric.criteria))
            arguing = replace(self, prompt=replace(self.prompt, rules=rules))
            return await Asker.ask(arguing, role, shape, template=template, **values)
        answer = await Asker.ask(self, role, rubric_shape(rubric), template="rubric", **values)
        if answer.error:
            return answer
        decided = {"verdict": GOOD if weighted_score(rubric, answer) >= rubric.pass_mark else BAD}
        chance = chance_of_passing(rubric, answer)
        odds = {} if chance is None else {"verdict": {GOOD: chance, BAD: 1 - chance}}
        return replace(answer, fields=answer.fields | decided, probabilities=answer.probabilities | odds)


def with_marks(judge: Judge, rubric: Rubric, *, panel: bool) -> Judge:
    """Adds `marks` and `rubric_score` to each verdict's details. Of a pair, each is scored alone; the higher wins."""

    async def score_one(case: Case) -> Verdict:
        verdict = await judge(case)
        if verdict.decision is None:
            return verdict
        rulings = [answer for answer in verdict.answers if not answer.error] if panel else verdict.answers[-1:]
        ruling = sorted(rulings, key=lambda answer: weighted_score(rubric, answer))[(len(rulings) - 1) // 2]
        marks = {criterion.name: int(ruling.fields[criterion.name]) for criterion in rubric.criteria}
        details = {**verdict.details, "marks": marks, "rubric_score": weighted_score(rubric, ruling)}
        return replace(verdict, reason=ruling.fields["reason"], details=details)

    async def score(case: Case) -> Verdict:
        if case.rival is None:
            return await score_one(case)
        alone = (replace(case, response=text, rival=None, label=None) for text in (case.response, case.rival))
        return _higher(*await asyncio.gather(*map(score_one, alone)))

    return score


def weighted_score(rubric: Rubric, answer: Answer) -> float:
    """On the rubric's own scale."""
    total = sum(criterion.weight * int(answer.fields[criterion.name]) for criterion in rubric.criteria)
    return round(total / sum(criterion.weight for criterion in rubric.criteria), DIGITS)


def chance_of_passing(rubric: Rubric, answer: Answer) -> float | None:
    """From the model's odds on each mark, taken as independent. None where it gave none."""
    if any(criterion.name not in answer.probabilities for criterion in rubric.criteria):
        return None
    totals = {0.0: 1.0}
    for criterion in rubric.criteria:
        grown = defaultdict[float, float](float)
        for total, chance in totals.items():
            for mark, odds in answer.probabilities[criterion.name].items():
                grown[round(total + criterion.weight * int(mark), DIGITS + 3)] += chance * odds
        cut = min(NEGLIGIBLE, max(grown.values()))
        totals = {total: chance for total, chance in grown.items() if chance >= cut}
    weight = sum(criterion.weight for criterion in rubric.criteria)
    passing = sum(chance for total, chance in totals.items() if round(total / weight, DIGITS) >= rubric.pass_mark)
    return passing / sum(totals.values())


def _higher(first: Verdict, second: Verdict) -> Verdict:
    answers = first.answers + second.answers
    if first.error or second.error:
        return Verdict(error=first.error or second.error, answers=answers)
    of_a, of_b = first.details["rubric_score"], second.details["rubric_score"]
    details = {name: first.details[name] for name in ("marks", "rubric_score")}
    details |= {"rival_marks": second.details["marks"], "rival_rubric_score": of_b}
    reason = f"A scores {of_a:.3g}: {first.reason}\nB scores {of_b:.3g}: {second.reason}"
    return Verdict(A if of_a > of_b else B if of_a < of_b else TIE, None, reason, None, answers, details)
