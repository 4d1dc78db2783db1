"""Settings for sending a job's requests in batches."""

from typing import Literal, Self

from pydantic import model_validator

from mootcourt.specs.base import Spec, option


class BatchSpec(Spec):
    batch: Literal["api", "files"] | None = option(
        None, "Go one stage at a time, through the Batch API or through files for vllm run-batch.", steers=False
    )

    @model_validator(mode="after")
    def _bound_by_calls(self) -> Self:
        if self.batch and getattr(self, "max_cost", None) is not None:
            raise ValueError("--max-cost cannot bound a batch, whose cost is known only afterwards. Use --max-calls.")
        return self
