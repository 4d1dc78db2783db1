"""The judge that a run's settings describe."""

from mootcourt.agents.role import Asker
from mootcourt.judges.calibration import by_threshold, calibrate
from mootcourt.judges.methods import method_judge, retriever
from mootcourt.records import Judge
from mootcourt.runtime.run import Run
from mootcourt.specs.judging import CascadeSpec, JudgeSpec


async def build_judge(
    run: Run[JudgeSpec], *, both_orders: bool = True, spec: JudgeSpec | None = None, gold_part: str = "gold"
) -> Judge:
    """It is calibrated if the run has gold rows. `spec` stands in for the run's own."""
    spec = spec or run.spec
    if isinstance(spec, CascadeSpec) and spec.traits.bounded:
        from mootcourt.judges.cascade import build_cascade  # LangGraph takes half a second to load

        return await build_cascade(run, spec, gold_part)
    judge = method_judge(Asker(run, run.plan.prompts["judge"]), spec, retriever(run), both_orders)
    return by_threshold(judge, await calibrate(run, judge, gold_part, spec))
