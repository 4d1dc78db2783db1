"""kill -9 at each call of a simulated run in turn, then resume and replay it. Every reply is delayed at random."""

import argparse
import asyncio
import os
import random
import signal
import tempfile
from pathlib import Path

from benchmarks.optimize.contenders import Result, Seam, as_rows
from benchmarks.optimize.simulation import START, Simulation, World
from mootcourt import AsyncCourt
from mootcourt.storage.lineage import version_log


class Unsteady(Simulation):
    def __init__(self, fatal_call=None):
        super().__init__(World((0.3, 0.2), rows=32, insight=0.9), seed=0)
        self.calls, self.fatal_call = 0, fatal_call

    async def judge(self, messages):
        await self._wait_or_die()
        return await super().judge(messages)

    async def answer(self, role, messages):
        await self._wait_or_die()
        return await super().answer(role, messages)

    async def _wait_or_die(self):
        await asyncio.sleep(random.random() / 200)
        self.calls += 1
        if self.calls == self.fatal_call:
            os.kill(os.getpid(), signal.SIGKILL)


async def history(db, models):
    async with AsyncCourt(db, quiet=True, model=Seam(models=models, result=Result())) as court:
        report = await court.optimize(as_rows(models.cases), name="tuned", judge=START, rounds=2)
        logs = (version_log(court.workspace.store, name) for name in ("tuned", "tuned.generator"))
        versions = [version | {"run": None, "created": None} for log in logs for version in log]
        return (versions, report["trajectory"], report["test"]), (await court.replay(report["run"]))["difference"]


def main(step):
    with tempfile.TemporaryDirectory() as folder:
        expected, _ = asyncio.run(history(Path(folder, "whole.db"), whole := Unsteady()))
        killed = same = replayed = 0
        for call in range(1, whole.calls + 1, step):
            db = Path(folder, f"{call}.db")
            if (child := os.fork()) == 0:
                try:
                    asyncio.run(history(db, Unsteady(call)))
                finally:
                    os._exit(0)
            killed += os.WIFSIGNALED(os.waitpid(child, 0)[1])
            resumed, difference = asyncio.run(history(db, Unsteady()))
            same, replayed = same + (resumed == expected), replayed + (difference is None)
    print(f"A run of {whole.calls} calls and {len(expected[0])} versions was killed at {killed} of its calls.")
    print(f"{same} resumed to the same history, and {replayed} of those replayed.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=int, default=1, help="kill at every Nth call")
    main(parser.parse_args().step)
