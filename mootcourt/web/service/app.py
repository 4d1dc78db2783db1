"""The HTTP service: verdicts and rewards."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.types import ASGIApp

from mootcourt.errors import CallFailed, InputError, MootError, Outage, Stopped
from mootcourt.integrations.openrlhf import response_in
from mootcourt.integrations.rollouts import group_of, shown_columns
from mootcourt.jobs.rank.group import judgments_for
from mootcourt.jobs.rank.live import OUTAGE_PAUSE, LiveRewards
from mootcourt.jobs.serving.verdicts import LiveVerdicts, verdicts_beside
from mootcourt.ranking.group import Ranking
from mootcourt.records import Group
from mootcourt.specs.serve import ServeSpec
from mootcourt.web.guard import Guard
from mootcourt.web.service import messages as wire
from mootcourt.web.service.gathering import Gatherer, GroupIncomplete
from mootcourt.web.service.limits import BodyLimits, Capacity
from mootcourt.web.service.page import describe_api

STATUSES = {InputError: 422, CallFailed: 502, Stopped: 503, GroupIncomplete: 504}
REFUSALS: dict[int | str, dict[str, object]] = {
    401: {"description": "The token is missing or wrong."},
    413: {"description": "The request is over 16 MB."},
    422: {"description": "The request cannot be understood; the reply says why."},
    429: {"description": "The service is full. Send the request again after Retry-After seconds."},
    502: {"description": "A judgment failed, and no reward can stand in for it."},
    503: {"description": "The model cannot be reached, or the budget is spent."},
    504: {"description": "The rest of a rollout's group did not come in time."},
}


class Service:
    """The methods' docstrings are shown on the OpenAPI page."""

    def __init__(self, rewards: LiveRewards, verdicts: LiveVerdicts) -> None:
        assert isinstance(rewards.run.spec, ServeSpec)
        self._rewards, self._spec = rewards, rewards.run.spec
        self._judgments = Capacity(self._spec.max_waiting)
        self._gatherer = Gatherer(self._rank, self._spec.gather_timeout)
        self._verdicts, self._model_failing = verdicts, False

    async def judge(self, asked: wire.JudgeRequest) -> wire.JudgeReply:
        """One verdict, as the label command gives it."""
        self._judgments.check()
        case = self._verdicts.read(dict(asked))
        with self._working_on(1):
            verdict = await self._verdicts.verdict(case)
        if verdict.error and self._spec.on_failure == "raise":
            raise CallFailed(verdict.error)
        return wire.JudgeReply.model_validate(verdict, from_attributes=True)

    async def rank(self, asked: wire.RankRequest) -> wire.RankReply:
        """Rank a whole group. The rewards are those that the rank command gives."""
        self._judgments.check()
        group = self._group("1", asked, asked.responses)
        ranking = await self._rank(group, asked.reward)
        return wire.RankReply.model_validate(ranking, from_attributes=True)

    async def rollout(self, asked: wire.RolloutRequest) -> wire.RolloutReply:
        """Send one rollout. The answer comes when its whole group has arrived. A group of one gets the 0/1 reward."""
        if asked.group not in self._gatherer:  # to refuse a sibling would leave the others waiting
            self._judgments.check()
        rollout = self._group(asked.group, asked, [asked.response])
        if asked.size == 1:
            with self._working_on(1):
                score, failed = await self._rewards.score_alone(rollout)
            return wire.RolloutReply(score=score, failed=failed, cyclic=0)
        with self._judgments.holding(1):
            ranking, place = await self._gatherer.join(rollout, asked.size)
        filled, failed = self._rewards.filled(ranking), ranking.rewards[place] is None
        return wire.RolloutReply(score=filled[place] if filled else 0, failed=failed, cyclic=bool(ranking.cyclic))

    async def get_reward(self, asked: wire.OpenRlhfRequest) -> wire.OpenRlhfReply:
        """OpenRLHF's remote reward. It names no groups, so each response is judged alone."""
        self._judgments.check()
        labels = asked.labels or [None] * len(asked.query)
        if not len(asked.query) == len(asked.prompts) == len(labels):
            raise InputError("query, prompts and labels must be equally long.")
        shown_columns({}, self._rewards)  # OpenRLHF sends none, so a judge that needs one is refused
        samples = [
            group_of("1", prompt, [response_in(query, prompt)], reference=label)
            for query, prompt, label in zip(asked.query, asked.prompts, labels, strict=True)
        ]
        with self._working_on(len(samples)):
            scored = await asyncio.gather(*map(self._rewards.score_alone, samples))
        scores, failed = [score for score, _ in scored], sum(failed for _, failed in scored)
        return wire.OpenRlhfReply(rewards=scores, scores=scores, extra_logs={"moot_failed": failed / len(scores)})

    async def health(self) -> wire.Health:
        """Whether the service is up. It needs no token, and makes no call."""
        run, judge = self._rewards.run.id, self._rewards.judge.ref
        return wire.Health(run=run, judge=judge, waiting=self._judgments.taken, model_failing=self._model_failing)

    def _group(self, name: str, asked: wire.Asked, responses: Sequence[object]) -> Group:
        shown = shown_columns(asked.columns, self._rewards)
        return group_of(name, asked.prompt, responses, asked.context, asked.reference, shown, asked.tools)

    async def _rank(self, group: Group, reward: str | None = None) -> Ranking:
        with self._working_on(judgments_for(self._spec, len(group.responses), reward)):
            return await self._rewards.rank(group, reward=reward)

    @contextmanager
    def _working_on(self, judgments: int) -> Iterator[None]:
        with self._judgments.holding(judgments):
            try:
                yield
            except Stopped as error:
                if not self._model_failing:
                    self._rewards.run.notify(str(error))
                self._model_failing = True
                raise
            self._model_failing = False


async def reward_service(rewards: LiveRewards, token: str | None) -> ASGIApp:
    service = Service(rewards, await verdicts_beside(rewards.run))
    # FastAPI's own pages load their scripts from another site.
    app = FastAPI(title="mootcourt rewards", version=version("mootcourt"), docs_url=None, redoc_url=None)
    for route in (service.judge, service.rank, service.rollout, service.get_reward):
        app.post(f"/{route.__name__}", responses=REFUSALS)(route)
    app.get("/health")(service.health)

    @app.get("/docs", include_in_schema=False)
    async def docs(request: Request) -> HTMLResponse:
        page = describe_api(app, str(request.base_url), rewards.judge.needs, needs_token=token is not None)
        return HTMLResponse(page)

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("/docs")

    @app.exception_handler(MootError)
    async def explain(_: Request, error: MootError) -> JSONResponse:
        status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 500)
        may_return = isinstance(error, Outage) and rewards.run.usage.calls
        headers = {"Retry-After": f"{OUTAGE_PAUSE:.0f}"} if may_return else None
        return JSONResponse({"detail": str(error)}, status, headers)

    @app.exception_handler(RequestValidationError)
    async def explain_invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        """FastAPI's own answer repeats the whole input."""
        problems = [f"{'.'.join(map(str, each['loc'])):.80}: {each['msg']}" for each in error.errors()[:3]]
        if "json" not in request.headers.get("content-type", ""):
            problems = ["Send JSON, with the header 'Content-Type: application/json'."]
        return JSONResponse({"detail": "; ".join(problems).encode(errors="replace").decode()}, 422)

    return Guard(BodyLimits(app), token, open_paths={"/health"})
