"""A judge as it is stored and exported."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import orjson

from mootcourt.records.cases import Case
from mootcourt.records.hashing import content_hash, hashed_as


@dataclass(frozen=True, slots=True)
class Criterion:
    name: str
    description: str
    weight: float = 1.0
    # Its own scale, as a judge file gives it, such as {"classes": [...], "passes": [...]}. Else it takes the rubric's.
    settings: dict[str, object] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Rubric:
    """A judge's criteria. The weighted mean of those that are scores runs from `lowest` to `highest`."""

    criteria: tuple[Criterion, ...]
    lowest: int = 1
    highest: int = 5
    pass_mark: float | None = None

    def hashed(self) -> orjson.Fragment:
        criteria = [
            hashed_as({"name": each.name, "description": each.description, "weight": each.weight}, own=each.settings)
            for each in self.criteria
        ]
        ends = {"lowest": self.lowest, "highest": self.highest, "pass_mark": self.pass_mark}
        return hashed_as({"criteria": criteria, **ends})


@dataclass(frozen=True, slots=True)
class MeasuredMethod:
    """The method options with which a judge was measured."""

    method: str
    without: tuple[str, ...] = ()
    votes: int | None = None
    juror: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class PromptVersion:
    """A judge. Change it with `dataclasses.replace`. Its hash covers what the model is told, and nothing else."""

    name: str
    task: str  # what is being judged, in a sentence or two
    question: str  # the decision as a question, to which yes means good
    rules: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # Case fields that every row must have
    templates: dict[str, str] = field(default_factory=dict)  # replacements for built-in role templates
    rubric: Rubric | None = None
    kind: Literal["judge", "generator", "reward", "function"] = "judge"
    artifact: str | None = None  # a reward model's stored weights, or a function's source, by hash
    number: int | None = None  # given when stored
    examples: tuple[Case, ...] = ()  # worked examples, shown with their gold and note in every call
    method: MeasuredMethod | None = None  # a job uses it unless the user names another
    threshold: float | None = None  # the lowest score that is good, under that method
    measured_with: str | None = None  # the model's name
    learnt_from: tuple[str, ...] = ()  # leak keys of the rows that it was tuned on

    @property
    def hash(self) -> str:
        rubric = self.rubric and self.rubric.hashed()
        told = [self.task, self.question, self.rules, self.needs, self.templates, rubric, self.kind, self.artifact]
        examples = [[*each.shown(), each.label, each.marks, each.note] for each in self.examples]
        return content_hash(told + examples)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        lists = {name: tuple(stored.get(name, ())) for name in ("rules", "needs", "learnt_from")}
        examples = tuple(Case(**each) for each in stored.get("examples", ()))
        if rubric := stored["rubric"]:
            rubric = Rubric(**{**rubric, "criteria": tuple(Criterion(**each) for each in rubric["criteria"])})
        if how := stored.get("method"):
            how = MeasuredMethod(how["method"], tuple(how["without"]), how["votes"], tuple(how["juror"]))
        return cls(**{**stored, **lists, "examples": examples, "rubric": rubric, "method": how})

    @property
    def ref(self) -> str:
        return self.name if self.number is None else f"{self.name}@{self.number}"
