"""Every job by its name, imported when it is used."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import resolve_name
from types import ModuleType

from mootcourt.specs.base import Spec

# A job lives in `jobs/NAME.py`. Its settings are here.
SPECS = {
    "label": "label:LabelSpec",
    "optimize": "optimize:OptimizeSpec",
    "evaluate": "evaluate:EvaluateSpec",
    "methods": "evaluate:MethodsSpec",
    "compare": "evaluate:CompareSpec",
    "audit": "evaluate:AuditSpec",
    "rank": "rank:RankSpec",
    "pairs": "pairs:PairsSpec",
    "check": "check:CheckSpec",
}
# These run above the court, and take its defaults too.
OTHER_SPECS = ("serve:ServeSpec", "train:RewardModelSpec", "train:SftSpec", "train:GrpoSpec")


def every_spec() -> Iterator[type[Spec]]:
    return (resolve_name(f"mootcourt.specs.{name}") for name in (*SPECS.values(), *OTHER_SPECS))


def job_spec(name: str) -> type[Spec]:
    return resolve_name(f"mootcourt.specs.{SPECS[name]}")


def job_module(name: str) -> ModuleType:
    return import_module(f"mootcourt.jobs.{name}")
