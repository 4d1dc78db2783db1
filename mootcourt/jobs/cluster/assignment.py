"""What a worker is told: the job, and its share of each limit."""

import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mootcourt.runtime.connections import Named
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.endpoint import Endpoint

Execute = Callable[..., Awaitable[None]]  # a job's own, which takes its Run


@dataclass(frozen=True, slots=True)
class Assignment:
    slot: int
    plan: Plan  # without its inputs, which are in the database
    execute: Execute
    database: str | Path = field(repr=False)
    named_models: Named = field(repr=False)
    environment: dict[str, str] = field(repr=False)


def assign(workspace: Workspace, plan: Plan, execute: Execute, workers: int) -> list[Assignment]:
    """There are never more workers than a model allows requests in flight."""
    spec, (pinned, _) = plan.calling, workspace.connect_all(plan)
    workers = min([workers, *(model.concurrency for model in pinned.values())])
    named = {name: own for name, own in workspace.named.items() if name in {spec.model, *spec.model_names()}}
    tables = [own for own in named.values() if isinstance(own, Mapping)]
    variables = {"OPENAI_BASE_URL", "OPENAI_API_KEY", *spec.variables()}
    variables.update(*(Endpoint.build(own).variables() for own in tables))
    environment = {name: os.environ.get(name, "") for name in variables}
    files = {name: None for name, setting in type(spec).model_fields.items() if setting.exclude}
    database = workspace.store.path or workspace.store.location

    def for_slot(slot: int) -> Assignment:
        own_spec = spec.model_copy(update=files | _share(dict(spec), slot, workers))
        own_models: Named = {
            name: {**own, **_share(own, slot, workers)} if isinstance(own, Mapping) else own
            for name, own in named.items()
        }
        return Assignment(slot, replace(plan, spec=own_spec, inputs={}), execute, database, own_models, environment)

    return [for_slot(slot) for slot in range(workers)]


def _share(settings: Mapping[str, object], slot: int, workers: int) -> dict[str, object]:
    limits = {name: limit for name, limit in settings.items() if isinstance(limit, int | float)}
    shares: dict[str, object] = {name: limits[name] / workers for name in ("rpm", "tpm") if name in limits}
    if "concurrency" in limits:
        shares["concurrency"] = max(1, (limits["concurrency"] + slot) // workers)
    return shares
