"""LLM judges that people can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mootcourt.errors import InputError, MootError, Stopped

if TYPE_CHECKING:
    from mootcourt.court import AsyncCourt, Court

__all__ = ["AsyncCourt", "Court", "InputError", "MootError", "Stopped"]


def __getattr__(name: str) -> Any:
    """The courts are imported on first use, so that `import mootcourt` is instant."""
    if name in __all__:
        return getattr(import_module("mootcourt.court"), name)
    raise AttributeError(f"module 'mootcourt' has no attribute {name!r}")
