"""Finding the detector's mistakes on the training rows, and having the reflector say what they have in common."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mootcourt.agents.role import Asker
from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.agents.tuning.negatives import Negative
from mootcourt.records import Case, Field, PromptVersion, Shape, Verdict, prompt_text

MISTAKES_SHOWN = 8
CONTRASTS_SHOWN = 12
MOST_SHOWINGS = 3  # of a mistake that resists, as a mislabelled row will, before it gives way to all other rows
MOST_DIAGNOSES = 3
MOST_SHOWN_CHARACTERS = 24_000  # long rows are shown fewer at a time, never cut
MOST_SCANNED = 40  # rows for one reflection
EXCERPT = 500  # characters of a mistake's texts that its version keeps

_DIAGNOSES = Shape(
    "diagnoses",
    (Field("diagnoses", "list", "What did the judge overlook? Start each cause with its cases, as in 'Cases 1, 3:'."),),
)
_CITED = re.compile(r"^[^\d:：]{0,12}(\d[^:：]{0,60})[:：]\s*")


@dataclass(frozen=True, slots=True)
class Mistake:
    case: Case
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Lesson:
    """One cause of mistakes. It gets one edit."""

    diagnosis: str
    mistakes: tuple[Mistake, ...]
    negative: Negative | None = None  # where the generator found the weakness

    @property
    def cases(self) -> list[Case]:
        return [mistake.case for mistake in self.mistakes]

    def origin(self) -> dict[str, Any]:
        mistakes = [
            {
                "prompt": _excerpt(prompt_text(each.case.prompt)),
                "response": _excerpt(each.case.response),
                "rival": each.case.rival and _excerpt(each.case.rival),
                "label": each.case.label,
                "decision": each.verdict.decision,
                "reason": _excerpt(each.verdict.reason),
                "note": each.case.note and _excerpt(each.case.note),
                "generated": self.negative is not None,
            }
            for each in self.mistakes
        ]
        return {"diagnosis": self.diagnosis, "mistakes": mistakes}


class MistakeFinder:
    """The training rows. A row that was wrong is likely wrong still, so few calls find a round's mistakes."""

    def __init__(self, calls: TuningCalls, rows: Sequence[Case]) -> None:
        self._calls, self._rows = calls, rows
        self._was_right: dict[int, bool] = {}
        self._times_shown = Counter[int]()
        self.shown: dict[int, Case] = {}  # all that the reflector has read

    async def review(
        self, judge: PromptVersion, most_verdicts: int, thorough: bool
    ) -> tuple[list[Mistake], list[Case]]:
        """Mistakes to reflect on, and rows that the judge got right, for contrast.

        Rows that were right, and mistakes that resist, are judged again only if `thorough` and nothing else is wrong.
        """
        unjudged = [at for at in range(len(self._rows)) if at not in self._was_right]
        queue = sorted([*self._was_right, *unjudged], key=self._turn)
        doubtful = [at for at in queue if not self._was_right.get(at) and self._times_shown[at] < MOST_SHOWINGS]
        wrong = await self._scan(judge, doubtful, most_verdicts)
        if thorough and not wrong:
            wrong = await self._scan(judge, queue, most_verdicts - len(doubtful))
        mistakes = list(wrong)[:MISTAKES_SHOWN]
        # A fix for too many passes must spare the good rows, and the other way round.
        at_risk = {wrong[at].decision for at in mistakes}
        right = [at for at, was_right in self._was_right.items() if was_right]
        right.sort(key=lambda at: (self._rows[at].label not in at_risk, self._times_shown[at]))
        shown = self._fitting([*mistakes, *right[:CONTRASTS_SHOWN]]) if mistakes else []
        self._times_shown.update(shown)
        self.shown |= {at: self._rows[at] for at in shown}
        return (
            [Mistake(self._rows[at], wrong[at]) for at in shown if at in wrong],
            [self._rows[at] for at in shown if at not in wrong],
        )

    def note(self, judge: PromptVersion, more: Sequence[int] = ()) -> None:
        """Take in this version's verdicts so far, on the rows that were judged before and on `more`."""
        places = sorted({*self._was_right, *more})
        for at, verdict in zip(places, self._calls.known(judge, (self._rows[at] for at in places)), strict=True):
            if verdict and verdict.decision:
                right = verdict.decision == self._rows[at].label
                if right != self._was_right.pop(at, None):
                    self._times_shown[at] = 0
                self._was_right[at] = right  # it is now the last, so the last to be judged again

    async def _scan(self, judge: PromptVersion, queue: list[int], most_verdicts: int) -> dict[int, Verdict]:
        wrong: dict[int, Verdict] = {}
        while queue and len(wrong) < MISTAKES_SHOWN and most_verdicts > 0:
            size = min(MISTAKES_SHOWN, most_verdicts)
            batch, queue = queue[:size], queue[size:]
            cases = [self._rows[at] for at in batch]
            most_verdicts -= self._calls.known(judge, cases).count(None)
            for at, verdict in zip(batch, await self._calls.verdicts("detector", judge, cases), strict=True):
                if verdict.decision not in (None, self._rows[at].label):
                    wrong[at] = verdict
            self.note(judge, batch)
        return wrong

    def _turn(self, at: int) -> float:
        """Mistakes come first, then rows not yet judged, then those that were right."""
        if at not in self._was_right:
            return 1.5
        return MOST_SHOWINGS - 0.5 if self._was_right[at] else self._times_shown[at]

    def _fitting(self, places: list[int]) -> list[int]:
        fitting, room = list[int](), MOST_SHOWN_CHARACTERS
        for at in places:
            case = self._rows[at]
            room -= sum(len(text or "") for text in (prompt_text(case.prompt), case.response, case.rival, case.context))
            if room < 0 and fitting:
                break
            fitting.append(at)
        return fitting


async def reflect(asker: Asker, calls: TuningCalls, mistakes: list[Mistake], contrasts: list[Case]) -> list[Lesson]:
    values = {"mistakes": mistakes, "contrasts": contrasts, "most": MOST_DIAGNOSES}
    (answer,) = await calls.ask("reflector", _DIAGNOSES, [(asker, values)])
    lessons = []
    for diagnosis in answer.fields.get("diagnoses", [])[:MOST_DIAGNOSES]:
        cited = _CITED.match(diagnosis)
        numbers = re.findall(r"\d+", cited[1]) if cited else []
        named = [mistake for number, mistake in enumerate(mistakes, 1) if str(number) in numbers]
        lessons.append(Lesson(diagnosis[cited.end() :] if cited and named else diagnosis, tuple(named or mistakes)))
    return lessons


def _excerpt(text: str) -> str:
    return text if len(text) <= EXCERPT else text[: EXCERPT - 1] + "…"
