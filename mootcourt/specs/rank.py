"""Settings of `moot rank`, and of the rewards that trainers ask for."""

from typing import Literal, Self, get_args

from pydantic import model_validator

from mootcourt.specs.base import Output, Source, file_option, idle_unless, option, output_option
from mootcourt.specs.batch import BatchSpec
from mootcourt.specs.cluster import ClusterSpec
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.judging import CascadeSpec, DryRunOption
from mootcourt.specs.lasting import LastingSpec

GraphReward = Literal[
    "dgr", "net-wins", "win-rate", "elo", "bradley-terry", "bradley-terry-sides", "random-deletion", "edge-reversal"
]
LoneReward = Literal["binary", "pointwise"]  # these need no siblings
Reward = Literal[GraphReward, LoneReward, "listwise"]
Schedule = Literal["all-pairs", "both-orders", "sparse"]

LONE_REWARDS = get_args(LoneReward)
MAX_RANKED = 256  # responses in a group
OUTAGE_WAIT = 600  # seconds; enough for a model server to restart


class RewardOptions(CascadeSpec):
    """For every job that ranks groups."""

    reward: Reward = option(
        "dgr",
        "How verdicts become rewards. dgr counts wins less losses, after removing cycles. With --schedule sparse, "
        "the default is bradley-terry-sides.",
    )
    schedule: Schedule = option(
        "all-pairs", "Which pairs to compare: each once, each in both orders, or only about two for each response."
    )

    @model_validator(mode="before")
    @classmethod
    def _suit_the_schedule(cls, options: dict[str, object]) -> dict[str, object]:
        """A count of wins ignores the opponents and the sides, which only a full schedule evens out."""
        return {"reward": "bradley-terry-sides", **options} if options.get("schedule") == "sparse" else options

    @model_validator(mode="after")
    def _calibrate_only_verdicts(self) -> Self:
        if self.gold is not None and self.reward != "binary" and not self.traits.bounded:
            raise ValueError(
                "--gold applies only to --reward binary. To check other rewards, use `moot rank --preferences`"
            )
        return self

    def idle(self) -> dict[str, str]:
        in_pairs = self.reward in get_args(GraphReward)
        return super().idle() | idle_unless(in_pairs, f"on --reward {self.reward}, which compares no pairs", "schedule")


class RankSpec(DryRunOption, RewardOptions, ColumnSpec, BatchSpec, ClusterSpec):
    out: Output = output_option("The file for the rewards; its extension picks the format. [required]")
    verdicts: Source = file_option(
        "Rank from these verdicts, with no model. Its columns: group, first, second, winner, and optionally judge."
    )
    preferences: Source = file_option(
        "Check the rewards against these gold preferences. Its columns: group, first, second, winner."
    )

    def idle(self) -> dict[str, str]:
        return super().idle() | idle_unless(self.verdicts is None, "with --verdicts, which calls no model", "dry_run")


class LiveRewardSpec(RewardOptions, LastingSpec):
    on_failure: Literal["neutral", "raise"] = option(
        "neutral",
        "What a response gets when it cannot be judged. neutral: the mean of the others for its prompt, with a flag. "
        "raise: an error.",
    )


class TrainerRewardSpec(LiveRewardSpec):
    outage_wait: float = option(
        OUTAGE_WAIT,
        "How long training waits for a judge's server that has gone down.",
        metavar="SECONDS",
        steers=False,
        ge=0,
    )
