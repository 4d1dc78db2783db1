"""Asking a role. A role is data: a template of its name, and a reply shape."""

from dataclasses import dataclass

from mootcourt.records import Answer, PromptVersion, Request, Shape
from mootcourt.runtime.run import Run


@dataclass(frozen=True, slots=True)
class Asker:
    """Asks roles under one prompt version, with one way of sampling. Vary those with `dataclasses.replace`."""

    run: Run
    prompt: PromptVersion
    draw: str = ""  # a round or a slot, never an order of arrival
    temperature: float = 0.0
    max_tokens: int | None = None
    model: str | None = None  # in place of each role's own

    async def ask(self, role: str, shape: Shape | None, /, *, template: str | None = None, **values: object) -> Answer:
        """The template gets the prompt version as `judge`, besides `values`."""
        messages = self.run.templates(self.prompt).render(template or role, judge=self.prompt, **values)
        draw = f"{self.run.plan.calling.seed}/{self.draw}"
        return await self.run.ask(role, Request(messages, shape, self.temperature, self.max_tokens, draw), self.model)
