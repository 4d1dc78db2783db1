"""Replies that come in batches, one stage at a time.

Each pass takes every row as far as the journal and the last batch's results allow. The requests at which rows stop are
the next batch. Nothing else is kept between passes, so a restart is just another pass.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from shlex import quote

from mootcourt.errors import BudgetSpent, InputError, Stopped
from mootcourt.models.batch_api import RemoteBatch
from mootcourt.models.batch_files import Batch, BatchFiles
from mootcourt.models.http import HttpModel
from mootcourt.records import Notify, Reply, Request
from mootcourt.runtime.plan import PinnedModel
from mootcourt.runtime.sources import Live, Source, Unanswered
from mootcourt.runtime.summary import Summary
from mootcourt.storage.journal import Journal


class Batches(Source):
    """With no `route`, it only collects the batches that an earlier command left open, and the rest is asked live."""

    def __init__(self, live: Live, journal: Journal, summary: Summary, notify: Notify, route: str | None) -> None:
        self._live, self._journal, self._summary, self._notify, self._route = live, journal, summary, notify, route
        self.revisits_rows = route is not None
        self._servers = {name: model for name, model in live.models.items() if isinstance(model, HttpModel)}
        self.files = BatchFiles(journal.store.folder_for("batches"), journal.run_id)
        self._fetched: list[Batch] = []
        self._shrunk = False
        self._spent: BudgetSpent | None = None

    async def reply(self, role: str, request: Request, model: PinnedModel) -> Reply:
        if (server := self._servers.get(model.identity)) is None:
            return await self._live.reply(role, request, model)
        with self._using_folder():
            if reply := self.files.take(server, request):
                return reply
        if self._route is None:
            return await self._live.reply(role, request, model)
        with self._using_folder():
            try:
                await self._live.budget.admit()
            except BudgetSpent as spent:
                self._spent = spent
            else:
                self._live.budget.settle(None)
                self.files.queue(server, request)
        raise Unanswered("This step cannot wait for a batch. Run the job without --batch.")

    async def begin_pass(self) -> None:
        if not self._servers:
            raise InputError("--batch needs a model on a server; embedded and LangChain models answer at once.")
        with self._using_folder():
            await self._fetch_results()
            self._shrunk = self._make_batches_smaller()
            for file, count in (await asyncio.to_thread(self.files.read_results)).items():
                self._notify(f"{file} has {count:,} lines that are not results; their requests will be sent again.")

    async def catch_up(self, row: str, unanswered: Unanswered) -> None:
        with self._using_folder():
            await self._next_batches()

    async def finish(self) -> None:
        await self._journal.after_writes(self.files.retire)

    async def _fetch_results(self) -> None:
        due = (batch for batch in self.files.open if not batch.results.exists())
        self._fetched = [batch for batch in due if self._route == "api" or "id" in batch.remote]
        remotes = [RemoteBatch(batch, self._servers[batch.identity], self._notify) for batch in self._fetched]
        for remote in () if self.files.most else remotes:  # under a limit on what is queued, they go in turn
            await remote.submit()
        for batch, remote in zip(self._fetched, remotes, strict=True):
            await remote.submit()
            await remote.fetch_results()
            if batch.too_large and self.files.most:
                return

    def _make_batches_smaller(self) -> bool:
        """Whether the provider has refused a batch as too large, and a smaller one can be tried."""
        refused = [batch for batch in self.files.open if batch.too_large]
        if not refused or (smallest := min(refused, key=lambda batch: batch.size)).size == 1:
            return False
        self.files.most = (smallest.size + 1) // 2
        unmade = (batch.size for batch in self.files.open if batch.too_large or "id" not in batch.remote)
        self._live.budget.give_back(sum(unmade))
        self._notify(f"Sending batches of {self.files.most:,} requests, in turn ({smallest.remote['error']}).")
        return True

    async def _next_batches(self) -> None:
        files, fetched = self.files, self._fetched
        await self._journal.after_writes(files.retire)
        if files.fatal:
            raise files.fatal
        if fetched and not files.advanced and not self._shrunk:
            raise Stopped(f"Batch {fetched[0].remote['id']} answered nothing ({fetched[0].remote['error']}).")
        files.seal()
        if not files.open:
            raise self._spent or Stopped("Rows wait for a batch, but no request is left to send.")
        if self._route == "files":
            self._summary["batches"] = [{"requests": str(b.requests), "results": str(b.results)} for b in files.open]
            commands = (
                f"  vllm run-batch -i {quote(str(batch.requests))} -o {quote(str(batch.results))} "
                f"--model {quote(self._servers[batch.identity].name)}\n"
                for batch in files.open
            )
            self._notify(f"Next, run:\n{''.join(commands).rstrip()}")
            raise BudgetSpent(f"The next stage's requests wait in {files.folder} for vllm run-batch.")

    @contextmanager
    def _using_folder(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Stopped(f"Cannot use the batch folder {self.files.folder}: {error.strerror}.") from None
