"""A loopback OpenAI-compatible server whose replies, failures and quirks are scripted.

    with ScriptedServer(reply=lambda body: {"verdict": "bad"}) as server:
        ...  # point a job at server.url, with any model name; then look at server.requests

`reply(body)` may return None (the default: every field filled from a hash of the messages), a dict of fields to lay
over that default, a str of raw content, or a Say, Fail, Drop or Hang. `python -m tests.scripted_server` runs it as a
process, which prints its URL and counts its work at /stats.
"""

import argparse
import asyncio
import math
import random
import re
import threading
import time
import zlib
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain, repeat

import orjson
from aiohttp import web


@dataclass
class Say:
    """A 200. With `probabilities={"verdict": {"good": 0.7, "bad": 0.3}}` the likeliest choice is the one said."""

    fields: dict = field(default_factory=dict)
    probabilities: dict = field(default_factory=dict)
    text: str | None = None  # raw content, instead of fields
    finish_reason: str = "stop"
    message: dict = field(default_factory=dict)  # laid over the message, such as {"content": None}
    completion: dict = field(default_factory=dict)  # laid over the whole body, such as {"usage": None}


@dataclass
class Fail:
    """An error. With status 200 it is an error inside a 200."""

    status: int
    message: str = "scripted failure"
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: object = None  # the whole body, as JSON or as a str, for providers that wrap errors differently


class Drop:
    """Close the connection without an answer."""


class Hang:
    """Never answer."""


@dataclass
class Quirks:
    """The ways in which providers differ."""

    formats: tuple = ("json_schema", "json_object")  # any other response_format gets a 400
    ignores_format: bool = False  # as Anthropic does: the reply comes in a code fence, after a word of prose
    refuses: tuple = ()  # parameters that get a 400
    forbids: tuple = ()  # parameters that get a 403, as logprobs do from OpenAI's reasoning models
    system_role: bool = True  # without it, a system message gets a 400
    hidden_tokens: int = 0  # of reasoning: they are billed and spend the token cap, but are never shown
    ignores: tuple = ()  # parameters that are dropped without a word
    names_refusals: bool = True  # whether a 400 says which parameter it is about
    most_top_logprobs: int = 20
    reasoning: str | None = None  # "inline" for <think> in the content, else its key in the message
    context: int | None = None  # in tokens of four bytes
    truncates: bool = False  # as Ollama does: an overlong prompt is cut, not refused
    fingerprint: str | None = None  # Ollama's is fp_ollama
    key: str | None = None  # any other gets a 401 that repeats it
    models: tuple | None = None  # any other gets a 404
    azure: bool = False  # deployment URLs with api-version, and the key in api-key
    rate: float | None = None  # requests a second
    burst: float = 1.0  # seconds of that rate which may be saved up
    retry_after: float | None = None  # sent with a 429 over that rate


# ScriptedServer(**REASONING_MODEL) behaves as OpenAI's reasoning models do.
REASONING_MODEL = {"refuses": ("temperature", "max_tokens"), "forbids": ("logprobs",), "hidden_tokens": 1500}


def prompt_of(body):
    """Everything that the model was told, as one text."""
    return "\n\n".join(message["content"] for message in body["messages"])


def fields_of(body):
    """The JSON schema of each field that a request asks for: from response_format, else from the prompt's words."""
    if spec := body.get("response_format", {}).get("json_schema"):
        return spec["schema"]["properties"]
    plain = {"a string": {"type": "string"}, "a list of strings": {"type": "array"}}
    plain |= {
        "a whole number": {"type": "integer"},
        "a list of objects": {"type": "array", "items": {"properties": {}}},
    }
    kinds = rf'^- "([^"]+)" \(({"|".join(plain)}|".*?)(?: up to \d+)?\): '
    asked = re.findall(kinds, body["messages"][0]["content"], re.M)
    return {name: plain.get(kind) or {"enum": re.findall(r'"([^"]+)"', kind)} for name, kind in asked}


def in_turn(*outcomes):
    """A `reply` that gives these one after another, and then the last for ever."""
    remaining = chain(outcomes, repeat(outcomes[-1]))
    return lambda body: next(remaining)


def chaos(seed=0, limited=0.2, broken=0.05, garbled=0.05, dropped=0.01):
    """A `reply` that fails at random, in these shares."""
    outcomes = [Fail(429, "Rate limit reached", "rate_limit_exceeded"), Fail(500), "Seems fine overall.", Drop(), None]
    weights = [limited, broken, garbled, dropped, 1 - limited - broken - garbled - dropped]
    generator = random.Random(seed)
    return lambda body: generator.choices(outcomes, weights)[0]


class ScriptedServer:
    def __init__(self, reply=None, latency=0.0, *, port=0, keep=True, **quirks):
        self.reply = reply or (lambda body: None)
        self.latency = latency  # seconds, or a function of the body
        self.quirks = Quirks(**quirks)
        self.port = port
        self.requests = []  # the body of every chat request, in order of arrival
        self.headers = []  # and its headers
        self.statuses = Counter()
        self.padded = []  # requests that test whether a long prompt was cut. No script or other count sees them
        self.padded_latency = 0.0
        self.in_flight = self.most_in_flight = 0
        self.batches = {}
        self.batch_polls = 1  # looks at a batch before it has ended
        self.batch_expires_after = None  # rows that the next batch finishes before it expires
        self._keep = keep
        self.files = {}
        self._allowance, self._allowance_at = math.inf, time.monotonic()

    @property
    def url(self):
        azure_path = "/openai/deployments/judge?api-version=2026-10-01"
        return f"http://127.0.0.1:{self.port}{azure_path if self.quirks.azure else '/v1'}"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self.start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def start(self):
        server = web.Server(self._route, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=4096).start()
        self.port = self._runner.addresses[0][1]

    def answer(self, body, scripted=True):
        """The status, body and headers for one chat request; or a Drop or Hang."""
        outcome = self._objection(body) or (self.reply(body) if scripted else None)
        if isinstance(outcome, Drop | Hang):
            return outcome
        if isinstance(outcome, Fail):
            error = {"error": {"message": outcome.message, "type": outcome.code, "code": outcome.code}}
            return outcome.status, error if outcome.body is None else outcome.body, outcome.headers
        if not isinstance(outcome, Say):
            outcome = Say(text=outcome) if isinstance(outcome, str) else Say(outcome or {})
        return 200, self._completion(body, outcome), {}

    def run_batch(self, lines):
        """The result line of each request line, in reverse, as a batch's results have no order."""
        results = []
        for request in map(orjson.loads, lines):
            self.requests.append(request["body"])
            status, body, _ = self.answer(request["body"])
            response = {"status_code": status, "body": body}
            results.append({"custom_id": request["custom_id"], "response": response, "error": None})
        return results[::-1]

    async def _route(self, request):
        if request.path == "/stats":
            statuses = {str(status): count for status, count in self.statuses.items()}
            return _response(200, {"requests": self.statuses.total(), "statuses": statuses, "cpu": time.process_time()})
        quirks = self.quirks
        key = request.headers.get("api-key" if quirks.azure else "Authorization", "").removeprefix("Bearer ")
        if quirks.key and key != quirks.key:
            self.statuses[401] += 1
            return _response(401, {"error": {"message": f"Incorrect API key provided: {key}"}})
        root = "/openai/deployments/judge" if quirks.azure and "api-version" in request.query else "/v1"
        match request.method, request.path.partition(root)[2].split("/")[1:]:
            case "POST", ["chat", "completions"]:
                return await self._chat(request)
            case "GET", ["models"]:
                return _response(200, {"data": [{"id": name} for name in quirks.models or ["scripted"]]})
            case "POST", ["files"]:
                form = await request.clone(client_max_size=2**28).post()
                with form["file"].file as upload:
                    return _response(200, {"id": self._store(upload.read())})
            case "GET", ["files", name, "content"] if name in self.files:
                return web.Response(body=self.files[name])
            case "POST", ["batches"]:
                name = f"batch-{len(self.batches)}"
                self.batches[name] = await request.json() | {"id": name, "status": "in_progress", "polls": 0}
                return _response(200, self.batches[name])
            case "GET", ["batches"]:
                return _response(200, {"data": list(self.batches.values())[::-1], "has_more": False})
            case "GET", ["batches", name] if name in self.batches:
                return _response(200, self._poll(self.batches[name]))
        return _response(404, {"detail": "Not Found"})

    async def _chat(self, request):
        body = orjson.loads(await request.content.read())
        if body["messages"][-1]["content"].endswith(" the" * 50):
            self.padded.append(body)
            await asyncio.sleep(self.padded_latency)
            return _response(*self.answer(body, scripted=False))
        if self._keep:
            self.requests.append(body)
            self.headers.append(request.headers)
        outcome = self.answer(body)
        self.statuses[outcome[0] if isinstance(outcome, tuple) else type(outcome).__name__] += 1
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if isinstance(outcome, Hang):
                await asyncio.Event().wait()
            if isinstance(outcome, Drop):
                request.transport.abort()
                return web.Response()
            if outcome[0] == 200 and (delay := self.latency(body) if callable(self.latency) else self.latency):
                await asyncio.sleep(delay)
            return _response(*outcome)
        finally:
            self.in_flight -= 1

    def _objection(self, body):
        quirks = self.quirks
        if quirks.models and body["model"] not in quirks.models:
            return Fail(404, f"The model `{body['model']}` does not exist.", "model_not_found")
        refusals = [f"Unsupported parameter: '{name}'." for name in quirks.refuses if name in body]
        if (kind := body.get("response_format", {}).get("type")) and kind not in quirks.formats:
            refusals.append(f"This response_format type is unavailable now: {kind}")
        if body.get("top_logprobs", 0) > quirks.most_top_logprobs:
            refusals.append(f"top_logprobs must be at most {quirks.most_top_logprobs}")
        if not quirks.system_role and body["messages"][0]["role"] == "system":
            refusals.append("System role not supported")
        if forbidden := [name for name in quirks.forbids if name in body]:
            return Fail(403, f"You are not allowed to request {forbidden[0]} from this model")
        if refusals:
            return Fail(400, refusals[0] if quirks.names_refusals else "Invalid request.")
        if quirks.context and not quirks.truncates and _prompt_tokens(body) > quirks.context:
            message = f"This model's maximum context length is {quirks.context} tokens."
            return Fail(400, message, "context_length_exceeded")
        if quirks.rate:
            now = time.monotonic()
            earned = (now - self._allowance_at) * quirks.rate
            self._allowance, self._allowance_at = min(max(1, quirks.rate * quirks.burst), self._allowance + earned), now
            if self._allowance < 1:
                headers = {"Retry-After": f"{quirks.retry_after:g}"} if quirks.retry_after else {}
                return Fail(429, "Rate limit reached", "rate_limit_exceeded", headers)
            self._allowance -= 1
        return None

    def _completion(self, body, say):
        quirks = self.quirks
        tokens = _tokens(body, say) if say.text is None else [(say.text, None)]
        if quirks.ignores_format and say.text is None and fields_of(body):
            tokens = [("Here you are.\n```json\n", None), *tokens, ("\n```", None)]
        message = {"role": "assistant", "content": "".join(text for text, _ in tokens)}
        if quirks.reasoning:
            draft = [("<think>A first thought: ", None), *_tokens(body, say, contrary=True), ("</think>\n", None)]
            thought = "".join(text for text, _ in draft)
            inline = quirks.reasoning == "inline"
            message |= {"content": thought + message["content"]} if inline else {quirks.reasoning: thought}
            tokens = draft + tokens
        choice = {"index": 0, "message": message | say.message, "finish_reason": say.finish_reason}
        if body.get("logprobs") and "logprobs" not in quirks.ignores:
            choice["logprobs"] = {"content": [_logprob(text, odds) for text, odds in tokens]}
        read, written = _prompt_tokens(body), len(message["content"]) // 4 + 1
        if quirks.truncates:
            read = min(read, quirks.context)
        usage = {}
        if quirks.hidden_tokens:
            cap = body.get("max_completion_tokens") or body.get("max_tokens") or math.inf
            if (written := written + quirks.hidden_tokens) > cap:
                choice, written = {"message": {"role": "assistant", "content": ""}, "finish_reason": "length"}, cap
            usage["completion_tokens_details"] = {"reasoning_tokens": min(quirks.hidden_tokens, cap)}
        usage |= {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        about = {"id": "scripted", "object": "chat.completion", "created": 0, "model": body["model"]}
        return about | {"choices": [choice], "usage": usage, "system_fingerprint": quirks.fingerprint} | say.completion

    def _store(self, content):
        name = f"file-{len(self.files)}"
        self.files[name] = content
        return name

    def _poll(self, batch):
        batch["polls"] += 1
        if batch["status"] == "in_progress" and batch["polls"] >= self.batch_polls:
            lines = self.files[batch["input_file_id"]].splitlines()
            done = len(lines) if self.batch_expires_after is None else self.batch_expires_after
            self.batch_expires_after = None
            results = self.run_batch(lines[:done])
            expiry = {"response": None, "error": {"code": "batch_expired", "message": "The window ended first."}}
            results += [{"custom_id": orjson.loads(line)["custom_id"]} | expiry for line in lines[done:]]
            batch["status"] = "completed" if done >= len(lines) else "expired"
            for name, worked in ("output_file_id", True), ("error_file_id", False):
                rows = [row for row in results if ((row["response"] or {}).get("status_code") == 200) == worked]
                batch[name] = self._store(b"\n".join(map(orjson.dumps, rows))) if rows else None
        return batch


def _prompt_tokens(body):
    return sum(len(message["content"].encode()) for message in body["messages"]) // 4 + 1


def _tokens(body, say, contrary=False):
    """The reply as (text, the probability of each alternative) pairs. A choice has a token to itself."""
    digest = zlib.crc32(orjson.dumps(body["messages"]))
    if template := body["messages"][-1]["content"].partition("Output format (replace placeholders):")[2]:  # DSPy's
        text = f"Scripted {digest:08x}."
        filled = {"points": f"<item>\n{text}\n</item>", "reason": text, "verdict": ("good", "bad")[digest % 2]}
        return [(f"<{name}>\n{value}\n</{name}>\n", None) for name, value in filled.items() if f"<{name}>" in template]
    if not (asked := fields_of(body)):
        return [(say.fields.get("text", f"Scripted reply {digest:08x}."), None)]
    tokens = []
    for name, schema in asked.items():
        tokens.append((("," if tokens else "{") + f'"{name}":', None))
        if choices := schema.get("enum"):
            odds = say.probabilities.get(name)
            drawn = zlib.adler32(f"{digest}{name}".encode()) % 251
            said = str(say.fields.get(name, max(odds, key=odds.get) if odds else choices[drawn % len(choices)]))
            others = [choice for choice in choices if choice != said]
            if contrary:
                said, odds = others[0], {others[0]: 0.99, said: 0.01}
            doubt = 0.02 + 0.4 * drawn / 251
            odds = odds or {said: 1 - doubt} | {choice: doubt / len(others) for choice in others}
            tokens += [('"', None), (said, odds), ('"', None)]
        else:
            value = say.fields.get(name, _filler(name, schema, digest))
            tokens.append((orjson.dumps(value).decode(), None))
    return [*tokens, ("}", None)]


def _filler(name, schema, digest):
    if schema["type"] == "integer":
        return 90 if name == "confidence" else 1
    if schema["type"] == "array":
        return [] if "properties" in schema.get("items", {}) else [f"Scripted {name} {digest:08x}."]
    return f"Scripted {name} {digest:08x}."


def _logprob(text, odds):
    logs = {token: math.log(p) if p else -9999.0 for token, p in (odds or {text: 1.0}).items()}
    top = [{"token": token, "logprob": logprob} for token, logprob in logs.items()]
    return {"token": text, "logprob": logs.get(text, -9999.0), "top_logprobs": top}


def _response(status, body, headers=None):
    if isinstance(body, str):
        return web.Response(status=status, text=body, headers=headers, content_type="text/html")
    return web.Response(status=status, body=orjson.dumps(body), headers=headers, content_type="application/json")


async def _serve():
    parser = argparse.ArgumentParser(description="Run the scripted server until it is killed.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds for each reply")
    parser.add_argument("--rate", type=float, help="requests a second; the rest get a 429")
    parser.add_argument("--retry-after", type=float, help="seconds named in that 429")
    parser.add_argument("--chaos", action="store_true", help="20%% 429s, 5%% 500s, 5%% unparsable, 1%% dropped")
    options = vars(parser.parse_args())
    server = ScriptedServer(chaos() if options.pop("chaos") else None, keep=False, **options)
    await server.start()
    print(server.url, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve())
