"""How much of a server's rate limit a job uses with no tuning: python -m benchmarks.rate_limit"""

import argparse
import math
import tempfile
import time
from pathlib import Path

from benchmarks.harness import MOOT, cost_of, made_up_rows, write_jsonl
from mootcourt.models.pace import Pace
from tests.models.providers import bucket, fixed_window, simulate, sliding_window
from tests.scripted_server import ScriptedServer

RATE = 40
LIMITERS = [
    (bucket, 0.1),
    (bucket, 1),
    (fixed_window, 1),
    (fixed_window, 60),
    (sliding_window, 1),
    (sliding_window, 60),
]
RETRY_AFTER = {"none": None, "rounded up": math.ceil, "2 s or more": lambda wait: max(2, wait)}


def over_http(seconds, retry_after):
    """`moot label` against a bucket of one second. The requests that the full bucket lets through are not counted."""
    times = []
    limits = {"rate": RATE, "retry_after": retry_after, "keep": False}
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedServer(lambda body: times.append(time.monotonic()), 0.1, **limits) as server,
    ):
        write_jsonl(Path(folder, "rows.jsonl"), made_up_rows(RATE * seconds // 4))
        model = ["--model", "m", "--base-url", server.url]
        cost_of([*MOOT, "label", "rows.jsonl", "--out", "out.jsonl", "--method", "debate", *model], folder)
    return (len(times) - RATE) / (times[-1] - times[0]) / RATE, server.statuses[429] / server.statuses.total()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="of each job over HTTP")
    seconds = parser.parse_args().seconds
    for retry_after in (None, 1):
        used, refused = over_http(seconds, retry_after)
        print(
            f"HTTP, Retry-After {retry_after}: {used:.1%} of the limit; {refused:.1%} of requests refused", flush=True
        )
    print(f"Simulated, share of the limit in the first minute / in five. Retry-After: {', '.join(RETRY_AFTER)}")
    for limiter, size in LIMITERS:
        cells = (
            " / ".join(
                f"{simulate(Pace(), limiter(RATE, size), span, retry_after=header)[0] / RATE:4.0%}"
                for span in (60, 300)
            )
            for header in RETRY_AFTER.values()
        )
        print(f"{limiter.__name__:15}{size:4} s ", *cells, sep="   ")


if __name__ == "__main__":
    main()
