"""Whether the cascade trusts a judge that agrees with itself and is wrong, on LLMBar's recorded verdicts.

python -m benchmarks.cascade DATA
"""

import random
import sys
from itertools import product
from pathlib import Path
from statistics import fmean

import pandas as pd

from mootcourt.judges.cascade import Trust
from mootcourt.records import Case, Verdict
from mootcourt.scales.pair import PAIR


def main(data):
    """ChatGPT first, then GPT-4, over random halves: one is the gold, and the other is scored."""
    recorded = pd.read_json(data / "llmbar/verdicts.jsonl", lines=True).query("strategy == 'Vanilla'")
    chatgpt, gpt4 = (_recorded_pairs(recorded[recorded.judge == judge]) for judge in ("ChatGPT", "GPT-4"))
    generator, keys, trials = random.Random(0), list(chatgpt), 1000
    for (name, first), max_error in product((("ChatGPT", chatgpt), ("GPT-4", gpt4)), (0.1, 0.2)):
        trusted, accuracies = [], []
        for _ in range(trials):
            generator.shuffle(keys)
            gold, scored = keys[: len(keys) // 2], keys[len(keys) // 2 :]
            trust = Trust.fit(PAIR, [first[key] for key in gold], max_error)
            trusted.append(not trust.gate.shut)
            verdicts = ((first[key][0], trust.sure(first[key][1]) or gpt4[key][1]) for key in scored)
            accuracies.append(fmean(_credit(*each) for each in verdicts))
        print(
            f"{name} first, --max-error {max_error}: trusted in {sum(trusted)} of {trials:,} splits; "
            f"accuracy {fmean(accuracies):.1%}"
        )
    naive = (chatgpt[key] if chatgpt[key][1].decision in ("A", "B") else gpt4[key] for key in keys)
    print(f"Trusting ChatGPT whenever its two orders agree: {fmean(_credit(*each) for each in naive):.1%}")
    print(f"GPT-4 alone: {fmean(_credit(*each) for each in gpt4.values()):.1%} (a tie counts half)")


def _recorded_pairs(recorded):
    """Output 1 is A. The file names the winning output, and a judge would have named its place."""
    pairs = {}
    for key, orders in recorded.groupby(["subset", "index"]):
        winners = dict(zip(orders.order.astype(str), orders.winner, strict=True))
        places = ({1: "A", 2: "B"}.get(winners["12"]), {2: "A", 1: "B"}.get(winners["21"]))
        verdicts = (Verdict(place) if place else Verdict(error="unparsed") for place in places)
        pairs[key] = Case(str(key), "1", "2", label="AB"[orders.gold.iloc[0] - 1]), PAIR.join(list(verdicts))
    return pairs


def _credit(case, verdict):
    return 0.5 if verdict.decision == "tie" else float(verdict.decision == case.label)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
