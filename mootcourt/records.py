"""The nouns that every layer shares."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal, NotRequired, Protocol, Self, Unpack, cast

import orjson
from typing_extensions import TypedDict  # pydantic reads judge files, and needs this one before Python 3.12


def content_hash(value: object) -> str:
    """A stable name for any JSON value or record."""
    return sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


def _hashed_as(always: dict[str, object], **if_set: object) -> orjson.Fragment:
    """A record's named fields, in order. One that is not set is left out, so adding a field changes no stored hash."""
    return orjson.Fragment(orjson.dumps(always | {name: value for name, value in if_set.items() if value}))


class Tool(TypedDict):
    name: str
    description: str
    parameters: str  # a JSON schema


class ToolCall(TypedDict):
    name: str
    arguments: str
    result: NotRequired[str]  # absent if the call was never answered
    failed: NotRequired[bool]


class Message(TypedDict):
    role: str
    content: str
    calls: NotRequired[list[ToolCall]]  # only in a user's conversations, never in a request to a model


Prompt = str | list[Message]


def numbered_turns(turns: list[Message]) -> Iterator[tuple[int, Message]]:
    """Each turn with the number that a judge cites. The results of its calls take the next numbers, as in a file."""
    number = 1
    for turn in turns:
        yield number, turn
        number += 1 + count_results(turn)


def count_results(turn: Message) -> int:
    return sum("result" in call for call in turn.get("calls", ()))


def turn_text(turn: Message) -> str:
    """What was said, then each tool call with its result."""
    lines = [turn["content"]] if turn["content"] else []
    for call in turn.get("calls", ()):
        lines.append(f"Tool call: {call['name']}({call['arguments']})")
        if "result" in call:
            lines.append(f"Tool {'error' if call.get('failed') else 'result'}: {call['result']}")
    return "\n".join(lines)


def prompt_text(prompt: Prompt) -> str:
    """A prompt as a reader sees it. A conversation of one user turn reads the same as that text alone."""
    if isinstance(prompt, str):
        return prompt
    if len(prompt) == 1 and prompt[0]["role"] == "user":
        return prompt[0]["content"]
    return "\n\n".join(f"{turn['role'].capitalize()}: {turn_text(turn)}" for turn in prompt)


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
            _hashed_as({"name": each.name, "description": each.description, "weight": each.weight}, own=each.settings)
            for each in self.criteria
        ]
        ends = {"lowest": self.lowest, "highest": self.highest, "pass_mark": self.pass_mark}
        return _hashed_as({"criteria": criteria, **ends})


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


@dataclass(frozen=True, slots=True)
class Field:
    """One named part of a reply. A `number` is whole, and is read as None where the model gives none that fits."""

    name: str
    kind: Literal["text", "list", "choice", "number", "objects"]
    ask: str  # what to put in it, as a question or an instruction
    choices: tuple[str, ...] = ()
    spoken: tuple[str, ...] = ()  # the choices as plain answers to `ask` (yes, no), for models that need no JSON
    most: int | None = None  # the highest number, or the most items in a list
    fields: tuple["Field", ...] = ()  # of each of the `objects`

    def hashed(self) -> orjson.Fragment:
        named = {"name": self.name, "kind": self.kind, "ask": self.ask, "choices": self.choices, "spoken": self.spoken}
        return _hashed_as(dict(named), most=self.most, fields=[each.hashed() for each in self.fields])


@dataclass(frozen=True)
class Shape:
    """The fields that a reply must have, in the order in which they are written."""

    name: str
    fields: tuple[Field, ...]

    @cached_property
    def hash(self) -> str:
        return content_hash([self.name, [each.hashed() for each in self.fields]])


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
    reasoning_tokens: int = 0  # of the output tokens
    counted: bool = True  # otherwise the server reported no usage, and the cost is unknown
    served_model: str | None = None  # as the server names it


class Model(Protocol):
    """The seam to every back end. Making one is cheap: it connects, or loads weights, on its first request."""

    name: str  # for people

    @property
    def identity(self) -> str:
        """For the journal: all that decides its replies, and no secret."""

    async def complete(self, request: Request) -> Reply:
        """Raises CallFailed when this request cannot be answered, and Stopped when none can."""

    async def close(self) -> None: ...


Fields = dict[str, "FieldValue"]
FieldValue = str | int | list[str] | list[Fields] | None


@dataclass(frozen=True, slots=True)
class Answer:
    """A role's parsed reply, with free text under the field `text`; or its `error`, and then no fields."""

    role: str
    key: str
    fields: Fields
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    error: str | None = None
    tokens: int = 0  # these three count all its attempts, whether this run paid for them or reused them
    cost: float | None = None
    calls: int = 1

    def text(self, name: str = "text") -> str:
        """A text or a choice."""
        return cast(str, self.fields[name])

    def texts(self, name: str) -> list[str]:
        return cast(list[str], self.fields[name])

    def number(self, name: str) -> int | None:
        return cast(int | None, self.fields.get(name))

    def objects(self, name: str) -> list["Answer"]:
        """Each is read as an answer is."""
        return [Answer(self.role, self.key, each) for each in cast(list[Fields], self.fields[name])]


class Details(TypedDict, total=False):
    """What a scale or a method adds to a verdict."""

    score_from: Literal["probabilities", "votes", "confidence"]
    marks: dict[str, str | int]  # by criterion; of response A, in a pair
    rubric_score: float  # the weighted mean of the marks that are scores
    rival_marks: dict[str, str | int]
    rival_rubric_score: float
    turn: int  # the turn at fault, in a whole conversation
    exemplars: list[int]  # positions in their file
    votes: dict[str, int]  # how many gave each decision, or "failed"
    orders: list[str]  # a pair's winner as given, and with the responses exchanged
    swapped_from: int  # the first answer that belongs to the exchanged order
    stage: str  # who answered, where a method has several stages
    answered_by: Literal["judge", "student"]  # under --agreement
    unsure: bool
    overridden: bool  # the debate changed the first ruling
    case_for: str  # each advocate's strongest point
    case_against: str
    reward: float  # a trained model's
    rewards: list[float]


@dataclass(frozen=True, slots=True)
class Verdict:
    """A decision, or an explicit failure: exactly one of `decision` and `error` is set.

    A judge whose criteria neither pass nor fail has its marks as the decision, and its confidence in them as the score.
    """

    decision: str | None = None
    score: float | None = None  # the probability of good, or of A
    reason: str = ""
    error: str | None = None
    answers: tuple[Answer, ...] = ()
    details: Details = field(default_factory=lambda: Details())

    @property
    def marks(self) -> dict[str, str | int]:
        """By criterion: a class, or a number for a score."""
        return self.details.get("marks", {})

    @property
    def turn(self) -> int | None:
        """The turn at fault, where the judge of a whole conversation cites one."""
        return self.details.get("turn")

    @property
    def contested(self) -> bool:
        """Its votes or its two orders disagree, or its method is unsure of it."""
        split = len(self.details.get("votes", ())) > 1 or len(set(self.details.get("orders", ()))) > 1
        return split or self.details.get("unsure", False)

    def is_unsure(self, threshold: float = 0.5) -> bool:
        low, high = unsure_scores(threshold)
        return self.details.get("unsure", self.contested or (self.score is not None and low < self.score < high))

    def noting(self, **details: Unpack[Details]) -> "Verdict":
        return Verdict(self.decision, self.score, self.reason, self.error, self.answers, {**self.details, **details})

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
