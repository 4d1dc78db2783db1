"""A run that advances one stage per batch.

Each pass takes every row as far as the journal and the last batch's results allow. The requests at which rows stop are
the next batch. Nothing else is kept between passes, so a restart is just another pass.
"""

import asyncio
from dataclasses import replace
from shlex import quote
from typing import Any

from mootcourt.errors import BudgetSpent, InputError, Stopped
from mootcourt.models.batch_api import RemoteBatch
from mootcourt.models.batch_files import Batch, BatchFiles
from mootcourt.models.http import HttpModel
from mootcourt.records import Answer, Reply, Request, Rows
from mootcourt.runtime.run import PinnedModel, Run, Work

QUIET_TICKS = 25  # turns of the event loop; a graph takes about ten from one request to its next


class Deferred(Stopped):
    """The request waits for a batch, and so does its row."""


class BatchRun(Run):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._servers = {name: model for name, model in self._models.items() if isinstance(model, HttpModel)}
        self._files = BatchFiles(self.store.folder_for("batches"), self.id, self._servers)
        self._spent: BudgetSpent | None = None
        self._answered: set[str] = set()
        if self._files.open:  # rows that fail again and again would otherwise keep the batches coming for ever
            self.plan = replace(self.plan, retries_failures="never")

    async def each(self, stage: str, rows: Rows, work: Work) -> None:
        if not self._servers:
            raise InputError("--batch needs a model on a server; embedded and LangChain models answer at once.")
        finished, failed = bytearray(len(rows)), 0

        async def advance(position: int, row: Any) -> None:
            try:
                if not finished[position]:
                    await work(position, row)
                    finished[position] = True
            except Deferred:
                self.progress.done -= 1

        try:
            while True:
                fetched = await self._fetch_results()
                for file, count in (await asyncio.to_thread(self._files.read_results)).items():
                    self.notify(f"{file} has {count:,} lines that are not results; their requests will be sent again.")
                await super().each(stage, rows, advance)
                self.progress.failed = failed = failed + self.progress.failed
                if all(finished):
                    return
                await self._next_batches(fetched)
        except OSError as error:
            raise Stopped(f"Cannot use the batch folder {self._files.folder}: {error.strerror}.") from None

    async def drain(self) -> None:
        await super().drain()
        if not self.stopped:
            await self.journal.after_writes(self._files.retire)

    async def _answer(self, role: str, request: Request, model: PinnedModel, key: str) -> Answer:
        answer = await super()._answer(role, request, model, key)
        if not answer.error:
            self.usage.reused -= key in self._answered  # going over an earlier stage again saves the user nothing
            self._answered.add(key)
        return answer

    async def _complete(self, model: PinnedModel, sent: Request) -> Reply:
        if (server := self._servers.get(model.identity)) is None:
            return await super()._complete(model, sent)
        if reply := self._files.take(server, sent):
            return reply
        try:
            await self.budget.admit()
        except BudgetSpent as spent:
            self._spent = spent
        else:
            self.budget.settle(None)
            self._files.queue(server, sent)
        raise Deferred("This step cannot wait for a batch. Run the job without --batch.")

    async def _fetch_results(self) -> list[Batch]:
        due = [batch for batch in self._files.open if self.spec.batch == "api" and not batch.results.exists()]
        remotes = [RemoteBatch(batch, self._servers[batch.identity], self.notify) for batch in due]
        for remote in remotes:
            await remote.submit()
        for remote in remotes:
            await remote.fetch_results()
        return due

    async def _next_batches(self, fetched: list[Batch]) -> None:
        await self._let_branches_end()
        files = self._files
        await self.journal.after_writes(files.retire)
        if files.fatal:
            raise files.fatal
        if fetched and not files.advanced:
            raise Stopped(f"Batch {fetched[0].remote['id']} answered nothing ({fetched[0].remote['error']}).")
        files.seal()
        if not files.open:
            raise self._spent or Stopped("Rows wait for a batch, but no request is left to send.")
        if self.spec.batch == "files":
            self.summary["batches"] = [{"requests": str(b.requests), "results": str(b.results)} for b in files.open]
            commands = (
                f"  vllm run-batch -i {quote(str(batch.requests))} -o {quote(str(batch.results))} "
                f"--model {quote(self._servers[batch.identity].name)}\n"
                for batch in files.open
            )
            self.notify(f"Next, run:\n{''.join(commands).rstrip()}")
            raise BudgetSpent(f"The next stage's requests wait in {files.folder} for vllm run-batch.")

    async def _let_branches_end(self) -> None:
        """A row stops at its first deferred request, while its other votes or orders are still on their way."""
        quiet = 0
        while quiet < QUIET_TICKS:
            quiet = 0 if self._working else quiet + 1
            await asyncio.sleep(0.001)
