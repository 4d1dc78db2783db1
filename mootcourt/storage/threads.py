"""A thread pool for work that must be done even while the program exits, such as a run's last write."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class LastingThreads(ThreadPoolExecutor):
    """Python stops every pool before it runs any exit handler. From then on this one works on the caller's thread."""

    def submit(self, work: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> Future[T]:
        try:
            return super().submit(work, *arguments, **options)
        except RuntimeError:
            done = Future[T]()
        try:
            done.set_result(work(*arguments, **options))
        except Exception as error:
            done.set_exception(error)
        return done
