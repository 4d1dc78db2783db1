"""How often a gain is claimed in a simulated world where rules change nothing but the noise. The target is 5%."""

import argparse
import asyncio

from benchmarks.optimize.contenders import run_mootcourt
from benchmarks.optimize.simulation import START, Simulation, World

WORLD = World((0.1, 0.1), rows=150, jitter=1.5, deaf=True)
# Without the referee nearly every run ends on a changed prompt, which leaves all the work to the sealed test.
LOOPS = {"default": {"rounds": 3}, "accept everything": {"rounds": 1, "ablate": ["referee", "generator"]}}


async def main(seeds):
    for name, options in LOOPS.items():
        changed = claimed = 0
        for seed in range(seeds):
            simulation = Simulation(WORLD, seed)
            summary = (await run_mootcourt(simulation, START, simulation.cases, None, seed, **options)).summary
            changed += summary["best"] != summary["first"]
            claimed += summary["test"]["significant"]
        print(f"{name}: of {seeds} runs, {changed} changed the prompt and {claimed} claimed a gain", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    asyncio.run(main(parser.parse_args().seeds))
