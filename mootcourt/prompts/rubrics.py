"""Rubrics: reading one from a TOML file, and what a judge is asked under it."""

from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

import pydantic
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from mootcourt.errors import InputError
from mootcourt.records import Criterion, Field, PromptVersion, Rubric, Shape
from mootcourt.specs.text_files import read_toml

MOST_CRITERIA, WIDEST_SCALE = 20, 10
_TAKEN = {"reason", "verdict", "winner", "points", "rubric", "score", "error", "judge", "stage", "unsure"}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True, defer_build=True)


class _CriterionTable(_Strict):
    name: str = pydantic.Field(pattern=r"^\w[\w -]{0,39}$")
    description: str = pydantic.Field(min_length=1)
    weight: float = pydantic.Field(default=1, gt=0)


class _RubricFile(_Strict):
    task: str = "Score a response to a prompt on each criterion."
    scale: tuple[int, int] = (1, 5)
    pass_mark: float
    criteria: list[_CriterionTable] = pydantic.Field(min_length=1, max_length=MOST_CRITERIA)
    rules: tuple[str, ...] = ()
    needs: tuple[Literal["context", "reference"], ...] = ()

    @model_validator(mode="after")
    def _make_sense(self) -> Self:
        (lowest, highest), names = self.scale, [criterion.name.casefold() for criterion in self.criteria]
        if not 0 <= lowest < highest <= lowest + WIDEST_SCALE:
            raise ValueError(f"the scale must rise from 0 or more by 1 to {WIDEST_SCALE} points, such as [1, 5]")
        if not lowest < self.pass_mark <= highest:
            raise ValueError(f"pass_mark is on the scale: above {lowest}, and at most {highest}")
        if unusable := [name for name in names if name in _TAKEN or names.count(name) > 1]:
            raise ValueError(f"the name '{unusable[0]}' is taken; give that criterion another")
        return self


def read_rubric(path: Path) -> PromptVersion:
    try:
        file = _RubricFile.model_validate(read_toml(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{part + 1 if isinstance(part, int) else part}: " for part in problem["loc"])
        raise InputError(f"{path}: {place}{problem['msg'].removeprefix('Value error, ')}.") from None
    criteria = tuple(Criterion(each.name, each.description, each.weight) for each in file.criteria)
    rubric = Rubric(criteria, *file.scale, file.pass_mark)
    return PromptVersion(path.stem, file.task, "Does the response pass?", file.rules, file.needs, rubric=rubric)


@lru_cache
def rubric_shape(rubric: Rubric) -> Shape:
    scale = tuple(str(mark) for mark in range(rubric.lowest, rubric.highest + 1))
    ends = f"from {rubric.lowest} (worst) to {rubric.highest} (best)"
    marks = (
        Field(each.name, "choice", f"How does the response score on {each.name}, {ends}?", scale)
        for each in rubric.criteria
    )
    return Shape("scores", (Field("reason", "text", "Give the evidence for each score, briefly."), *marks))
