"""Held-out accuracy for the calls spent, in simulated worlds. The target is GEPA's accuracy with half its calls."""

import argparse
import asyncio
import gc
from collections import defaultdict
from statistics import fmean

from benchmarks.optimize.contenders import GEPA_VARIANTS, run_gepa, run_mootcourt
from benchmarks.optimize.simulation import START, Simulation, World
from mootcourt.stats.intervals import mean

GEPA_BUDGETS = (1200, 2400)  # about 15 and 30 passes over the validation rows
WORLDS = {
    # The optimiser's defaults were chosen on these.
    "tuning": {
        "even": World((0.09,) * 6),
        "skewed": World((0.25, 0.12, 0.06, 0.04, 0.03, 0.02), (0.1,)),
        "noisy": World((0.12,) * 4, (0.12,), jitter=0.9, mislabelled=0.05, insight=0.4),
        "few, weak reflector": World((0.25, 0.2), (0.15,), harmless=14, insight=0.25),
        "harsh, with notes": World((0.15, 0.1), (0.15, 0.12, 0.1), notes=0.5, quirk=1.0, jitter=0.5),
        "large, long prompts hurt": World((0.18, 0.12, 0.1, 0.07, 0.05), rows=600, jitter=0.3, dilution=0.06),
        "small, many rare": World((0.06,) * 8, rows=120, harmless=5, insight=0.75),
    },
    # These were written afterwards, and nothing was changed for them.
    "fresh": {
        "careless labels": World((0.2, 0.1, 0.05), (0.2,), mislabelled=0.1),
        "jumpy judge": World((0.16, 0.12, 0.08, 0.08, 0.04), (0.08,), rows=300, quirk=0.5, jitter=1.1),
        "tiny file": World((0.2, 0.15, 0.1), rows=80, insight=0.5, notes=0.2),
        "long tail": World((0.14, 0.1, 0.07, 0.05, 0.04, 0.03), (0.06, 0.06), harmless=12, rows=400, dilution=0.02),
    },
}


async def measure(world, seed):
    """(accuracy, calls, tokens, characters of rules) for each optimiser and budget."""
    simulation, results = Simulation(world, seed), {}
    for budget in GEPA_BUDGETS:
        results["mootcourt", budget // 2] = await run_mootcourt(simulation, START, simulation.cases, budget // 2, seed)
        # GEPA validates on as many rows as we do, since more would only use up its budget.
        rows = results["mootcourt", budget // 2].summary["splits"]["validation"]
        for variant in GEPA_VARIANTS:
            result = await run_gepa(simulation, START, simulation.cases, budget, seed, variant, rows)
            results[f"GEPA {variant}", budget] = result
    figures = {
        name: (simulation.accuracy(each.judge.rules), each.calls.total(), each.tokens, len("".join(each.judge.rules)))
        for name, each in results.items()
    }
    return {("start", 0): (simulation.accuracy(START.rules), 0, 0, len("".join(START.rules))), **figures}


def report(title, runs):
    print(f"\n{title} ({len(runs)} runs)\n{'':24}budget  accuracy  calls   tokens  rule chars  ours at half, less this")
    for name, budget in runs[0]:
        accuracy, calls, tokens, length = map(fmean, zip(*(run[name, budget] for run in runs), strict=True))
        line = f"{name:24}{budget:6}  {accuracy:8.1%}  {calls:5.0f}  {tokens:7.0f}  {length:10.0f}"
        if name.startswith("GEPA"):
            lead = mean([100 * (run["mootcourt", budget // 2][0] - run[name, budget][0]) for run in runs])
            line += "  {:+.1f} ({:+.1f} to {:+.1f})".format(*lead)
        print(line, flush=True)


async def main(options):
    pooled = defaultdict(list)
    for group in options.worlds or WORLDS:
        for name, world in WORLDS[group].items():
            seeds = range(options.first_seed, options.first_seed + options.seeds)
            runs = await asyncio.gather(*(measure(world, seed) for seed in seeds))
            report(name, runs)
            pooled[group] += runs
        report(f"All {group} worlds", pooled[group])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", choices=WORLDS, action="append")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100, help="tuning used the seeds below 100")
    gc.set_threshold(50_000, 20, 100)  # as `moot` does
    asyncio.run(main(parser.parse_args()))
