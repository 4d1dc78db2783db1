"""`moot optimize --dry-run`: the range of calls and cost, from the sizes that the search would have."""

from collections.abc import Mapping

from mootcourt.agents.adversarial.sizes import Price, Sizes
from mootcourt.readouts.optimize import Amounts, SearchEstimate
from mootcourt.runtime.plan import PinnedModel, Plan
from mootcourt.specs.optimize import OptimizeSpec


def estimate(plan: Plan[OptimizeSpec], models: Mapping[str, PinnedModel]) -> SearchEstimate:
    """The fewest calls are those of a run that keeps its start, and finds nothing to learn in its first round."""
    spec, splits = plan.spec, {name: list(plan.inputs.get(name, ())) for name in ("train", "validation", "test")}
    sizes = Sizes.of(spec, models, [*splits["train"], *splits["validation"]])(len(splits["validation"]))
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
        "estimate": {**_amounts(most), "fewest": _amounts(fewest)},
    }


def _amounts(price: Price) -> Amounts:
    tokens = round(price.input_tokens), round(price.output_tokens)
    return {"calls": price.calls, "input_tokens": tokens[0], "output_tokens": tokens[1], "cost": price.dollars or None}
