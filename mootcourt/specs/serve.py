"""Settings of `moot serve`."""

from mootcourt.specs.base import option
from mootcourt.specs.rank import LiveRewardSpec

DEFAULT_PORT = 8765
TOKEN_VARIABLE = "MOOT_TOKEN"


class ServeSpec(LiveRewardSpec):
    host: str = option("127.0.0.1", f"Any address but loopback needs the secret {TOKEN_VARIABLE}.", metavar="ADDRESS")
    port: int = option(DEFAULT_PORT, "0 takes any that is free.", metavar="N", ge=0, le=65535)
    max_waiting: int = option(16384, "Answer 429 while N judgments are unfinished.", metavar="N", ge=1)
    gather_timeout: float = option(600, "How long /rollout waits for the rest of a group.", metavar="SECONDS", gt=0)
