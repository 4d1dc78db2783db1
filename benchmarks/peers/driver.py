"""What both peers are given: `python -m benchmarks.peers.NAME ROWS.jsonl URL CASES_IN_FLIGHT INSTRUCTIONS`."""

import asyncio
import json
import sys
from pathlib import Path

ROWS, URL, CASES_IN_FLIGHT, INSTRUCTIONS = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4]


async def label_all(debate):
    """A fixed pool of workers, which is cheaper than a task for every row."""
    rows = [json.loads(line) for line in ROWS.read_text().splitlines()]
    queue = enumerate(rows)

    async def work():
        for position, row in queue:
            row["verdict"] = await debate(position, row["prompt"], row["response"])

    await asyncio.gather(*(work() for _ in range(CASES_IN_FLIGHT)))
    assert {row["verdict"] for row in rows} <= {"good", "bad"}
    Path("out.jsonl").write_text("\n".join(map(json.dumps, rows)))
