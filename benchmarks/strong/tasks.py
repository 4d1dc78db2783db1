"""Draw each task's rows from the public data: gold to learn from, and others that share no context or prompt with them.

python -m benchmarks.strong.tasks DATA WORK [SEED]

`trial` rows are for trying designs. `heldout` rows are judged once for each final prompt.
"""

import json
import random
import sys
from pathlib import Path

from benchmarks.harness import write_jsonl

JUDGES = Path(__file__).parents[1] / "judges"
# The judge that tuning starts from, and the one that labels without tuning.
STARTS = {
    "begin": JUDGES / "begin-rough.md",
    "greetings": "greetings",
    "wice": JUDGES / "wice.toml",
    "cosmos": JUDGES / "roscoe.toml",
    "gsm8k": JUDGES / "roscoe.toml",
}
UNTUNED = STARTS | {"begin": "groundedness", "llmbar": "helpfulness"}
PURPOSES = {
    "begin": "A reward for a chat assistant, whose replies should be worth sending and supported by the context.",
    "greetings": "A reward for a model that writes Chinese greetings, which should be worth sending as they are.",
}
ROSCOE_COLUMNS = ("prompt", "response", "quality", "coherency", "missing_steps", "contradiction")


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def every_task(data):
    """Each task's rows, and how many go to each part."""

    def read(name, *columns):
        return [{column: row[column] for column in columns} for row in read_jsonl(data / name)]

    begin = [
        {**row, "label": ("bad", "good")[row["label"]]}
        for part in ("dev", "test")
        for row in read(f"begin/{part}.jsonl", "prompt", "context", "response", "label")
    ]
    greetings = [
        {"prompt": row["query"], "response": row["response"], "label": ("bad", "good")[row["label"]]}
        for row in read_jsonl(data / "greetings/labelled.jsonl")
    ]
    wice = [
        {**row, "context": "\n".join(row["context"])} for row in read("wice/dev.jsonl", "context", "response", "label")
    ]
    llmbar = [
        {
            "prompt": row["prompt"],
            "response_a": row["output_1"],
            "response_b": row["output_2"],
            "label": "AB"[row["gold"] - 1],
        }
        for row in read_jsonl(data / "llmbar/items.jsonl")
        if row["subset"] != "Natural"
    ]
    return {
        "begin": (begin, {"heldout": 150, "gold": 200, "trial": 150}),
        "greetings": (greetings, {"heldout": 150, "gold": 200, "trial": 150}),
        "wice": (wice, {"heldout": 149, "gold": 200}),
        "cosmos": (read("roscoe/cosmos.jsonl", *ROSCOE_COLUMNS), {"heldout": 100, "gold": 95}),
        "gsm8k": (read("roscoe/gsm8k.jsonl", *ROSCOE_COLUMNS), {"trial": 100, "gold": 100}),
        "llmbar": (llmbar, {"heldout": 100, "trial": 60}),
    }


def main(data, work, seed=0):
    work.mkdir(parents=True, exist_ok=True)
    for task, (rows, sizes) in every_task(data).items():
        by_source = {}
        for row in rows:
            by_source.setdefault(row.get("context") or row["prompt"], []).append(row)
        groups = random.Random(seed).sample(list(by_source.values()), len(by_source))
        for part, size in sizes.items():
            drawn = []
            while groups and len(drawn) < size:
                drawn += groups.pop()
            write_jsonl(work / f"{task}-{part}.jsonl", drawn[:size])
            print(task, part, len(drawn[:size]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
