"""The cascade against the full debate: simulated, on LLMBar's recorded verdicts, and on BEGIN with embedded models.

python -m benchmarks.cascade simulated
python -m benchmarks.cascade llmbar DATA_FOLDER
python -m benchmarks.cascade begin DATA_FOLDER [--debated 200] [--max-error 0.25] [--db begin.db]
"""

import argparse
import random
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.special import expit

from mootcourt import Court
from mootcourt.agents.verdicts import across_orders
from mootcourt.data.cases import load_cases
from mootcourt.data.leaks import Seen
from mootcourt.judges.cascade import fit_gate, sure_verdict
from mootcourt.records import Case, Verdict
from mootcourt.specs.columns import ColumnSpec
from mootcourt.stats.selective import Gate

DEBATE_CALLS = 4
ADVOCATE = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def simulated(_):
    """Both stages see a row through the same fog, and each adds noise of its own."""
    rows, gold, trials, generator = 10_000, 500, 100, np.random.default_rng(0)
    print(f"Simulated: {rows:,} rows and {gold} gold rows, mean of {trials} trials. The debate's calls count as 100%.")
    for first_skill, debate_skill, max_error in [
        (3.3, 3.8, 0.05),
        (2.8, 3.3, 0.1),
        (2.35, 2.8, 0.1),
        (2.35, 2.8, 0.125),
        (2.35, 3.3, 0.1),
        (1.7, 2.8, 0.1),
    ]:
        outcomes = []
        for _ in range(trials):
            good, fog = generator.random(gold + rows) < 0.5, 0.7 * generator.normal(size=gold + rows)
            first, debate = (
                expit(2 * (skill * (good - 0.5) + fog + 0.71 * generator.normal(size=len(good))))
                for skill in (first_skill, debate_skill)
            )
            labels = list(np.where(good[:gold], "good", "bad"))
            gate = Gate.fit(first[:gold], labels, np.arange(gold), max_error, pair=False)
            passed = first >= (gate.high or np.inf)
            escalated = ~passed & (first > (gate.low or -np.inf))
            decided = np.where(escalated, debate >= 0.5, passed)
            calls = gold + rows * (not gate.shut) + DEBATE_CALLS * escalated.sum()
            accuracies = (np.mean((each == good)[gold:]) for each in (first >= 0.5, debate >= 0.5, decided))
            outcomes.append((*accuracies, calls / (DEBATE_CALLS * rows)))
        single, debate, cascade, calls = np.array(outcomes).T
        met = np.mean((calls <= 0.5) & (cascade >= debate - 0.01))
        print(
            f"single {single.mean():.1%}, debate {debate.mean():.1%}, --max-error {max_error}: "
            f"cascade {cascade.mean():.1%} with {calls.mean():.0%} of the calls; target met in {met:.0%} of trials"
        )


def llmbar(options):
    """ChatGPT first, then GPT-4, over random halves: one is the gold, and the other is scored."""
    recorded = pd.read_json(options.data / "llmbar/verdicts.jsonl", lines=True).query("strategy == 'Vanilla'")
    chatgpt, gpt4 = (_recorded_pairs(recorded[recorded.judge == judge]) for judge in ("ChatGPT", "GPT-4"))
    generator, keys, trials = random.Random(0), list(chatgpt), 1000
    for (name, first), max_error in product((("ChatGPT", chatgpt), ("GPT-4", gpt4)), (0.1, 0.2)):
        trusted, accuracies = [], []
        for _ in range(trials):
            generator.shuffle(keys)
            gold, scored = keys[: len(keys) // 2], keys[len(keys) // 2 :]
            gate = fit_gate([first[key] for key in gold], max_error)
            trusted.append(not gate.shut)
            verdicts = ((first[key][0], sure_verdict(gate, *first[key]) or gpt4[key][1]) for key in scored)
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
        pairs[key] = Case(str(key), "1", "2", label="AB"[orders.gold.iloc[0] - 1]), across_orders(*verdicts)
    return pairs


def _credit(case, verdict):
    return 0.5 if verdict.decision == "tie" else float(verdict.decision == case.label)


def begin(options):
    """The first stage sees every row, which settles the calls. The debate is slow, so it may see only the first."""
    test, dev = (load_cases(options.data / f"begin/{name}.jsonl", ColumnSpec()) for name in ("test", "dev"))
    seen, rows = Seen(test), list(test.table.rows())
    gold = [row for row, case in zip(dev.table.rows(), dev, strict=True) if case not in seen]
    debate_gold = [row for row in list(dev.table.rows())[:: options.debate_gold_step] if row in gold]
    advocates = {"role_model": {"positive": ADVOCATE, "negative": ADVOCATE}, "limit": options.debated}
    with Court(options.db, judge="groundedness", model="local:google/flan-t5-base") as court:
        screened = [_judged(court.label(part, method="single")) for part in (gold, rows)]
        for max_error in (0.1, 0.15, 0.2, 0.25, 0.3):
            gate = fit_gate(screened[0], max_error)
            sure = [[(case, sure_verdict(gate, case, verdict)) for case, verdict in part] for part in screened]
            escalated = sum(verdict is None for part in sure for _, verdict in part)
            calls = len(gold) + len(rows) * (not gate.shut) + DEBATE_CALLS * escalated
            wrong = [verdict.decision != case.label for case, verdict in sure[1] if verdict]
            print(
                f"--max-error {max_error}: the first stage answers {len(wrong):,} of {len(rows):,} rows, "
                f"{sum(wrong)} wrongly; {calls:,} calls, {calls / (DEBATE_CALLS * len(rows)):.0%} of the debate's"
            )
        if not options.debated:
            return
        runs = {
            "debate": court.label(rows, method="debate", gold=debate_gold, **advocates),
            "single": court.label(rows, method="single", gold=gold, **advocates),
            "cascade": court.label(rows, method="cascade", gold=gold, max_error=options.max_error, **advocates),
        }
        for name, labelled in runs.items():
            found = court.compare(runs["debate"].attrs["run"], labelled.attrs["run"])["accuracies"]
            low, high = found["difference_interval"]
            print(
                f"{name}: {found['second']:.1%} on {found['rows']} rows; "
                f"against the debate {100 * found['difference']:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"
            )


def _judged(labelled):
    verdicts = map(Verdict, labelled.moot_verdict, labelled.moot_score)
    return list(zip(load_cases(labelled, ColumnSpec()), verdicts, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["simulated", "llmbar", "begin"])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--max-error", type=float, default=0.25)
    parser.add_argument("--debated", type=int, default=200, help="rows of BEGIN on which accuracy is compared")
    parser.add_argument("--debate-gold-step", type=int, default=4, help="calibrate the debate on every Nth gold row")
    parser.add_argument("--db", default="begin.db")
    options = parser.parse_args()
    {"simulated": simulated, "llmbar": llmbar, "begin": begin}[options.measure](options)


if __name__ == "__main__":
    main()
