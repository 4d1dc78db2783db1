"""Pairing the rows of two files or runs."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence

from mootcourt.records import Case, prompt_text


def match_rows(first: Sequence[Case], second: Sequence[Case]) -> list[tuple[int, int]]:
    """Positions of rows with the same text; then of those left with the same prompt; then with the same unique id.

    Repeats are paired in order.
    """
    matched: dict[int, int] = {}
    for keys_of in (_texts, _prompts, _unique_ids):
        taken, waiting = set(matched.values()), defaultdict[Hashable, deque[int]](deque)
        for at, key in enumerate(keys_of(second)):
            if key is not None and at not in taken:
                waiting[key].append(at)
        for at, key in enumerate(keys_of(first)):
            if at not in matched and (partners := waiting.get(key)):
                matched[at] = partners.popleft()
    return sorted(matched.items())


def same_text(first: Case, second: Case) -> bool:
    return _text(first) == _text(second)


def _text(case: Case) -> Hashable:
    return prompt_text(case.prompt), case.context, case.response, case.rival, *case.extra.items()


def _texts(cases: Sequence[Case]) -> list[Hashable]:
    return list(map(_text, cases))


def _prompts(cases: Sequence[Case]) -> list[Hashable]:
    return [(prompt_text(case.prompt), case.context) for case in cases]


def _unique_ids(cases: Sequence[Case]) -> list[Hashable]:
    """None for an id that two rows share, since nothing says which of them is meant."""
    uses = Counter(case.id for case in cases)
    return [case.id if uses[case.id] == 1 else None for case in cases]
