"""One change to one rule: how it is asked for, read and checked."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

from mootcourt.records import Answer, Case, Field, PromptVersion, Shape, prompt_text

# In UTF-8, without spaces or punctuation: about seven English words or eleven Chinese characters.
COPIED_BYTES = 32
_NUMBERING = re.compile(r"^(?:[-*•]|\d+[.)])\s+")


class Refused(Exception):
    """Why an editor's reply makes no new version."""


@dataclass(frozen=True, slots=True)
class Edit:
    action: str  # add, reword or drop
    old: str | None
    new: str | None

    def applied_to(self, prompt: PromptVersion) -> PromptVersion:
        rules = list(prompt.rules)
        place = len(rules) if self.old is None else rules.index(self.old)
        rules[place : place + 1] = [self.new] if self.new else []
        return replace(prompt, rules=tuple(rules), number=None)


def edit_shape(prompt: PromptVersion, max_rules: int) -> Shape:
    """Only edits that keep the list within its cap, and not empty, can be chosen."""
    numbers = range(1, len(prompt.rules) + 1)
    choices = [
        *(["add"] if len(numbers) < max_rules else []),
        *(f"reword {number}" for number in numbers),
        *(f"drop {number}" for number in numbers if len(numbers) > 1),
    ]
    edit = Field("edit", "choice", "Which one change should be made to the rules?", tuple(choices))
    return Shape("edit", (edit, Field("rule", "text", "Write the new rule in one sentence. For a drop, say why.")))


def read_edit(answer: Answer, prompt: PromptVersion, max_length: int, sources: Iterable[Case]) -> Edit:
    """`sources` are the rows that the rule must not copy. Raises Refused."""
    if answer.error:
        raise Refused(f"The {answer.role} failed. {answer.error}")
    action, _, number = answer.fields["edit"].partition(" ")
    old = prompt.rules[int(number) - 1] if number else None
    if action == "drop":
        return Edit(action, old, None)
    rule = _NUMBERING.sub("", " ".join(answer.fields["rule"].split()))
    if not _letters(rule):
        raise Refused("The rule is empty.")
    if len(rule) > max_length:
        raise Refused(f"The rule has {len(rule):,} characters, and the cap is {max_length}.")
    if _letters(rule) in map(_letters, prompt.rules):
        raise Refused("The list already has that rule.")
    if copies(rule, sources, allowed=" ".join([prompt.task, *prompt.rules])):
        raise Refused("The rule copies text from a training row.")
    return Edit(action, old, rule)


def copies(rule: str, sources: Iterable[Case], allowed: str = "") -> bool:
    """A reviewer's note may be copied: it is about the row, and is often the very rule that is missing."""
    letters, exempt = _letters(rule), _letters(allowed)
    stretches = {letters[at : at + COPIED_BYTES] for at in range(len(letters) - COPIED_BYTES + 1)}
    stretches = {stretch for stretch in stretches if stretch not in exempt}
    for case in sources:
        for text in filter(None, (prompt_text(case.prompt), case.response, case.rival, case.context, case.reference)):
            source = _letters(text)
            whole = len(source) >= COPIED_BYTES // 2 and source in letters and source not in exempt
            if whole or any(stretch in source for stretch in stretches):
                return True
    return False


def _letters(text: str) -> bytes:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold()).encode(errors="replace")
