"""Debate a file, kill -9 halfway, and run the same command twice more: `python -m benchmarks.interrupted FILE`."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import MOOT, cost_of, scripted_server, server_stats

data = Path(sys.argv[1]).absolute()
rows = len(data.read_text().splitlines())
with scripted_server("--latency", 0.05) as url, TemporaryDirectory() as folder:
    command = [*MOOT, "label", data, "--out", "out.jsonl", "--judge", "greetings", "--model", "m", "--base-url", url]
    command += ["--method", "debate"]
    with subprocess.Popen(command, cwd=folder) as job:
        while job.poll() is None and server_stats(url)["requests"] < 2 * rows:
            time.sleep(0.02)
        job.kill()
    time.sleep(0.5)
    counts = [server_stats(url)["requests"]]
    for options in ([], [], ["--fresh"]):
        cost_of([*command, *options], folder)
        counts.append(server_stats(url)["requests"])
    killed, finished, again, fresh = counts
    written = len(Path(folder, "out.jsonl").read_text().splitlines())
print(f"{written:,} of {rows:,} rows need {fresh - again:,} calls. Killed after {killed:,}.")
print(f"The second run repeated {finished - (fresh - again)}, and the third made {again - finished}.")
