"""How large each step of a search is, and what it costs.

Every size follows from the number of validation rows, so a budget only has to choose that one number.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from math import ceil, inf
from statistics import fmean
from typing import Self

from mootcourt.agents.adversarial.checker import GOLD_SHOWN
from mootcourt.agents.adversarial.generator import ROWS_SHOWN, written_text
from mootcourt.agents.adversarial.reading import BYTES_PER_TOKEN, LEAST_ROWS, size_of
from mootcourt.agents.adversarial.reflector import MOST_SHARDS
from mootcourt.records import Case, Reply
from mootcourt.runtime.plan import MAIN_MODEL, PinnedModel
from mootcourt.specs.optimize import OptimizeSpec

REPAIR_SHARE = 0.02  # of --max-calls is kept for unreadable replies, which are asked for again
TOKENS_PER_WORD = 1.5
VERDICT_TOKENS = (150, 80)  # in, besides the judge and the row; and out
WRITER_TOKENS = (1000, 1200)  # in, besides the rows; and out, for a judge with its analysis
ATTACK_TOKENS = 50  # out, for each attack besides its response


@dataclass(frozen=True)
class Price:
    calls: int = 0
    input_tokens: float = 0
    output_tokens: float = 0
    dollars: float = 0  # 0 without prices
    reasoning_tokens: float = 0  # of the output tokens

    def __add__(self, other: "Price") -> "Price":
        return Price(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    def __mul__(self, times: int) -> "Price":
        return Price(*(times * each for each in vars(self).values()))


@dataclass(frozen=True)
class Sizes:
    validation: int
    verdict: Price  # of one
    writing: Price  # one judge
    shards: int  # further readings, where the rows do not fit in one
    attacking: Price  # the generator's and the checker's calls for one attack

    @classmethod
    def of(
        cls,
        spec: OptimizeSpec,
        models: Mapping[str, PinnedModel],
        rows: Sequence[Case],
        reasoning: Mapping[str, float] | None = None,
    ) -> Callable[[int], "Sizes"]:
        """The sizes for any number of validation rows, given all the rows that are not sealed.

        The prices are estimates, for a judge as long as it may become. `reasoning` is the tokens that each model
        thinks for in a call, by its identity. A run leaves it out, since its path must not depend on other runs.
        """

        def call(role: str, read: float, written: float) -> Price:
            model = models[spec.role_model.get(role, MAIN_MODEL)]
            thought = (reasoning or {}).get(model.identity, 0)
            tokens = Reply("", input_tokens=ceil(read), output_tokens=ceil(written + thought))
            return Price(1, read, written + thought, model.cost(tokens) or 0, thought)

        room, whole_row = spec.context_tokens, fmean(map(size_of, rows)) / BYTES_PER_TOKEN
        judge, row = VERDICT_TOKENS[0] + TOKENS_PER_WORD * spec.max_words, min(whole_row, room / LEAST_ROWS)
        verdict = call("judge", judge + whole_row, VERDICT_TOKENS[1]) * spec.most_calls(rows[0].is_pair)
        response = fmean(len(written_text(case).encode()) for case in rows) / BYTES_PER_TOKEN
        told, shards = judge + WRITER_TOKENS[0], ceil(row * len(rows) / room)
        writing = call("reflector", told + min(room, row * len(rows)), WRITER_TOKENS[1])

        def sizes(validation: int) -> Sizes:
            attacks = _attacks(validation)
            generator = call("generator", told + min(room, ROWS_SHOWN * row), attacks * (response + ATTACK_TOKENS) / 2)
            checker = call("checker", told + min(room, (GOLD_SHOWN + attacks) * row), attacks * ATTACK_TOKENS)
            attacking = generator * 2 + checker * ceil(2 * attacks * row / room)
            return cls(validation, verdict, writing, min(shards, MOST_SHARDS) if shards > 1 else 0, attacking)

        return sizes

    @staticmethod
    def limit_for(calls: int) -> int:
        """The least --max-calls that allows so many."""
        return next(limit for limit in count(calls) if limit - int(REPAIR_SHARE * limit) >= calls)

    @property
    def drafts(self) -> int:
        return 1 if self.validation < 12 else 2 if self.validation < 80 else 3

    @property
    def first_wave(self) -> int:
        """The rows after which only the leading draft goes on."""
        return min(self.validation, max(8, self.validation // 3))

    @property
    def attacks(self) -> int:
        return _attacks(self.validation)

    @property
    def rechecks(self) -> int:
        """The attacks and misjudged training rows on which a rewrite is tried, besides the validation rows."""
        return self.attacks * 7 // 10

    @property
    def drafting(self) -> Price:
        """With one call to shorten a draft, as for a rewrite."""
        verdicts = 2 * self.validation + (self.drafts - 1) * self.first_wave
        return self.writing * (self.shards + self.drafts + 1) + self.verdict * verdicts

    @property
    def attack(self) -> Price:
        return self.attacking + self.verdict * self.attacks

    @property
    def rewriting(self) -> Price:
        return self.writing * 2 + self.verdict * (self.validation + self.rechecks)

    def search(self, rounds: int) -> Price:
        """The most that so many rounds take, with one look at as many training rows as there are validation rows."""
        if not rounds:
            return self.drafting
        return self.drafting + self.verdict * self.validation + self.attack * rounds + self.rewriting * (rounds - 1)

    def as_seen(self, verdict: float | None, dearest: Mapping[str, float]) -> Self:
        """With what calls have really cost, where that is more. A model that reasons costs more than is estimated."""
        attacking = 2 * dearest.get("generator", 0) + (self.attacking.calls - 2) * dearest.get("checker", 0)
        seen = {"verdict": verdict or 0, "writing": dearest.get("reflector", 0), "attacking": attacking}
        prices: dict[str, Price] = {name: getattr(self, name) for name in seen}
        dearer = {name: replace(price, dollars=max(price.dollars, seen[name])) for name, price in prices.items()}
        return replace(self, verdict=dearer["verdict"], writing=dearer["writing"], attacking=dearer["attacking"])

    def spare_verdicts(self, needed: Price, max_calls: int | None, max_cost: float | None) -> float:
        """How many more than `needed` the limits allow. It is negative if they do not allow even that."""
        spare = inf
        if max_calls is not None:
            spare = (max_calls - int(REPAIR_SHARE * max_calls) - needed.calls) / self.verdict.calls
        if max_cost is not None and needed.dollars + self.verdict.dollars:
            spare = min(spare, (max_cost - needed.dollars) / max(self.verdict.dollars, 1e-12))
        return spare


def _attacks(validation: int) -> int:
    return min(40, max(3, validation * 4 // 7))
