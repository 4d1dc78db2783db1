"""Training from Python. Each function takes its command's options as keywords."""

from importlib import import_module
from typing import Unpack

from mootcourt.court import AsyncCourt, Court
from mootcourt.errors import require_extra
from mootcourt.jobs.report import Report
from mootcourt.readouts.summaries import TrainSummary
from mootcourt.specs.options import Data, GrpoOptions, RewardModelOptions, SftOptions
from mootcourt.specs.train import SPECS, RewardModelSpec


def train_reward(court: Court, data: Data, **options: Unpack[RewardModelOptions]) -> Report[TrainSummary]:
    """A reward model from pairs, labelled rows or a labelling run's id. `report["judge"]` names it."""
    return court.wait_for(train(court.aio, "reward", data, **options))


def train_sft(court: Court, data: Data, **options: Unpack[SftOptions]) -> Report[TrainSummary]:
    """Fine-tune a policy on good responses. `report["folder"]` holds it."""
    return court.wait_for(train(court.aio, "sft", data, **options))


def train_grpo(court: Court, data: Data, **options: Unpack[GrpoOptions]) -> Report[TrainSummary]:
    """Train a policy against a judge, on prompts. `report["folder"]` holds it."""
    return court.wait_for(train(court.aio, "grpo", data, **options))


async def train(court: AsyncCourt, what: str, data: Data, **options: object) -> Report[TrainSummary]:
    """Any of the three by its name: reward, sft or grpo."""
    spec = court.workspace.spec(SPECS[what], options)
    if not (isinstance(spec, RewardModelSpec) and spec.linear):
        require_extra("train", "torch", "transformers", "trl", "peft", "datasets")
    return await import_module(f"mootcourt.training.{what}").perform(court.workspace, data, spec)
