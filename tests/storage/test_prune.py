from pathlib import Path

from sqlalchemy import select

from mootcourt.integrations.trl import judge_reward
from mootcourt.storage.tables import calls
from tests.ranked import replies


def stored_calls(court):
    return len(court.aio.workspace.store.read(select(calls.c.id)))


def train(steps, **options):
    reward = judge_reward(reward="binary", **options)
    for step in range(steps):
        reward(prompts=[f"Step {step}."] * 20, completions=replies(*range(20)))
    reward.close()


def test_pruning_spares_recent_calls_and_all_that_a_replay_needs(db, court, moot):
    train(3)
    reusing = court.rank([{"prompt": "Step 0.", "responses": replies(0, 1, 99)}], reward="binary").attrs["run"]
    assert moot("db", "prune", "--older-than", 1, "--json")["calls"] == 0
    assert moot("db", "prune", "--keep-calls", 20, "--dry-run", "--json")["calls"] == 38
    assert stored_calls(court) == 61
    assert moot("db", "prune", "--older-than", 0, "--shrink", "--json")["calls"] == 58
    assert stored_calls(court) == 3 and court.replay(reusing)["difference"] is None


def test_keep_calls_bounds_a_long_run(court, server):
    train(11, keep_calls=20)
    assert (len(server.requests), stored_calls(court), court.runs.show("latest")["paid"]["calls"]) == (220, 40, 220)


def test_pruning_needs_a_limit_and_a_database(moot):
    assert "--older-than" in moot("db", "prune", status=2)
    assert "no database" in moot("db", "prune", "--keep-calls", 1, status=2) and not Path("moot.db").exists()


def test_a_trainers_groups_are_pruned_with_its_calls(db, court, moot):
    train(11, keep_calls=2)
    assert list(court.runs.rewards("latest").row.unique()) == [9, 10, 11]
    moot("db", "prune", "--older-than", 1)
    moot("db", "prune", "--keep-calls", 2)
    assert list(court.runs.rewards("latest").row.unique()) == [10, 11]
