import os
import signal
from itertools import count
from threading import Thread

import pytest

from tests.rows import rows
from tests.scripted_server import prompt_of
from tests.services import RayCluster

pytestmark = pytest.mark.parametrize("db", ["postgres"], indirect=True)


@pytest.fixture(scope="module")
def cluster():
    pytest.importorskip("ray")
    with RayCluster() as started:
        yield started


def test_workers_give_one_processs_rows_through_a_killed_worker_and_a_database_crash(
    court, server, db, cluster, postgres
):
    data, options = rows(150) + rows(50), {"gold": rows(9, 500, label="good") + rows(9, 600, label="bad")}
    options |= {"exemplars": rows(5, 700), "concurrency": 8, "method": "debate"}
    alone = court.label(data, **options)
    calls, arrivals, restart = len(server.requests), count(), Thread(target=postgres.crash_and_restart)

    def sabotage(body):
        if (arrived := next(arrivals)) == 200:
            os.kill(cluster.worker_pids()[0], signal.SIGKILL)
        elif arrived == 450:
            restart.start()

    server.reply, server.latency, server.most_in_flight = sabotage, 0.02, 0
    spread = court.label(data, ray=cluster.address, fresh=True, **options)
    restart.join()
    assert spread.equals(alone) and spread.attrs["calibration"] == alone.attrs["calibration"]
    assert 0 <= len(server.requests) - 2 * calls < 30
    assert server.most_in_flight <= 8
    assert court.replay(spread.attrs["run"])["difference"] is None


def test_a_budget_holds_across_workers_and_one_process_can_finish_the_run(court, server, db, cluster):
    groups = [{"prompt": f"Question {n}?", "responses": ["one", "two", "three"]} for n in range(80)]
    stopped = court.rank(groups, ray=cluster.address, max_calls=100).attrs
    assert (stopped["status"], stopped["usage"]["calls"], len(server.requests)) == ("stopped", 100, 100)
    finished = court.rank(groups)
    assert finished.attrs["run"] == stopped["run"] and finished.reward.notna().all()
    assert len(set(map(prompt_of, server.requests))) == len(server.requests) == 240
