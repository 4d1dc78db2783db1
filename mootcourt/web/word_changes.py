"""Which words differ between two texts. Chinese and Japanese have no spaces, so there a character is a word."""

import re
from difflib import SequenceMatcher

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\s+|.", re.DOTALL)

Marked = list[tuple[str, bool]]  # pieces of a text, and whether each one changed


def word_changes(old: str, new: str) -> tuple[Marked, Marked]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    sides: tuple[Marked, Marked] = ([], [])
    steps = SequenceMatcher(None, before, after).get_opcodes()
    for at, (tag, old_start, old_end, new_start, new_end) in enumerate(steps):
        pieces = "".join(before[old_start:old_end]), "".join(after[new_start:new_end])
        # A shared space between two changed words would cut one changed phrase into bits.
        changed = tag != "equal" or (pieces[0].isspace() and 0 < at < len(steps) - 1)
        for side, piece in zip(sides, pieces, strict=True):
            if side and side[-1][1] == changed:
                side[-1] = (side[-1][0] + piece, changed)
            elif piece:
                side.append((piece, changed))
    return sides
