"""Reading a training curve: did it get anywhere, and had it settled when it ended?"""

from collections.abc import Sequence

import numpy as np

from mootcourt.readouts.summaries import Conclusion

FEWEST_STEPS = 12
SETTLED = 0.1  # a last quarter that adds less than this share of the whole gain has levelled off


def curve_problem(name: str, values: Sequence[float], *, falls: bool = False) -> str | None:
    """Why the curve is not that of a converged run. Its quarters are compared, and differ only beyond their noise."""
    if len(values) < FEWEST_STEPS:
        return f"There were too few steps to tell: {len(values)}, and it takes {FEWEST_STEPS}."
    parts = np.array_split(np.array(values) * (-1 if falls else 1), 4)
    first, _, third, last = quarters = [part.mean() for part in parts]
    best = max(quarters)
    # The scatter between neighbouring steps, which a trend hardly adds to.
    scatter = np.sqrt(np.mean(np.diff(values) ** 2) / 2)
    noise, gain = 2 * scatter * np.sqrt(2 / len(parts[-1])), best - first
    if best - last > max(noise, SETTLED * gain):
        return f"The {name} was worse in the last quarter of the steps than earlier. Lower --learning-rate."
    if last - first <= noise:
        return f"The {name} did not clearly {'fall' if falls else 'rise'}. Try more steps, or another --learning-rate."
    if last - third > max(noise, SETTLED * gain):
        return f"The {name} was still {'falling' if falls else 'rising'} at the end. Train for longer."
    return None


def conclusion(*problems: str | None) -> Conclusion:
    """As a summary holds it."""
    found = [problem for problem in problems if problem]
    return {"converged": not found, "warnings": found}
