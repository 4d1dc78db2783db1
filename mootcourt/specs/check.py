"""Settings of `moot check`."""

from mootcourt.specs.endpoint import Endpoint


class CheckSpec(Endpoint):
    """An endpoint is all that it needs."""
