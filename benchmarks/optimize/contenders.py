"""Both optimisers on the same rows and models, with every call and token counted where the model is called.

`models` has `async judge(messages)`, which sees the same messages from both, `async answer(role, messages)` for our
other roles, and `rewrite(prompt)` for GEPA's reflection.
"""

import asyncio
import json
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from mootcourt.prompts.shapes import decision_shape

from mootcourt import AsyncCourt
from mootcourt.data.splits import split_cases
from mootcourt.models.reply_format import final_messages
from mootcourt.prompts.templates import Templates, builtin_templates
from mootcourt.records import PromptVersion, Request
from mootcourt.storage.history import resolve_version

_TEMPLATES = Templates(builtin_templates())
_OPENINGS = {
    "You write test cases": "generator",
    "You check test cases": "checker",
    "You find out why": "reflector",
    "You edit a judge's rules": "editor",
    "You coach": "coach",
}
# GEPA's own defaults, its parallel proposals, and a minibatch as large as what our reflector reads.
GEPA_VARIANTS = {"sequential": (1, 3), "parallel": (4, 3), "minibatch 10": (1, 10)}


@dataclass
class Result:
    judge: PromptVersion | None = None
    calls: Counter = field(default_factory=Counter)  # by role
    tokens: int = 0  # at four characters each
    summary: dict = field(default_factory=dict)

    def count(self, role, texts):
        self.calls[role] += 1
        self.tokens += sum(map(len, texts)) // 4


def judge_messages(judge, case):
    shown = _TEMPLATES.render("judge", judge=judge, case=case, exemplars=[], positive=None, negative=None)
    return [turn["content"] for turn in final_messages(Request(shown, decision_shape(judge, pair=False)))]


def as_rows(cases):
    columns = ("prompt", "context", "response", "label", "note")
    return [{name: getattr(case, name) for name in columns} for case in cases]


def rules_in(text):
    return tuple(re.findall(r"^\d+\. (.+)$", text, re.MULTILINE))


def instruction(task, rules):
    return "\n".join([task, *(f"{number}. {rule}" for number, rule in enumerate(rules, 1))])


class Seam(BaseChatModel):
    models: Any
    result: Any

    @property
    def _llm_type(self):
        return "benchmark"

    def _generate(self, *arguments, **options):
        raise NotImplementedError

    async def _agenerate(self, messages, *arguments, **options):
        texts = [message.content for message in messages]
        role = next((role for opening, role in _OPENINGS.items() if texts[0].startswith(opening)), "judge")
        reply = json.dumps(await (self.models.judge(texts) if role == "judge" else self.models.answer(role, texts)))
        self.result.count(role, [*texts, reply])
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply))])


async def run_mootcourt(models, start, cases, budget, seed, **options):
    """The real job on an empty database. The budget covers its sealed test too."""
    result = Result()
    rows = as_rows(cases)
    with tempfile.TemporaryDirectory() as folder:
        async with AsyncCourt(Path(folder, "moot.db"), quiet=True, model=Seam(models=models, result=result)) as court:
            report = await court.optimize(rows, name="tuned", judge=start, max_calls=budget, seed=seed, **options)
            result.judge, result.summary = resolve_version(court.workspace.store, "tuned"), report.summary
    return result


class _Adapter:
    """Charges GEPA once for a (prompt, row), which is kinder than its own cache: that skips training rows."""

    propose_new_texts = None

    def __init__(self, models, start, result, wait):
        self.models, self.start, self.result, self.wait, self.replies = models, start, result, wait, {}

    def version(self, candidate):
        return replace(self.start, rules=rules_in(candidate["judge"]))

    def evaluate(self, batch, candidate, capture_traces=False):
        from gepa import EvaluationBatch

        judge = self.version(candidate)
        unasked = [case for case in dict.fromkeys(batch) if (judge.rules, case) not in self.replies]

        async def ask(case):
            messages = judge_messages(judge, case)
            reply = self.replies[judge.rules, case] = await self.models.judge(messages)
            self.result.count("judge", [*messages, json.dumps(reply)])

        async def ask_all():
            await asyncio.gather(*map(ask, unasked))

        self.wait(ask_all())
        replies = [self.replies[judge.rules, case] for case in batch]
        scores = [float(reply["verdict"] == case.label) for case, reply in zip(batch, replies, strict=True)]
        return EvaluationBatch(replies, scores, list(zip(batch, replies, strict=True)) if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        records = [
            {
                "Inputs": judge_messages(self.start, case)[1],
                "Generated Outputs": json.dumps(reply),
                "Feedback": f"Gold label: {case.label}. The judge said {reply['verdict']}."
                + (f"\nReviewer's note:\n{case.note}" if case.note else ""),
            }
            for case, reply in eval_batch.trajectories
        ]
        return {"judge": records}


class _Silent:
    def log(self, message):
        pass


async def run_gepa(models, start, cases, budget, seed, variant, validation_rows):
    """It validates on our validation rows. It has no sealed test, so it trains on all the others."""
    import gepa
    from gepa.strategies.proposal_sampling import IndependentSampling

    loop, result = asyncio.get_running_loop(), Result()
    adapter = _Adapter(models, start, result, lambda work: asyncio.run_coroutine_threadsafe(work, loop).result())
    validation = split_cases(cases).validation[:validation_rows]
    train = [case for case in cases if case not in validation]

    def reflect(prompt):
        result.count("reflector", [prompt, reply := models.rewrite(prompt)])
        return reply

    def spent(state):
        """Asked between iterations, so GEPA may pass its budget. Cached ones are free, and might never end."""
        return result.calls.total() >= budget or state.i >= 2 * budget

    proposals, minibatch = GEPA_VARIANTS[variant]
    found = await asyncio.to_thread(
        gepa.optimize,
        {"judge": instruction(start.task, start.rules)},
        train,
        validation,
        adapter=adapter,
        reflection_lm=reflect,
        reflection_minibatch_size=minibatch,
        sampling_strategy=IndependentSampling(proposals) if proposals > 1 else None,
        cache_evaluation=True,
        stop_callbacks=spent,
        logger=_Silent(),
        seed=seed,
    )
    result.judge = adapter.version(found.best_candidate)
    return result
