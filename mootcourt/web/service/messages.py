"""What the reward service is sent and what it answers. The OpenAPI page is made from these."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, with_config
from typing_extensions import TypedDict

from mootcourt.specs.rank import MAX_RANKED, Reward

MAX_SAMPLES = 1024
_RIVER = "Name a river."


@with_config(ConfigDict(extra="allow"))
class Turn(TypedDict):
    role: str
    content: JsonValue


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    prompt: str | list[Turn] = Field(description="Text, or a list of chat messages.", examples=[_RIVER])
    context: str | list[str] | None = Field(None, description="For a judge that needs it, such as groundedness.")
    reference: str | None = Field(None, description="For a judge that needs it, such as correctness.")
    columns: dict[str, JsonValue] = Field({}, description="By name, those that --show or the judge asks for.")
    tools: list[JsonValue] = Field([], description="Definitions of the tools that the assistant could call.")


class RankRequest(Asked):
    responses: list[str | list[Turn]] = Field(
        description=f"The whole group: at most {MAX_RANKED}.",
        min_length=1,
        max_length=MAX_RANKED,
        examples=[["The Nile.", "Paris.", "The Danube, in Europe."]],
    )
    reward: Reward | None = Field(None, description="In place of the server's.")


class RankReply(BaseModel):
    rewards: list[float | None] = Field(description="One for each response; null where it could not be judged.")
    advantages: list[float | None] = Field(description="The rewards, standardised within the group.")
    error: str | None = Field(description="Why a reward is null.")
    judged: int = Field(description="Comparisons, or other judgments, asked for.")
    failed: int = Field(description="Those of them that failed.")
    cyclic: bool | None = Field(description="Whether the preferences hold a cycle; null without comparisons.")
    exact: bool = Field(description="False where DGR used its heuristic.")


class RolloutRequest(Asked):
    response: str | list[Turn] = Field(description="One response of the group.", examples=["The Nile."])
    group: str = Field(
        description="An id that its siblings share.",
        max_length=256,
        coerce_numbers_to_str=True,
        examples=["step-1/prompt-7"],
    )
    size: int = Field(description="How many rollouts the group has.", ge=1, le=MAX_RANKED, examples=[1])


class RolloutReply(BaseModel):
    score: float = Field(description="The reward.")
    failed: float = Field(description="1 where the score only stands in for a failed judgment, else 0.")
    cyclic: float = Field(description="1 where the group's preferences hold a cycle, else 0.")


class JudgeRequest(BaseModel):
    """Any other key is read as a file's column is, such as one that --show names."""

    model_config = ConfigDict(extra="allow")

    prompt: str | list[JsonValue] | None = Field(None, description="Text, or chat messages.", examples=[_RIVER])
    response: str | list[JsonValue] | None = Field(None, description="What is judged.", examples=["The Nile."])
    rival: str | list[JsonValue] | None = Field(None, description="Response B, to judge a pair.")
    messages: list[JsonValue] | None = Field(None, description="A conversation, in place of prompt and response.")
    context: str | list[str] | None = Field(None, description="For a judge that needs it, such as groundedness.")
    reference: str | None = Field(None, description="For a judge that needs it, such as correctness.")


class JudgeReply(BaseModel):
    decision: str | None = Field(description="good or bad; A, B or tie; or the marks. Null where the judge failed.")
    score: float | None = Field(description="The probability of good, or of A.")
    reason: str = Field(description="In the judge's words.")
    error: str | None = Field(description="Why there is no decision.")
    marks: dict[str, str | int] = Field(description="By criterion, where the judge has some.")
    turn: int | None = Field(description="The turn at fault, in a whole conversation.")


class OpenRlhfRequest(BaseModel):
    query: list[str] = Field(
        description="Each prompt, followed by its response.",
        min_length=1,
        max_length=MAX_SAMPLES,
        examples=[[f"{_RIVER} The Nile.</s>"]],
    )
    prompts: list[str] = Field(description="The prompts alone.", examples=[[_RIVER]])
    labels: list[JsonValue] | None = Field(None, description="References, where there are any.")


class OpenRlhfReply(BaseModel):
    rewards: list[float] = Field(description="1 for good and 0 for bad, or with --reward pointwise the probability.")
    scores: list[float] = Field(description="The same, for dynamic filtering.")
    extra_logs: dict[str, float] = Field(
        description="moot_failed: the share that are guesses, under --on-failure guess."
    )


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    run: str = Field(description="The run that stores the calls.")
    judge: str = Field(description="The prompt version, fixed at the start.")
    waiting: int = Field(description="Unfinished judgments.")
    model_failing: bool = Field(description="Whether the last request found the model or the budget gone.")
