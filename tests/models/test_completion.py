import math

import pytest

from benchmarks.fuzz_replies import SHAPE
from mootcourt.models.completion import read_completion
from mootcourt.models.failures import Transient
from mootcourt.models.truncation import looks_cut
from mootcourt.models.wire import load_json
from mootcourt.records import Field, Request, Shape

ANSWER = '{"reason": "x", "verdict": "bad"}'


def read(content=ANSWER, prompt="Judge.", shape=SHAPE, choice=None, **rest):
    completion = {"choices": [{"message": {"content": content}, "finish_reason": "stop", **(choice or {})}], **rest}
    request, completion = Request([{"role": "user", "content": prompt}], shape), read_completion(completion, "server")
    return completion.reply_to(request, was_cut=looks_cut(request, completion))


def odds(*tokens, shape=SHAPE, thought=()):
    """A token is its text, or its alternatives with the sampled one first."""
    entries = []
    for token in (*thought, *tokens):
        top = [{"token": t, "logprob": math.log(p)} for t, p in ({token: 1} if type(token) is str else token).items()]
        entries.append({**top[0], "top_logprobs": top})
    content = "".join(entry["token"] for entry in entries[len(thought) :])
    found = read(content, shape=shape, choice={"logprobs": {"content": entries}}).probabilities
    return found and pytest.approx(found[shape.fields[-1].name])


def test_odds_come_from_the_choice_and_not_from_reasoning_or_the_reason():
    thought = ('{"verdict": "', {"good": 0.99, "bad": 0.01}, '"}')
    reason = ('{"reason": "not \\"verdict\\": \\"', {"good": 0.9, "bad": 0.1}, '", "verdict": "')
    assert odds(*reason, {"bad": 0.6, "good": 0.2, "The": 0.2}, '"}', thought=thought) == {"good": 0.25, "bad": 0.75}


def test_spellings_and_fragments_of_a_choice_add_up():
    choice = {' "b': 0.4, ' "Bad': 0.2, ' "good': 0.3, ' "g': 0.1}
    assert odds('{"reason": "x", "verdict":', choice, 'ad"}') == {"good": 0.4, "bad": 0.6}


def test_choices_that_begin_alike_are_told_apart():
    shape = Shape("score", (Field("score", "choice", "", ("1", "9", "10")),))
    found = odds('{"score": "', {"1": 0.5, "9": 0.5}, {"0": 0.8, '"}': 0.2}, '"}', shape=shape)
    assert found == {"1": 0.1, "9": 0.5, "10": 0.4}


def test_there_is_no_score_when_the_token_is_in_doubt():
    assert odds(ANSWER + '\nIt said "verdict": "', {"bad": 0.9, "good": 0.1}, '"') == {}
    bare = {"content": [{"token": ANSWER, "logprob": -0.1, "top_logprobs": []}]}
    assert read(choice={"logprobs": bare}).probabilities == {}


@pytest.mark.parametrize(
    "logprobs", [{"bad": -9999, "g": -100}, {"bad": -9999, "good": -0.1}, {"bad": -30, "good": -31}]
)
def test_there_is_no_score_from_negligible_mass(logprobs):
    def token(text, options):
        top = [{"token": option, "logprob": logprob} for option, logprob in options.items()]
        return {"token": text, "logprob": options[text], "top_logprobs": top}

    before, _, after = ANSWER.partition("bad")
    content = [token(before, {before: 0}), token("bad", logprobs), token(after, {after: 0})]
    reply = read(choice={"logprobs": {"content": content}})
    assert (reply.problem, reply.probabilities) == (None, {})


@pytest.mark.parametrize(
    ("usage", "billed"),
    [
        ({"prompt_tokens": 400, "completion_tokens": 30, "total_tokens": 1400}, (400, 1000, 970)),
        (
            {"prompt_tokens": 4, "completion_tokens": 90, "completion_tokens_details": {"reasoning_tokens": 60}},
            (4, 90, 60),
        ),
        (
            {"prompt_tokens": 4, "completion_tokens": 30, "completion_tokens_details": {"reasoning_tokens": 60}},
            (4, 90, 60),
        ),
        ({"input_tokens": 400, "output_tokens": 30}, (400, 30, 0)),
        ({"total_tokens": 430}, (0, 430, 0)),
    ],
)
def test_every_token_is_billed_however_it_is_reported(usage, billed):
    reply = read(usage=usage, model="m-2027")
    assert (reply.input_tokens, reply.output_tokens, reply.reasoning_tokens) == billed
    assert (reply.counted, reply.served_model) == (True, "m-2027")


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}, {"prompt_tokens": 9}])
def test_missing_usage_is_unknown_and_not_zero(usage):
    assert not read(usage=usage).counted


@pytest.mark.parametrize("reason", ["content_filter", "abort", "repetition", "server_interrupted", "error", "length"])
def test_only_a_finished_reply_is_usable(reason):
    reply = read(choice={"finish_reason": reason})
    assert reply.problem
    assert reply.cut_off == (reason == "length")


def test_refusals_and_blanks_are_problems():
    assert "cannot" in read(choice={"message": {"content": None, "refusal": "I cannot."}}).problem
    assert "empty" in read("   ").problem


@pytest.mark.parametrize("body", [None, [], {}, {"choices": []}, {"choices": [None]}, {"choices": [{"message": "x"}]}])
def test_what_is_no_completion_is_tried_again(body):
    with pytest.raises(Transient):
        read_completion(body, "server")


def test_pythons_dialect_of_json_is_read():
    assert load_json('{"logprob": -Infinity, "token": "\\ud83d"}') == {"logprob": -9999, "token": "?"}


def test_cached_tokens_are_read_under_either_name():
    assert read(usage={"prompt_tokens_details": {"cached_tokens": 7}}).cached_tokens == 7
    assert read(usage={"prompt_cache_hit_tokens": 7}).cached_tokens == 7


@pytest.mark.parametrize("count", [1e308, 10**19, -1, "x", [1]])
def test_a_token_count_that_could_not_be_stored_is_dropped_and_the_answer_kept(count):
    reply = read(usage={"prompt_tokens": count})
    assert (reply.text, reply.input_tokens) == (ANSWER, 0)


@pytest.mark.parametrize(
    ("prompt", "tokens", "fingerprint", "cut"),
    [
        (("word ", 5000), 4096, None, True),
        (("春节快乐", 4000), 4096, None, True),
        (("word ", 3500), 4096, "fp_ollama", True),
        (("春节快乐", 1500), 2050, "fp_ollama", True),
        (("word ", 3500), 4096, None, False),
        (("word ", 3500), 3900, "fp_ollama", False),
        (("-", 50_000), 900, None, False),
        (("word ", 5000), 10, None, False),
    ],
)
def test_a_prompt_cut_in_silence_is_noticed(prompt, tokens, fingerprint, cut):
    reply = read(prompt=prompt[0] * prompt[1], usage={"prompt_tokens": tokens}, system_fingerprint=fingerprint)
    assert (reply.problem is not None, reply.final) == (cut, cut)
