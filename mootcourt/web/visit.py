"""What a route is given: the database, and a way to answer with a page."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse

from mootcourt.storage.store import Store
from mootcourt.web.rendering import environment, url

PAGE_SIZE = 50
GUEST = re.compile("guest-[0-9a-f]{6}")  # a browser's name, until its user gives one

T = TypeVar("T")
Ordinal = Annotated[int, Query(ge=1, le=10**9)]
MaybeOrdinal = Annotated[int | None, Query(ge=1, le=10**9)]


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    more: bool

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE


def paged(number: int, read: Callable[[int, int], Sequence[T]]) -> Page[T]:
    """`read` takes an offset and a limit. One item too many tells whether another page follows, without a count."""
    items = read((number - 1) * PAGE_SIZE, PAGE_SIZE + 1)
    return Page(items[:PAGE_SIZE], number, len(items) > PAGE_SIZE)


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.store: Store = request.app.state.store
        self.reviewer: str = request.state.reviewer

    def show(self, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
        page = environment(standalone=False).get_template(template)
        reviewer = {"reviewer": self.reviewer, "is_guest": bool(GUEST.fullmatch(self.reviewer))}
        return HTMLResponse(page.render(database=self.store.name, here=self.here, **reviewer, **values), status)

    def here(self, **changes: object) -> str:
        """This page's address, with some of its query changed."""
        query = self.request.query_params
        return url(*self.request.url.path.split("/")[1:], **{name: query.getlist(name) for name in query} | changes)

    def trail(self, *queue: str) -> list[int]:
        """The positions that this reviewer has labelled or skipped in a queue, in order, since the viewer started."""
        trails: dict[tuple[str, ...], list[int]] = self.request.app.state.trails
        return trails.setdefault((self.reviewer, *queue), [])


Visiting = Annotated[Visit, Depends()]
