"""The embedded back end beside a plain transformers loop that does the same work one row at a time.

    python -m benchmarks.embedded [--rows N] [--data FILE] [MODEL ...]

Both write a reason under the same limits and score the verdict from the same prompt. Loading is not timed.
"""

import argparse
import asyncio
import json
import time
from itertools import islice

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.harness import ROOT
from mootcourt.data.cases import load_cases
from mootcourt.models.embedded.model import EmbeddedModel
from mootcourt.models.embedded.wording import SENTENCE_END, question, with_question
from mootcourt.prompts.judges import BUILTIN_JUDGES
from mootcourt.prompts.templates import Templates, builtin_templates
from mootcourt.records import Case, Request
from mootcourt.scales import scale_of
from mootcourt.specs.columns import ColumnSpec

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-base"]
JUDGE = BUILTIN_JUDGES["groundedness"]
SHAPE = scale_of(JUDGE).shape(Case("", ""))
ASK_REASON, ASK_VERDICT = map(question, SHAPE.fields)
REASON_TOKENS = 24
TARGET = 3


class PlainLoop:
    """`generate` for the reason, and a forward pass for the verdict."""

    def __init__(self, source):
        self.seq2seq = AutoConfig.from_pretrained(source).is_encoder_decoder
        kind = AutoModelForSeq2SeqLM if self.seq2seq else AutoModelForCausalLM
        self.network = kind.from_pretrained(source, dtype=torch.float32)
        self.tokenizer = AutoTokenizer.from_pretrained(source)

    @torch.inference_mode()
    def verdict(self, messages):
        if self.seq2seq:
            text = "\n".join(turn["content"] for turn in with_question(messages, ASK_VERDICT))
            inputs = self.tokenizer(text, return_tensors="pt")
            good = self.says_yes(self.network(**inputs, decoder_input_ids=torch.tensor([[0]])))
            opening = torch.tensor([[0, *self.tokens("Yes, because" if good else "No, because")]])
            self.sentence(opening.shape[1], decoder_input_ids=opening, **inputs)
        else:
            turns = with_question(messages, ASK_REASON)
            inputs = self.chat(turns)
            reason = self.sentence(inputs["input_ids"].shape[1], **inputs)
            turns += [{"role": "assistant", "content": reason}, {"role": "user", "content": ASK_VERDICT}]
            good = self.says_yes(self.network(**self.chat(turns), logits_to_keep=1))
        return "good" if good else "bad"

    def sentence(self, start, **inputs):
        def text(ids):
            return self.tokenizer.decode(ids[0, start:], skip_special_tokens=True)

        def ended(ids, _scores, **_):
            return torch.tensor([bool(SENTENCE_END.search(text(ids)))])

        limits = {"min_new_tokens": 1, "max_new_tokens": REASON_TOKENS, "stopping_criteria": [ended]}
        return text(self.network.generate(**inputs, **limits, do_sample=False))

    def says_yes(self, output):
        chances = output.logits[0, -1].softmax(-1)
        yes, no = (sum(chances[self.tokens(form)[0]] for form in (word, word.title())) for word in ("yes", "no"))
        return yes >= no

    def chat(self, turns):
        return self.tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")

    def tokens(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)


def plain(source, prompts):
    loop = PlainLoop(source)
    loop.verdict([{"role": "user", "content": "Warm up."}])
    started = time.process_time()
    return [loop.verdict(messages) for messages in prompts], time.process_time() - started


async def embedded(source, prompts):
    model = EmbeddedModel(source, print)
    await model.complete(Request([{"role": "user", "content": "Warm up."}], SHAPE))
    started = time.process_time()
    replies = await asyncio.gather(*(model.complete(Request(messages, SHAPE)) for messages in prompts))
    return [json.loads(reply.text)["verdict"] for reply in replies], time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="under 500M parameters")
    parser.add_argument("--data", default=ROOT / "examples/answers.csv", help="rows with a context")
    parser.add_argument("--rows", type=int, default=32)
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # idle threads spin, which would count as CPU time
    templates, alone = Templates(builtin_templates()), {"exemplars": [], "positive": None, "negative": None}
    cases = islice(load_cases(arguments.data, ColumnSpec(), needs=JUDGE.needs), arguments.rows)
    prompts = [templates.render("judge", judge=JUDGE, case=case, **alone) for case in cases]
    print(f"| Model | Plain loop, CPU s a row | Embedded | Speed-up (target {TARGET}x) | Same verdicts |")
    print("| --- " * 5 + "|")
    for source in arguments.models:
        (expected, slow), (verdicts, fast) = plain(source, prompts), asyncio.run(embedded(source, prompts))
        same, rows = sum(ours == theirs for ours, theirs in zip(verdicts, expected, strict=True)), len(prompts)
        print(
            f"| {source} | {slow / rows:.2f} | {fast / rows:.2f} | {slow / fast:.1f}x | {same} of {rows} |", flush=True
        )


if __name__ == "__main__":
    main()
