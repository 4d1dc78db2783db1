"""A workspace's models: found by name, priced, and kept open from one job to the next."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

from mootcourt.errors import InputError
from mootcourt.models.connect import open_model
from mootcourt.models.providers import provider_of
from mootcourt.records import Model, Notify, content_hash
from mootcourt.runtime.plan import MAIN_MODEL, PinnedModel, Plan
from mootcourt.runtime.prices import list_prices
from mootcourt.specs.endpoint import OPENAI_URL, Endpoint

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

KEPT_OPEN = 8  # models; each holds sockets or weights
BATCH_API_DISCOUNT = 0.5

Named = Mapping[str, "Mapping[str, object] | BaseChatModel"]  # an Endpoint's settings, or a LangChain chat model


class Connections:
    def __init__(self, named: Named, notify: Notify, memory: Path) -> None:
        """`memory` is the folder that keeps what each server has been found to refuse."""
        self.named, self._notify, self._memory = dict(named), notify, memory
        self._open: dict[tuple[str, asyncio.AbstractEventLoop], Model] = {}  # the longest unused comes first
        self._users = Counter[Model]()

    def connect(self, spec: Endpoint, name: str = MAIN_MODEL, *, discount: float = 0) -> tuple[PinnedModel, Model]:
        """The model called `name`. It takes from `spec` what its own settings leave open."""
        main = Endpoint.build({field: getattr(spec, field) for field in Endpoint.model_fields})
        wanted = name or spec.model
        own = self.named.get(wanted or "", {})
        settings, chat_model = (own, None) if isinstance(own, Mapping) else ({}, own)
        endpoint = main.named({"model": wanted, **settings}, keep=wanted == spec.model)
        shared = (repr(dict(endpoint)), asyncio.get_running_loop())  # connections belong to the loop that made them
        kept = self._open.pop(shared, None)
        model = self._open[shared] = kept or open_model(endpoint, self._notify, chat_model, self._memory)
        url = None if chat_model or provider_of(endpoint) else (endpoint.urls() or [OPENAI_URL])[0]
        return _pin(model, endpoint, url, discount), model

    def connect_all(self, plan: Plan) -> tuple[dict[str, PinnedModel], dict[str, Model]]:
        if not plan.calls_models:
            return {}, {}
        spec, discount = plan.calling, BATCH_API_DISCOUNT if plan.batch == "api" else 0
        if unknown := set(spec.role_model) - set(spec.roles()):
            raise InputError(f"--role-model: there is no role '{min(unknown)}'. Use {', '.join(spec.roles())}.")
        names = sorted({MAIN_MODEL, *spec.model_names()})
        connected = {name: self.connect(spec, name, discount=discount) for name in names}
        pinned = {name: pair[0] for name, pair in connected.items()}
        unpriced = [model.name for model in pinned.values() if None in (model.input_price, model.output_price)]
        if spec.max_cost is not None and unpriced:
            raise InputError(f"--max-cost needs --input-price and --output-price for {unpriced[0]}.")
        return pinned, {name: pair[1] for name, pair in connected.items()}

    @asynccontextmanager
    async def using(self, models: Collection[Model]) -> AsyncIterator[None]:
        """Afterwards, this closes the models that no job has wanted for long."""
        self._users.update(models)
        try:
            yield
        finally:
            self._users -= Counter(models)
        await self._close_idle(list(self._open)[:-KEPT_OPEN])

    async def close(self) -> None:
        self._users.clear()
        await self._close_idle(list(self._open))

    def name_chat_models(self, options: Mapping[str, object]) -> dict[str, object]:
        """Settings are stored, so a LangChain model given in place of a name is put among the named ones."""

        def name(model: object) -> object:
            if not hasattr(model, "ainvoke"):
                return model
            chat_model = cast("BaseChatModel", model)
            identity = open_model(Endpoint(), self._notify, chat_model).identity
            self.named[key := f"{type(model).__name__}-{content_hash(identity)[:8]}"] = chat_model
            return key

        def within(value: object) -> object:
            if isinstance(value, dict):
                return {role: name(model) for role, model in value.items()}
            return [name(model) for model in value] if isinstance(value, list) else name(value)

        return {key: within(value) if key.endswith(("model", "juror")) else value for key, value in options.items()}

    async def _close_idle(self, keys: list[tuple[str, asyncio.AbstractEventLoop]]) -> None:
        idle = [(loop, self._open.pop((key, loop))) for key, loop in keys if not self._users[self._open[key, loop]]]
        for loop, model in idle:
            if loop is asyncio.get_running_loop():
                await model.close()


def _pin(model: Model, endpoint: Endpoint, url: str | None, discount: float) -> PinnedModel:
    """Each price that the user gives stands. `discount` is on list prices only."""
    prices = [endpoint.input_price, endpoint.output_price, endpoint.cached_price]
    wanted = None in prices[:2] and not model.name.startswith("local:")
    if listed := list_prices(model.name, url) if wanted else None:
        for place in range(3 if endpoint.input_price is None else 2):
            prices[place] = listed[place] * (1 - discount) if prices[place] is None else prices[place]
    input_price, output_price, cached_price = prices
    return PinnedModel(
        model.name, model.identity, endpoint.concurrency, input_price, output_price, cached_price, bool(listed)
    )
