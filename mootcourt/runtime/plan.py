"""What a run is fixed to before it starts: its settings, rows, prompts and models."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal

from typing_extensions import TypeVar

from mootcourt.prompts.templates import builtin_templates
from mootcourt.records import PromptVersion, Reply, Rows
from mootcourt.specs.base import Spec
from mootcourt.specs.batch import BatchSpec
from mootcourt.specs.judging import CallSpec, MethodOptions

MAIN_MODEL = ""  # the name, among a run's models, of `--model`

SpecT = TypeVar("SpecT", bound=Spec, default=Spec, covariant=True)
# When a failed request is made again. An optimiser has acted on its failures; a service outlives their cause.
Retries = Literal["on resume", "never", "always"]


@dataclass(frozen=True, slots=True)
class Plan(Generic[SpecT]):
    """A checked job, ready to start. It is stored with the run, and is all that a replay needs."""

    kind: str
    spec: SpecT
    inputs: Mapping[str, Rows] = field(default_factory=dict)  # by part: data, gold, exemplars, ...
    prompts: Mapping[str, PromptVersion] = field(default_factory=dict)  # `judge`, and any others
    templates: Mapping[str, str] = field(default_factory=builtin_templates)
    calls_models: bool = True
    retries_failures: Retries = "on resume"
    outage_fails_calls: bool = False  # and not the run

    @property
    def calling(self) -> CallSpec:
        """The settings for calls. A job that has none, such as training a reward model, gets the defaults."""
        return self.spec if isinstance(self.spec, CallSpec) else CallSpec()

    @property
    def runs_own_code(self) -> bool:
        """A user's function may have changed since an unfinished run, so such a run is never resumed."""
        agents = self.spec.agents.values() if isinstance(self.spec, MethodOptions) else ()
        return any(map(callable, agents)) or any(prompt.kind == "function" for prompt in self.prompts.values())

    @property
    def batch(self) -> str | None:
        return self.spec.batch if isinstance(self.spec, BatchSpec) else None


@dataclass(frozen=True, slots=True)
class PinnedModel:
    """What a run keeps of a model. Prices are dollars per million tokens."""

    name: str
    identity: str
    concurrency: int
    input_price: float | None
    output_price: float | None
    cached_price: float | None
    list_priced: bool = False  # the user did not give them

    def cost(self, reply: Reply) -> float | None:
        if self.input_price is None or self.output_price is None or not reply.counted:
            return None
        saving = 0 if self.cached_price is None else reply.cached_tokens * (self.input_price - self.cached_price)
        return (reply.input_tokens * self.input_price - saving + reply.output_tokens * self.output_price) / 1e6
