"""What SFT and GRPO share: the policy, its held-out prompts, and the comparison of before with after."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from transformers import AutoModelForCausalLM, Trainer, set_seed

from mootcourt.data.needs import lacking
from mootcourt.data.training_rows import plain_prompt, policy_turns
from mootcourt.errors import InputError
from mootcourt.jobs.judging.plan import find_judge
from mootcourt.models.embedded.model import EmbeddedModel
from mootcourt.models.pretrained import best_device
from mootcourt.readouts.summaries import TrainSummary
from mootcourt.records import Case, Group, Prompt, PromptVersion
from mootcourt.runtime.run import Progress, Run
from mootcourt.scales import scale_of
from mootcourt.specs.train import PolicySpec
from mootcourt.storage.store import Store
from mootcourt.training.fitting import context_length, fit, load_for_training
from mootcourt.training.folder import claim_folder
from mootcourt.training.grading import Grading
from mootcourt.training.rows import R, Selection, evaluation_groups, prompt_key, shares_a_prompt

MOST_HELD_OUT = 200  # prompts
SAMPLED_AT_ONCE = 32
CHAT_SETTINGS = {"enable_thinking": False}  # a judge should score the answer, and thinking would use up its tokens


def find_grader(store: Store, spec: PolicySpec) -> dict[str, PromptVersion]:
    """As a plan's prompts hold it."""
    if not spec.grade:
        return {}
    if not scale_of(grader := find_judge(store, spec.grader, "--grader")).gates:
        raise InputError(
            f"--grader: nothing passes or fails under {grader.ref}, so it has no pass rate. "
            'Give a criterion passes = ["..."] or a pass_mark.'
        )
    return {"grader": grader}


def held_out_prompts(
    selection: Selection[R], spec: PolicySpec, grader: PromptVersion | None, excluded: Sequence[Group]
) -> list[Group]:
    """Take them, and every prompt of the evaluation set, out of `selection`."""
    needs = grader.needs if grader else ()
    given: list[Group] = evaluation_groups(spec.held_out, spec, needs)
    selection.drop("overlapping", shares_a_prompt([*given, *excluded]))
    if grader is None:
        return []
    rows = given or selection.keep_back(spec.seed, fewest=1, most=MOST_HELD_OUT)
    if not rows:
        raise InputError("With one prompt, none can be kept back. Give --held-out FILE, or --no-grade.")
    if absent := [part for row in rows for part in lacking(row, needs)]:
        raise InputError(f"The grader {grader.name} needs a {absent[0]} in every row. Choose another --grader.")
    distinct = {prompt_key(row): row for row in rows}.values()
    return [
        Group(str(at), row.prompt, [], None, None, row.context, row.reference, row.extra, row.tools)
        for at, row in enumerate(distinct, 1)
    ]


class Policy:
    def __init__(self, spec: PolicySpec, held_out: Sequence[Group]) -> None:
        self._spec = spec
        self.network, self.tokenizer, missing = load_for_training(spec.policy, AutoModelForCausalLM, spec)
        if missing:
            raise InputError(f"{spec.policy} is not a whole language model: its weights lack {min(missing)}.")
        self.context = context_length(self.network, self.tokenizer)
        if crowded := sum(map(self.has_no_room, held_out)):
            raise InputError(
                f"{crowded:,} held-out prompts leave no room for --max-tokens {spec.max_tokens} in the "
                f"{self.context:,} tokens that {spec.policy} reads."
            )

    def prompt(self, row: Case | Group) -> Prompt:
        """A base model has no chat template, and is given plain text."""
        return policy_turns(row) if self.tokenizer.chat_template else plain_prompt(policy_turns(row))

    def tokens(self, row: Case | Group) -> list[int]:
        prompt = self.prompt(row)
        if isinstance(prompt, str):
            return self.tokenizer(prompt, verbose=False)["input_ids"]
        return self.tokenizer.apply_chat_template(prompt, add_generation_prompt=True, **CHAT_SETTINGS)["input_ids"]

    def has_no_room(self, row: Case | Group) -> bool:
        return len(self.tokens(row)) + self._spec.max_tokens > self.context

    async def train(
        self, run: Run[PolicySpec, TrainSummary], build: Callable[[Path], Trainer]
    ) -> tuple[list[dict[str, float]], str | None]:
        """Grade, train with the trainer that `build` makes for a folder, and grade again.

        Returns the curves, and what is wrong with the held-out result.
        """
        folder, grading = claim_folder(run), Grading(run) if self._spec.grade else None
        if grading:  # first, so that a grader that does not work is found before the hours of training
            await grading.grade("before", await self._sample(run, "before", self._spec.policy))
        self.network, curves = await fit(run, folder, lambda: build(folder))
        run.summary["policy"] = await _identity(str(folder))
        if grading is None:
            return curves, None
        await grading.grade("after", await self._sample(run, "after", str(folder)))
        return curves, grading.conclude()

    async def _sample(self, run: Run, stage: str, source: str) -> list[Case]:
        """One response to each held-out prompt, cut at the cap as it is in training."""
        spec, groups, responses = self._spec, list(run.parts["held out"]), list[str]()
        sampling = [await _identity(source), spec.max_tokens, spec.temperature, spec.seed]
        run.progress = Progress(f"sampling {stage}", len(groups))
        for start in range(0, len(groups), SAMPLED_AT_ONCE):
            batch = [self.tokens(group) for group in groups[start : start + SAMPLED_AT_ONCE]]
            write = partial(asyncio.to_thread, self._write, batch, spec.seed + start)
            responses += await run.remember("policy", [*sampling, start, batch], write)
            run.progress.done = len(responses)
        return [group.case(response) for group, response in zip(groups, responses, strict=True)]

    def _write(self, prompts: list[list[int]], seed: int) -> list[str]:
        network = self.network.to(best_device()).eval()
        inputs = self.tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt").to(network.device)
        unfiltered = {"top_k": 0, "top_p": 1.0, "repetition_penalty": 1.0}  # as GRPO samples, whatever the model ships
        sampling = {"do_sample": True, "temperature": self._spec.temperature, **unfiltered}
        ends = {"pad_token_id": self.tokenizer.pad_token_id, "eos_token_id": self.tokenizer.eos_token_id}
        set_seed(seed)
        written = network.generate(**inputs, **sampling, **ends, max_new_tokens=self._spec.max_tokens, use_cache=True)
        return self.tokenizer.batch_decode(written[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


async def _identity(source: str) -> str:
    """The one that the journal gives the model as `local:SOURCE`, by which later runs can recognise it."""
    return await asyncio.to_thread(lambda: EmbeddedModel(source, print).identity)
