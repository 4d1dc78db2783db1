"""A reward manager that gives verl group rewards.

verl hands each rollout to a random one of its workers, so siblings meet at `moot serve`, which all of them reach.
"""

import asyncio
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import cast

import aiohttp
import numpy as np
from datasets import load_dataset
from omegaconf import DictConfig
from verl import DataProto
from verl.experimental.reward_loop.reward_manager.naive import NaiveRewardManager
from verl.tools.tool_registry import load_all_tools
from verl.utils.import_utils import resolve_config_path

from mootcourt.errors import InputError, MootError
from mootcourt.integrations.rollouts import column_for, group_of
from mootcourt.records import content_hash
from mootcourt.specs.columns import FileSpec
from mootcourt.specs.rank import OUTAGE_WAIT
from mootcourt.specs.serve import DEFAULT_PORT, TOKEN_VARIABLE

GROUP_SIZE = "__rollout_n__"  # verl's name for the number of rollouts of one row
WAITING_PER_WORKER = 900  # a Ray actor runs 1,000 calls at once, and rollouts are dealt unevenly


class GroupRewardManager(NaiveRewardManager):
    def __init__(self, config: DictConfig, tokenizer: object, compute_score: object = None, **_: object) -> None:
        super().__init__(config, tokenizer, self._ask_service)
        self._url = config.reward.get("moot_url", f"http://127.0.0.1:{DEFAULT_PORT}").rstrip("/") + "/rollout"
        self._rollout, self._sizes = config.actor_rollout_ref.rollout, _sizes_in_files(config.data)
        rollouts = self._rollout.n * (config.data.get("gen_batch_size") or config.data.train_batch_size)
        if (needed := -(-rollouts // WAITING_PER_WORKER)) > config.reward.num_workers:
            raise InputError(f"{rollouts:,} rollouts may wait for their siblings. Set reward.num_workers={needed}.")

    async def run_single(self, data: DataProto) -> dict[str, object]:
        """Our parent passes on only `extra_info`, so the group, the prompt and the tools are put in a copy of it."""
        data = data[-1:]
        row = {name: column[0] for name, column in data.non_tensor_batch.items()}
        extra = dict(row.get("extra_info") or {})
        own_size = row.get(GROUP_SIZE) or extra.get(GROUP_SIZE) or self._sizes.get(_row_key(row, row["raw_prompt"]))
        size = int(own_size or self._rollout.n)
        # verl does not say when it is validating. It draws no groups then, and their mean reward would say nothing.
        if extra.get("split", "train") != "train":
            size = 1
        elif int(row.get("session_id", 0)) >= size:
            raise InputError(f"A row has more than {size} rollouts. Give its {GROUP_SIZE} in its extra_info.")
        if row.get("agent_name") == "tool_agent":
            selected = [self._tools[name] for name in extra.get("tool_selection") or () if name in self._tools]
            extra.setdefault("tools", selected or list(self._tools.values()))
        extra["moot_rollout"] = (str(row["uid"]), row["raw_prompt"], size)
        data.non_tensor_batch["extra_info"] = np.array([extra], dtype=object)
        return await super().run_single(data)

    @cached_property
    def _tools(self) -> dict[str, object]:
        """By name, the definitions of the tools that verl's tool agent offers."""
        paths = (self._rollout.multi_turn.tool_config_path, self._rollout.multi_turn.function_tool_path)
        tools = load_all_tools(*(path and resolve_config_path(path) for path in paths))
        return {tool.name: tool.tool_schema.model_dump(exclude_unset=True, exclude_none=True) for tool in tools}

    async def _ask_service(
        self, solution_str: str, ground_truth: object, extra_info: Mapping[str, object], **_: object
    ) -> dict[str, float]:
        uid, prompt, size = cast("tuple[str, object, int]", extra_info["moot_rollout"])
        # Only the service knows which columns its judge is shown, so it gets all that are plain values.
        columns = {name: value for name, value in extra_info.items() if isinstance(value, str | int | float)}
        context, tools = column_for("context", extra_info, FileSpec()), extra_info.get("tools")
        rollout = group_of(uid, prompt, [], context, ground_truth, columns, tools)
        asked = {name: getattr(rollout, name) for name in ("prompt", "context", "reference", "tools")}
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


def _sizes_in_files(data: DictConfig) -> dict[str, int]:
    """verl removes a row's number of rollouts before it asks for a reward, so that is read from the training files."""
    sizes: dict[str, int] = {}
    for name in [data.train_files] if isinstance(data.train_files, str) else data.train_files:
        if not (file := Path(name).expanduser()).is_file():  # it may be on another node only
            continue
        rows = load_dataset("parquet" if file.suffix == ".parquet" else "json", data_files=str(file))["train"]
        for row in rows if GROUP_SIZE in rows.column_names else ():
            if sizes.setdefault(_row_key(row, row[data.prompt_key]), row[GROUP_SIZE]) != row[GROUP_SIZE]:
                raise InputError(
                    f"Two rows of {name} have the same prompt but another {GROUP_SIZE}, so their rollouts cannot be "
                    "told apart. Give each row its own 'index' in its extra_info."
                )
    return sizes


def _row_key(row: Mapping[str, object], prompt: object) -> str:
    """The same for a row of a training file and for its rollouts."""
    index = cast("Mapping[str, object]", row.get("extra_info") or {}).get("index")
    return content_hash([str(row.get("data_source")), str(index), group_of("", prompt, []).prompt])
