"""What a trained reward model is, and its stored form: NumPy arrays, which load without pickle."""

import io
from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mootcourt.errors import CallFailed
from mootcourt.records import Case


class RewardModel(Protocol):
    exact: ClassVar[bool]  # cheap, and the same to the last digit in any batch

    def rewards(self, cases: Sequence[Case]) -> Sequence[float | CallFailed]:
        """The log odds that each case's `response` is good. It blocks."""

    def arrays(self) -> Mapping[str, ArrayLike]:
        """The arguments that make it again."""


def pack(model: RewardModel) -> bytes:
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, **model.arrays())
    return content.getvalue()


def unpack(content: bytes) -> RewardModel:
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    if "weights" in arrays:
        from mootcourt.models.reward_linear import LinearReward

        return LinearReward(arrays["weights"])
    from mootcourt.models.reward_neural import NeuralReward

    return NeuralReward(**{name: value.item() for name, value in arrays.items()})
