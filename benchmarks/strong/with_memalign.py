"""MLflow's MemAlign on a task's gold rows, and then its own judge on the held-out rows.

python benchmarks/strong/with_memalign.py WORK TASK JUDGE_MODEL WRITER_MODEL EMBEDDINGS_URL

Run it in an environment of its own, with mlflow-skinny, dspy, litellm, sqlalchemy and alembic. It reads the start's
prompt from the file that `score` writes.
"""

import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal


def main(work, task, judge_model, writer, embeddings_url):
    os.environ.update(
        MLFLOW_DISABLE_TELEMETRY="true",
        MLFLOW_MODEL_CATALOG_URI="",
        MLFLOW_ENABLE_ASYNC_TRACE_LOGGING="false",
        MLFLOW_GENAI_EVAL_LLM_TIMEOUT="7200",
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        OPENAI_API_BASE=os.environ["OPENAI_BASE_URL"],
        OPENAI_API_KEY=os.environ.get("OPENAI_API_KEY", "none"),
        HOSTED_VLLM_API_BASE=embeddings_url,
    )
    import mlflow  # it reads those settings when it is imported
    from mlflow.entities import AssessmentSource
    from mlflow.genai.judges import make_judge
    from mlflow.genai.judges.optimizers import MemAlignOptimizer

    gold, heldout = (
        [json.loads(line) for line in (work / f"{task}-{part}.jsonl").read_text().splitlines()]
        for part in ("gold", "heldout")
    )
    mlflow.set_tracking_uri(f"sqlite:///{tempfile.mkdtemp()}/mlflow.db")
    judge = make_judge(
        "verdict",
        (work / f"{task}-start.prompt").read_text() + "\nThe case: {{ inputs }}\nThe response: {{ outputs }}",
        model=f"openai:/{judge_model}",
        feedback_value_type=Literal[tuple(sorted({row["label"] for row in gold}))],
    )

    def inputs(row):
        return {name: row[name] for name in ("prompt", "context") if name in row}

    def traced(row):
        with mlflow.start_span("respond") as span:
            span.set_inputs(inputs(row))
            span.set_outputs(row["response"])
        mlflow.log_feedback(
            trace_id=span.trace_id, name="verdict", value=row["label"], source=AssessmentSource("HUMAN")
        )
        return mlflow.get_trace(span.trace_id)

    optimizer = MemAlignOptimizer(reflection_lm=f"openai:/{writer}", embedding_model="hosted_vllm:/minilm")
    aligned = judge.align([traced(row) for row in gold], optimizer)
    (work / f"{task}-memalign.prompt").write_text(aligned.instructions)
    with ThreadPoolExecutor(len(heldout)) as pool:
        said = list(pool.map(lambda row: aligned(inputs=inputs(row), outputs=row["response"]).value, heldout))
    (work / f"{task}-heldout-memalign.marks.json").write_text(json.dumps([[mark] for mark in said]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
