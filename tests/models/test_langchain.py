import traceback
from dataclasses import make_dataclass
from types import SimpleNamespace

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langsmith import tracing_context
from langsmith.utils import tracing_is_enabled
from pydantic import SecretStr, create_model

from benchmarks.fuzz_replies import SHAPE
from mootcourt import Court
from mootcourt.errors import Stopped
from mootcourt.models.connect import open_model
from mootcourt.records import Request
from mootcourt.specs.endpoint import Endpoint

pytestmark = pytest.mark.usefixtures("no_backoff")
KEY = "sk-test-4f9a8b7c6d5e"
REQUEST = Request([{"role": "user", "content": "Judge."}], SHAPE)


class StatusError(Exception):
    def __init__(self, status_code):
        super().__init__(f"refused {KEY}")
        self.status_code = status_code


class Chat(BaseChatModel):
    temperature: float = 0.0
    max_tokens: int | None = None
    api_key: SecretStr = SecretStr(KEY)
    options: object = None
    read: int = 9
    script: object = None  # given the model and its messages, returns the reply's metadata

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, *_, **__):
        usage = {"input_tokens": self.read, "output_tokens": 3, "total_tokens": self.read + 3}
        facts = self.script(self, messages) or {}
        message = AIMessage('{"reason": "x", "verdict": "bad"}', usage_metadata=usage, response_metadata=facts)
        return ChatResult(generations=[ChatGeneration(message=message)])


def opened(**settings):
    return open_model(Endpoint(), print, Chat(**settings))


def test_votes_stay_separate_samples_despite_a_cache_and_a_zero_temperature():
    seen = []
    chat = Chat(cache=InMemoryCache(), script=lambda model, turns: seen.append((model.temperature, turns[0].content)))
    with Court(model=chat, quiet=True) as court:
        frame = court.label([{"prompt": "p", "response": "r"}], method="vote", votes=3)
    assert (list(frame.moot_verdict), frame.attrs["usage"]["input_tokens"]) == (["bad"], 27)
    assert len(seen) == 3
    assert all(temperature > 0 and '"verdict"' in prompt for temperature, prompt in seen)


async def test_a_cut_reply_is_reported_and_a_larger_cap_reaches_the_model():
    model = opened(max_tokens=5, script=lambda model, _: {"stop_reason": "max_tokens"} if model.max_tokens < 99 else {})
    assert (await model.complete(REQUEST)).cut_off
    assert not (await model.complete(Request(REQUEST.messages, SHAPE, max_tokens=99))).problem


async def test_errors_are_retried_or_stop_the_job_without_the_key():
    statuses = [401, 500, 429]

    def fail(*_):
        raise StatusError(statuses.pop())

    with pytest.raises(Stopped, match=r"401: refused \[hidden]") as stop:
        await opened(script=fail).complete(REQUEST)
    assert KEY not in "".join(traceback.format_exception(stop.value))


async def test_tracing_is_off_during_a_call():
    traced = []
    with tracing_context(enabled="local"):
        assert tracing_is_enabled()
        await opened(script=lambda *_: traced.append(tracing_is_enabled())).complete(REQUEST)
    assert traced == [False]


def test_identity_follows_the_settings_but_not_the_key():
    assert opened().identity == opened(api_key="another-key", script=print).identity != opened(temperature=1).identity


@pytest.mark.parametrize(
    "nest",
    [
        create_model("Options", effort=str),
        make_dataclass("Options", ["effort"]),
        SimpleNamespace,
        lambda effort: {"routing_key": effort},
        lambda effort: {"headers": {"X-Effort": effort}},
        lambda effort: {"allowed": {effort}},
    ],
)
def test_identity_follows_a_nested_setting_of_any_kind(nest):
    low, again, high = (opened(options=nest(effort=effort)).identity for effort in ("low", "low", "high"))
    assert low == again != high


@pytest.mark.parametrize(
    ("facts", "problem"),
    [
        ({"status": "completed"}, None),
        ({"finish_reason": "STOP"}, None),
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "cut off"),
        ({"status": "incomplete"}, "ended early"),
        ({"stopReason": "guardrail_intervened"}, "ended early"),
    ],
)
async def test_every_providers_finish_reason_is_read(facts, problem):
    reply = await opened(script=lambda *_: facts).complete(REQUEST)
    assert reply.problem is None if problem is None else problem in reply.problem


async def test_a_prompt_cut_in_silence_gives_no_verdict():
    long = Request([{"role": "user", "content": "word " * 5000}], SHAPE)
    assert "too long" in (await opened(read=2000, script=lambda *_: {}).complete(long)).problem
