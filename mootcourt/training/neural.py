"""Fitting a Bradley-Terry reward model on a Hugging Face backbone."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from datasets import Dataset
from transformers import AutoModelForSequenceClassification
from trl import RewardConfig, RewardTrainer

from mootcourt.models.embedded.model import folder_hash
from mootcourt.models.reward_neural import NeuralReward, encode
from mootcourt.readouts.summaries import TrainSummary
from mootcourt.records import Case
from mootcourt.runtime.run import Run
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.specs.train import RewardModelSpec
from mootcourt.stats.threshold import fit_threshold
from mootcourt.training.convergence import curve_problem
from mootcourt.training.fitting import context_length, fit, load_for_training, make_trainer, trainer_config
from mootcourt.training.folder import claim_folder
from mootcourt.training.rows import Selection, prompt_key

CONTESTS_FOR_ZERO = 250
CENTRING = 0.01  # keeps rewards near 0, which Bradley-Terry alone does not


class Backbone:
    def __init__(self, spec: RewardModelSpec, selection: Selection[Case]) -> None:
        """Loads the model, and drops from `selection` the rows that are too long for it."""
        head = {"num_labels": 1, "ignore_mismatched_sizes": True}
        self._network, self._tokenizer, _ = load_for_training(
            spec.backbone, AutoModelForSequenceClassification, spec, **head
        )
        self._max_length = min(spec.max_length, context_length(self._network, self._tokenizer))
        selection.drop("too_long", self._too_long)

    async def train(
        self, run: Run[RewardModelSpec, TrainSummary], cases: Sequence[Case]
    ) -> tuple[NeuralReward, str | None]:
        """The model, and what is wrong with its curve."""
        folder, contests = claim_folder(run), _contests(cases, run.spec.seed)

        def build() -> RewardTrainer:
            chosen, rejected = (
                [encode(self._tokenizer, case) for case in side] for side in zip(*contests, strict=True)
            )
            return make_trainer(
                RewardTrainer,
                run.spec,
                "SEQ_CLS",
                model=self._network,
                args=trainer_config(RewardConfig, run, folder, max_length=None, center_rewards_coefficient=CENTRING),
                train_dataset=Dataset.from_dict({"chosen_ids": chosen, "rejected_ids": rejected}),
                processing_class=self._tokenizer,
            )

        _, curves = await fit(run, folder, build)
        self._network = None  # the saved model is the one that judges, so it is the one that is measured
        model = NeuralReward(str(folder), await asyncio.to_thread(folder_hash, folder), self._max_length)
        sample = [case for contest in contests[:CONTESTS_FOR_ZERO] for case in contest]
        rewards = await asyncio.to_thread(model.rewards, sample)
        zero = fit_threshold(np.array(rewards, float), [True, False] * (len(sample) // 2))
        return replace(model, zero=zero), curve_problem("loss", [point["loss"] for point in curves], falls=True)

    def _too_long(self, case: Case) -> bool:
        return any(len(encode(self._tokenizer, side)) > self._max_length for side in _sides(case))


def _sides(case: Case) -> list[Case]:
    return [case] if case.rival is None else [case, replace(case, response=case.rival)]


def _contests(cases: Sequence[Case], seed: int) -> list[tuple[Case, ...]]:
    """(winner, loser), shuffled. A labelled row meets one of the other label: for its own prompt if there is one."""
    random = Random(seed)
    if cases[0].is_pair:
        contests = [tuple(_sides(case)[:: PAIR.lean(case.label or "")]) for case in cases]
        return random.sample(contests, len(contests))
    pools: dict[tuple[bytes | None, str | None], list[Case]] = defaultdict(list)
    for case in cases:
        pools[prompt_key(case), case.label].append(case)
        pools[None, case.label].append(case)
    contests = []
    for case in cases:
        passes = bool(BINARY.passes(case.label))
        other = BINARY.ends[passes]
        opponent = random.choice(pools[prompt_key(case), other] or pools[None, other])
        contests.append((case, opponent) if passes else (opponent, case))
    return random.sample(contests, len(contests))
