"""Embedded models on BEGIN: is a dialogue response supported by its context?

    python -m benchmarks.begin FOLDER [--db FILE]

FOLDER holds dev.jsonl and test.jsonl, with prompt, context, response and label. Thresholds are fitted on dev only.
"""

import argparse
import json
from pathlib import Path

from mootcourt import Court

JUDGE_MODEL = "local:google/flan-t5-base"
ADVOCATE_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"  # flan-t5 barely writes sentences
TEST_ROWS = 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--db", default="begin.db", help="keeps the calls, so a second run is free")
    arguments = parser.parse_args()
    dev, test = (
        [json.loads(line) for line in (arguments.folder / name).read_text(encoding="utf-8").splitlines()]
        for name in ("dev.jsonl", "test.jsonl")
    )
    advocates = {"positive": ADVOCATE_MODEL, "negative": ADVOCATE_MODEL}
    setups = {
        "single, uncalibrated": {"method": "single"},
        "single": {"method": "single", "gold": dev},
        "single, a quarter of dev": {"method": "single", "gold": dev[::4]},
        "debate, a quarter of dev": {"method": "debate", "gold": dev[::4], "role_model": advocates},
    }
    print("| Method | Accuracy | 95% interval | Majority | Length | Failed rows |\n" + "| --- " * 6 + "|")
    with Court(arguments.db, model=JUDGE_MODEL, judge="groundedness") as court:
        for name, options in setups.items():
            summary = court.label(test[:TEST_ROWS], **options).attrs
            (low, high), baselines = summary["accuracy_interval"], summary["baselines"]
            print(
                f"| {name} | {summary['accuracy']:.1%} | {low:.1%} to {high:.1%} "
                f"| {baselines['majority']:.1%} | {baselines['length']:.1%} | {summary['failed']} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
