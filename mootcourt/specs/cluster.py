"""Spreading a job over Ray."""

from mootcourt.specs.base import Spec, idle_unless, option


class ClusterSpec(Spec):
    ray: str | None = option(
        None, "Spread the rows over this Ray cluster: HOST:PORT, or auto.", metavar="ADDRESS", steers=False
    )
    workers: int | None = option(
        None, "With --ray, the number of workers. [default: one for each free CPU]", metavar="N", steers=False, ge=1
    )

    def idle(self) -> dict[str, str]:
        return super().idle() | idle_unless(self.ray, "without --ray", "workers")
