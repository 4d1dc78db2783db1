"""A real GRPOTrainer on a tiny policy. `python -m tests.integrations.grpo_steps` trains in two processes."""

import json
import multiprocessing
import os
import socket
import sys
from pathlib import Path

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from mootcourt.integrations.trl import judge_reward
from tests.tiny_models import tiny_causal

GROUP = 4


def train(policy, prompts, per_device, **options):
    """Returns what the reward was given and gave at each step, the trainer's logs, and whether the weights moved."""
    reward, steps = judge_reward("helpfulness", **options), []

    def watched(prompts, completions, **columns):
        rewards = reward(prompts=prompts, completions=completions, **columns)
        steps.append({"prompts": prompts, "completions": completions, "rewards": rewards})
        return rewards

    sizes = {"per_device_train_batch_size": per_device, "num_generations": GROUP, "max_completion_length": 6}
    plainly = {"use_cpu": True, "bf16": False, "report_to": [], "save_strategy": "no", "disable_tqdm": True}
    config = GRPOConfig("out", max_steps=2, logging_steps=1, learning_rate=1e-2, **sizes, **plainly)
    trainer = GRPOTrainer(str(policy), watched, config, Dataset.from_dict({"prompt": prompts}))
    before = trainer.model.lm_head.weight.detach().clone()
    trainer.train()
    reward.close()
    return {"steps": steps, "logs": trainer.state.log_history, "moved": not before.equal(trainer.model.lm_head.weight)}


def train_as(rank, port):
    ranks = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2, "OMP_NUM_THREADS": 1}
    loopback = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    os.environ |= {name: str(value) for name, value in (ranks | loopback).items()}
    os.environ["TORCHELASTIC_USE_AGENT_STORE"] = "True"  # or rank 0 would start a store on every address
    # Three groups in slices of six: the second lies across the processes.
    result = train("policy", [f"Question {number}?" for number in range(6)], per_device=6)
    Path(f"rank{rank}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    from torch.distributed import TCPStore

    tiny_causal("policy")
    listener = socket.create_server(("127.0.0.1", 0))
    port, fork = listener.getsockname()[1], multiprocessing.get_context("fork")  # so that torch is imported once
    processes = [fork.Process(target=train_as, args=(rank, port)) for rank in range(2)]
    for process in processes:
        process.start()
    store = TCPStore("127.0.0.1", port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach())
    for process in processes:
        process.join()
    sys.exit(any(process.exitcode for process in processes))
