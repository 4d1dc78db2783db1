"""The client's speed beside DSPy and textbook LangGraph, against the scripted server on loopback.

python -m venv peers && peers/bin/pip install dspy langgraph langchain-openai langgraph-checkpoint-sqlite
python -m benchmarks.speed --peers peers/bin/python
"""

import argparse
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from benchmarks.harness import MOOT, cost_of, made_up_rows, scripted_server, server_stats, write_jsonl
from mootcourt.data.write import write_rows
from mootcourt.prompts.judges import BUILTIN_JUDGES
from tests.scripted_server import ScriptedServer, prompt_of

CALLS_PER_CASE = {"debate": (4, 4), "single": (1, 1), "auto": (1, 4)}  # the fewest and the most
TIMED_CALLS = 8000
FEW_CASES = 8
JUDGE = BUILTIN_JUDGES["helpfulness"]
INSTRUCTIONS = "\n".join([JUDGE.task, *JUDGE.rules])


def label(rows, url, concurrency=64, method="debate"):
    model = ["--model", "scripted", "--base-url", url, "--concurrency", concurrency]
    return [*MOOT, "label", rows, "--out", "out" + Path(rows).suffix, "--method", method, *model]


def clients(arguments, method="debate"):
    def peer(name, *more):
        module = f"benchmarks.peers.with_{name}"
        return lambda rows, url, width: [arguments.peers, "-m", module, rows, url, width, INSTRUCTIONS, *more]

    others = {
        "debate": {"DSPy": peer("dspy"), "DSPy, lean": peer("dspy", "lean"), "LangGraph": peer("langgraph")},
        "single": {"DSPy": peer("dspy", "single"), "DSPy, lean": peer("dspy", "single", "lean")},
        "auto": {},
    }[method]
    wanted = {name: each for name, each in others.items() if arguments.peers and name not in arguments.skip}
    return {"mootcourt": partial(label, method=method), **wanted}


def label_new_rows(client, url, cases, width, method="debate"):
    """The cost of one job from nothing, and its calls."""
    with TemporaryDirectory() as folder:
        before = server_stats(url)
        cost = cost_of(client(write_jsonl(Path(folder, "rows.jsonl"), made_up_rows(cases)), url, width), folder)
        calls = server_stats(url)["requests"] - before["requests"]
    fewest, most = CALLS_PER_CASE[method]
    assert cases * fewest <= calls <= cases * most, calls
    return cost, calls


def call_and_start_up(client, url, method):
    """Start-up is a job of a few rows. The cost of a call is what a large job adds to that."""
    sizes = (FEW_CASES, FEW_CASES + TIMED_CALLS // round(mean(CALLS_PER_CASE[method])))
    (few, few_calls), (many, many_calls) = (label_new_rows(client, url, cases, 64, method) for cases in sizes)
    return (many.cpu_seconds - few.cpu_seconds) / (many_calls - few_calls), few.seconds, few.cpu_seconds


def cpu(arguments):
    with scripted_server() as url:
        for method in arguments.method or CALLS_PER_CASE:
            measured = defaultdict(list)
            for name, client in list(clients(arguments, method).items()) * arguments.repeats:
                measured[name].append(call_and_start_up(client, url, method))
            ours = median(call for call, *_ in measured["mootcourt"])
            for name, repeats in measured.items():
                call, seconds, cpu_seconds = map(median, zip(*repeats, strict=True))
                print(
                    f"{method}, {name}: {call * 1000:.2f} ms CPU a stored call ({call / ours:.2f}x ours); "
                    f"start-up {seconds:.1f} s, {cpu_seconds:.1f} s of CPU",
                    flush=True,
                )


def sizes(arguments):
    for name, client in clients(arguments).items():
        with ScriptedServer() as server:
            label_new_rows(client, server.url, FEW_CASES, 64)
        print(f"{name}: {mean(len(prompt_of(body)) for body in server.requests):.0f} characters a prompt")


def throughput(arguments):
    """At 1 s a reply and 256 requests in flight, the ideal is 256 calls a second."""
    with scripted_server("--latency", 1) as url, scripted_server() as instant:
        for name, client in clients(arguments).items():
            # The peers limit cases, not requests. Their cases make 4 calls in 3 s, so 192 average 256 requests.
            width = 256 if name == "mootcourt" else 192
            start_up = label_new_rows(client, instant, FEW_CASES, width)[0].seconds
            cost, calls = label_new_rows(client, url, 3840, width)
            rate = calls / (cost.seconds - start_up)
            print(f"{name}: {rate:.0f} calls a second, {rate / 256:.0%} of the ideal")


def growth(arguments):
    with scripted_server() as url:
        for extension in ("jsonl", "csv", "parquet"):
            costs = []
            for count in (10_000, 100_000):
                with TemporaryDirectory() as folder:
                    write_rows(rows := Path(folder, f"rows.{extension}"), ["prompt", "response"], made_up_rows(count))
                    costs.append(cost_of(label(rows, url, 64, "single"), folder))
            small, large = costs
            print(
                f"{extension}, 10,000 to 100,000 rows: {small.cpu_seconds:.1f} to {large.cpu_seconds:.1f} CPU s, "
                f"{small.peak_megabytes:.0f} to {large.peak_megabytes:.0f} MB "
                f"({large.peak_megabytes / small.peak_megabytes:.2f}x)"
            )


def resume(arguments):
    """Whole commands, start-up included."""
    with scripted_server() as url, TemporaryDirectory() as folder:
        command = label(write_jsonl(Path(folder, "rows.jsonl"), made_up_rows(10_000)), url)
        live, again, replay = (cost_of(each, folder) for each in (command, command, [*MOOT, "replay", "latest"]))
        stored = Path(folder, "moot.db").stat().st_size
    print(f"10,000 debates live: {live.seconds:.1f} s; {stored / 10_000:.0f} bytes a row after two runs")
    for name, cost in (("again", again), ("replayed", replay)):
        print(f"{name}: {cost.seconds:.1f} s, {live.seconds / cost.seconds:.2f}x the speed")


def start(arguments):
    commands = {"moot --help": [*MOOT, "--help"], "import mootcourt": [sys.executable, "-c", "import mootcourt"]}
    with TemporaryDirectory() as folder:
        for name, command in commands.items():
            print(f"{name}: {median(cost_of(command, folder).seconds for _ in range(5)):.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sizes, cpu, throughput, growth, resume, start)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=lambda path: Path(path).absolute(), help="the Python that has the peers")
    parser.add_argument("--skip", action="append", default=[], help="a peer to leave out")
    parser.add_argument("--method", choices=CALLS_PER_CASE, action="append", help="for `cpu`; by default, each")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    for name in arguments.only or parts:
        parts[name](arguments)
