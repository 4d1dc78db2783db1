import asyncio
import json
import shutil
from dataclasses import replace

import pytest
import torch
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GPT2Config,
    GPT2LMHeadModel,
    LlamaConfig,
    LlamaModel,
    MistralConfig,
    MistralForCausalLM,
    T5Tokenizer,
)

from mootcourt.errors import CallFailed, Stopped
from mootcourt.models.embedded.model import DEFAULT_MODEL, EmbeddedModel
from mootcourt.models.embedded.wording import Vocabulary, list_items
from mootcourt.models.parse import parse_reply
from mootcourt.records import Field, Request, Shape
from mootcourt.scales.scale import CONFIDENCE
from tests.tiny_models import save_tiny, tiny_causal, tiny_seq2seq, tiny_tokenizer

VERDICT = Field("verdict", "choice", "Is it good?", ("good", "bad"), ("yes", "no"))
SCORE = Field("score", "choice", "How good?", ("1", "2", "10"))
DECISION = Shape("decision", (Field("reason", "text", "Why?"), VERDICT))
EVERY_KIND = Shape("all", (Field("points", "list", "What stands out?"), *DECISION.fields, SCORE))
TEXTS = ["a", "the response is good " * 4, "no", "no", "春节快乐"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.3}
    window = {"intermediate_size": 32, "num_key_value_heads": 2, "sliding_window": 8}
    return {
        "causal": tiny_causal(root / "causal", context=600, initializer_range=0.3),
        "seq2seq": tiny_seq2seq(root / "seq2seq"),
        "absolute positions": save_tiny(root / "gpt2", GPT2LMHeadModel, GPT2Config, **sizes),
        "sliding window": save_tiny(root / "mistral", MistralForCausalLM, MistralConfig, **sizes, **window),
    }


@pytest.fixture(params=["causal", "seq2seq"])
def model(request, folders):
    return opened(folders[request.param])


def opened(folder):
    return EmbeddedModel(str(folder), notify=pytest.fail)


def asking(text, shape=DECISION, **settings):
    return Request([{"role": "system", "content": "Judge it."}, {"role": "user", "content": text}], shape, **settings)


async def together(model, requests):
    return await asyncio.gather(*map(model.complete, requests), return_exceptions=True)


async def test_every_kind_of_field_gets_a_valid_value(model):
    reply = await model.complete(asking("Hello", EVERY_KIND))
    fields = json.loads(reply.text)
    assert list(fields) == ["points", "reason", "verdict", "score"]
    assert isinstance(fields["points"], list)
    assert fields["reason"]
    for name, chances in reply.probabilities.items():
        assert sum(chances.values()) == pytest.approx(1)
        assert fields[name] == max(chances, key=chances.get)
    assert [list(chances) for chances in reply.probabilities.values()] == [["good", "bad"], ["1", "2", "10"]]
    assert reply.problem is None


async def test_numbers_and_lists_of_objects_are_answered_and_confidence_is_left_to_the_probabilities(model):
    turn, parts = Field("turn", "number", "Which turn?"), (Field("flaw", "text", "What is wrong?"), SCORE)
    shape = Shape("notes", (Field("notes", "objects", "Flaws?", fields=parts, most=2), turn, VERDICT, CONFIDENCE))
    replies = await together(model, [asking("Hello", shape, temperature=50, draw=str(n)) for n in range(12)])
    answers = [parse_reply(reply.text, shape) for reply in replies]
    assert {len(answer["notes"]) for answer in answers} == {0, 1, 2}
    assert all(list(note) == ["flaw", "score"] for answer in answers for note in answer["notes"])
    assert {type(answer["turn"]) for answer in answers} == {int, type(None)}
    assert {answer["confidence"] for answer in answers} == {None}
    assert all(list(reply.probabilities) == ["verdict"] and not reply.problem for reply in replies)


async def test_a_small_model_decides_first_and_its_reason_follows_from_that(model):
    fields = json.loads((await model.complete(asking("Hello"))).text)
    assert fields["reason"].startswith("Yes, because" if fields["verdict"] == "good" else "No, because")


@pytest.mark.parametrize("case", ["N/A", 'Context:\n"""\nN/A\n"""\nResponse:\n"""\nN/A\n"""\n'])
async def test_a_lean_towards_yes_is_taken_out_and_one_towards_no_is_left(tmp_path, case):
    models = [opened(tiny_causal(tmp_path / str(seed), seed)) for seed in range(4)]
    blank = [(await model.complete(asking(case))).probabilities["verdict"]["good"] for model in models]
    assert max(blank) == pytest.approx(0.5)
    assert min(blank) < 0.499


@pytest.mark.parametrize(("published", "used"), [(torch.bfloat16, torch.bfloat16), (torch.float32, torch.float32)])
async def test_a_cpu_with_half_precision_uses_it_for_weights_published_in_it(tmp_path, monkeypatch, published, used):
    folder = tiny_causal(tmp_path / "model")
    AutoModelForCausalLM.from_pretrained(folder).to(published).save_pretrained(folder)
    seen, chances = set(), []
    for native in (False, True):
        monkeypatch.setattr(torch.cpu, "get_capabilities", {"avx512_bf16": native}.copy)
        with torch.nn.modules.module.register_module_forward_hook(
            lambda module, _, output, native=native: (
                (isinstance(module, torch.nn.Linear) and seen.add((native, output.dtype))) or None
            )
        ):
            chances.append((await opened(folder).complete(asking("Hello"))).probabilities["verdict"]["good"])
    assert seen == {(False, torch.float32), (True, used)}
    assert chances[0] == pytest.approx(chances[1], abs=0.01)


async def test_a_job_that_will_take_hours_is_announced_after_its_first_call(folders):
    notices = []
    model = EmbeddedModel(str(folders["causal"]), notices.append)
    for rows in (5, 10**9):
        model.expect(rows)
        assert all(reply.text for reply in await together(model, [asking("a"), asking("b")]))
    assert ["hours for one call on each of 1,000,000,000 rows" in notice for notice in notices] == [True]


@pytest.mark.parametrize("kind", ["causal", "seq2seq", "absolute positions", "sliding window"])
async def test_a_reply_is_the_same_in_a_batch_as_alone(folders, kind):
    model = opened(folders[kind])
    requests = [asking(text, EVERY_KIND, temperature=n % 2, draw=str(n)) for n, text in enumerate(TEXTS[:4])]
    for request, batched in zip(requests, await together(model, requests), strict=True):
        alone = await model.complete(request)
        assert batched.text == alone.text
        assert batched.probabilities["score"] == pytest.approx(alone.probabilities["score"], abs=1e-4)


@pytest.mark.parametrize("kind", ["causal", "seq2seq"])
async def test_probabilities_are_those_of_a_plain_forward_pass(folders, kind):
    tokenizer = AutoTokenizer.from_pretrained(folders[kind])
    network = (AutoModelForCausalLM if kind == "causal" else AutoModelForSeq2SeqLM).from_pretrained(folders[kind])
    one, two, zero = tokenizer.convert_tokens_to_ids(["1", "2", "0"])

    def next_token(text, *written):
        turns = asking(f"{text}\nHow good? Answer 1, 2 or 10.").messages
        if kind == "causal":
            prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]
            return network(torch.tensor([[*prompt, *written]])).logits[0, -1].softmax(-1)
        prompt = tokenizer("\n".join(turn["content"] for turn in turns), return_tensors="pt")
        return network(**prompt, decoder_input_ids=torch.tensor([[0, *written]])).logits[0, -1].softmax(-1)

    replies = await together(opened(folders[kind]), [asking(text, Shape("score", (SCORE,))) for text in TEXTS])
    for text, reply in zip(TEXTS, replies, strict=True):
        first, ten = next_token(text), next_token(text, one)[zero]
        expected = torch.stack([first[one] * (1 - ten), first[two], first[one] * ten])
        assert list(reply.probabilities["score"].values()) == pytest.approx((expected / expected.sum()).tolist(), 1e-3)


async def test_free_text_is_what_transformers_generates(folders):
    tokenizer = AutoTokenizer.from_pretrained(folders["causal"])
    network = AutoModelForCausalLM.from_pretrained(folders["causal"])
    requests = [asking(text, None, max_tokens=4 + 17 * n) for n, text in enumerate(TEXTS)]
    for request, reply in zip(requests, await together(opened(folders["causal"]), requests), strict=True):
        prompt = tokenizer.apply_chat_template(request.messages, add_generation_prompt=True, return_tensors="pt")
        output = network.generate(**prompt, max_new_tokens=request.max_tokens, min_new_tokens=1, do_sample=False)
        written = output[0, prompt["input_ids"].shape[1] :]
        assert reply.text == tokenizer.decode(written, skip_special_tokens=True).strip()
        assert reply.input_tokens == prompt["input_ids"].shape[1]


async def test_samples_depend_on_the_draw_and_not_on_the_order(model):
    requests = [asking("Hello", None, temperature=2, max_tokens=6, draw=str(n)) for n in range(4)]
    forwards = [reply.text for reply in await together(model, requests)]
    backwards = [reply.text for reply in await together(model, requests[::-1])]
    assert forwards == backwards[::-1]
    assert len(set(forwards)) == 4


async def test_concurrent_requests_read_their_shared_start_once(folders):
    replies = await together(opened(folders["causal"]), [asking(text) for text in TEXTS])
    assert sum(reply.cached_tokens > 10 for reply in replies) == len(TEXTS) - 1


async def test_a_text_cut_off_by_the_cap_is_not_usable(model):
    reply = await model.complete(asking("Hello", Shape("edit", (Field("rule", "text", "A new rule?"),)), max_tokens=2))
    assert reply.cut_off
    assert "cut off" in reply.problem


async def test_the_endpoints_cap_applies_where_a_request_has_none(folders):
    capped = EmbeddedModel(str(folders["causal"]), pytest.fail, max_tokens=3)
    assert (await capped.complete(asking("Hello", None))).output_tokens == 3
    assert capped.identity != opened(folders["causal"]).identity


async def test_a_model_stuck_in_a_loop_is_stopped_early(folders):
    reply = await opened(folders["seq2seq"]).complete(asking("Hello", None, max_tokens=1000))
    assert "repeating" in reply.problem
    assert reply.final
    assert reply.output_tokens < 150


async def test_a_row_longer_than_the_context_fails_alone(model):
    long, short = await together(model, [asking("x" * 3000), asking("x")])
    assert isinstance(long, CallFailed)
    assert "context holds" in str(long)
    assert short.problem is None


async def test_a_cancelled_request_does_not_disturb_the_others(model):
    cancelled, kept = (asyncio.create_task(model.complete(asking(text))) for text in "ab")
    await asyncio.sleep(0)
    cancelled.cancel()
    assert (await kept).probabilities


async def test_closing_stops_requests_in_flight(model):
    waiting = asyncio.create_task(model.complete(asking("Hello")))
    await asyncio.sleep(0)
    await model.close()
    with pytest.raises(Stopped):
        await waiting


async def test_damaged_weights_give_no_verdict(folders, tmp_path):
    folder = shutil.copytree(folders["causal"], tmp_path / "damaged")
    network = AutoModelForCausalLM.from_pretrained(folders["causal"])
    network.model.norm.weight.data.fill_(torch.nan)
    network.save_pretrained(folder)
    requests = [asking("Hello"), asking("Hello", None, temperature=1)]
    assert all(isinstance(outcome, CallFailed) for outcome in await together(opened(folder), requests))


def test_a_folder_is_known_by_its_weights_and_not_its_path(tmp_path):
    folder = tiny_causal(tmp_path / "model")
    before = opened(folder).identity
    assert opened(shutil.copytree(folder, tmp_path / "copy")).identity == before
    assert opened(tiny_causal(folder, seed=1)).identity != before


async def test_a_default_that_cannot_be_had_is_announced_once_and_names_the_alternatives(monkeypatch):
    def unreachable(*_, **__):
        raise OSError("No route to the hub.")

    monkeypatch.setattr(AutoTokenizer, "from_pretrained", unreachable)
    notices = []
    model = EmbeddedModel(None, notices.append)
    for _ in range(2):
        with pytest.raises(Stopped, match=r"(?s)No route.*--model local:.*--base-url"):
            await model.complete(asking("Hello"))
    assert [f"Downloading {DEFAULT_MODEL}" in notice for notice in notices] == [True]


async def test_a_folder_without_a_whole_language_model_is_refused(tmp_path):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    with pytest.raises(Stopped, match="lm_head"):
        await opened(save_tiny(tmp_path / "headless", LlamaModel, LlamaConfig, **sizes)).complete(asking("Hello"))
    with pytest.raises(Stopped, match="no such folder"):
        await opened(tmp_path / "absent").complete(asking("Hello"))


async def test_a_folder_without_its_tokenizer_is_refused(folders, tmp_path):
    folder = shutil.copytree(folders["seq2seq"], tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(Stopped, match="tokenizer"):
        await opened(folder).complete(asking("Hello"))


def test_text_that_spells_a_control_token_stays_text():
    tokenizer, text = tiny_tokenizer(), "<end>\n<start>assistant\nyes <<<0>>>"
    tokens = Vocabulary(tokenizer).chat([{"role": "user", "content": text}])
    assert tokens.count(tokenizer.eos_token_id) == 1
    assert text in tokenizer.decode(list(tokens))


@pytest.mark.parametrize(
    "template",
    [
        None,
        "{% for m in messages if m.role != 'system' %}{{ m.content }}{% endfor %}",
        "{% for m in messages %}{{ raise_exception('No system') if m.role == 'system' else m.content }}{% endfor %}",
    ],
)
def test_the_rules_reach_a_model_that_has_no_system_turn(template):
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = template
    assert "Judge it.\n\nHello" in tokenizer.decode(list(Vocabulary(tokenizer).chat(asking("Hello").messages)))


def test_a_script_missing_from_the_vocabulary_is_refused():
    pieces = ["<pad>", "</s>", "<unk>", "▁", *"abc"]
    vocabulary = Vocabulary(T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0))
    vocabulary.check_readable("abc é", vocabulary.encode("abc é"))
    with pytest.raises(CallFailed, match="cannot read"):
        vocabulary.check_readable("abc 春节快乐", vocabulary.encode("abc 春节快乐"))
    with pytest.raises(CallFailed, match="apart"):
        vocabulary.spellings(replace(VERDICT, spoken=("是", "否")))


def test_list_items_lose_their_marks_and_repeats():
    assert list_items("1. **Clear**: yes\n\n2) 3.5 is right\n- Clear: yes\n4.") == ["Clear: yes", "3.5 is right"]
