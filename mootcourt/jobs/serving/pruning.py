"""`--keep-calls`: a run with no end in sight deletes its older calls as it goes."""

import asyncio
from math import inf

from mootcourt.runtime.run import Run
from mootcourt.storage.prune import delete_calls, prunable_calls

PRUNE_EVERY = 100  # calls, at least


class Pruning:
    def __init__(self, run: Run, keep: int | None) -> None:
        self._run, self._keep, self._pruned_at = run, keep, 0

    async def after(self, made: int) -> bool:
        """`made` counts the calls or rows so far. Returns whether it was time to prune."""
        run, keep = self._run, self._keep
        if keep is None or made - self._pruned_at < max(keep // 4, PRUNE_EVERY):
            return False
        self._pruned_at = made
        await run.journal.flush()
        old = await asyncio.to_thread(prunable_calls, run.store, run.id, [run.id], keep=keep, before=inf)
        await asyncio.to_thread(delete_calls, run.store, old)
        return True
