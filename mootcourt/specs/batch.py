"""Settings for sending a job's requests in batches."""

from typing import Literal, Self

from pydantic import model_validator

from mootcourt.specs.base import option
from mootcourt.specs.judging import CallSpec


class BatchSpec(CallSpec):
    batch: Literal["api", "files"] | None = option(
        None,
        "Send the calls in batches: through the provider's Batch API, or as files for vllm run-batch.",
        steers=False,
    )

    @model_validator(mode="after")
    def _bound_by_calls(self) -> Self:
        if self.batch and self.max_cost is not None:
            raise ValueError("--max-cost cannot bound a batch, whose cost is known only afterwards. Use --max-calls.")
        return self
