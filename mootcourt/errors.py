"""Errors that a user can act on. Each message names the cause and, where there is one, the fix."""

from importlib.util import find_spec


class MootError(Exception):
    """Shown as one message, without a traceback."""

    exit_status = 1


class InputError(MootError):
    """A file, option or name is wrong. Raised before any call is paid for."""

    exit_status = 2


class CallFailed(MootError):
    """One request got no usable answer. Its row fails, and the job goes on."""


class Stopped(MootError):
    """No further request can succeed (a bad key, no server, a full disk). The job ends, and its work is kept."""


class Outage(Stopped):
    """The model's server is down or answers nothing. It may come back."""


class BudgetSpent(Stopped):
    """The job reached its limit on calls or cost."""


class ReplayDiverged(Stopped):
    """A replay asked for, or arrived at, something other than what the run recorded."""


def require_extra(extra: str, *modules: str) -> None:
    """Name the install command when an optional dependency is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"This needs the '{extra}' extra ({', '.join(missing)} not installed). "
            f'In the environment that has mootcourt, run: pip install "mootcourt[{extra}]"'
        )
