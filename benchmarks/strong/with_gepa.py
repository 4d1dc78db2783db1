"""GEPA on a task's gold rows, with our judge's template, until it has made 800 calls. It needs `gepa` installed.

python -m benchmarks.strong.with_gepa WORK TASK JUDGE_MODEL WRITER_MODEL MINIBATCH

A row that it has already judged under a prompt is free, which is kinder than its own count.
"""

import sys
from pathlib import Path

import gepa

from benchmarks.strong.judging import chat, open_court, prompt_of, start_of, with_prompt
from benchmarks.strong.tasks import read_jsonl

BUDGET, VALIDATION_ROWS = 800, 60


class Adapter:
    propose_new_texts = None

    def __init__(self, court, start, writer):
        self.court, self.start, self.writer, self.calls, self.waits = court, start, writer, 0, 0

    def evaluate(self, batch, candidate, capture_traces=False):
        judge = with_prompt(self.start, "gepa-candidate", candidate["judge"])
        judged = self.court.label(batch, judge=judge, method="single")
        self.calls += judged.attrs["usage"]["calls"]
        self.waits += judged.attrs["usage"]["calls"] > 0
        said = list(zip(batch, judged.moot_verdict, judged.moot_reason, strict=True))
        scores = [float(row["label"] == verdict) for row, verdict, _ in said]
        return gepa.EvaluationBatch(said, scores, said if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        records = [
            {
                "Inputs": {name: text for name, text in row.items() if name != "label"},
                "Generated Outputs": f"{verdict}: {reason}",
                "Feedback": f"{'Right' if row['label'] == verdict else 'Wrong'}. The gold label is {row['label']}.",
            }
            for row, verdict, reason in eval_batch.trajectories
        ]
        return {"judge": records}

    def reflect(self, prompt):
        self.calls, self.waits = self.calls + 1, self.waits + 1
        return chat(self.writer, prompt)


def main(work, task, judge_model, writer, minibatch):
    rows = read_jsonl(work / f"{task}-gold.jsonl")
    with open_court(work, task, judge_model) as court:
        adapter = Adapter(court, start_of(court, task), writer)
        found = gepa.optimize(
            {"judge": prompt_of(adapter.start)},
            rows[VALIDATION_ROWS:],
            rows[:VALIDATION_ROWS],
            adapter=adapter,
            reflection_lm=adapter.reflect,
            reflection_minibatch_size=int(minibatch),
            stop_callbacks=lambda state: adapter.calls >= BUDGET or state.i >= BUDGET,
            seed=0,
        )
    (work / f"{task}-gepa.txt").write_text(found.best_candidate["judge"])
    print(f"GEPA on {task}: {adapter.calls} calls, {adapter.waits} waits")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
