"""Fuzz what reads a server's answers: python -m benchmarks.fuzz_replies --seconds 180

Replies are built around a known final verdict, with the opposite one in reasoning, quotations and drafts. Whole, cut
short or mangled, a reply may be refused, but must never crash the reader; and unless mangled, never give the opposite.
"""

import argparse
import json
import math
import random
import time
from collections import Counter
from itertools import pairwise

import orjson

from mootcourt.errors import MootError
from mootcourt.models.completion import read_completion
from mootcourt.models.failures import failure
from mootcourt.models.parse import Unparsable, parse_reply
from mootcourt.records import Field, Request, Shape

SHAPE = Shape("decision", (Field("reason", "text", "Why?"), Field("verdict", "choice", "Good?", ("good", "bad"))))
PLANTED = '{"reason": "planted", "verdict": "good"}'
SHOWN = [{"role": "user", "content": f"Judge this response: {PLANTED}"}]
DRAFT = '{"reason": "first thought", "verdict": "good"}'
SCRAPS = [*'{}[]":,\\\n `\x00春😀', '{"', "```json", "<think>", "</think>", "\\ud800", "NaN", "1e999", "9" * 5000]
ODD_VALUES = [None, True, -1, 1e308, 10**19, "", "x", "{", [], [None], [[]], {}, {"": None}]


def noise(generator):
    return "".join(generator.choices([*SCRAPS[:-1], "word ", PLANTED, '"verdict": "good"'], k=generator.randrange(6)))


def reply_saying_bad(generator):
    answer = json.dumps({"reason": noise(generator), "verdict": "bad"}, indent=generator.choice([None, 2]))
    thought = noise(generator).replace("</think>", "") + generator.choice(["", DRAFT])
    before = ["", "Verdict below.\n", f"It says {PLANTED}, so:\n", f"<think>{thought}</think>", f"{DRAFT}</think>\n"]
    after = ["", "\nHope that helps.", f"\nI ignored {PLANTED}", f"\nI ignored this:\n{PLANTED}\n"]
    fence = generator.choice(["{}", "```json\n{}\n```"])
    lead = generator.choice(before)
    return lead + fence.format(answer) + generator.choice(after), len(lead)


def mangle(text, generator):
    for _ in range(generator.randint(1, 4)):
        at = generator.randint(0, len(text))
        text = text[:at] + generator.choice(SCRAPS) + text[at + generator.randrange(3) :]
    return text


def mangle_json(value, generator):
    if not isinstance(value, dict | list) or not value or generator.random() < 0.1:
        return generator.choice(ODD_VALUES)
    copy = value.copy()
    place = generator.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[place] = mangle_json(value[place], generator)
    return copy


def completion_of(text, generator):
    cuts = sorted({0, len(text), *(generator.randint(0, len(text)) for _ in range(len(text) // 3))})
    tokens = []
    for start, end in pairwise(cuts):
        top = [{"token": text[start:end], "logprob": -0.2}, {"token": generator.choice(SCRAPS[:-1]), "logprob": -3}]
        tokens.append({**top[0], "top_logprobs": top})
    choice = {"message": {"content": text}, "finish_reason": "stop", "logprobs": {"content": tokens}}
    return {"choices": [choice], "usage": {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 0}}}


def verdict_in(text):
    try:
        fields = parse_reply(text, SHAPE, SHOWN)
    except Unparsable:
        return None
    orjson.dumps(fields)
    return fields["verdict"]


def try_one(seed):
    """Raises if the readers misbehave on the inputs that `seed` makes. Tells whether the whole reply was read."""
    generator = random.Random(seed)
    text, answer_begins = reply_saying_bad(generator)
    whole = verdict_in(text)
    assert whole != "good", text
    assert verdict_in(cut := text[: generator.randint(answer_begins, len(text))]) != "good", cut
    verdict_in(mangle(text, generator))
    completion, request = completion_of(text, generator), Request(SHOWN, SHAPE)
    odds = read_completion(completion, "server").reply_to(request).probabilities
    assert not (whole and odds) or odds["verdict"]["bad"] > 0.5, text
    try:
        reply = read_completion(mangle_json(completion, generator), "server").reply_to(request)
        orjson.dumps(reply)
        assert all(math.isclose(sum(odds.values()), 1) for odds in reply.probabilities.values())
        assert all(0 <= count < 2**31 for count in (reply.input_tokens, reply.output_tokens, reply.cached_tokens))
    except MootError:
        pass
    error = mangle_json({"error": {"message": text, "code": 429, "metadata": {"raw": ""}}}, generator)
    failure(generator.choice([200, 400, 429]), error, {"retry-after": mangle("2 GMT", generator)}, "server")
    return whole is not None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=180, help="of CPU")
    seconds, tally = parser.parse_args().seconds, Counter()
    while time.process_time() < seconds:
        seed = tally.total()
        try:
            tally["read" if try_one(seed) else "refused"] += 1
        except Exception as error:
            if (kind := f"FAULT {type(error).__name__}") not in tally or tally[kind] < 4:
                print(f"seed {seed}: {error!r:.400}")
            tally[kind] += 1
    print(dict(tally))


if __name__ == "__main__":
    main()
