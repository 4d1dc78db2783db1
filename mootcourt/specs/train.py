"""Settings of `moot train`."""

from pathlib import Path
from typing import ClassVar

from pydantic import field_validator

from mootcourt.specs.base import Output, Source, Spec, file_option, idle_unless, option, output_option
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.judging import CallSpec, DryRunOption
from mootcourt.specs.rank import Reward, TrainerRewardSpec

SMALL_MODEL = "Qwen/Qwen3-0.6B"
_FOLDER = "An empty folder for the model and its checkpoints; else one beside the database."


class TrainSpec(ColumnSpec):
    out: Output = output_option(_FOLDER, "FOLDER")
    exclude: Source = file_option("An evaluation set; rows that overlap it are left out of training.")
    held_out: Source = file_option("Rows on which to measure the result; else a tenth of the prompts is kept back.")
    lora: bool = option(False, "Train low-rank adapters, which are merged into the model at the end.")
    lora_rank: int = option(16, "The adapters' rank.", ge=1, le=1024)
    epochs: float = option(1.0, "Passes over the rows.", gt=0, allow_inf_nan=False)
    steps: int | None = option(None, "Take this many steps, in place of --epochs.", metavar="N", ge=1)
    learning_rate: float | None = option(
        None, "By default 2e-5, or 1e-6 for GRPO; ten times that with --lora.", gt=0, allow_inf_nan=False
    )
    batch_size: int = option(8, "Rows in a batch.", ge=1)
    accumulate: int = option(1, "Batches in a step.", ge=1)
    save_every: int = option(50, "Steps between checkpoints.", steers=False, ge=1)
    trl: dict[str, object] = option({}, "Set a field of TRL's config, such as warmup_steps=20.", metavar="FIELD=JSON")

    full_learning_rate: ClassVar[float] = 2e-5

    def idle(self) -> dict[str, str]:
        return (
            super().idle()
            | idle_unless(self.lora, "without --lora", "lora_rank")
            | idle_unless(self.steps is None, "with --steps", "epochs")
        )


class RewardModelSpec(TrainSpec):
    name: str = option(..., "The name to pass to --judge afterwards.", metavar="NAME")
    linear: bool = option(False, "Fit a linear model on character n-grams: seconds, and no torch.")
    backbone: str = option(SMALL_MODEL, "The model to start from.", metavar="HUB_ID_OR_FOLDER")
    max_length: int = option(2048, "Tokens in a row. Longer ones are left out, never cut.", ge=8)
    seed: int = option(0, "Another seed keeps back other prompts, and trains in another order.")

    fresh: ClassVar[bool] = False

    @field_validator("backbone", mode="before")
    @classmethod
    def _plain_backbone(cls, backbone: object) -> object:
        return _plain_source(backbone)

    def idle(self) -> dict[str, str]:
        neural = {*TrainSpec.model_fields, "backbone", "max_length"} - {*ColumnSpec.model_fields, "exclude", "held_out"}
        unread = {"show": "on a reward model, which reads a prompt, a context and a response"}
        return super().idle() | unread | idle_unless(not self.linear, "on a --linear model", *sorted(neural))


class PolicySpec(DryRunOption, CallSpec, TrainSpec):
    policy: str = option(..., "The model to train.", metavar="HUB_ID_OR_FOLDER")
    max_tokens: int = option(256, "Tokens that the policy may write in a response.", ge=1)
    temperature: float = option(1.0, "At which the policy is sampled.", gt=0, le=10)
    grade: bool = option(True, "Compare the policy before and after, on held-out prompts.")
    grader: object = option("helpfulness", "The judge of that comparison.", metavar="JUDGE", exclude=True)
    grader_model: str | None = option(None, "The grader's model; else --model.", metavar="NAME")

    @field_validator("policy", mode="before")
    @classmethod
    def _plain_policy(cls, policy: object) -> object:
        return _plain_source(policy)

    def idle(self) -> dict[str, str]:
        return super().idle() | idle_unless(self.grade, "with --no-grade", "grader", "grader_model")

    def model_names(self) -> set[str]:
        return super().model_names() | ({self.grader_model} if self.grader_model else set())


class SftSpec(PolicySpec):
    max_length: int = option(2048, "Tokens in a row. Longer ones are left out, never cut.", ge=8)


class GrpoSpec(TrainerRewardSpec, PolicySpec):
    reward: Reward = option("pointwise", "How judgments become rewards.")
    samples: int = option(8, "Responses in a group.", ge=2, le=128)
    batch_size: int = option(2, "Prompts in a batch; each has --samples responses.", ge=1)
    kl: float = option(0.01, "The penalty for leaving the starting model; 0 saves its memory.", ge=0, le=100)
    gspo: bool = option(False, "Weigh and clip whole responses, not tokens (GSPO).")

    full_learning_rate: ClassVar[float] = 1e-6

    def steering(self) -> dict[str, object]:
        """Unlike other trainers' rewards, its prompts are stored, so it can be resumed."""
        return Spec.steering(self)


SPECS: dict[str, type[TrainSpec]] = {"reward": RewardModelSpec, "sft": SftSpec, "grpo": GrpoSpec}


def _plain_source(source: object) -> object:
    """A model that is trained is always local, so `local:` may be given or not."""
    return str(source).removeprefix("local:") if isinstance(source, str | Path) else source
