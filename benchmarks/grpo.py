"""Real GRPO runs of SmolLM2-135M on the CPU, through `moot train grpo`.

    python -m benchmarks.grpo FOLDER

Everything is kept in FOLDER, and the same command goes on where it was. A run takes about two CPU minutes.
"""

import argparse
import json
import shutil
from pathlib import Path
from statistics import fmean

from benchmarks import grpo_task as task
from benchmarks.harness import MOOT, cost_of, write_jsonl
from mootcourt import Court
from mootcourt.stats.intervals import mean
from mootcourt.storage.history import add_version
from mootcourt.training.api import train_reward

REWARDS = ("pointwise", "win-rate", "dgr")
SETTINGS = {
    "policy": task.POLICY,
    "judge": "praise",
    "grader": task.GRADER.name,
    "grader-model": task.GRADER_MODEL,
    "held-out": "held_out.jsonl",
    "max-tokens": task.MAX_TOKENS,
    "temperature": task.TEMPERATURE,
    "steps": 6,
    "trl": "lr_scheduler_type=constant",
    "learning-rate": 1e-3,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rewards", nargs="+", default=REWARDS)
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with Court(folder / "moot.db", quiet=True) as court:
        prepare(court, folder)
        seeds = range(arguments.seeds)
        results = {reward: [train(court, folder, reward, seed) for seed in seeds] for reward in arguments.rewards}
    print("\nReward     Before  After  Change, with its interval over seeds  Runs clear of 0  Characters  CDR")
    for reward, runs in results.items():
        held = [run["held_out"] for run in runs]
        before, after, was, now = (
            fmean(each[name] for each in held) for name in ("before", "after", "length_before", "length_after")
        )
        change = "{:+.1f} ({:+.1f} to {:+.1f})".format(*mean([100 * each["change"] for each in held]))
        clear = f"{sum(each['change_interval'][0] > 0 for each in held)} of {len(held)}"
        cdr = "" if runs[0]["rewards"]["cdr"] is None else f"{fmean(run['rewards']['cdr'] for run in runs):.1%}"
        print(f"{reward:10} {before:6.1%} {after:6.1%}  {change:36}  {clear:15}  {was:.0f} to {now:.0f}    {cdr}")


def prepare(court, folder):
    training, held_out = task.prompts()
    write_jsonl(folder / "prompts.jsonl", training)
    write_jsonl(folder / "held_out.jsonl", held_out)
    if not (labelled := folder / "labelled.jsonl").exists():
        write_jsonl(labelled, task.labelled_samples(training))
    add_version(court.aio.workspace.store, task.GRADER, {"reason": "grades the GRPO benchmark"})
    report = train_reward(court, labelled, name=SETTINGS["judge"], linear=True)
    print(f"The reward model agrees with its labeller on {report['accuracy']:.1%} of held-out replies.", flush=True)


def train(court, folder, reward, seed):
    name = f"{reward}-{seed}"
    if not (result := folder / f"{name}.json").exists():
        options = {**SETTINGS, "reward": reward, "seed": seed, "out": name}
        flags = [f"--{option}={value}" for option, value in options.items()]
        cost = cost_of([*MOOT, "train", "grpo", "prompts.jsonl", "--lora", *flags], folder)
        result.write_text(json.dumps({**court.runs.show("latest")["summary"], "cpu_seconds": cost.cpu_seconds}))
        shutil.rmtree(folder / name)
    summary = json.loads(result.read_text())
    held = summary["held_out"]
    low, high = held["change_interval"]
    print(
        f"{name}: {held['before']:.1%} to {held['after']:.1%} ({100 * low:+.1f} to {100 * high:+.1f} points), "
        f"{summary['cpu_seconds']:.0f} CPU s. {' '.join(summary['warnings']) or 'Converged.'}",
        flush=True,
    )
    return summary


if __name__ == "__main__":
    main()
