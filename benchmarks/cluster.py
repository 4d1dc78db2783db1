"""Two Ray workers, PostgreSQL and two scripted servers on loopback: the same output as one process, whatever is killed.

python -m benchmarks.cluster
"""

import json
import os
import signal
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import text

from benchmarks.harness import MOOT, cost_of, made_up_rows, scripted_server, server_stats, write_jsonl
from mootcourt.storage.store import Store
from tests.services import RAY_ON_LOOPBACK, PostgresServer, RayCluster

ROWS = 3000


def output(folder):
    rows = map(json.loads, Path(folder, "out.jsonl").read_text().splitlines())
    return [{column: value for column, value in row.items() if column != "moot_run"} for row in rows]


def main(folder, postgres, cluster, urls):
    def requests():
        return [server_stats(url)["requests"] for url in urls]

    def job(name, rows, *options):
        model = ["--model", "scripted", "--base-url", ",".join(urls), "--concurrency", "64"]
        method = ["--method", "debate"] if name == "label" else []
        return [*MOOT, name, rows, "--out", "out.jsonl", *model, *method, "--db", postgres.new_database(), *options]

    def spread(command, expected, what, sabotage=None):
        before = sum(requests())
        with subprocess.Popen([*command, "--ray", cluster.address], cwd=folder, stdout=subprocess.DEVNULL) as driver:
            while sabotage and sum(requests()) - before < ROWS * 2:
                time.sleep(0.05)
            if sabotage:
                sabotage(driver)
        if driver.returncode == -signal.SIGKILL:
            cost_of([*command, "--ray", cluster.address], folder)
        else:
            assert driver.returncode == 0
        print(f"{what}: same output: {output(folder) == expected}; {sum(requests()) - before:,} calls")
        Path(folder, "out.jsonl").unlink()

    def alone(command):
        before, cost = sum(requests()), cost_of(command, folder)
        expected = output(folder)
        Path(folder, "out.jsonl").unlink()
        print(f"{command[3]} in one process: {sum(requests()) - before:,} calls, {cost.cpu_seconds:.1f} CPU s")
        return expected

    rows = write_jsonl(Path(folder, "rows.jsonl"), made_up_rows(ROWS))
    expected = alone(command := job("label", rows))
    (size,) = Store(command[-1]).read(text("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"))[0]
    print(f"PostgreSQL holds {size / ROWS:,.0f} bytes a row; the file has {rows.stat().st_size / ROWS:,.0f}")
    accidents = {
        "on Ray": None,
        "a worker killed": lambda driver: os.kill(cluster.worker_pids()[0], signal.SIGKILL),
        "the driver killed, and run again": lambda driver: driver.kill(),
        "PostgreSQL crashed and restarted": lambda driver: postgres.crash_and_restart(),
    }
    for what, sabotage in accidents.items():
        spread(job("label", rows), expected, what, sabotage)
    prompts = write_jsonl(Path(folder, "prompts.jsonl"), ({"prompt": row["prompt"]} for row in made_up_rows(200)))
    groups = ({"group": at // 4, **row, "prompt": f"Question {at // 4}?"} for at, row in enumerate(made_up_rows(800)))
    for name, data in (("rank", write_jsonl(Path(folder, "groups.jsonl"), groups)), ("pairs", prompts)):
        spread(job(name, data), alone(job(name, data)), "on Ray")
    print(f"Requests to each server: {requests()}")


if __name__ == "__main__":
    os.environ.update(RAY_ON_LOOPBACK)
    with (
        TemporaryDirectory() as folder,
        PostgresServer() as postgres,
        RayCluster() as cluster,
        scripted_server("--latency", 0.02) as first,
        scripted_server("--latency", 0.02) as second,
    ):
        main(folder, postgres, cluster, [first, second])
