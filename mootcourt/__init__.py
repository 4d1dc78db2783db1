"""LLM judges that people can trust."""

from importlib import import_module
from typing import TYPE_CHECKING

from mootcourt.errors import BudgetSpent, CallFailed, InputError, MootError, Outage, ReplayDiverged, Stopped

__all__ = [
    "AsyncCourt",
    "BudgetSpent",
    "CallFailed",
    "Case",
    "Court",
    "InputError",
    "MootError",
    "Outage",
    "ReplayDiverged",
    "Report",
    "Stopped",
    "Verdict",
]
_MODULE_OF = {"AsyncCourt": "court", "Court": "court", "Case": "records", "Verdict": "records", "Report": "jobs.report"}

if TYPE_CHECKING:
    from mootcourt.court import AsyncCourt, Court
    from mootcourt.jobs.report import Report
    from mootcourt.records import Case, Verdict
else:

    def __getattr__(name: str) -> object:
        """These are imported on first use, so that `import mootcourt` is instant."""
        if name in _MODULE_OF:
            return getattr(import_module(f"mootcourt.{_MODULE_OF[name]}"), name)
        raise AttributeError(f"module 'mootcourt' has no attribute {name!r}")
