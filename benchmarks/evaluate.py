"""`moot eval` against published figures: `python -m benchmarks.evaluate DATA_FOLDER`."""

import json
import sys
import tempfile
from pathlib import Path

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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Court(Path(folder, "moot.db"), quiet=True) as court:
        published(court, Path(sys.argv[1]))
