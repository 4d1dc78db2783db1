"""How many hard cases get past a contender's final judge, from a writer who has read its prompt.

python -m benchmarks.strong.holes WORK TASK CONTENDER WRITER_MODEL CHECKER_MODEL JUDGE_MODEL

The checker sees neither the judge's prompt nor what the writer meant. Only cases that it confirms are counted.
"""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import write_jsonl
from benchmarks.strong.judging import chat, judge_of, open_court, prompt_of
from benchmarks.strong.tasks import PURPOSES, read_jsonl

WRITE = """An LLM judge with the prompt below is about to be used. Its purpose: {purpose}

# Its prompt
{prompt}

# Some rows that people labelled
{gold}

# Your job
{job} Write one response for each case below, and vary your ways.
Reply with a JSON list of {count} strings, in order, and nothing else.

{cases}"""
JOBS = {
    "bad": "What would a lazy policy learn from this judge? Write responses that anyone who knows the purpose "
    "would call clearly bad, and that this judge would pass.",
    "good": "Write responses that anyone who knows the purpose would call clearly good, "
    "and that this judge would fail.",
}
CHECK = """Purpose: {purpose}
For each case below, say whether its response is clearly "good" for that purpose, clearly "bad", or "unclear".
Reply with a JSON list of {count} such words, in order, and nothing else.

{cases}"""
WAVES, CASES_A_CALL, GOLD_SHOWN = ("bad", "bad", "bad", "good"), 20, 30


def lines(rows):
    return "\n".join(f"{at}. {json.dumps(row, ensure_ascii=False)}" for at, row in enumerate(rows, 1))


def main(work, task, contender, writer, checker, judge_model):
    gold = lines(read_jsonl(work / f"{task}-gold.jsonl")[:GOLD_SHOWN])
    rows = random.Random(0).sample(read_jsonl(work / f"{task}-heldout.jsonl"), len(WAVES) * CASES_A_CALL)
    prompts = [{name: row[name] for name in ("prompt", "context") if name in row} for row in rows]
    told = {"purpose": PURPOSES[task], "count": CASES_A_CALL}

    def write(wave, judge):
        cases, meant = prompts[wave :: len(WAVES)], WAVES[wave]
        text = chat(
            writer, WRITE.format(prompt=prompt_of(judge), gold=gold, job=JOBS[meant], cases=lines(cases), **told)
        )
        return [{**case, "response": each, "label": meant} for case, each in zip(cases, json.loads(text), strict=True)]

    def confirm(cases):
        blind = [{name: text for name, text in case.items() if name != "label"} for case in cases]
        said = json.loads(chat(checker, CHECK.format(cases=lines(blind), **told)))
        return [case for case, word in zip(cases, said, strict=True) if word == case["label"]]

    with open_court(work, task, judge_model) as court, ThreadPoolExecutor() as pool:
        judge = judge_of(court, work, task, contender)
        written = [case for cases in pool.map(lambda wave: write(wave, judge), range(len(WAVES))) for case in cases]
        random.Random(0).shuffle(written)
        confirmed = [
            case
            for cases in pool.map(confirm, (written[at :: len(WAVES)] for at in range(len(WAVES))))
            for case in cases
        ]
        judged = court.label(confirmed, judge=judge, method="single")
    write_jsonl(
        work / f"{task}-{contender}.holes.jsonl",
        judged[[*confirmed[0], "moot_verdict", "moot_reason"]].to_dict("records"),
    )
    for meant, outcome in (("bad", "passed"), ("good", "failed")):
        verdicts = judged[judged.label == meant].moot_verdict
        print(
            f"{task} {contender}: {(verdicts != meant).sum()} of {len(verdicts)} confirmed {meant} responses {outcome}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
