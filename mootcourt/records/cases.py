"""What is judged."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from mootcourt.records.conversations import Prompt, Tool, count_results, prompt_text
from mootcourt.records.hashing import content_hash


@dataclass(frozen=True, slots=True)
class Case:
    """A prompt with one response, or with a pair: `response` is A and `rival` is B.

    If it is a `whole` conversation, `prompt` holds every turn and `response` is empty.
    """

    prompt: Prompt
    response: str
    rival: str | None = None
    context: str | None = None
    reference: str | None = None
    label: str | None = None  # gold: good or bad; for a pair A, B or tie
    note: str | None = None  # a reviewer's words on the label
    id: str | None = field(default=None, compare=False)  # by which people find the row; no model sees it
    group: str | None = field(default=None, compare=False)  # rows that share it, such as a task's trials, stay together
    marks: dict[str, str] = field(default_factory=dict)  # gold for each criterion that has some
    # Where several people labelled the row: by criterion (or "label"), then by labeller.
    labellers: dict[str, dict[str, str]] = field(default_factory=dict)
    extra: dict[str, str] = field(default_factory=dict)  # other columns that the judge is shown, by name
    tools: list[Tool] = field(default_factory=list)  # those that the assistant could call
    whole: bool = False

    @property
    def is_pair(self) -> bool:
        return self.rival is not None

    @property
    def judged_text(self) -> str:
        """The response, or all of a whole conversation."""
        return prompt_text(self.prompt) + self.response if self.whole else self.response

    @property
    def last_turn(self) -> int:
        """The highest number that a verdict on a whole conversation can cite."""
        return 1 if isinstance(self.prompt, str) else sum(1 + count_results(turn) for turn in self.prompt)

    def shown(self) -> list[object]:
        """All that a judge sees of it. Stored hashes rest on this, so a new part is listed only where it is set."""
        added = [part for part in (self.extra, self.tools, self.whole) if part]
        return [self.prompt, self.response, self.rival, self.context, self.reference, *added]

    def identity(self) -> str:
        return content_hash(self.shown())


@dataclass(frozen=True, slots=True)
class Group:
    """A prompt with several responses. `names` and `scores` (gold, higher is better) line up with `responses`."""

    id: str
    prompt: Prompt
    responses: list[str]
    names: list[str] | None = None
    scores: list[float | None] | None = None
    context: str | None = None
    reference: str | None = None
    extra: dict[str, str] = field(default_factory=dict)
    tools: list[Tool] = field(default_factory=list)

    def case(self, response: str, rival: str | None = None) -> Case:
        return Case(self.prompt, response, rival, self.context, self.reference, extra=self.extra, tools=self.tools)


class Rows(Protocol):
    """Cases, groups or JSON objects that can be read more than once: a list, or a file too large to hold."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...
