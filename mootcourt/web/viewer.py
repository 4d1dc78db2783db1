"""The viewer: pages over one database, for the people on this machine."""

import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import quote, unquote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from mootcourt.errors import InputError, MootError
from mootcourt.storage.reviews import MAX_NAME_LENGTH
from mootcourt.storage.store import Store
from mootcourt.web import judge_routes, review_routes, run_routes
from mootcourt.web.guard import Guard
from mootcourt.web.visit import Visit

REVIEWER_COOKIE, COOKIE_SECONDS = "moot_reviewer", 400 * 86400  # the longest that browsers allow
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_viewer(store: Store, token: str | None = None) -> Guard:
    app = FastAPI(openapi_url=None)
    app.state.store, app.state.trails = store, {}
    for routes in (run_routes, judge_routes, review_routes):
        app.include_router(routes.router)
    app.mount("/static", StaticFiles(packages=[("mootcourt.web", "static")]))
    for problem in (MootError, HTTPException, RequestValidationError):
        app.add_exception_handler(problem, _explain)
    app.middleware("http")(_add_headers)
    app.middleware("http")(_remember_reviewer)
    return Guard(app, token)


async def _add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await answer(request)
    response.headers.update(HEADERS)
    return response


async def _remember_reviewer(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Each browser is a reviewer of its own from its first visit, so two people who give no name are still two."""
    known = unquote(request.cookies.get(REVIEWER_COOKIE, ""))[:MAX_NAME_LENGTH]
    request.state.reviewer = known if known and known.isprintable() else f"guest-{secrets.token_hex(3)}"
    response = await answer(request)
    if request.state.reviewer != known:
        response.set_cookie(REVIEWER_COOKIE, quote(request.state.reviewer), COOKIE_SECONDS, httponly=True)
    return response


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        status, message = 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
    elif isinstance(error, HTTPException):
        status, message = error.status_code, "The viewer has no such page."
    elif isinstance(error, InputError):
        status, message = 404 if request.method == "GET" else 400, str(error)
    else:
        status, message = 503, str(error)
    if request.method != "GET":
        return JSONResponse({"detail": message}, status)
    return Visit(request).show("problem.html", status, title="There is nothing to show here", message=message)
