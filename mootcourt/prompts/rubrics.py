"""A judge with criteria, from a TOML file."""

from math import inf
from pathlib import Path
from typing import Annotated

import pydantic
from pydantic import BaseModel, ConfigDict, ValidationError

from mootcourt.errors import InputError
from mootcourt.records import Criterion, PromptVersion, Rubric
from mootcourt.scales import NotOnScale
from mootcourt.scales.criteria import criteria_scale
from mootcourt.specs.text_files import read_toml

DEFAULT_SCALE = (1, 5)
# A criterion is a key of the reply and, after "moot_", a column of the output. These are ours in one or the other.
_TAKEN = {
    *("reason", "verdict", "winner", "points", "turn", "rubric", "rubric_score", "score", "score_from"),
    *("answered_by", "reviewed", "reviewer", "queue"),
    *("error", "judge", "stage", "unsure", "case_for", "case_against", "label", "label_from", "note", "leak", "doubt"),
}
_EXPECTED = {  # by key
    "task": "text in quotes",
    "scale": "the lowest and the highest score, such as [1, 5]",
    "pass_mark": "a number",
    "criteria": "one or more tables, each of which begins with the line [[criteria]]",
    "rules": 'a list, such as ["Ignore spelling."]',
    "needs": 'a list of "context", "reference", "conversation" or "column:NAME"',
    "name": "up to 40 letters, digits, spaces, dashes or underscores, in quotes",
    "description": "text in quotes",
    "weight": "a number above 0",
}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True, defer_build=True)


class _CriterionTable(_Strict):
    model_config = ConfigDict(extra="allow")  # the other keys give its scale, which checks them

    name: str = pydantic.Field(pattern=r"^\w[\w -]{0,39}$")
    description: str = ""
    weight: float = pydantic.Field(default=1, gt=0)


class _RubricFile(_Strict):
    task: str = "Score a response to a prompt on each criterion."
    scale: tuple[int, int] | None = None
    pass_mark: float | None = None
    criteria: list[_CriterionTable]
    rules: tuple[str, ...] = ()
    needs: tuple[Annotated[str, pydantic.Field(pattern="^(context|reference|conversation|column:.+)$")], ...] = ()


def read_rubric(path: Path) -> PromptVersion:
    try:
        file = _RubricFile.model_validate(read_toml(path))
        criteria = tuple(
            Criterion(each.name, each.description, each.weight, each.model_extra or {}) for each in file.criteria
        )
        rubric = Rubric(criteria, *(file.scale or _shared_scale(criteria)), file.pass_mark)
        check_rubric(rubric)
    except ValidationError as error:
        raise InputError(f"{path}: {_explained(error)}.") from None
    except NotOnScale as problem:
        raise InputError(f"{path}: {problem}.") from None
    return PromptVersion(path.stem, file.task, "Does the response pass?", file.rules, file.needs, rubric=rubric)


def check_rubric(rubric: Rubric) -> None:
    """Raises NotOnScale."""
    names = [criterion.name.casefold() for criterion in rubric.criteria]
    rivals = {f"rival_{name}" for name in (*names, "rubric_score")}
    if repeated := [name for name in names if names.count(name) > 1]:
        raise NotOnScale(f"two criteria have the name '{repeated[0]}'")
    if taken := [name for name in names if name in _TAKEN or name in rivals]:
        raise NotOnScale(f"the name '{taken[0]}' is taken by a column of the output; give that criterion another")
    if not all(0 < each.weight < inf for each in rubric.criteria):
        raise NotOnScale("each weight must be above 0")
    if bare := [each.name for each in rubric.criteria if not (each.description or each.settings)]:
        raise NotOnScale(f"criterion '{bare[0]}' needs a description")
    criteria_scale(rubric)


def _explained(error: ValidationError) -> str:
    # An unknown key comes first, since it may be a required one misspelt.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    match problem["loc"]:
        case (key,) if problem["type"] == "extra_forbidden":
            return f"there is no key '{key}'. The file's keys are {', '.join(_RubricFile.model_fields)}"
        case ("criteria", int(position), key):
            return f"criterion {position + 1} needs a {key} that is {_EXPECTED[str(key)]}"
        case place:
            return f"{place[0]} must be {_EXPECTED[str(place[0])]}"


def _shared_scale(criteria: tuple[Criterion, ...]) -> tuple[int, int]:
    """Where every score has the same scale of its own, the pass mark and the weighted mean are on that one."""
    scales = [each.settings.get("scale") for each in criteria if "scale" in each.settings or not each.settings]
    match scales:
        case [[int(lowest), int(highest)] as first, *others] if all(other == first for other in others):
            return lowest, highest
    return DEFAULT_SCALE
