"""Reward models on the Chinese greetings of arXiv:2508.21476, and the linear one as a cascade's first stage.

    python -m benchmarks.greetings_reward DATA_FOLDER [--neural PAIRS]

DATA_FOLDER holds greetings/pairs_train.json and greetings/labelled.jsonl.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from benchmarks.harness import scripted_server
from mootcourt import Court
from mootcourt.data.leaks import fingerprint
from mootcourt.formats import percent
from mootcourt.stats.intervals import proportion
from mootcourt.training.api import train_reward

BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_ERROR = 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--neural", type=int, metavar="PAIRS", help="Train the neural model, on the first PAIRS.")
    arguments = parser.parse_args()
    pairs, labelled = (arguments.data / "greetings" / name for name in ("pairs_train.json", "labelled.jsonl"))
    with tempfile.TemporaryDirectory() as folder, Court(Path(folder, "moot.db"), quiet=True) as court:
        if arguments.neural:
            options = {"backbone": BACKBONE, "lora": True, "learning_rate": 1e-3, "limit": arguments.neural}
            train_and_score(court, pairs, labelled, name="neural", **options)
        else:
            train_and_score(court, pairs, labelled, name="linear", linear=True)
            cascade(court, labelled, "linear")


def train_and_score(court, pairs, labelled, **options):
    started = time.process_time()
    trained = train_reward(court, pairs, exclude=labelled, **options)
    print(f"{trained['judge']}: {trained['rows']}, {time.process_time() - started:.0f} CPU s {trained['warnings']}")
    scored = court.evaluate(labelled, judge=trained["judge"]).summary
    for name in ("accuracy", "length_matched_accuracy"):
        print(f"  {name}: {percent(scored[name], scored[f'{name}_interval'])}")
    print(f"  baselines: {scored['baselines']}; leaks: {scored['leaks']}", flush=True)


def cascade(court, labelled, first_judge):
    """Each half of the prompts is labelled with the other as gold. The debate is scripted, and is not scored."""
    rows = [json.loads(line) for line in labelled.read_text(encoding="utf-8").splitlines()]
    halves = [[row for row in rows if fingerprint(row["query"])[0] % 2 == half] for half in (0, 1)]
    answered = wrong = 0
    with scripted_server() as url:
        options = {"judge": "greetings", "model": "scripted", "base_url": url, "max_error": MAX_ERROR}
        for data, gold in (halves, halves[::-1]):
            run = court.perform("label", data, method="cascade", first_judge=first_judge, gold=gold, **options)["run"]
            judged = (court.runs.transcript(run, number) for number in range(1, len(data) + 1))
            sure = [each for each in judged if each["verdict"].details["stage"] == "first"]
            mistakes = sum(each["verdict"].decision != each["case"].label for each in sure)
            print(f"  cascade, {len(gold)} gold rows: answered {len(sure)} of {len(data)}, {mistakes} wrongly")
            answered, wrong = answered + len(sure), wrong + mistakes
    error, *interval = proportion(wrong, max(answered, 1))
    print(f"  first stage: {answered / len(rows):.1%} of the rows, error {percent(error, interval)}")


if __name__ == "__main__":
    main()
