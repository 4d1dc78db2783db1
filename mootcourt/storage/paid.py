"""What a run has paid for. A total of which a part is unknown is never given as the total."""

from typing import NotRequired, TypedDict

from sqlalchemy import func, select

from mootcourt.storage.store import Store
from mootcourt.storage.tables import calls, reuses, runs


class Cost(TypedDict):
    cost: float | None  # in dollars; None unless every call's is known
    cost_at_least: NotRequired[float]  # where some are known


class Paid(Cost):
    list_prices: NotRequired[bool]
    calls: int
    reused: int
    tokens: int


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
