"""The nouns that every layer shares."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal, Protocol, Self, TypedDict

import orjson

GOOD, BAD = "good", "bad"
A, B, TIE = "A", "B", "tie"
LEAN = {GOOD: 1, BAD: -1, A: 1, TIE: 0, B: -1}  # a label or decision as a number


def content_hash(value: object) -> str:
    """A stable name for any JSON value or record."""
    return sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


class Message(TypedDict):
    role: str
    content: str


Prompt = str | list[Message]


def prompt_text(prompt: Prompt) -> str:
    """A prompt as a reader sees it. A conversation of one user turn reads the same as that text alone."""
    if isinstance(prompt, str):
        return prompt
    if len(prompt) == 1 and prompt[0]["role"] == "user":
        return prompt[0]["content"]
    return "\n\n".join(f"{turn['role'].capitalize()}: {turn['content']}" for turn in prompt)


@dataclass(frozen=True, slots=True)
class Case:
    """A prompt with one response, or with a pair: `response` is A and `rival` is B."""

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

    @property
    def is_pair(self) -> bool:
        return self.rival is not None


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


@dataclass(frozen=True, slots=True)
class Criterion:
    name: str
    description: str
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class Rubric:
    criteria: tuple[Criterion, ...]
    lowest: int
    highest: int
    pass_mark: float


@dataclass(frozen=True, slots=True)
class PromptVersion:
    """What a judge is told. Change it with `dataclasses.replace`; the hash covers content, not name or number."""

    name: str
    task: str  # what is being judged, in a sentence or two
    question: str  # the decision as a question, to which yes means good
    rules: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # Case fields that every row must have
    templates: dict[str, str] = field(default_factory=dict)  # replacements for built-in role templates
    rubric: Rubric | None = None
    kind: Literal["judge", "generator", "reward"] = "judge"
    artifact: str | None = None  # a reward model's stored weights, by hash
    number: int | None = None  # given when stored

    @property
    def hash(self) -> str:
        return content_hash(
            [self.task, self.question, self.rules, self.needs, self.templates, self.rubric, self.kind, self.artifact]
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if rubric := stored["rubric"]:
            rubric = Rubric(**{**rubric, "criteria": tuple(Criterion(**each) for each in rubric["criteria"])})
        return cls(**{**stored, "rules": tuple(stored["rules"]), "needs": tuple(stored["needs"]), "rubric": rubric})

    @property
    def ref(self) -> str:
        return self.name if self.number is None else f"{self.name}@{self.number}"


@dataclass(frozen=True, slots=True)
class Field:
    """One named part of a reply."""

    name: str
    kind: Literal["text", "list", "choice"]
    ask: str  # what to put in it, as a question or an instruction
    choices: tuple[str, ...] = ()
    spoken: tuple[str, ...] = ()  # the choices as plain answers to `ask` (yes, no), for models that need no JSON


@dataclass(frozen=True)
class Shape:
    """The fields that a reply must have, in the order in which they are written."""

    name: str
    fields: tuple[Field, ...]

    @cached_property
    def hash(self) -> str:
        return content_hash([self.name, self.fields])


@dataclass(frozen=True, slots=True)
class Request:
    messages: list[Message]
    shape: Shape | None = None  # None asks for free text
    temperature: float = 0.0
    max_tokens: int | None = None  # None leaves the cap to the back end
    draw: str = ""  # tells apart samples of one prompt; never shown to the model

    def key(self, model_identity: str) -> str:
        """The request's name in the journal."""
        shape = self.shape and self.shape.hash
        return content_hash([model_identity, self.messages, shape, self.temperature, self.max_tokens, self.draw])


@dataclass(frozen=True)
class Reply:
    """What a model sent back. It was paid for, whether or not it can be used."""

    text: str
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)  # by field, then choice; each sums to 1
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # of the input tokens
    problem: str | None = None  # why the text must not be used: a refusal, a filter, a cut
    cut_off: bool = False  # the problem is the token cap, so a larger one can help
    final: bool = False  # no other attempt can help with the problem


class Model(Protocol):
    """The seam to every back end. Making one is cheap: it connects, or loads weights, on its first request."""

    name: str  # for people

    @property
    def identity(self) -> str:
        """For the journal: all that decides its replies, and no secret."""

    async def complete(self, request: Request) -> Reply:
        """Raises CallFailed when this request cannot be answered, and Stopped when none can."""

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Answer:
    """A role's parsed reply, with free text under the field `text`; or its `error`, and then no fields."""

    role: str
    key: str
    fields: dict[str, Any]
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    error: str | None = None
    tokens: int = 0  # these two count the reply whether this run paid for it or reused it
    cost: float | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """A decision, or an explicit failure: exactly one of `decision` and `error` is set."""

    decision: str | None = None
    score: float | None = None  # the probability of good, or of A
    reason: str = ""
    error: str | None = None
    answers: tuple[Answer, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)  # particular to the method, such as `overridden`

    @property
    def contested(self) -> bool:
        """Its votes or its two orders disagree, or a cascade is unsure of it."""
        split = len(self.details.get("votes", ())) > 1 or len(set(self.details.get("orders", ()))) > 1
        return split or bool(self.details.get("unsure"))

    def is_unsure(self, threshold: float) -> bool:
        low, high = unsure_scores(threshold)
        return self.contested or (self.score is not None and low < self.score < high)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{**stored, "answers": tuple(Answer(**answer) for answer in stored["answers"])})


def unsure_scores(threshold: float) -> tuple[float, float]:
    """They reach halfway from the threshold to either end."""
    return threshold / 2, (1 + threshold) / 2


class Rows(Protocol):
    """Cases, groups or JSON objects that can be read more than once: a list, or a file too large to hold."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...


Judge = Callable[[Case], Awaitable[Verdict]]
Notify = Callable[[str], None]  # tells the user something once, such as a download or an adaptation
