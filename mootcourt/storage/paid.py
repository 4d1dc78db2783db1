"""What a run has paid for. A total of which a part is unknown is never given as the total."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple, NotRequired, TypedDict

from sqlalchemy import func, select

from mootcourt.storage.store import Store
from mootcourt.storage.tables import calls, reuses, runs

RECENT_RUNS, RECENT_CALLS = 200, 300
FEWEST_CHARACTERS_A_TOKEN = 2


class Cost(TypedDict):
    cost: float | None  # in dollars; None unless every call's is known
    cost_at_least: NotRequired[float]  # where some are known


class Paid(Cost):
    list_prices: NotRequired[bool]
    calls: int
    reused: int
    tokens: int


class Habits(NamedTuple):
    """What a model writes in a mean call."""

    output_tokens: dict[str, float]  # by role, with its reasoning
    reasoning_tokens: float


def cost_of(paid_calls: int, known_cost: float, unknown_costs: int) -> Cost:
    if paid_calls == unknown_costs:
        return {"cost": None}
    return {"cost": None, "cost_at_least": known_cost} if unknown_costs else {"cost": known_cost}


def total_paid(store: Store, run_id: str) -> Paid:
    """Over all the times that the run was resumed. `reused` counts the replies that other runs paid for."""
    totals = select(func.count(), func.sum(calls.c.tokens), func.sum(calls.c.cost), func.count(calls.c.cost))
    # Some servers count no tokens. The first test alone is answered from the index.
    answered = (calls.c.tokens > 0) | ((calls.c.model != "") & calls.c.reply.is_not(None))
    count, tokens, cost, priced = store.read(totals.where(calls.c.run_id == run_id, answered))[0]
    reused = store.read(select(func.count()).where(reuses.c.run_id == run_id))[0][0]
    paid: Paid = {"calls": count, "reused": reused, "tokens": tokens or 0, **cost_of(count, cost, count - priced)}
    for used, models in store.read(select(runs.c.progress, runs.c.models).where(runs.c.id == run_id)):
        if used.get("calls", 0) > count:  # some have been pruned
            tokens = used["input_tokens"] + used["output_tokens"]
            paid = {"calls": used["calls"], "reused": reused, "tokens": tokens, "cost": used["cost"]}
            if "cost_at_least" in used:
                paid["cost_at_least"] = used["cost_at_least"]
        if any(model.get("list_priced") for model in models.values()):
            paid["list_prices"] = True
    return paid


def habits_of(store: Store, name: str, identity: str) -> Habits | None:
    """From the latest calls to this very model, with the same settings. None if no such call has counted tokens."""
    outputs, reasoning = defaultdict[str, list[int]](list), list[int]()
    for run in store.read(select(runs.c.id, runs.c.models).order_by(runs.c.started.desc()).limit(RECENT_RUNS)):
        if len(reasoning) >= RECENT_CALLS or all(model["identity"] != identity for model in run.models.values()):
            continue
        counted = select(calls.c.role, calls.c.reply).where(calls.c.run_id == run.id, calls.c.tokens > 0)
        # Ordered by key, which is a hash, and not by tokens, as the index would have them.
        for role, reply in store.read(counted.where(calls.c.model == name).order_by(calls.c.key).limit(RECENT_CALLS)):
            outputs[role].append(reply["output_tokens"])
            unseen = reply["output_tokens"] - len(reply["text"]) // FEWEST_CHARACTERS_A_TOKEN
            reasoning.append(reply.get("reasoning_tokens") or max(0, unseen))
    return Habits({role: fmean(each) for role, each in outputs.items()}, fmean(reasoning)) if reasoning else None
