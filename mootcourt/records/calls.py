"""One call to a model: what is asked, what comes back, and what is read from that."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol, cast

import orjson

from mootcourt.records.conversations import Message
from mootcourt.records.hashing import content_hash, hashed_as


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
        return hashed_as(dict(named), most=self.most, fields=[each.hashed() for each in self.fields])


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
    """What every back end is. Making one is cheap: it connects, or loads weights, on its first request."""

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
