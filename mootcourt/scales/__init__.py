"""What a judge may answer. Only this package knows what good, bad, A and B mean."""

from mootcourt.records import PromptVersion
from mootcourt.scales.binary import binary_scale
from mootcourt.scales.criteria import criteria_scale
from mootcourt.scales.pair import PAIR
from mootcourt.scales.question import NotOnScale, Question
from mootcourt.scales.scale import Scale

__all__ = ["NotOnScale", "Question", "Scale", "scale_of"]


def scale_of(judge: PromptVersion, pair: bool = False) -> Scale:
    """The scale on which this judge answers for single responses, or for pairs."""
    if judge.rubric:
        criteria = criteria_scale(judge.rubric)
        return criteria.for_pairs if pair else criteria
    return PAIR if pair else binary_scale(judge.question)
