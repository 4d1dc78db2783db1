"""How often a gain is claimed in a simulated world where a judge's rules change nothing but its noise. Target: 5%."""

import argparse
import random
import tempfile
from pathlib import Path

from mootcourt import Court
from tests.scripted_server import ScriptedServer
from tests.tuning_world import START, gold_rows, judge_of, world

RIGHT = 0.75  # the share of its verdicts, whatever it is told
SEARCHES = {
    "default": {},
    # Every run then ends on a changed prompt, which leaves all the work to the sealed test.
    "accept everything": {"rounds": 0},
    "four trials of each task, which share their noise": {"rounds": 0, "split_by": "task"},
}


def noisy_world(seed, trials):
    def judge(system, user):
        sample = int(user.partition("Describe sample ")[2].partition(".")[0])
        right = random.Random(f"{seed} {system} {sample // trials}").random() < RIGHT
        return {"verdict": "good" if right != ("It has a" in user) else "bad"}

    def reflector(system, user):
        return judge_of(f"Rule {random.Random(f'{seed} {user}').random()}.")

    return world(judge=judge, reflector=reflector)


def main(runs, rows):
    for name, options in SEARCHES.items():
        changed = claimed = 0
        trials = 4 if "split_by" in options else 1
        with tempfile.TemporaryDirectory() as folder, ScriptedServer(keep=False) as server:
            for seed in range(runs):
                server.reply = noisy_world(seed, trials)
                gold = [row | {"task": n // trials} for n, row in enumerate(gold_rows(rows, start=seed * rows))]
                with Court(Path(folder, f"{seed}.db"), quiet=True, model="scripted", base_url=server.url) as court:
                    report = court.optimize(gold, name="noise", judge=START, **options)
                changed += report["best"] != report["first"]
                claimed += report["test"]["significant"]
        print(f"{name}: of {runs} runs, {changed} changed the prompt and {claimed} claimed a gain", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--rows", type=int, default=200)
    main(**vars(parser.parse_args()))
