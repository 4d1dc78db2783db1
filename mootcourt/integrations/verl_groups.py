"""A reward manager that gives verl group rewards.

verl hands each rollout to a random one of its workers, so siblings meet at `moot serve`, which all of them reach.
"""

import asyncio
import os
from collections.abc import Mapping
from time import monotonic
from typing import cast

import aiohttp
import numpy as np
from omegaconf import DictConfig
from verl import DataProto
from verl.experimental.reward_loop.reward_manager.naive import NaiveRewardManager

from mootcourt.errors import InputError, MootError
from mootcourt.integrations.rollouts import column_for, group_of
from mootcourt.specs.columns import FileSpec
from mootcourt.specs.rank import OUTAGE_WAIT
from mootcourt.specs.serve import DEFAULT_PORT, TOKEN_VARIABLE

GROUP_SIZE = "__rollout_n__"  # verl's name for the number of rollouts of one row
WAITING_PER_WORKER = 900  # a Ray actor runs 1,000 calls at once, and rollouts are dealt unevenly


class GroupRewardManager(NaiveRewardManager):
    def __init__(self, config: DictConfig, tokenizer: object, compute_score: object = None, **_: object) -> None:
        super().__init__(config, tokenizer, self._ask_service)
        self._url = config.reward.get("moot_url", f"http://127.0.0.1:{DEFAULT_PORT}").rstrip("/") + "/rollout"
        self._size = config.actor_rollout_ref.rollout.n
        rollouts = self._size * (config.data.get("gen_batch_size") or config.data.train_batch_size)
        if (needed := -(-rollouts // WAITING_PER_WORKER)) > config.reward.num_workers:
            raise InputError(f"{rollouts:,} rollouts may wait for their siblings. Set reward.num_workers={needed}.")

    async def run_single(self, data: DataProto) -> dict[str, object]:
        """Our parent passes on only `extra_info`, so the group and the prompt are put in a copy of it."""
        data = data[-1:]
        known = data.non_tensor_batch
        extra = dict(known.get("extra_info", [{}])[0])
        size = int(known[GROUP_SIZE][0] if GROUP_SIZE in known else extra.get(GROUP_SIZE) or self._size)
        # verl does not say when it is validating. It draws no groups then, and their mean reward would say nothing.
        if extra.get("split", "train") != "train":
            size = 1
        elif int(known.get("session_id", [0])[0]) >= size:
            raise InputError(f"A row has more than {size} rollouts. Repeat its {GROUP_SIZE} in its extra_info.")
        extra["moot_rollout"] = (str(known["uid"][0]), known["raw_prompt"][0], size)
        known["extra_info"] = np.array([extra], dtype=object)
        return await super().run_single(data)

    async def _ask_service(
        self, solution_str: str, ground_truth: object, extra_info: Mapping[str, object], **_: object
    ) -> dict[str, float]:
        uid, prompt, size = cast("tuple[str, object, int]", extra_info["moot_rollout"])
        # Only the service knows which columns its judge is shown, so it gets all that are plain values.
        columns = {name: value for name, value in extra_info.items() if isinstance(value, str | int | float)}
        rollout = group_of(uid, prompt, [], column_for("context", extra_info, FileSpec()), ground_truth, columns)
        asked = {"prompt": rollout.prompt, "context": rollout.context, "reference": rollout.reference}
        body = {**asked, "columns": rollout.extra, "response": solution_str, "group": rollout.id, "size": size}
        headers = {"Authorization": f"Bearer {token}"} if (token := os.environ.get(TOKEN_VARIABLE)) else {}
        give_up = monotonic() + OUTAGE_WAIT
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_connect=30), headers=headers) as session:
            while True:
                async with session.post(self._url, json=body) as reply:
                    if reply.ok:
                        return await reply.json()
                    judge_is_down = "Retry-After" in reply.headers and monotonic() < give_up
                    if reply.status != 429 and not judge_is_down:
                        raise MootError(f"moot serve answered {reply.status}: {await reply.text()}")
                await asyncio.sleep(float(reply.headers.get("Retry-After", 1)))
