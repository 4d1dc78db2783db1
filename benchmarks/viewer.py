"""How long the viewer's pages and `moot prompts log` take on a large database.

    python -m benchmarks.viewer [--rows 100000] [--keep FOLDER]

The real jobs make one run of every kind against the scripted server. A real debate over 250 rows is then copied, with
other texts and keys, until it has `--rows` rows and four times as many calls.
"""

import argparse
import json
import random
import statistics
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from sqlalchemy import select, update

from benchmarks.harness import MOOT, cost_of, made_up_rows
from mootcourt import Court
from mootcourt.records import Case
from mootcourt.storage import tables
from mootcourt.storage.browse import RowQuery
from mootcourt.storage.history import add_version, resolve_version
from mootcourt.storage.inputs import store_rows
from mootcourt.storage.reviews import Review, save_reviews
from mootcourt.storage.store import Store
from mootcourt.web.run_view import RunView
from tests.scripted_server import ScriptedServer
from tests.web import world

SEED_ROWS, VERSIONS, REVIEWS, TRIES = 250, 300, 1000, 5
PAGE_TARGET_MS, LOG_TARGET_SECONDS = 300, 1.0

PAGES = (
    "/",
    "/runs/{large}",
    "/runs/{large}/settings",
    "/runs/{large}/rows",
    "/runs/{large}/rows?show=wrong&sort=-score",
    "/runs/{large}/rows?show=failed",
    "/runs/{large}/rows?show=unsure&sort=verdict&page=100",
    "/runs/{large}/rows?sort=score&page={last_page}",
    "/runs/{large}/rows?search=toe",
    "/runs/{large}/rows?search=nowhere+at+all",
    "/runs/{large}/rows?search=text&sort=score",
    "/runs/{large}/rows?search=e&sort=score",
    "/runs/{large}/row?row={rows}",
    "/runs/{large}/review",
    "/runs/{large}/review?queue=random",
    "/runs/{large}/rows?show=conflicts",
    "/runs/{large}/rows?among=half&said=bad&gold=good",
    "/reviews",
    "/reviews?run={large}&show=conflicts",
    "/judges",
    "/judge?name=helpdesk",
    "/version?ref=helpdesk",
    "/diff?old=helpdesk@1&new=helpdesk",
    "/diff?old=helpfulness@1&new=helpfulness@2",
    "/runs/{optimize}",
    "/runs/{optimize}/rounds",
    "/runs/{evaluate}",
    "/runs/{rank}",
    "/runs/{rank}/groups",
)


def build(db, size):
    runs = world.fill(db)
    chance = random.Random(0)
    rows = [{**row, "label": chance.choice(["good", "bad"])} for row in made_up_rows(size)]
    with (
        ScriptedServer(world.reply, keep=False) as server,
        Court(db, quiet=True, model="scripted", base_url=server.url) as court,
    ):
        large = court.perform("label", rows[:SEED_ROWS], method="debate")["run"]
    store = Store(db)
    cases = [Case(**row) for row in rows]
    _grow(store, large, cases, chance)
    _judge_again(store, large)
    version = resolve_version(store, "helpdesk")
    for number in range(VERSIONS):
        edit = {"action": "add", "old": None, "new": f"Rule {number}: {rows[number]['prompt']}"}
        changed = replace(version, rules=(*version.rules[-9:], edit["new"]))
        accepted = number % 5 == 0
        added = add_version(store, changed, {"reason": "added", "edit": edit}, parent=version.ref, accepted=accepted)
        version = added if accepted else version
    for position in RunView(store, large).rows("data").positions(RowQuery(sort="unsure"), 0, REVIEWS):
        for reviewer in ("ann", "bo")[: 1 + (position % 5 == 0)]:
            labelled = replace(cases[position], label=chance.choice(["good", "bad"]))
            save_reviews(store, [Review(labelled, reviewer, "helpfulness", chance.choice(["random", "unsure"]), large)])
    half = {"name": "half", "part": "data", "positions": list(range(0, size, 2))}
    store.upsert({tables.entries: [{"run_id": large, "kind": "row list", "step": 0, "body": half}]})
    store.close()
    return {**runs, "large": large, "rows": size, "last_page": size // 50}


def _grow(store, run_id, cases, chance):
    calls, results = (
        [row._asdict() for row in store.read(select(table).where(table.c.run_id == run_id))]
        for table in (tables.calls, tables.results)
    )
    store.upsert({tables.parts: [store_rows(store, cases).as_part(run_id, "data", "helpfulness@1")]})
    for start in range(SEED_ROWS, len(cases), SEED_ROWS):
        more_calls = [{**call, "id": f"{start:08}{call['id']}", "key": f"{call['key']}{start}"} for call in calls]
        more_results = []
        for position, case in enumerate(cases[start : start + SEED_ROWS], start):
            result, score = results[position - start], chance.betavariate(0.4, 0.4)
            decided = {"score": score, "decision": "good" if score > 0.5 else "bad"}
            answers = [{**answer, "key": f"{answer['key']}{start}"} for answer in result["verdict"]["answers"]]
            verdict = {**result["verdict"], **decided, "answers": answers}
            more_results.append({**result, **decided, "position": position, "gold": case.label, "verdict": verdict})
        store.upsert({tables.calls: more_calls, tables.results: more_results})


def _judge_again(store, run_id):
    """A second version's verdicts on the same rows, for the largest diff that the database could hold."""
    first = resolve_version(store, "helpfulness@1")
    second = add_version(store, replace(first, rules=first.rules[1:]), {"reason": "dropped"}, parent=first.ref)
    store.upsert({tables.parts: [RunView(store, run_id).parts["data"].as_part(run_id, "again", second.ref)]})
    results = tables.results
    with store.write() as connection:
        for page in connection.execute(
            select(results).where(results.c.run_id == run_id, results.c.part == "data")
        ).partitions(1000):
            connection.execute(results.insert(), [{**row._asdict(), "part": "again"} for row in page])
        flipping = (results.c.run_id == run_id, results.c.part == "again", results.c.position % 20 == 0)
        connection.execute(update(results).where(*flipping).values(decision="bad"))


def measure(folder, runs):
    command = [*MOOT, "ui", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            url = next(word for word in viewer.stdout.readline().split() if word.startswith("http"))
            print(f"{'median ms':>10} {'first ms':>9} {'CPU ms':>7}  page (target: {PAGE_TARGET_MS} ms)")
            for page in PAGES:
                before = _cpu_seconds(viewer.pid)
                times = [_milliseconds(url + page.format(**runs)) for _ in range(TRIES)]
                cpu = 1000 * (_cpu_seconds(viewer.pid) - before) / TRIES
                print(f"{statistics.median(times):10.0f} {times[0]:9.0f} {cpu:7.0f}  {page}")
        finally:
            viewer.terminate()
    log = min((cost_of([*MOOT, "prompts", "log", "helpdesk"], folder) for _ in range(3)), key=lambda cost: cost.seconds)
    print(f"moot prompts log: {log.seconds:.2f} s, {log.cpu_seconds:.2f} s of CPU (target: {LOG_TARGET_SECONDS} s)")


def _milliseconds(url):
    started = time.perf_counter()
    with urlopen(url) as response:
        response.read()
    return 1000 * (time.perf_counter() - started)


def _cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / 100


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Keep the database here, and use it again.")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        built = folder / "runs.json"
        if not built.exists():
            built.write_text(json.dumps(build(folder / "moot.db", options.rows)))
        print(f"{(folder / 'moot.db').stat().st_size / 1e6:,.0f} MB")
        measure(folder, json.loads(built.read_text()))


if __name__ == "__main__":
    main()
