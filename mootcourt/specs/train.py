"""Settings of `moot train`."""

from pathlib import Path
from typing import ClassVar

from pydantic import field_validator

from mootcourt.specs.base import Output, Source, Spec, file_option, idle_unless, option, output_option
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.judging import CallSpec, DryRunOption
from mootcourt.specs.rank import Reward, TrainerRewardSpec

SMALL_MODEL = "Qwen/Qwen3-0.6B"


class TrainSpec(ColumnSpec):
    out: Output = output_option(
        "An empty folder for the model and its checkpoints. [default: one beside the database]", "FOLDER"
    )
    exclude: Source = file_option("Do not train on rows that are also in this file, such as your test set.")
    held_out: Source = file_option("Rows on which to measure the result. [default: a tenth of DATA's prompts]")
    lora: bool = option(
        False, "Train low-rank adapters, which takes less memory. They are merged into the model at the end."
    )
    lora_rank: int = option(16, "The adapters' rank.", metavar="N", ge=1, le=1024)
    epochs: float = option(1.0, "Go through the rows N times.", metavar="N", gt=0, allow_inf_nan=False)
    steps: int | None = option(None, "Take this many steps, in place of --epochs.", metavar="N", ge=1)
    learning_rate: float | None = option(
        None,
        "The learning rate. [default: 2e-5, or 1e-6 for GRPO; ten times that with --lora]",
        metavar="X",
        gt=0,
        allow_inf_nan=False,
    )
    batch_size: int = option(8, "Rows in a batch.", metavar="N", ge=1)
    accumulate: int = option(1, "Add up the gradients of N batches for each step.", metavar="N", ge=1)
    save_every: int = option(50, "Save a checkpoint every N steps.", metavar="N", steers=False, ge=1)
    trl: dict[str, object] = option({}, "Set a field of TRL's config, such as warmup_steps=20.", metavar="FIELD=JSON")

    full_learning_rate: ClassVar[float] = 2e-5

    def idle(self) -> dict[str, str]:
        return (
            super().idle()
            | idle_unless(self.lora, "without --lora", "lora_rank")
            | idle_unless(self.steps is None, "with --steps", "epochs")
        )


class RewardModelSpec(TrainSpec):
    name: str = option(..., "Store the model under this name, for --judge NAME to use.", metavar="NAME")
    linear: bool = option(False, "Fit a linear model on character n-grams. It takes seconds, and needs no torch.")
    backbone: str = option(SMALL_MODEL, "Without --linear, the model to start from.", metavar="HUB_ID_OR_FOLDER")
    max_length: int = option(2048, "Leave out rows of more than N tokens.", metavar="N", ge=8)
    seed: int = option(0, "Change this to hold out other prompts, and train in another order.", metavar="N")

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
    max_tokens: int = option(256, "Limit each of the policy's responses to N tokens.", metavar="N", ge=1)
    temperature: float = option(1.0, "The temperature at which the policy writes.", metavar="X", gt=0, le=10)
    grade: bool = option(
        True, "Whether to compare the policy before and after training, on held-out prompts. [default: yes]"
    )
    grader: object = option(
        "helpfulness", "The judge that compares the policy before and after training.", metavar="JUDGE", exclude=True
    )
    grader_model: str | None = option(None, "The grader's model. [default: --model]", metavar="NAME")

    @field_validator("policy", mode="before")
    @classmethod
    def _plain_policy(cls, policy: object) -> object:
        return _plain_source(policy)

    def idle(self) -> dict[str, str]:
        return super().idle() | idle_unless(self.grade, "with --no-grade", "grader", "grader_model")

    def model_names(self) -> set[str]:
        return super().model_names() | ({self.grader_model} if self.grader_model else set())


class SftSpec(PolicySpec):
    max_length: int = option(2048, "Leave out rows of more than N tokens.", metavar="N", ge=8)


class GrpoSpec(TrainerRewardSpec, PolicySpec):
    reward: Reward = option(
        "pointwise", "How verdicts become rewards. pointwise is each response's probability of good."
    )
    samples: int = option(8, "Write N responses to each prompt.", metavar="N", ge=2, le=128)
    batch_size: int = option(2, "Prompts in a batch; each has --samples responses.", metavar="N", ge=1)
    kl: float = option(
        0.01,
        "The penalty for drifting from the starting model. With 0, no copy of it is kept in memory.",
        metavar="X",
        ge=0,
        le=100,
    )
    gspo: bool = option(False, "Weigh and clip whole responses, not tokens (GSPO).")

    full_learning_rate: ClassVar[float] = 1e-6

    def steering(self) -> dict[str, object]:
        """Unlike other trainers' rewards, its prompts are stored, so it can be resumed."""
        return Spec.steering(self)


SPECS: dict[str, type[TrainSpec]] = {"reward": RewardModelSpec, "sft": SftSpec, "grpo": GrpoSpec}


def _plain_source(source: object) -> object:
    """A model that is trained is always local, so `local:` may be given or not."""
    return str(source).removeprefix("local:") if isinstance(source, str | Path) else source
