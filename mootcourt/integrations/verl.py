"""verl's `compute_score`: the judge's reward for one rollout. Group rewards are in `verl_groups`."""

from collections.abc import Mapping
from threading import Lock

from mootcourt.errors import InputError
from mootcourt.integrations.rollouts import BlockingRewards, column_for, group_of, shown_columns
from mootcourt.specs.rank import LONE_REWARDS

_FROM_VERL = ("reward_router_address", "reward_model_tokenizer")  # passed when its own reward model is on

_by_options: dict[str, BlockingRewards] = {}
_starting = Lock()


def compute_score(
    data_source: object,
    solution_str: str,
    ground_truth: object,
    extra_info: Mapping[str, object] | None = None,
    **options: object,
) -> dict[str, float]:
    """`options`, from `reward_kwargs`, are those of `judge_reward`. The prompt must be in `extra_info`."""
    blocking = _rewards_for({name: value for name, value in options.items() if name not in _FROM_VERL})
    columns, spec = extra_info or {}, blocking.rewards.run.spec
    prompt, context = (column_for(role, columns, spec) for role in ("prompt", "context"))
    if prompt is None:
        raise InputError("verl does not pass the prompt to compute_score. Put it in extra_info, as 'prompt'.")
    shown = shown_columns(columns, blocking.rewards)
    rollout = group_of("1", prompt, [solution_str], context, ground_truth, shown, columns.get("tools"))
    score, failed = blocking.wait_for(blocking.rewards.score_alone(rollout))
    return {"score": score, "failed": float(failed)}


def _rewards_for(options: dict[str, object]) -> BlockingRewards:
    options = {"reward": "binary", **options}
    if options["reward"] not in LONE_REWARDS:
        raise InputError(
            f"compute_score sees one rollout at a time, so its reward is {' or '.join(LONE_REWARDS)}. "
            f"For {options['reward']}, use GroupRewardManager from mootcourt.integrations.verl_groups."
        )
    with _starting:
        if (key := repr(sorted(options.items()))) not in _by_options:
            _by_options[key] = BlockingRewards(options)
        return _by_options[key]
