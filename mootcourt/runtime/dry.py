"""Replies for a dry run: each request is written down, and answered with a placeholder."""

import orjson

from mootcourt.models.reply_format import estimate_input_tokens, final_messages
from mootcourt.records import Field, Message, Reply, Request
from mootcourt.runtime.plan import PinnedModel
from mootcourt.runtime.sources import Source

GUESSED_TOKENS = {"text": 50, "list": 120, "choice": 5, "response": 200}


class Dry(Source):
    pays = False

    def __init__(self) -> None:
        self.prompts: dict[str, list[Message]] = {}  # each role's first
        self._written = 0

    async def reply(self, role: str, request: Request, model: PinnedModel) -> Reply:
        messages = final_messages(request)
        self.prompts.setdefault(role, messages)
        if request.shape is None:
            self._written += 1  # samples must differ, or they would be judged as one
            text, kinds = f"<the {role} agent's response {self._written}>", ["response"]
        else:
            text = orjson.dumps({field.name: _placeholder(role, field) for field in request.shape.fields}).decode()
            kinds = [field.kind for field in request.shape.fields]
        input_tokens = estimate_input_tokens(request) + _unwritten_tokens(messages)
        return Reply(text, input_tokens=input_tokens, output_tokens=sum(GUESSED_TOKENS.get(kind, 5) for kind in kinds))


def _placeholder(role: str, field: Field) -> object:
    if field.kind == "choice":
        return field.choices[0]
    if field.kind == "number":
        return field.most
    if field.kind == "objects":
        return [{each.name: _placeholder(role, each) for each in field.fields}]
    text = f"<the {role} agent's {field.name}>"
    return [text] if field.kind == "list" else text


def _unwritten_tokens(messages: list[Message]) -> int:
    """A placeholder in a prompt is far shorter than what the agent would have written."""
    text = "".join(message["content"] for message in messages)
    lists, responses = text.count(" agent's points>"), text.count(" agent's response ")
    return lists * GUESSED_TOKENS["list"] + responses * GUESSED_TOKENS["response"]
