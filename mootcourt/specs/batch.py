"""Settings for sending a job's requests in batches."""

from typing import Literal

from mootcourt.specs.base import Spec, option


class BatchSpec(Spec):
    batch: Literal["api", "files"] | None = option(
        None, "Go one stage at a time, through the Batch API or through files for vllm run-batch.", steers=False
    )
    batch_folder: str = option("moot-batches", "Where batches are kept.", metavar="FOLDER", steers=False)
