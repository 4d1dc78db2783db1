"""Names such as anthropic:NAME. The real langchain-anthropic client talks to a loopback stand-in for its API."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from mootcourt.models.providers import provider_of
from mootcourt.specs.endpoint import Endpoint
from tests.conftest import configure

pytestmark = pytest.mark.usefixtures("no_backoff")
KEY = "sk-ant-test-4f9a8b7c6d5e"
LABEL = ("label", "rows.csv", "--method", "single", "--out", "out.csv")


class Messages(BaseHTTPRequestHandler):
    """POST /v1/messages, as Anthropic documents it."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((body, self.headers))
        if (key := self.headers["x-api-key"] or self.headers["Authorization"].removeprefix("Bearer ")) != KEY:
            status, answer = error(401, "authentication_error", f"invalid x-api-key {key}")
        else:
            status, answer = self.server.reply(body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def error(status, kind, words):
    return status, {"type": "error", "error": {"type": kind, "message": words}}


def message(body, stop_reason="end_turn"):
    content = [
        {"type": "thinking", "thinking": '{"reason": "draft", "verdict": "good"}', "signature": "s"},
        {"type": "text", "text": '{"reason": "Rude.", "verdict": "bad", "confidence": 90}'},
    ]
    usage = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 20}
    about = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
    return 200, about | {"content": content, "stop_reason": stop_reason, "usage": usage}


@pytest.fixture
def anthropic(monkeypatch):
    pytest.importorskip("langchain_anthropic")
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Messages) as stand_in:
        stand_in.requests, stand_in.reply, stand_in.url = [], message, f"http://127.0.0.1:{stand_in.server_port}"
        monkeypatch.setenv("ANTHROPIC_BASE_URL", stand_in.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-openai-0123456789")
        Path("rows.csv").write_text("prompt,response\nHello,Go away.\nHi,What?\n")
        threading.Thread(target=stand_in.serve_forever, args=(0.01,), daemon=True).start()
        yield stand_in
        stand_in.shutdown()


def test_anthropic_labels_rows_and_its_replies_are_stored(anthropic, moot):
    options = ("--model", "anthropic:claude-haiku-4-5", "--extra-body", "top_k=5", "--header", "X-Team=evals", "--json")
    usage = moot(*LABEL, *options)["usage"]
    assert (usage["calls"], usage["input_tokens"], usage["cached_tokens"], usage["output_tokens"]) == (2, 200, 120, 40)
    assert Path("out.csv").read_text().count(",bad,") == 2
    body, headers = anthropic.requests[0]
    assert (body["model"], body["temperature"], body["top_k"], headers["X-Team"]) == ("claude-haiku-4-5", 0, 5, "evals")
    assert '"verdict"' in str(body["system"])
    assert "sk-openai" not in str(headers)
    assert moot(*LABEL, *options)["usage"]["calls"] == 0


def test_its_refusals_overloads_and_cut_replies_are_handled_as_a_servers_are(anthropic, moot):
    troubles = [lambda body: message(body, "max_tokens"), lambda body: error(529, "overloaded_error", "Overloaded")]

    def reply(body):
        if "temperature" in body:
            return error(400, "invalid_request_error", "`temperature` is deprecated for this model.")
        return (troubles.pop() if troubles else message)(body)

    anthropic.reply = reply
    configure('model = "anthropic:claude-haiku-4-5"\n')
    assert moot(*LABEL, "--json")["usage"]["calls"] == 3
    assert moot("check", "--json")["verdict"] == "bad"


def test_a_wrong_key_stops_the_job_and_is_not_shown(anthropic, moot, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-wrong-0123456789")
    shown = moot(*LABEL, "--model", "anthropic:claude-haiku-4-5", status=1)
    assert "ANTHROPIC_API_KEY" in shown and "wrong-0123456789" not in shown


def test_a_provider_can_be_named_beside_a_server(anthropic, server, moot):
    configure('[models.claude]\nprovider = "anthropic"\nmodel = "claude-haiku-4-5"\n')
    moot(*LABEL, "--model", "claude")
    moot(*LABEL, "--model", "anthropic:x")
    assert (len(anthropic.requests), [body["model"] for body in server.requests]) == (2, ["anthropic:x"] * 2)


@pytest.mark.parametrize(
    ("model", "meaning"),
    [
        ("gemini:gemini-2.5-flash", ("google_genai", "gemini-2.5-flash")),
        ("bedrock:us.amazon.nova-lite-v1:0", ("bedrock_converse", "us.amazon.nova-lite-v1:0")),
        ("ollama:llama3:8b", ("ollama", "llama3:8b")),
        ("llama3:8b", None),
        ("ft:gpt-4.1-mini:acme::abc", None),
        ("local:some/model", None),
        ("claude-haiku-4-5", None),
    ],
)
def test_only_a_providers_prefix_changes_a_names_meaning(model, meaning):
    found = provider_of(Endpoint(model=model))
    assert (found and (found[0].name, found[1])) == meaning
