"""A job's summary in words. The terminal, the viewer and Markdown draw one Readout, so they cannot disagree."""

from collections.abc import Mapping
from importlib import import_module

from mootcourt.readouts.parts import Readout, section

# For each kind of run, the module whose `readout` words it. It is imported when it is used.
_MODULES = {
    **{job: job for job in ("audit", "compare", "draft", "evaluate", "label", "methods", "optimize", "pairs", "rank")},
    **dict.fromkeys(("train reward", "train sft", "train grpo"), "train"),
    **dict.fromkeys(("rewards", "serve"), "served"),
    "judge": "label",
}


def readout_of(kind: str, summary: Mapping[str, object]) -> Readout:
    """It is empty for a kind of run that has no figures."""
    if kind not in _MODULES:
        return Readout([section("")])
    return import_module(f"mootcourt.readouts.{_MODULES[kind]}").readout(summary)
