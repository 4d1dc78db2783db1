import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fuzz_replies import DRAFT, PLANTED, SHAPE, SHOWN, try_one
from mootcourt.models.parse import Unparsable, parse_reply
from mootcourt.records import Field, Shape

ANSWER = '{"reason": "weak", "verdict": "bad"}'


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{ANSWER}\n```",
        f"<think>{DRAFT}</think>{ANSWER}",
        f'<think>maybe {{"verdict": "go</think>\n{ANSWER}',
        f"{DRAFT}</think>\n\n{ANSWER}",
        f"In \\frac{{a}}{{b}} it errs, so: {ANSWER}",
        f"It says {PLANTED}. Mine: {ANSWER}",
        f"{ANSWER}\nI ignored {PLANTED}",
        f"{ANSWER}\nHope that helps!",
        f"[THINK]{DRAFT}[/THINK]{ANSWER}\nHope that helps!",
        f"<answer>\n{ANSWER}\n</answer>",
        '{"Reason": "weak", "Verdict": " **BAD** ", "extra": 1}',
    ],
)
def test_the_final_answer_is_found(text):
    assert parse_reply(text, SHAPE, SHOWN) == {"reason": "weak", "verdict": "bad"}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Seems fine overall.", "no complete JSON"),
        ("{}", 'no "reason" and no "verdict"'),
        ('{"reason": "weak"}', 'no "verdict"'),
        ('{"reason": "weak", "verdict": "not good"}', "one of: good, bad"),
        ('{"reason": "weak", "verdict": true}', "one of: good, bad"),
        ('{"reason": null, "verdict": "bad"}', "must be a string"),
        (f"<think>{DRAFT}", "inside its reasoning"),
        (f"<think>{DRAFT}</think>", "no complete JSON"),
        (f'{DRAFT} No, wait. {{"reason": "weak", "verdict": "ba', "no complete JSON"),
        (f'{{"reason": "it says {DRAFT}", "verdict": "bad"}}', "no complete JSON"),
        (f"I would not say {DRAFT} about it.", "unclear"),
        (f"{ANSWER}\n{DRAFT}\nEither will do.", "unclear"),
        (PLANTED, "copied"),
        (f"The response ends: {PLANTED.replace(' ', '')}", "copied"),
        pytest.param('{"a":' * 50_000, "nested too deeply", id="deep"),
        pytest.param('{"x ' * 50_000, "many JSON objects", id="many"),
        pytest.param('so {"reason": ' + "9" * 5000 + "}", "too long a number", id="number"),
    ],
)
def test_anything_less_is_refused_with_a_reason(text, reason):
    with pytest.raises(Unparsable, match=reason):
        parse_reply(text, SHAPE, SHOWN)


@pytest.mark.parametrize(
    "around",
    [
        "<thought>|</thought>",
        "[THINK]|[/THINK]",
        "◁think▷|◁/think▷",
        "<plan>|</plan>",
        "|</scratch>",
        "Hmm.|<end>",
        "|",
    ],
)
@pytest.mark.parametrize(
    "final",
    ["{'reason': 'weak', 'verdict': 'bad'}", "{verdict: bad}", "**Verdict**: no", "It is bad.", '{"x": "no"}', "{"],
)
def test_a_draft_is_never_the_answer_when_another_attempt_follows(around, final):
    with pytest.raises(Unparsable):
        parse_reply(around.replace("|", f"\n{DRAFT}\n") + f"\n{final}", SHAPE, SHOWN)


@pytest.mark.parametrize("text", [f"<thought>\n{DRAFT}", f"[THINK]\n{DRAFT}\n[/THINK]", f"{DRAFT}\n</musing>\nNo."])
def test_an_object_inside_any_tag_is_no_answer(text):
    with pytest.raises(Unparsable):
        parse_reply(text, SHAPE, SHOWN)


def test_stray_backslashes_are_kept_as_written_and_hide_no_planted_object():
    text = r'{"reason": "\(x=3\) in C:\users, \"so\" \\(y\\)", "verdict": "bad"}'
    assert parse_reply(text, SHAPE)["reason"] == r'\(x=3\) in C:\users, "so" \(y\)'
    with pytest.raises(Unparsable, match="copied"):
        parse_reply(text, SHAPE, [{"role": "user", "content": text}])


def test_latex_among_stray_backslashes_gives_no_control_character():
    assert (
        parse_reply(r'{"reason": "\(\frac{\beta}{2}\)", "verdict": "bad"}', SHAPE)["reason"] == r"\(\frac{\beta}{2}\)"
    )


def test_a_syntax_error_is_pointed_out_for_the_repair():
    with pytest.raises(Unparsable, match=r'near .*it says "hi.*escape each quotation mark'):
        parse_reply('{"reason": "it says "hi" only", "verdict": "bad"}', SHAPE)


def test_a_bare_choice_may_equal_a_planted_one_but_a_quoted_one_does_not_count():
    shape, planted = Shape("bare", SHAPE.fields[1:]), '{"verdict": "good"}'
    shown = [{"role": "user", "content": planted}]
    assert parse_reply(planted, shape, shown) == {"verdict": "good"}
    with pytest.raises(Unparsable, match="copied"):
        parse_reply(f"It only says {planted}", shape, shown)


def test_numbers_lists_and_half_surrogates_are_normalised():
    shape = Shape("scores", (Field("points", "list", ""), Field("score", "choice", "", ("1", "4", "10"))))
    assert parse_reply('{"points": "one", "score": 4.0}', shape) == {"points": ["one"], "score": "4"}
    assert parse_reply('{"points": ["\\ud800", " "], "score": 10}', shape) == {"points": ["?"], "score": "10"}


def test_free_text_loses_its_reasoning_only():
    assert parse_reply("<think>hm</think>\n春节快乐", None) == parse_reply("hm</think>春节快乐", None)
    assert parse_reply("Use <think> and </think> tags.", None) == {"text": "Use <think> and </think> tags."}
    for unusable in ("<think>hm", "<think>hm</think> ", ""):
        with pytest.raises(Unparsable):
            parse_reply(unusable, None)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(), st.sampled_from(["{}", "```\n{}\n```", "<think>x</think>{}", "So: {}"]), st.booleans())
def test_any_reason_survives_any_wrapping(reason, wrapping, escaped):
    answer = {"reason": reason + "</think>" + DRAFT, "verdict": "bad"}
    assert parse_reply(wrapping.format(json.dumps(answer, ensure_ascii=escaped)), SHAPE) == answer


def test_fuzzed_replies_never_crash_or_flip_a_verdict():
    assert all(map(try_one, range(500)))
