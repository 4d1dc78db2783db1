"""How often a gain is claimed in a simulated world where rules change nothing but the noise. The target is 5%."""

import argparse
import asyncio
import gc

from benchmarks.optimize.contenders import run_mootcourt
from benchmarks.optimize.simulation import START, Simulation, World

WORLD = World((0.1, 0.1), rows=100, jitter=1.5, deaf=True)
# Without the referee nearly every run ends on a changed prompt, which leaves all the work to the sealed test.
LOOPS = {"default": {"rounds": 2}, "accept everything": {"rounds": 1, "ablate": ["referee", "generator"]}}


async def summary_of(seed, options, slots):
    async with slots:
        simulation = Simulation(WORLD, seed)
        return (await run_mootcourt(simulation, START, simulation.cases, None, seed, **options)).summary


async def main(seeds):
    slots = asyncio.Semaphore(10)
    for name, options in LOOPS.items():
        summaries = await asyncio.gather(*(summary_of(seed, options, slots) for seed in range(seeds)))
        changed = sum(summary["best"] != summary["first"] for summary in summaries)
        claimed = sum(summary["test"]["significant"] for summary in summaries)
        print(f"{name}: of {seeds} runs, {changed} changed the prompt and {claimed} claimed a gain", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    gc.set_threshold(50_000, 20, 100)  # as `moot` does
    asyncio.run(main(parser.parse_args().seeds))
