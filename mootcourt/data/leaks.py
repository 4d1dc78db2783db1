"""Finding rows that a judge has already seen, whatever became of their spacing and letter case."""

import unicodedata
from collections.abc import Iterable
from hashlib import blake2b

from mootcourt.records import Case, Group, Prompt, prompt_text

# In UTF-8, so about three English words or four Chinese characters. "Yes." or "42" can answer unrelated prompts.
DISTINCTIVE_BYTES = 12


def fingerprint(text: Prompt) -> bytes:
    """Equal for texts that differ only in spacing, letter case or Unicode form."""
    return _digest(_normalised(text))


def leak_keys(row: Case | Group) -> list[bytes]:
    """One for each response. Two rows overlap if they share one: a response, or if that is short, all else too.

    A whole conversation has an empty response, so it overlaps only a copy of itself.
    """
    responses = row.responses if isinstance(row, Group) else [row.response, *filter(None, [row.rival])]
    around = [row.prompt, row.context or "", *(row.extra[name] for name in sorted(row.extra))]
    keys = []
    for response in map(_normalised, responses):
        if len(response) < DISTINCTIVE_BYTES:
            response = b"\0".join([*map(_normalised, around), response])
        keys.append(_digest(response))
    return keys


class Seen:
    """`row in Seen(rows)` tells whether the row overlaps any of them. Singles, pairs and groups can be mixed."""

    def __init__(self, rows: Iterable[Case | Group]) -> None:
        self.keys = {key for row in rows for key in leak_keys(row)}

    def __contains__(self, row: Case | Group) -> bool:
        return not self.keys.isdisjoint(leak_keys(row))

    def shared_with(self, rows: Iterable[Case | Group]) -> "Seen":
        """What `rows` have in common with these. They are not kept, so they may be many."""
        shared = Seen(())
        shared.keys = {key for row in rows for key in leak_keys(row) if key in self.keys}
        return shared


def _normalised(text: Prompt) -> bytes:
    return "".join(unicodedata.normalize("NFKC", prompt_text(text)).casefold().split()).encode(errors="replace")


def _digest(text: bytes) -> bytes:
    return blake2b(text, digest_size=12).digest()
