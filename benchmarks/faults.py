"""A debate over 10,000 rows through a failing server, killed three times: python -m benchmarks.faults"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from sqlalchemy import select

from benchmarks.harness import MOOT, made_up_rows, write_jsonl
from mootcourt.records import content_hash
from mootcourt.storage.store import Store
from mootcourt.storage.tables import calls
from tests.scripted_server import ScriptedServer, chaos, prompt_of


def true_verdict(number):
    return "good" if number % 3 else "bad"


def name_of(messages):
    """One name for a request as it is stored, as it is sent, and as it is repaired."""
    return content_hash([messages[0]["content"].partition("\n\nReply with one JSON")[0], messages[1]["content"]])


class Witness:
    """The server's side of the story."""

    def __init__(self):
        self.fail, self.stored, self.asked_again = chaos(), set(), 0

    def __call__(self, body):
        self.asked_again += name_of(body["messages"]) in self.stored
        number = int(re.search(r"Row (\d+):", prompt_of(body))[1])
        return self.fail(body) or {"verdict": true_verdict(number)}


def stored_calls(folder):
    store = Store(folder / "moot.db")
    try:
        return store.read(select(calls.c.key, calls.c.outcome, calls.c.messages, calls.c.tokens))
    finally:
        store.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    count, witness = parser.parse_args().rows, Witness()
    with tempfile.TemporaryDirectory() as name, ScriptedServer(witness, keep=False) as server:
        folder = Path(name)
        rows = (row | {"prompt": f"Row {n}: {row['prompt']}"} for n, row in enumerate(made_up_rows(count, words=20)))
        write_jsonl(folder / "rows.jsonl", rows)
        command = [*MOOT, "label", "rows.jsonl", "--out", "out.jsonl", "--model", "m", "--base-url", server.url]
        command += ["--method", "debate", "--concurrency", "128", "--json"]
        for kill_at in (count, 2 * count, 3 * count, None, None):
            with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
                while kill_at and job.poll() is None and server.statuses[200] < kill_at:
                    time.sleep(0.01)
                if kill_at:
                    job.kill()
                printed = job.stdout.read()
            stored = stored_calls(folder)
            witness.stored = {name_of(call.messages) for call in stored if call.outcome == "usable"}
            ending = "killed" if kill_at else f"ended with {json.loads(printed)['failed']} failed rows"
            print(f"{ending}; {len(witness.stored):,} usable calls are stored", flush=True)
            if job.returncode == 0:
                break
        verdicts = [json.loads(line)["moot_verdict"] for line in (folder / "out.jsonl").read_text().splitlines()]
    outcomes = Counter(verdict and verdict == true_verdict(number) for number, verdict in enumerate(verdicts))
    print(f"the server's answers: {dict(server.statuses)}")
    print(f"rows with the server's verdict {outcomes[True]:,}, another {outcomes[False]}, none {outcomes[None]}")
    print(f"stored calls asked for again: {witness.asked_again}")
    print(f"replies lost in flight to the kills: {server.statuses[200] - sum(call.tokens > 0 for call in stored)}")


if __name__ == "__main__":
    main()
