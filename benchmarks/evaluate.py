"""`moot eval` against published figures, and its time on many existing predictions.

python -m benchmarks.evaluate [DATA_FOLDER] [--rows 100000]
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from benchmarks.harness import MOOT, cost_of, made_up_rows, write_jsonl
from mootcourt import Court

SUBSETS = ("Natural", "Neighbor", "GPTInst", "GPTOut", "Manual")
PUBLISHED = [("GPT-4", "Vanilla"), ("GPT-4", "Metrics_Reference"), ("PaLM2", "Vanilla"), ("ChatGPT", "Vanilla")]


def published(court, data):
    by = ["judge", "strategy", "subset"]
    report = court.evaluate(data / "llmbar/verdicts.jsonl", predictions="winner", by=by, cluster=["subset", "index"])
    accuracy = {tuple(part["slice"].values()): part["accuracy_of_all"] for part in report["slices"]}
    print(f"{'LLMBar':26}" + "".join(f"{subset:>10}" for subset in SUBSETS))
    for setting in PUBLISHED:
        print(f"{', '.join(setting):26}" + "".join(f"{100 * accuracy[*setting, each]:10.1f}" for each in SUBSETS))
    ratings = {"predictions": "judges.ChatGPT.coherence", "column": {"label": "human.coherence"}}
    found = court.evaluate(data / "hanna/scores.jsonl", **ratings)["correlation"]
    print(f"HANNA coherence: ChatGPT {found['pearson']:.2f}, length alone {found['length']:.2f}")
    greetings = [{**row, "guess": "good"} for row in _rows(data / "greetings/labelled.jsonl")]
    report = court.evaluate(greetings, predictions="guess", exemplars=data / "greetings/pairs_train.json")
    print(f"Greetings: baselines {report['baselines']}, leaks {report['leaks']}")
    print(f"  without the leaked rows: baselines {report['without_leaks']['baselines']}")


def _rows(path):
    return map(json.loads, path.read_text(encoding="utf-8").splitlines())


def timed(folder, count):
    generator, rows = random.Random(0), []
    for number, row in enumerate(made_up_rows(count)):
        good = generator.random() < 0.5
        prompt = rows[-1]["prompt"] if number % 4 else row["prompt"]
        score = generator.betavariate(*((4, 2) if good else (2, 4)))
        rows.append({**row, "prompt": prompt, "label": int(good), "score": score, "topic": number % 20})
    bare = ({name: row[name] for name in ("label", "score", "topic")} for row in rows)
    for name, content in (("with texts", rows), ("without texts", bare)):
        file = write_jsonl(folder / "rows.jsonl", content)
        cost = cost_of([*MOOT, "eval", file, "--predictions", "score", "--by", "topic", "--db", f"{name}.db"], folder)
        print(
            f"{count:,} predictions {name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU, "
            f"{cost.peak_megabytes:.0f} MB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        timed(Path(folder), options.rows)
        if options.data:
            with Court(Path(folder, "moot.db"), quiet=True) as court:
                published(court, options.data)


if __name__ == "__main__":
    main()
