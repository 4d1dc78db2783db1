"""Settings of `moot pairs`."""

from typing import Literal

from pydantic import model_validator

from mootcourt.specs.base import Output, idle_unless, option, output_option
from mootcourt.specs.cluster import ClusterSpec
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.judging import METHOD_HELP, DryRunOption, Method
from mootcourt.specs.rank import Reward, RewardOptions

DEFAULT_SAMPLES = 4
LENGTH_TOLERANCE = 0.2


class PairsSpec(DryRunOption, RewardOptions, ColumnSpec, ClusterSpec):
    out: Output = output_option("The file for the training rows; its extension picks the format. [required]")
    kind: Literal["preference", "kto", "sft"] = option(
        "preference",
        "preference: a chosen and a rejected response. kto: each candidate with its label. sft: each prompt's best.",
    )
    format: Literal["trl", "trl-plain", "llama-factory"] = option(
        "trl", "trl: chat messages. trl-plain: plain text, for a base model. llama-factory: ShareGPT."
    )
    policy: str | None = option(None, "The model that writes the candidates. [default: --model]", metavar="NAME")
    samples: int | None = option(
        None,
        f"Write N new candidates for each prompt. [default: {DEFAULT_SAMPLES} if it has none of its own]",
        metavar="N",
        ge=0,
        le=128,
    )
    temperature: float = option(1.0, "The temperature at which candidates are written.", metavar="X", gt=0, le=10)
    reward: Reward = option("binary", "Label each candidate good or bad (binary), or rank them by another reward.")
    method: Method = option("auto", f"{METHOD_HELP} With a --reward that ranks, the default is single.")
    per_prompt: int = option(
        1, "Make at most N pairs from one prompt. No response is in two of them.", metavar="N", ge=1
    )
    min_margin: float = option(
        0.0, "Keep a pair only if the chosen response scores at least this much higher.", metavar="X", ge=0, lt=1e6
    )
    match_lengths: bool = option(False, f"Pair only responses whose lengths are within {LENGTH_TOLERANCE:.0%}.")

    @model_validator(mode="before")
    @classmethod
    def _rank_without_debate(cls, options: dict[str, object]) -> dict[str, object]:
        """Ranking takes a verdict for every pair, so it is costly enough already."""
        ranks = options.get("reward", "binary") != "binary" or options.get("schedule") == "sparse"
        return {"method": "single", **options} if ranks else options

    def idle(self) -> dict[str, str]:
        filters = ("per_prompt", "min_margin", "match_lengths")
        return super().idle() | idle_unless(self.kind == "preference", "without --kind preference", *filters)

    def model_names(self) -> set[str]:
        return super().model_names() | ({self.policy} if self.policy else set())
