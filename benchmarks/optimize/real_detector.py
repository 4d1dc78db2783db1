"""Both optimisers with flan-t5-base as the detector on BEGIN. Neither writes rules: both draw them from one pool."""

import argparse
import asyncio
import json
import random
from pathlib import Path

from mootcourt.prompts.shapes import decision_shape

from benchmarks.optimize.contenders import instruction, judge_messages, rules_in, run_gepa, run_mootcourt
from mootcourt.data.cases import load_cases
from mootcourt.models.embedded.model import EmbeddedModel
from mootcourt.records import PromptVersion, Request, Shape, content_hash
from mootcourt.specs.columns import ColumnSpec
from mootcourt.stats.intervals import share
from mootcourt.stats.paired import compare_outcomes

START = PromptVersion(
    "start", "Judge a response in a conversation.", "Does the response follow the rules?", ("It is relevant.",)
)
# Sorted by what they are meant to do, before any was measured.
POOL = {
    "useful": ("It states only facts from the context.", "It gives no personal opinion or experience."),
    "useless": ("It is written in English.", "It has no spelling mistakes."),
    "harmful": ("It shares a personal opinion.", "It asks a question."),
}
_RULES = [rule for rules in POOL.values() for rule in rules]
_VERDICT_ALONE = Shape("decision", decision_shape(START, pair=False).fields[1:])


class Models:
    """Scores are kept in a file, and shared by both optimisers. Each is still charged for every call that it makes."""

    def __init__(self, memo):
        self.detector, self.memo, self.chance = EmbeddedModel("google/flan-t5-base", print), memo, random.Random()
        self.scores = dict(map(json.loads, memo.read_text().splitlines())) if memo.exists() else {}

    async def judge(self, messages):
        # An embedded model is not told about JSON.
        text = "\n".join([messages[0].partition("\n\nReply with one JSON object")[0], messages[1]])
        if (key := content_hash(text)) not in self.scores:
            reply = await self.detector.complete(Request([{"role": "user", "content": text}], _VERDICT_ALONE))
            self.scores[key] = reply.probabilities["verdict"]["good"]
            with self.memo.open("a") as file:
                print(json.dumps([key, self.scores[key]]), file=file)
        return {"reason": "Scored.", "verdict": "good" if self.scores[key] >= 0.5 else "bad"}

    async def answer(self, role, messages):
        if role == "reflector":
            return {"diagnoses": ["A rule is missing."] * 3}
        return {"edit": "add", "rule": self._draw("".join(messages))}

    def rewrite(self, prompt):
        return f"```\n{instruction(START.task, dict.fromkeys([*rules_in(prompt), self._draw(prompt)]))}\n```"

    def _draw(self, prompt):
        """Any rule that the prompt does not show."""
        return self.chance.choice([rule for rule in _RULES if rule not in prompt] or _RULES)


async def main(options):
    models, cases = Models(options.memo), list(load_cases(options.begin / "dev.jsonl", ColumnSpec()))
    held_out = list(load_cases(options.begin / "test.jsonl", ColumnSpec(limit=options.test_rows)))

    async def outcomes(judge):
        replies = await asyncio.gather(*(models.judge(judge_messages(judge, case)) for case in held_out))
        return [reply["verdict"] == case.label for case, reply in zip(held_out, replies, strict=True)]

    async def report(name, result):
        after = await outcomes(result.judge)
        gain = "{:+.1%} ({:+.1%} to {:+.1%})".format(*compare_outcomes(before, after).difference)
        added = [f"{kind}: {rule}" for rule in result.judge.rules for kind in POOL if rule in POOL[kind]]
        spent = f"{result.calls.total()} calls, {result.tokens} tokens"
        print(f"{name}: {share(after).value:.1%}, gain {gain}, {spent}, added {added}", flush=True)

    before = await outcomes(START)
    print("start: {:.1%} ({:.1%} to {:.1%})".format(*share(before)), flush=True)
    for seed in range(options.seeds):
        models.chance.seed(seed)
        settings = {"ablate": ["generator"], "test_rows": options.sealed_rows}
        ours = await run_mootcourt(models, START, cases, options.budget, seed, **settings)
        await report(f"seed {seed}, mootcourt", ours)
        print(f"  It said: {ours.summary['conclusion']}", flush=True)
        for variant in ("sequential", "parallel"):
            models.chance.seed(seed)
            rows = ours.summary["splits"]["validation"]
            result = await run_gepa(models, START, cases, options.budget, seed, variant, rows)
            await report(f"seed {seed}, GEPA {variant}", result)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("begin", type=Path, help="the folder with BEGIN's dev.jsonl and test.jsonl")
    parser.add_argument("--memo", type=Path, required=True, help="a file in which to keep the model's scores")
    parser.add_argument("--budget", type=int, default=300)
    parser.add_argument("--sealed-rows", type=int, default=20)
    parser.add_argument("--test-rows", type=int, default=120)
    parser.add_argument("--seeds", type=int, default=1)
    asyncio.run(main(parser.parse_args()))
