"""Shared by the benchmarks: made-up rows, the scripted server as a process, and the cost of a command."""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parents[1]
MOOT = [sys.executable, "-m", "mootcourt"]


def made_up_rows(count, *, words=80, seed=0):
    generator = random.Random(seed)
    vocabulary = ["".join(generator.choices("etaoinshrdlu", k=generator.randint(2, 9))) for _ in range(5000)]
    for _ in range(count):
        prompt, response = (" ".join(generator.choices(vocabulary, k=size)) for size in (20, words))
        yield {"prompt": prompt + "?", "response": response + "."}


def write_jsonl(path, rows):
    with Path(path).open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


@contextmanager
def scripted_server(*options):
    """Yields its URL."""
    command = [sys.executable, "-m", "tests.scripted_server", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def server_stats(url):
    with urlopen(url.removesuffix("/v1") + "/stats") as response:
        return json.load(response)


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def cost_of(command, folder):
    """Runs the command in `folder`. It must succeed."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    log, started = Path(folder, "log.txt"), time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command[:5]} failed:\n{log.read_text()[-2000:]}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
