"""When the next request may leave: arithmetic on a clock that is passed in, so one Pace can serve many workers.

There is no limit until a 429 comes. Each 429 marks a moment at which the server's allowance was spent, so the requests
that it took between two of them show a rate that it sustains. Its limit lies between that rate and the one that it
refused. The pace moves to a point between the two, then creeps up again, in case the limit has risen.
"""

import math
from bisect import bisect_left
from collections import deque

SHORTEST_SPAN = 1.0  # seconds between the two 429s of a measurement
FEWEST_TAKEN = 5  # requests taken in that time
SLACK = 0.02  # seconds of turns that a late timer may make up for


class Pace:
    def __init__(self, rpm: float | None = None, tpm: float | None = None) -> None:
        self._most = rpm / 60 if rpm else math.inf
        self._token_gap = 60 / tpm if tpm else 0.0
        self._next_request = self._next_token = self._paused_until = -math.inf
        self._rate, self._rate_set = math.inf, 0.0
        self._best = 0.0  # the highest rate that the server has sustained
        self._safe = 0.0  # the same, but lately
        self._near_limit = False
        self._ignored = self._misled = 0  # measurements to let pass now, and the next time that they mislead
        self._span_start: float | None = None
        self._taken = 0  # requests sent in this span, less those refused
        self._recent = deque[float](maxlen=4096)  # when they were sent

    def admit(self, now: float, tokens: int) -> float:
        """Take a turn and return 0, or return the seconds to wait before asking again."""
        if (wait := max(self._paused_until, self._next_request, self._next_token) - now) > 0:
            return wait
        self._next_request = max(self._next_request, now - SLACK) + 1 / self.rate(now)
        self._next_token = max(self._next_token, now - SLACK) + tokens * self._token_gap
        self._taken += 1
        self._recent.append(now)
        return 0.0

    def rate(self, now: float) -> float:
        """Requests a second. It rises slowly at first, and faster the longer no 429 comes."""
        calm = max(0.0, now - max(self._rate_set, self._paused_until))
        if self._near_limit:  # the next 429 will cost a pause, and teach little
            calm /= 1 + 5 * min(3.0, self._pause())
            return min(self._most, self._rate * (1 + 0.004 * calm + (calm / 20) ** 4))
        return min(self._most, self._rate * (1 + 0.02 * calm + (calm / 12) ** 4))

    def correct(self, tokens: int) -> None:
        """A request used this many more tokens than it was admitted with."""
        self._next_token += tokens * self._token_gap

    def pause(self, now: float, seconds: float) -> None:
        self._paused_until = max(self._paused_until, now + seconds)

    def paused_for(self, now: float) -> float:
        return max(0.0, self._paused_until - now)

    def limited(self, now: float, sent_at: float) -> None:
        """The request that was admitted at `sent_at` got a 429."""
        if self._span_start is not None and sent_at < self._span_start:
            return
        later = len(self._recent) - bisect_left(self._recent, sent_at)  # their fate is not known yet
        taken = self._taken - later
        if self._span_start is None:
            self._span_start, self._taken = sent_at, later
        elif sent_at - self._span_start >= SHORTEST_SPAN and taken >= FEWEST_TAKEN:
            self._adjust(now, taken, sent_at - self._span_start)
            self._span_start, self._taken = sent_at, later
        self._taken -= 1

    def _adjust(self, now: float, taken: int, span: float) -> None:
        refused, sustained = self.rate(now), taken / span
        if self._ignored:
            self._ignored -= 1
        elif refused < 0.7 * self._best or sustained < 0.3 * self._best:
            # Going slower has not helped: the 429s have another cause, or the limit has moved. Start over, later.
            self._rate, self._best, self._safe = math.inf, 0.0, 0.0
            self._ignored, self._misled = self._misled, min(2 * self._misled + 2, 60)
        else:
            # A pause fills the server's allowance, which flatters a short span, but hardly a long one.
            shown = taken / (span - self._pause()) if span > 4 * self._pause() else sustained
            self._best, self._safe = max(self._best, sustained), max(0.95 * self._safe, shown)
            self._rate = min(0.98 * refused, math.sqrt(self._safe * min(refused, 1.5 * self._safe)))
            self._rate_set, self._near_limit = now, self._safe > 0.75 * refused

    def _pause(self) -> float:
        """How long the server made us wait after the rate was last set."""
        return max(0.0, self._paused_until - self._rate_set)
