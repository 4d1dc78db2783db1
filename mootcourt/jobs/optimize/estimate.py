"""`moot optimize --dry-run`: the range of calls and cost, from the sizes that the search would have."""

from collections.abc import Mapping
from typing import TypedDict

from mootcourt.agents.adversarial.sizes import Price, Sizes
from mootcourt.jobs.estimate import Estimate, Totals, caveats
from mootcourt.records import Reply
from mootcourt.runtime.plan import MAIN_MODEL, PinnedModel, Plan
from mootcourt.specs.optimize import TUNING_ROLES, OptimizeSpec
from mootcourt.storage.paid import cost_of, habits_of
from mootcourt.storage.store import Store


class SearchEstimate(TypedDict):
    rows: int
    splits: dict[str, int]
    rounds: int
    estimate: Estimate


def estimate(store: Store, plan: Plan[OptimizeSpec], models: Mapping[str, PinnedModel]) -> SearchEstimate:
    """The fewest calls are those of a run that keeps its start, and finds nothing to learn in its first round."""
    spec, splits = plan.spec, {name: list(plan.inputs.get(name, ())) for name in ("train", "validation", "test")}
    used = {models[spec.role_model.get(role, MAIN_MODEL)] for role in ("judge", *TUNING_ROLES)}
    habits = {model.identity: habits_of(store, model.name, model.identity) for model in used}
    reasoning = {identity: each.reasoning_tokens for identity, each in habits.items() if each}
    unpriced = sum(model.cost(Reply("")) is None for model in used)

    def totals(price: Price) -> Totals:
        return {
            "calls": price.calls,
            "input_tokens": round(price.input_tokens),
            "output_tokens": round(price.output_tokens),
            "reasoning_tokens": round(price.reasoning_tokens),
            **cost_of(len(used), price.dollars, unpriced),
        }

    sizes = Sizes.of(spec, models, [*splits["train"], *splits["validation"]], reasoning)(len(splits["validation"]))
    one_pass, rival = sizes.verdict * len(splits["test"]), "incumbent" in plan.prompts
    rounds = spec.rounds
    while rounds > 1 and sizes.spare_verdicts(sizes.search(rounds) + one_pass * 2, spec.max_calls, spec.max_cost) < 0:
        rounds -= 1
    most = sizes.search(rounds) + one_pass * (2 + rival)
    fewest = sizes.writing * (sizes.shards + sizes.drafts) + sizes.verdict * sizes.validation + one_pass * (1 + rival)
    return {
        "rows": sum(map(len, splits.values())),
        "splits": {name: len(rows) for name, rows in splits.items()},
        "rounds": rounds,
        "estimate": {**totals(most), "fewest": totals(fewest), **caveats(used, habits)},
    }
