"""How a reply's fields are put to a model that writes no JSON, and how its words are read back."""

import re
from collections.abc import Sequence
from functools import cache

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from mootcourt.errors import CallFailed
from mootcourt.models.embedded.batch import Tokens
from mootcourt.records import Field, Message

FREE_TEXT = Field("text", "text", "")
SENTENCE_END = re.compile(r"(?:[^\W\d_]{3}[.!?][\"')]?|[。！？]|\S[ \t]*\n)\s*\Z")
_ITEM_MARK = re.compile(r"^\s*(?:\d+[.)、]|[-*•])(?:\s+|$)")
_SLOT = re.compile(r"<<<(\d+)>>>")
_PLAIN_CHAT = (
    "{{ bos_token or '' }}{% for m in messages %}{{ 'Answer:\n' if m.role == 'assistant' }}{{ m.content }}\n\n"
    "{% endfor %}{{ 'Answer:\n' }}"
)


def question(field: Field) -> str:
    if field.kind == "number":
        return f"{field.ask} Answer with a whole number."
    if field.kind != "choice":
        return field.ask
    *most, final = field.spoken or field.choices
    return f"{field.ask} Answer {', '.join(most)} or {final}." if most else f"{field.ask} Answer {final}."


def with_question(messages: Sequence[Message], text: str) -> list[Message]:
    """The question joins the last user turn, because many chat templates insist that roles alternate."""
    if not text:
        return list(messages)
    if messages[-1]["role"] != "user":
        return [*messages, {"role": "user", "content": text}]
    ending = "" if messages[-1]["content"].endswith("\n") else "\n"
    return [*messages[:-1], {"role": "user", "content": f"{messages[-1]['content']}{ending}{text}"}]


def list_items(text: str) -> list[str]:
    items = (_ITEM_MARK.sub("", line).replace("**", "").strip() for line in text.splitlines())
    return list(dict.fromkeys(item for item in items if item))


class Vocabulary:
    """Text to tokens and back. Text that spells a control token, such as the end of a turn, stays plain text."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer = tokenizer
        self._frame = cache(self._render_frame)
        self.spellings = cache(self._spell)

    def encode(self, text: str, whole: bool = False) -> Tokens:
        """`whole` adds the marks with which the model expects an input to start and end."""
        tokens = self._tokenizer.encode(text, add_special_tokens=whole, split_special_tokens=True, verbose=False)
        return tuple(tokens)

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens), skip_special_tokens=True)

    def _spell(self, field: Field) -> list[set[Tokens]]:
        words = field.spoken or field.choices
        capitalised = [word if word.capitalize() in words else word.capitalize() for word in words]
        spellings = [{self.encode(word), self.encode(other)} for word, other in zip(words, capitalised, strict=True)]
        if len(set().union(*spellings)) < sum(map(len, spellings)) or any(() in own for own in spellings):
            raise CallFailed(f"This model's vocabulary cannot tell the choices {', '.join(words)} apart.")
        return spellings

    def check_readable(self, text: str, tokens: Tokens) -> None:
        """An English-only vocabulary turns a Chinese passage into one unknown token, and the verdict would be noise."""
        unknown = self._tokenizer.unk_token_id
        if unknown not in tokens or text.isascii():
            return
        letters = [letter for letter in text if letter.isalpha() and not letter.isascii()]
        lost = {letter for letter in set(letters) if unknown in self.encode(letter)}
        if sum(letter in lost for letter in letters) > max(3, len(text) // 100):
            raise CallFailed(
                f"This model cannot read characters such as {''.join(sorted(lost)[:3])}. Use a multilingual model."
            )

    def chat(self, messages: Sequence[Message]) -> Tokens:
        """A conversation in the model's own chat format, up to where its answer starts."""
        return self._fill(self._frame(tuple(turn["role"] for turn in messages)), [turn["content"] for turn in messages])

    def next_turn(self, text: str) -> Tokens:
        """What closes the model's answer and asks it another question."""
        frame = self._frame(("user", "assistant", "user"))
        return self._fill(frame[frame.index(1) + 1 :], ["", "", text])

    def _fill(self, frame: list[Tokens | int], contents: list[str]) -> Tokens:
        pieces = (self.encode(contents[piece]) if isinstance(piece, int) else piece for piece in frame)
        return tuple(token for piece in pieces for token in piece)

    def _render_frame(self, roles: tuple[str, ...]) -> list[Tokens | int]:
        """The chat template's own tokens, with each message's number where its content goes."""
        turns = [{"role": role, "content": f"<<<{number}>>>"} for number, role in enumerate(roles)]
        try:
            text = self._apply_template(turns)
        except TemplateError as error:
            raise CallFailed(f"The model's chat template refuses this conversation: {error}") from error
        pieces = _SLOT.split(text)
        return [
            int(piece) if position % 2 else tuple(self._tokenizer.encode(piece, add_special_tokens=False))
            for position, piece in enumerate(pieces)
        ]

    def _apply_template(self, turns: list[dict[str, str]]) -> str:
        has_system = turns[0]["role"] == "system" and len(turns) > 1
        try:
            text = self._tokenizer.apply_chat_template(
                turns,
                chat_template=None if self._tokenizer.chat_template else _PLAIN_CHAT,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
            if not has_system or turns[0]["content"] in text:
                return text
        except TemplateError:
            if not has_system:
                raise
        # The template refuses or drops a system turn, so its words go first in the next turn.
        system, first, *rest = turns
        return self._apply_template([{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest])
