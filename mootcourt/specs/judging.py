"""Settings shared by every operation that calls a model, and by every one that judges."""

from typing import Literal, NamedTuple, Self

from pydantic import field_serializer, field_validator, model_validator

from mootcourt.records import MeasuredMethod, PromptVersion
from mootcourt.specs.base import Source, Spec, file_option, idle_unless, option
from mootcourt.specs.endpoint import Endpoint

Method = Literal["auto", "debate", "single", "vote", "jury", "cascade"]
SPEAKERS = ("judge", "positive", "negative", "reflect")
METHOD_HELP = (
    "How a verdict is reached; auto debates only where one ruling is unsure. A tuned judge keeps its own method."
)
DebateAgent = Literal["retrieve", "positive", "negative", "judge", "reflect"]


class Traits(NamedTuple):
    debates: bool = False
    staged: bool = False  # a first ruling settles some rows, and only the others are debated
    bounded: bool = False  # gold rows decide which, with a bound on the error


TRAITS = {
    "auto": Traits(debates=True, staged=True),
    "debate": Traits(debates=True),
    "cascade": Traits(debates=True, staged=True, bounded=True),
}


class CallSpec(Endpoint):
    role_model: dict[str, str] = option({}, "Give one role its own model, such as judge=gpt-5.", metavar="ROLE=NAME")
    seed: int = option(0, "Change this to draw other random samples.", metavar="N")
    fresh: bool = option(False, "Call the model even where an earlier run stored a reply.")
    max_calls: int | None = option(None, "Stop after paying for N calls.", metavar="N", steers=False, ge=0)
    max_cost: float | None = option(
        None, "Stop after spending this much. The model's prices must be known.", metavar="DOLLARS", steers=False, ge=0
    )

    def roles(self) -> tuple[str, ...]:
        """The roles that `role_model` may name."""
        return ()

    def model_names(self) -> set[str]:
        """Every model that the job may call besides `model`, so that all are pinned when the run starts."""
        return set(self.role_model.values())


class DryRunOption(Spec):
    dry_run: bool = option(False, "Show the prompts and estimate the cost, without calling a model.", steers=False)


class MethodOptions(Spec):
    method: Method = option("single", METHOD_HELP)
    without: list[DebateAgent] = option([], "Switch off one of the debate's agents.")
    votes: int = option(5, "With --method vote, ask N times.", metavar="N", ge=1, le=99)
    juror: list[str] = option([], "With --method jury, one of its models. Repeat it for each.", metavar="NAME")
    agents: dict[str, object] = option(
        {},
        "Add an advocate to the debate, or replace positive or negative. TEXT completes 'You argue'.",
        metavar="NAME=TEXT",
    )

    @field_validator("agents")
    @classmethod
    def _be_agents(cls, agents: dict[str, object]) -> dict[str, object]:
        for name, agent in agents.items():
            if not name.isidentifier() or name in ("retrieve", "read", "glance", "verdict"):
                raise ValueError(f"{name!r} cannot be an agent's name")
            if not (callable(agent) or (isinstance(agent, str) and agent and name not in ("judge", "reflect"))):
                raise ValueError(f"{name} must be a function or, for an advocate, the words after 'You argue'")
        return agents

    @field_serializer("agents")
    def _name_functions(self, agents: dict[str, object]) -> dict[str, object]:
        """A run keeps a function's name, which is all that a replay needs."""
        named = {name: {"function": getattr(own, "__name__", "")} for name, own in agents.items() if callable(own)}
        return agents | named

    @model_validator(mode="after")
    def _seat_a_jury(self) -> Self:
        if self.method == "jury" and len(set(self.juror)) < 2:
            raise ValueError("a jury needs at least two different models. Give --juror NAME once for each")
        return self

    @field_validator("without")
    @classmethod
    def _leave_a_decider(cls, without: list[DebateAgent]) -> list[DebateAgent]:
        if {"judge", "reflect"} <= set(without):
            raise ValueError("the judge or the reflect agent must stay, or nothing gives a verdict")
        return sorted(set(without))

    @property
    def traits(self) -> Traits:
        return TRAITS.get(self.method, Traits())

    def measured(self) -> MeasuredMethod:
        """These options, as a judge keeps them."""
        used = {name: getattr(self, name) for name in ("votes", "juror", "without") if name not in self.idle()}
        return MeasuredMethod(
            self.method, tuple(used.get("without", ())), used.get("votes"), tuple(used.get("juror", ()))
        )

    def for_judge(self, judge: PromptVersion) -> Self:
        """Unless the user names a method, a judge runs by the one that it was measured with."""
        if "method" in self.model_fields_set:
            return self
        if (self.without or self.agents) and self.traits.staged:  # a change to the debate is meant for every row
            return self.model_copy(update={"method": "debate"})
        return self if judge.method is None else self.by_method(judge.method)

    def by_method(self, kept: MeasuredMethod) -> Self:
        options = {"method": kept.method, "without": list(kept.without), "juror": list(kept.juror)}
        return self.model_copy(update=options | ({"votes": kept.votes} if kept.votes else {}))

    def kept_threshold(self, judge: PromptVersion) -> float | None:
        """A judge's threshold fits the scores of the method that it was measured with, and no other."""
        return judge.threshold if judge.method in (None, self.measured()) else None

    def most_calls(self, pair: bool) -> int:
        """For one row, without repairs."""
        debaters = len({*SPEAKERS, *self.agents} - set(self.without))
        each = {"single": 1, "vote": self.votes, "jury": len(set(self.juror))}.get(self.method, debaters)
        return each * (1 + pair)

    def methods_used(self) -> set[str]:
        return {self.method}

    def idle(self) -> dict[str, str]:
        used = self.methods_used()
        debating = used & TRAITS.keys() or "retrieve" in self.without
        return (
            super().idle()
            | idle_unless("vote" in used, "without --method vote", "votes")
            | idle_unless("jury" in used, "without --method jury", "juror")
            | idle_unless(debating, "without --method debate", "without")
            | idle_unless(self.agents and used & TRAITS.keys(), "without --method debate", "agents")
        )


class JudgeSpec(MethodOptions, CallSpec):
    judge: object = option(
        "helpfulness",
        "A built-in judge such as groundedness, a file of rules (.md) or criteria (.toml), or a stored judge's name.",
        metavar="JUDGE",
        exclude=True,
    )
    template: dict[str, str] = option({}, "Replace a role's Jinja template.", metavar="ROLE=FILE", exclude=True)
    exemplars: Source = file_option("Example rows; the judge sees those with the most similar prompts.")
    shots: int = option(3, "With --exemplars, show N of them with each row.", metavar="N", ge=1, le=50)
    embeddings: object = option(None, "Retrieve with this LangChain Embeddings (Python only).")

    @field_serializer("embeddings")
    def embeddings_identity(self, embeddings: object) -> str | None:
        """A run keeps a name for the object, which is all that a replay needs."""
        if embeddings is None or isinstance(embeddings, str):
            return embeddings
        telling = ("model", "model_name", "model_id", "deployment", "dimensions", "size")
        settings = [getattr(embeddings, name, None) for name in telling]
        return ":".join([type(embeddings).__name__, *(str(each) for each in settings if isinstance(each, str | int))])

    def idle(self) -> dict[str, str]:
        return super().idle() | idle_unless(self.exemplars is not None, "without --exemplars", "shots", "embeddings")

    def roles(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*SPEAKERS, *self.agents)))

    def model_names(self) -> set[str]:
        return super().model_names() | set(self.juror)


class WithoutCascade(JudgeSpec):
    method: Literal["auto", "debate", "single", "vote", "jury"] = option("single", METHOD_HELP)


class CalibratedSpec(JudgeSpec):
    gold: Source = file_option("A separate file of labelled rows, from which to learn the lowest score that passes.")


class CascadeSpec(CalibratedSpec):
    first_model: str | None = option(None, "A cheaper model for the cascade's first stage.", metavar="NAME")
    first_judge: object = option(
        None, "Another judge for the cascade's first stage, such as a trained one.", metavar="JUDGE", exclude=True
    )
    max_error: float = option(
        0.1, "A cascade's stage keeps only answers of which at most this share is wrong.", metavar="SHARE", gt=0, lt=0.5
    )

    @model_validator(mode="after")
    def _cascade_needs_gold(self) -> Self:
        if self.traits.bounded and self.gold is None:
            raise ValueError("a cascade learns what to trust from labelled rows. Give them with --gold FILE")
        return self

    def idle(self) -> dict[str, str]:
        own = ("first_model", "first_judge", "max_error")
        return super().idle() | idle_unless("cascade" in self.methods_used(), "without --method cascade", *own)

    def model_names(self) -> set[str]:
        return super().model_names() | set(filter(None, [self.first_model]))
