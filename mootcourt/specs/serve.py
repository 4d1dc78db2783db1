"""Settings of `moot serve`."""

from mootcourt.specs.base import option
from mootcourt.specs.rank import LiveRewardSpec

DEFAULT_PORT = 8765
TOKEN_VARIABLE = "MOOT_TOKEN"


class ServeSpec(LiveRewardSpec):
    host: str = option(
        "127.0.0.1",
        f"The address to listen on. To let other machines in, also set {TOKEN_VARIABLE} to a secret.",
        metavar="ADDRESS",
    )
    port: int = option(DEFAULT_PORT, "The port to listen on; 0 takes any free one.", metavar="N", ge=0, le=65535)
    max_waiting: int = option(
        16384, "Refuse requests, with status 429, while N judgments are unfinished.", metavar="N", ge=1
    )
    gather_timeout: float = option(600, "How long /rollout waits for the rest of a group.", metavar="SECONDS", gt=0)
