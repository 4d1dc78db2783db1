"""When the next request may leave. Plain arithmetic on a clock that is passed in, so one Pace can serve many workers."""

import math


class Pace:
    def __init__(self, rpm: float | None = None, tpm: float | None = None) -> None:
        self._least_gap = 60 / rpm if rpm else 0.0
        self._token_gap = 60 / tpm if tpm else 0.0
        self._next_request = self._next_token = self._paused_until = -math.inf

    def admit(self, now: float, tokens: int) -> float:
        """Take a turn and return 0, or return the seconds to wait before asking again."""
        if (wait := max(self._paused_until, self._next_request, self._next_token) - now) > 0:
            return wait
        self._next_request = now + self._least_gap
        self._next_token = now + tokens * self._token_gap
        return 0.0

    def correct(self, tokens: int) -> None:
        """A request used this many more tokens than it was admitted with."""
        self._next_token += tokens * self._token_gap

    def pause(self, now: float, seconds: float) -> None:
        self._paused_until = max(self._paused_until, now + seconds)

    def limited(self, now: float, sent_at: float) -> None:
        """A request got a 429."""
