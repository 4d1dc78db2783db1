"""Rate limiters on a simulated clock, and a pool of workers that a Pace holds back."""

import heapq
import math
import random
from collections import deque


def bucket(rate, burst):
    """A token bucket that saves up `burst` seconds. Like each limiter, it gives the wait, or None to accept."""
    size = max(1, rate * burst)
    level, last = size, 0.0

    def ask(now):
        nonlocal level, last
        level, last = min(size, level + (now - last) * rate), now
        if level < 1:
            return (1 - level) / rate
        level -= 1
        return None

    return ask


def fixed_window(rate, seconds):
    window, used = 0, 0

    def ask(now):
        nonlocal window, used
        if now // seconds != window:
            window, used = now // seconds, 0
        used += 1
        return (window + 1) * seconds - now if used > rate * seconds else None

    return ask


def sliding_window(rate, seconds):
    taken = deque()

    def ask(now):
        while taken and taken[0] <= now - seconds:
            taken.popleft()
        if len(taken) >= rate * seconds:
            return taken[0] + seconds - now
        taken.append(now)
        return None

    return ask


def at_random(share, seed=0):
    generator = random.Random(seed)
    return lambda now: 0.1 if generator.random() < share else None


def simulate(pace, limiter, seconds, *, retry_after=None, latency=0.1, workers=32):
    """Requests taken a second, and the share refused. `retry_after` turns the limiter's wait into the header."""
    generator = random.Random(0)
    events = [(0.0, worker, None, None, 0) for worker in range(workers)]
    taken = refused = 0
    line, head_due = deque(), math.inf
    while (now := min(events[0][0] if events else math.inf, head_due)) < seconds:
        if now < head_due:
            _, worker, sent_at, wait, tries = heapq.heappop(events)
            if wait is None:
                line.append((worker, tries))
                head_due = min(head_due, now) if len(line) == 1 else head_due
                continue
            pace.limited(now, sent_at)
            if retry_after:
                pace.pause(now, retry_after(wait))
            heapq.heappush(
                events, (now + generator.uniform(0, min(10, 0.25 * 2**tries)), worker, None, None, tries + 1)
            )
        elif delay := pace.admit(now, 0):
            head_due = now + max(delay, 0.001)
        else:
            worker, tries = line.popleft()
            head_due = now + 0.0005 if line else math.inf
            if (wait := limiter(now)) is None:
                taken += 1
                heapq.heappush(events, (now + latency * generator.uniform(0.5, 1.5), worker, None, None, 0))
            else:
                refused += 1
                heapq.heappush(events, (now + 0.02, worker, now, wait, min(tries, 8)))
    return taken / seconds, refused / (taken + refused)
