"""What a file's cases hold that their user may not expect, and should hear of."""

from collections import Counter
from collections.abc import Iterable

from mootcourt.data.needs import TEXTS
from mootcourt.formats import counted
from mootcourt.records import Case
from mootcourt.specs.columns import FileSpec


class Census:
    def __init__(self, name: str, cases: Iterable[Case]) -> None:
        self.name = name
        self.labelled = self.empty = self.empty_contexts = self.with_earlier_replies = 0
        self.texts = Counter[str]()  # the rows that have a context, and those that have a reference
        for case in cases:
            self.labelled += bool(case.label or case.marks)
            if case.context is not None:
                self.texts["context"] += 1
                self.empty_contexts += not case.context
            if case.reference is not None:
                self.texts["reference"] += 1
            if not case.whole:
                self.empty += (not case.response.strip()) + (case.rival is not None and not case.rival.strip())
                if isinstance(case.prompt, list):
                    self.with_earlier_replies += any(turn["role"] == "assistant" for turn in case.prompt)

    def notices(self, spec: FileSpec, *, to_be_judged: bool = True) -> list[str]:
        said = []
        if self.empty:
            said.append(f"{counted(self.empty, 'response')} in {self.name} {'is' if self.empty == 1 else 'are'} empty.")
        if self.empty_contexts and to_be_judged:
            rows = counted(self.empty_contexts, "row")
            said.append(f"In {rows} of {self.name} the context is empty, so it supports nothing that is said.")
        if self.with_earlier_replies and to_be_judged and "scope" not in spec.model_fields_set:
            said.append(
                f"In {counted(self.with_earlier_replies, 'conversation')} of {self.name}, only the last reply is "
                "judged. To judge every turn, add --scope conversation."
            )
        return said

    def lacked_by(self, other: "Census") -> list[str]:
        """For the two sides of a comparison."""
        return [
            f"{self.name} has a {role} and {other.name} has none, which may itself change the verdicts."
            for role in TEXTS
            if self.texts[role] and not other.texts[role]
        ]
