"""What a route is given: the database, and a way to answer with a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse

from mootcourt.storage.store import Store
from mootcourt.web.rendering import environment, url

PAGE_SIZE = 50

Ordinal = Annotated[int, Query(ge=1, le=10**9)]


@dataclass(frozen=True, slots=True)
class Page:
    items: Sequence[Any]
    number: int
    more: bool

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE


def paged(number: int, read: Callable[[int, int], Sequence[Any]]) -> Page:
    """`read` takes an offset and a limit. One item too many tells whether another page follows, without a count."""
    items = read((number - 1) * PAGE_SIZE, PAGE_SIZE + 1)
    return Page(items[:PAGE_SIZE], number, len(items) > PAGE_SIZE)


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.store: Store = request.app.state.store

    def show(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        page = environment(standalone=False).get_template(template)
        return HTMLResponse(page.render(database=self.store.name, here=self.here, **values), status)

    def here(self, **changes: object) -> str:
        """This page's address, with some of its query changed."""
        return url(*self.request.url.path.split("/")[1:], **{**self.request.query_params, **changes})


Visiting = Annotated[Visit, Depends()]
