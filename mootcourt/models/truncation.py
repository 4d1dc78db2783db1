"""Some servers cut a prompt that is too long, and do not say so. Their count of its tokens gives them away.

Every prompt that a server cuts comes to the same size. So a prompt was whole if the server has read a longer one, and
only the longest so far is in doubt. That one is sent again with padding: if the count does not grow, it was cut.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import replace

from mootcourt.errors import MootError
from mootcourt.models.completion import OLLAMA, Completion, Tokens
from mootcourt.models.failures import TooLong
from mootcourt.models.reply_format import final_messages
from mootcourt.records import Reply, Request

SMALLEST_CONTEXT = 512  # a lower count of prompt tokens is a server's poor bookkeeping, not a full context
LONGEST_UNTESTED = 2000  # tokens; servers' smallest default context is 2,048
PADDING = 0.25  # of the prompt. More would cost more, and less would leave more later prompts in doubt

_CJK = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")

Call = Callable[[Request], Awaitable[Completion]]


class TruncationCheck:
    """For one model."""

    def __init__(self, timeout: float, *, may_cut: bool = True) -> None:
        """`may_cut` is false for a provider that is known to refuse a prompt that is too long."""
        self._timeout, self._may_cut = timeout, may_cut
        self._most_read = self._cut_size = 0
        self._testing = asyncio.Lock()

    async def reply(self, request: Request, completion: Completion, call: Call) -> Reply:
        """The tokens of a test count as the reply's own."""
        first, second = completion.tokens, Tokens()
        self._most_read = max(self._most_read, first.read)
        if self._in_doubt(request, completion):
            # One test may settle the doubts of those that wait, but not if they have the size of a cut prompt.
            async with nullcontext() if first.read == self._cut_size else self._testing:
                if self._in_doubt(request, completion):
                    second = await self._test(request, first.read, call)
        if not second.read:
            was_cut = looks_cut(request, completion) if self._may_cut else _too_few(request, first.read)
            return completion.reply_to(request, was_cut=was_cut)
        if was_cut := second.read == first.read:
            self._cut_size = first.read
        return replace(
            completion.reply_to(request, was_cut=was_cut),
            input_tokens=first.read + second.read,
            output_tokens=first.written + second.written,
            cached_tokens=first.cached + second.cached,
        )

    def _in_doubt(self, request: Request, completion: Completion) -> bool:
        read = completion.tokens.read
        longest = read > LONGEST_UNTESTED and read >= self._most_read and not completion.context
        suspect = self._may_cut and (longest or _has_a_contexts_size(completion))
        return suspect and _could_be_more(request, read) and not _too_few(request, read)

    async def _test(self, request: Request, read: int, call: Call) -> Tokens:
        # Its settings stay as they were: some servers take the reply's cap from the room for the prompt.
        *earlier, last = request.messages
        padded = [*earlier, last.copy()]
        padded[-1]["content"] += "\n" + " the" * int(read * PADDING)
        try:
            async with asyncio.timeout(self._timeout):
                tokens = (await call(replace(request, messages=padded))).tokens
        except TooLong:
            self._may_cut = False
        except (MootError, TimeoutError):
            pass  # the first reply is paid for, and stands or falls by what is known
        else:
            self._most_read = max(self._most_read, tokens.read)
            return tokens
        return Tokens()


def looks_cut(request: Request, completion: Completion) -> bool:
    """As far as one reply can show."""
    read = completion.tokens.read
    full = completion.fingerprint == OLLAMA and _has_a_contexts_size(completion) and _could_be_more(request, read)
    return full or _too_few(request, read)


def _too_few(request: Request, read: int) -> bool:
    if read < SMALLEST_CONTEXT or sum(len(turn["content"]) for turn in request.messages) < 2 * read:
        return False
    text = " ".join(turn["content"] for turn in request.messages)
    # Fewer than any tokenizer makes: one for each word, or for three Chinese, Japanese or Korean characters.
    fewest = max(0.95 * sum(map(str.isalnum, text.split())), 0 if text.isascii() else len(_CJK.findall(text)) / 3)
    return fewest > read


def _has_a_contexts_size(completion: Completion) -> bool:
    """That is usually a power of two. Later Ollamas cut a prompt to half of it and two, below the longest whole one."""
    read, context = completion.tokens.read, completion.context
    if context:
        return read >= context - 1 or read == context // 2 + 2
    return read > LONGEST_UNTESTED and any((read + off).bit_count() == 1 for off in (0, 1, -2))


def _could_be_more(request: Request, read: int) -> bool:
    """No prompt has more tokens than bytes."""
    return sum(len(turn["content"].encode()) for turn in final_messages(request)) > read
