"""A criterion whose mark is one of some named classes: `classes = [...]`, and perhaps `passes = [...]`."""

from collections.abc import Mapping

from mootcourt.records import Field
from mootcourt.scales.question import NotOnScale, Question, refuse_other_settings
from mootcourt.scales.words import NO, YES, plain, shown

MOST_CLASSES, LONGEST_NAME = 200, 100


class Classes(Question):
    key = "classes"

    def __init__(self, name: str, description: str, settings: Mapping[str, object]) -> None:
        super().__init__(name, description, settings)
        refuse_other_settings(settings, "classes", "passes")
        self.meanings = _meanings(settings["classes"])
        self.choices = tuple(self.meanings)
        self._spellings = {plain(choice): choice for choice in self.choices}
        if len(self.choices) == 2 and (yes := self._spellings.keys() & YES) and (no := self._spellings.keys() & NO):
            self._spellings |= dict.fromkeys(YES, self._spellings[yes.pop()])
            self._spellings |= dict.fromkeys(NO, self._spellings[no.pop()])
        if (passes := settings.get("passes")) is not None:
            self.passing = frozenset(map(self.read, passes if isinstance(passes, list | tuple) else [passes]))
            if not 0 < len(self.passing) < len(self.choices):
                raise NotOnScale("passes must name some of the classes, and leave out some")

    def field(self) -> Field:
        return Field(self.name, "choice", f"Which answer fits the criterion {self.name}?", self.choices)

    def explained(self) -> str:
        if not any(self.meanings.values()):
            return f"{self.name} ({' or '.join(self.choices)}): {self.description}"
        lines = (f"  - {choice}: {meaning}".removesuffix(": ") for choice, meaning in self.meanings.items())
        return "\n".join([super().explained(), *lines])

    def read(self, cell: object) -> str:
        if (choice := self._spellings.get(plain(cell))) is None:
            raise NotOnScale(f"{shown(cell)} is not one of the classes of {self.name}: {', '.join(self.choices[:30])}")
        return choice


def _meanings(classes: object) -> dict[str, str]:
    if not isinstance(classes, list | tuple | dict) or not 2 <= len(classes) <= MOST_CLASSES:
        raise NotOnScale(
            f"classes must be a list of 2 to {MOST_CLASSES} names, or a table from each name to its meaning"
        )
    pairs = list(classes.items()) if isinstance(classes, dict) else [(name, "") for name in classes]
    if not all(isinstance(name, str | int) and isinstance(meaning, str) for name, meaning in pairs):
        raise NotOnScale("each class, and its meaning, must be text")
    meanings = {str(name).strip(): meaning.strip() for name, meaning in pairs}
    if not all(0 < len(name) <= LONGEST_NAME and name.isprintable() for name in meanings):
        raise NotOnScale(f"a class's name is one line of up to {LONGEST_NAME} characters")
    if len(set(map(plain, meanings))) < len(pairs):
        raise NotOnScale("two classes have the same name, apart from case, spaces or dashes")
    return meanings
