"""Noticing that a model's replies have stopped being readable, before the whole job is paid for."""

from collections import Counter, defaultdict

LONGEST_STREAK = 20


class Streaks:
    """Requests count in the order of their start: a failure takes three attempts, so failures end together."""

    def __init__(self) -> None:
        self._begun = Counter[tuple[str, str]]()
        self._failed = defaultdict[tuple[str, str], set[int]](set)

    def begin(self, role: str, model: str) -> int:
        self._begun[role, model] += 1
        return self._begun[role, model]

    def too_long_with(self, role: str, model: str, place: int) -> bool:
        """Note that the request at this place has failed."""
        failed, first, last = self._failed[role, model], place, place
        failed.add(place)
        while first - 1 in failed:
            first -= 1
        while last + 1 in failed:
            last += 1
        return last - first + 1 >= LONGEST_STREAK
