"""The branches of one row, such as its votes or its two orders."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def together(*branches: Awaitable[T]) -> list[T]:
    """Like `asyncio.gather`, but an error is raised only once every branch has ended.

    So a row that has ended has made all its requests, and a batch that is sent then holds them all.
    """
    if len(branches) == 1:  # most rows, which are spared a task
        return [await branches[0]]
    results = []
    for outcome in await asyncio.gather(*branches, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results
