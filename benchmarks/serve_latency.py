"""What `moot serve` adds to the model's own time, one request at a time, with every call new and stored.

python -m benchmarks.serve_latency
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

from benchmarks.harness import MOOT, made_up_rows, scripted_server

WARM_UP = 30


def milliseconds(url, bodies):
    address = urlsplit(url)
    connection, taken = HTTPConnection(address.netloc), []
    for body in bodies:
        sent, started = json.dumps(body).encode(), time.perf_counter()
        connection.request("POST", address.path, sent, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        text = reply.read()
        taken.append(1000 * (time.perf_counter() - started))
        if reply.status != 200:
            raise RuntimeError(text)
    return taken


def cpu_milliseconds(process):
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e6


def openrlhf(rows):
    return {"query": [f"{rows[0]['prompt']} {rows[0]['response']}"], "prompts": [rows[0]["prompt"]]}


def group(rows):
    return {"prompt": rows[0]["prompt"], "responses": [row["response"] for row in rows]}


def main(requests):
    with scripted_server() as model, tempfile.TemporaryDirectory() as folder:
        chat = [{"model": "m", "messages": [{"role": "user", "content": row["response"]}]} for row in made_up_rows(300)]
        own = median(milliseconds(f"{model}/chat/completions", chat))
        print(f"The model's own time: {own:.2f} ms, counted off once for each request.\n")
        print("| Request | Calls | Median ms added | 95th percentile | Service CPU ms |\n" + "| --- " * 5 + "|")
        command = [*MOOT, "serve", "--port", "0", "--model", "scripted", "--base-url", model]
        with subprocess.Popen(
            command, cwd=folder, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
        ) as service:
            try:
                url = re.search(r"http://[\d.:]+", service.stderr.readline())[0]
                cases = [("/get_reward", openrlhf, 1, 1), ("/rank", group, 2, 1), ("/rank", group, 8, 28)]
                for path, body, size, calls in cases:
                    count = max(requests // calls, 20)
                    rows = list(made_up_rows(size * (WARM_UP + count), seed=size))
                    bodies = [body(rows[at : at + size]) for at in range(0, len(rows), size)]
                    milliseconds(url + path, bodies[:WARM_UP])
                    before, taken = cpu_milliseconds(service), milliseconds(url + path, bodies[WARM_UP:])
                    cpu, slow = (cpu_milliseconds(service) - before) / count, quantiles(taken, n=20)[-1]
                    print(f"| {path}, G={size} | {calls} | {median(taken) - own:.1f} | {slow - own:.1f} | {cpu:.1f} |")
            finally:
                service.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=600)
    main(parser.parse_args().requests)
