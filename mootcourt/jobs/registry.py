"""Every job by its name, imported when it is used."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import resolve_name
from types import ModuleType

from mootcourt.specs.base import Spec

# Its module in `jobs`, and its settings in `specs`.
JOBS = {
    "label": ("label.job", "label:LabelSpec"),
    "draft": ("draft", "optimize:DraftSpec"),
    "optimize": ("optimize.job", "optimize:OptimizeSpec"),
    "evaluate": ("evaluate.job", "evaluate:EvaluateSpec"),
    "methods": ("methods", "evaluate:MethodsSpec"),
    "compare": ("compare.job", "evaluate:CompareSpec"),
    "audit": ("audit.job", "evaluate:AuditSpec"),
    "rank": ("rank.job", "rank:RankSpec"),
    "pairs": ("pairs.job", "pairs:PairsSpec"),
    "review": ("review", "review:ReviewSpec"),
    "check": ("check", "endpoint:Endpoint"),
}
# These run above the court, and take its defaults too.
OTHER_SPECS = ("lasting:VerdictSpec", "serve:ServeSpec", "train:RewardModelSpec", "train:SftSpec", "train:GrpoSpec")


def every_spec() -> Iterator[type[Spec]]:
    return (resolve_name(f"mootcourt.specs.{name}") for name in (*(spec for _, spec in JOBS.values()), *OTHER_SPECS))


def job_spec(name: str) -> type[Spec]:
    return resolve_name(f"mootcourt.specs.{JOBS[name][1]}")


def job_module(name: str) -> ModuleType:
    return import_module(f"mootcourt.jobs.{JOBS[name][0]}")
