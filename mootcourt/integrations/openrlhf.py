"""OpenRLHF sends a prompt and a response as one text, decoded with its special tokens."""

import re

from mootcourt.errors import InputError

_END_TOKEN = re.compile(r"(?:<[|｜][\w▁]{1,30}[|｜]>|</s>|<eos>|<pad>|<end_of_turn>)\Z")
_LONGEST_END_TOKEN = 34
_LONGEST_START = 64  # what a tokenizer may put before the prompt, such as <s>


def response_in(query: str, prompt: str) -> str:
    """Decoding may have changed the prompt's spacing, so that is not compared."""
    wanted = "".join(prompt.split())
    start = "".join(query.split()).find(wanted, 0, _LONGEST_START + len(wanted))
    if start < 0:
        raise InputError("A query does not start with its prompt, so the response cannot be told apart.")
    prompt_end = re.match(rf"(?:\s*+\S){{{start + len(wanted)}}}+", query)
    response = query[prompt_end.end() if prompt_end else 0 :].strip()
    end = len(response)
    while token := _END_TOKEN.search(response, max(0, end - _LONGEST_END_TOKEN), end):
        end = token.start()
    return response[:end].rstrip()
