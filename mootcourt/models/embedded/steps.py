"""A reply's fields as a flat series of questions, and the answers to those as a reply again."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mootcourt.records import Field, Fields, FieldValue

MOST_OBJECTS = 3  # in a list: a small model that writes more repeats itself
_WHOLE_NUMBER = re.compile(r"[0-9]{1,9}")

Place = tuple[str | int, ...]  # in a reply: a field's name, after the name and number of each object that holds it


@dataclass(frozen=True, slots=True)
class Step:
    place: Place
    field: Field
    reason: "Step | None" = None  # of a choice: written straight after it, in the same answer


def steps_for(fields: Sequence[Field], *, deciding_first: bool) -> list[Step]:
    """With `deciding_first`, a `reason` that comes just before a choice is given after it instead."""
    steps: list[Step] = []
    for step in _flattened(fields, ()):
        before = steps[-1].field if steps else None
        if (
            deciding_first
            and step.field.kind == "choice"
            and before
            and (before.name, before.kind) == ("reason", "text")
        ):
            step = Step(step.place, step.field, steps.pop())
        steps.append(step)
    return steps


def assembled(fields: Sequence[Field], values: Mapping[Place, FieldValue], within: Place = ()) -> Fields:
    return {part.name: _value(part, values, (*within, part.name)) for part in fields}


def is_kept(place: Place, values: Mapping[Place, FieldValue]) -> bool:
    """Whether the answer at this place is part of the reply: the model said that each object around it exists."""
    return all(
        values.get((*place[:depth], earlier)) == "yes"
        for depth, number in enumerate(place)
        if isinstance(number, int)
        for earlier in range(number + 1)
    )


def whole_number(text: str) -> int | None:
    return int(found[0]) if (found := _WHOLE_NUMBER.search(text)) else None


def _flattened(fields: Sequence[Field], within: Place) -> Iterator[Step]:
    for part in fields:
        place = (*within, part.name)
        if part.kind == "objects":
            for number in range(_slots(part)):
                ask = "Is there another?" if number else f"{part.ask} Is there one?"
                yield Step((*place, number), Field(part.name, "choice", ask, ("yes", "no")))
                yield from _flattened(part.fields, (*place, number))
        elif (part.name, part.kind) != ("confidence", "number"):  # the probabilities of the choices say it better
            yield Step(place, part)


def _value(part: Field, values: Mapping[Place, FieldValue], place: Place) -> FieldValue:
    if part.kind != "objects":
        return values.get(place)
    places = [(*place, number) for number in range(_slots(part))]
    objects = [assembled(part.fields, values, each) for each in places if is_kept(each, values)]
    return [each for number, each in enumerate(objects) if each not in objects[:number]]


def _slots(part: Field) -> int:
    return min(part.most or MOST_OBJECTS, MOST_OBJECTS)
