"""How often `moot compare --fail-if-worse` raises a false alarm, or misses a real fall. Simulated.

The old system passes 85% of prompts. Each time a system runs, `--churn` of its verdicts are drawn again, as if a model
sampled its responses. The new system also loses the given number of points, on prompts that passed.
"""

import argparse

import numpy as np

from mootcourt.stats.gate import check_drop

PASS_RATE, TRIALS = 0.85, 1000
FALLS = (0, 5, 10, 22)  # in points


def breach_rate(rows: int, limit: float, fall: float, churn: float) -> float:
    generator, breaches = np.random.default_rng([rows, fall]), 0
    for _ in range(TRIALS):
        usual = generator.random(rows) < PASS_RATE
        old, new = np.where(generator.random((2, rows)) < churn, generator.random((2, rows)) < PASS_RATE, usual)
        new &= generator.random(rows) >= fall / 100 / PASS_RATE
        check = check_drop(old.astype(float), new.astype(float), np.empty(0), np.arange(rows), limit)
        breaches += check["outcome"] == "breached"
    return breaches / TRIALS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--churn", type=float, default=0.2)
    churn = parser.parse_args().churn
    print("| Rows | Limit | False alarms | " + " | ".join(f"Misses a fall of {fall}" for fall in FALLS[1:]) + " |")
    print("|" + " --- |" * (2 + len(FALLS)))
    for rows in (100, 500):
        for limit in (0, 3, 5):
            alarms, *caught = (breach_rate(rows, limit, fall, churn) for fall in FALLS)
            misses = (f"{1 - rate:.1%}" if fall > limit else "" for fall, rate in zip(FALLS[1:], caught, strict=True))
            print(f"| {rows} | {limit} | {alarms:.1%} | " + " | ".join(misses) + " |")


if __name__ == "__main__":
    main()
