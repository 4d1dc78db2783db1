"""Running one of TRL's trainers for a Run: on a thread, with its curves stored, and able to stop and resume."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from math import isfinite
from pathlib import Path

import huggingface_hub.constants
import torch
from peft import LoraConfig
from transformers import (
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
    set_seed,
)
from transformers.trainer import OPTIMIZER_NAME, SCHEDULER_NAME, TRAINER_STATE_NAME
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

from mootcourt.errors import InputError, MootError, Stopped
from mootcourt.models.pretrained import Architecture, best_device, load_pretrained, quietly
from mootcourt.readouts.summaries import TrainSummary
from mootcourt.runtime.run import Progress, Run
from mootcourt.specs.base import json_values
from mootcourt.specs.train import PolicySpec, RewardModelSpec, TrainSpec
from mootcourt.storage.runs import read_entries
from mootcourt.training.folder import checkpoints, last_checkpoint, last_step

TrainedSpec = PolicySpec | RewardModelSpec

KEPT_CHECKPOINTS = 3
LORA_SPEED_UP = 10

# The last part of a name in TRL's logs, and the name under which it is stored.
CURVES = {
    "loss": "loss",
    "accuracy": "accuracy",
    "reward": "reward",
    "mean_length": "length",
    "kl": "kl",
    "cdr": "cdr",
    "failed_judgments": "failed",
    "clipped_ratio": "cut_off",
    "frac_reward_zero_std": "flat_groups",
}


def load_for_training(
    source: str, kind: Architecture, spec: TrainedSpec, **options: object
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase, set[str]]:
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise InputError("`moot train` runs in one process. For several, use the reward function in a TRL script.")
    set_seed(spec.seed)  # a new head is drawn at random
    if not spec.lora:
        options["dtype"] = torch.float32  # half-precision weights would round small updates away
    try:
        network, tokenizer, missing = load_pretrained(source, kind, lambda: None, **options)
    except Exception as error:  # the hub, the weights' readers and the tokenizers each raise their own kinds
        raise InputError(f"Cannot load {source}: {str(error).strip().splitlines()[0]}") from error
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return network, tokenizer, missing


def context_length(network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    positions = getattr(network.config.get_text_config(), "max_position_embeddings", None)
    return int(min(positions or tokenizer.model_max_length, tokenizer.model_max_length))


def trainer_config(
    kind: type[TrainingArguments], run: Run[TrainedSpec, TrainSummary], folder: Path, **own: object
) -> TrainingArguments:
    spec, device = run.spec, best_device().type
    settings = {
        "output_dir": str(checkpoints(folder, run.id)),
        "seed": spec.seed,
        "num_train_epochs": spec.epochs,
        "max_steps": spec.steps or -1,
        "learning_rate": spec.learning_rate or spec.full_learning_rate * (LORA_SPEED_UP if spec.lora else 1),
        "per_device_train_batch_size": spec.batch_size,
        "gradient_accumulation_steps": spec.accumulate,
        "save_steps": spec.save_every,
        "save_total_limit": KEPT_CHECKPOINTS,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "disable_tqdm": True,
        "report_to": "none",
        "use_cpu": device == "cpu",
        "bf16": device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False),
        "activation_checkpointing": device == "cuda",  # it trades time, which a CPU lacks, for memory
        "dataloader_pin_memory": device == "cuda",
    }
    try:
        return kind(**(settings | own | json_values(spec.trl)))
    except (TypeError, ValueError) as error:
        raise InputError(f"TRL refused these settings: {error}") from None


def make_trainer(kind: type[Trainer], spec: TrainSpec, task: str, **arguments: object) -> Trainer:
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # TRL reports each new trainer to the Hub
    sizes = {"r": spec.lora_rank, "lora_alpha": 2 * spec.lora_rank}
    adapters = LoraConfig(task_type=task, target_modules="all-linear", **sizes) if spec.lora else None
    try:
        trainer = kind(peft_config=adapters, **arguments)
    except ValueError as error:
        raise InputError(f"TRL refused to train: {error}") from None
    trainer.remove_callback(PrinterCallback)
    return trainer


async def fit(
    run: Run[TrainedSpec, TrainSummary], folder: Path, build: Callable[[], Trainer]
) -> tuple[PreTrainedModel, list[dict[str, float]]]:
    """Train from the last checkpoint, and save the whole model in `folder`. Returns it with the curves."""
    watcher = _Watcher(run)

    @quietly()
    def train() -> PreTrainedModel | None:
        set_seed(run.spec.seed)  # adapters are drawn at random
        trainer = build()
        trainer.add_callback(watcher)
        try:
            trainer.train(resume_from_checkpoint=last_checkpoint(folder, run.id))
        except torch.OutOfMemoryError:
            raise Stopped("Out of memory. Use --lora, or a lower --batch-size with a higher --accumulate.") from None
        except _Diverged:
            raise
        except MootError:  # from the judge, before this step had changed a weight
            if trainer.state.global_step > last_step(folder, run.id):
                _save_checkpoint(trainer)
            raise
        if run.interrupted:
            return None
        network = trainer.accelerator.unwrap_model(trainer.model)
        network = network.merge_and_unload() if run.spec.lora else network
        network.save_pretrained(folder)
        trainer.processing_class.save_pretrained(folder)
        return network

    training = asyncio.create_task(asyncio.to_thread(train))
    try:
        network = await asyncio.shield(training)
    except asyncio.CancelledError:
        run.interrupted = True
        run.notify("Finishing this step, to save a checkpoint.")
        with suppress(Exception):
            await training
        raise
    curves = await run.journal.after_writes(lambda: [point for _, point in read_entries(run.store, run.id, "step")])
    run.summary |= {"steps": len(curves), "folder": str(folder), "device": best_device().type}
    return network, curves


def _save_checkpoint(trainer: Trainer) -> None:
    """A callback can ask for one only at the end of a step, and this step has none."""
    assert trainer.optimizer and trainer.lr_scheduler
    place = Path(str(trainer.args.output_dir), f"{PREFIX_CHECKPOINT_DIR}-{trainer.state.global_step}")
    trainer.save_model(str(place))
    torch.save(trainer.optimizer.state_dict(), place / OPTIMIZER_NAME)
    torch.save(trainer.lr_scheduler.state_dict(), place / SCHEDULER_NAME)
    trainer.state.save_to_json(str(place / TRAINER_STATE_NAME))  # last, since it marks the checkpoint as whole


class _Diverged(Stopped):
    """The weights are ruined, so they must not become a checkpoint."""


class _Watcher(TrainerCallback):
    """Its methods run on the trainer's thread, and the Run belongs to the event loop."""

    def __init__(self, run: Run[TrainedSpec, TrainSummary]) -> None:
        self._run, self._loop = run, asyncio.get_running_loop()

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        self._run.progress = Progress("training", state.max_steps, state.global_step, unit="step")

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self._run.progress.done = state.global_step
        if self._run.interrupted:
            control.should_save = control.should_training_stop = True

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, logs: dict[str, float], **_: object
    ) -> None:
        if "loss" not in logs:
            return
        if not isfinite(logs["loss"]) or not isfinite(logs.get("grad_norm", 0)):
            raise _Diverged(
                f"Training diverged at step {state.global_step}, so no model was saved. Lower --learning-rate."
            )
        point = {CURVES[last]: value for name, value in logs.items() if (last := name.rpartition("/")[2]) in CURVES}
        self._loop.call_soon_threadsafe(self._run.record, "step", state.global_step, point)
