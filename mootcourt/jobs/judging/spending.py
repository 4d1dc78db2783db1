"""What verdicts cost, whether this run paid for their calls or found them stored."""

from dataclasses import dataclass

from mootcourt.records import Verdict


@dataclass(slots=True)
class Spending:
    """Attempts that had to be repaired are not counted."""

    calls: int = 0
    tokens: int = 0
    cost: float | None = 0.0  # None once a model without prices has answered

    def add(self, verdict: Verdict) -> None:
        for answer in {answer.key: answer for answer in verdict.answers}.values():
            self.include(Spending(1, answer.tokens, 0 if answer.error else answer.cost))

    def include(self, other: "Spending") -> None:
        self.calls += other.calls
        self.tokens += other.tokens
        self.cost = None if self.cost is None or other.cost is None else self.cost + other.cost
