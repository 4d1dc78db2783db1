"""What many ranked groups add up to. Memory does not grow with their number, unless they have gold preferences."""

from collections import Counter, defaultdict
from typing import cast, get_args

from mootcourt.jobs.report import failures
from mootcourt.ranking.graph import FIRST, LEAN, TIE
from mootcourt.ranking.group import Ranking
from mootcourt.readouts.summaries import GoldRates, Rates
from mootcourt.specs.rank import Reward
from mootcourt.stats.clustered import ClusteredShare
from mootcourt.stats.intervals import proportion

MOST_ERRORS = 100


class Consistency:
    """The conflict detection rate (CDR), the order-disagreement rate and the tie rate. None of them needs labels."""

    def __init__(self) -> None:
        self.counts, self.sizes, self.errors = Counter[str](), Counter[int](), Counter[str]()
        self._shares = {name: ClusteredShare() for name in ("order_disagreement", "tie_rate", "first_wins")}

    def add(self, ranking: Ranking) -> None:
        counts, unranked = self.counts, ranking.rewards.count(None)
        counts["groups"] += 1
        counts["responses"] += len(ranking.rewards)
        counts["judgments"] += ranking.judged
        counts["failed"] += ranking.failed
        counts["unranked_responses"] += unranked
        counts["unranked_groups"] += unranked == len(ranking.rewards)
        counts["inexact_groups"] += not ranking.exact
        for cause in ranking.causes_of_failure():
            if cause in self.errors or len(self.errors) < MOST_ERRORS:
                self.errors[cause] += 1
        if ranking.cyclic is not None:
            counts["cyclic_groups"] += ranking.cyclic
            self.sizes[len(ranking.rewards)] += 1
        winners = [winner for _, _, winner in ranking.comparisons if winner]
        ties = winners.count(TIE)
        self._shares["tie_rate"].add(ties, len(winners))
        self._shares["first_wins"].add(winners.count(FIRST), len(winners) - ties)
        leans = {(first, second): LEAN[winner] for first, second, winner in ranking.comparisons if winner}
        differ = [lean != -leans[b, a] for (a, b), lean in leans.items() if a < b and (b, a) in leans]
        self._shares["order_disagreement"].add(sum(differ), len(differ))

    def summary(self) -> Rates:
        counted = ("groups", "responses", "judgments", "failed", "unranked_groups", "unranked_responses")
        summary: dict[str, object] = {name: self.counts[name] for name in (*counted, "inexact_groups", "cyclic_groups")}
        summary |= {"cdr": None, "group_size": None}
        if graphs := self.sizes.total():
            summary |= proportion(self.counts["cyclic_groups"], graphs).named("cdr")
            summary["group_size"] = [min(self.sizes), max(self.sizes)]
        for name, share in self._shares.items():
            summary |= share.named(name)
        return cast(Rates, summary | {"errors": failures(self.errors)["errors"]})


class GoldAgreement:
    """How often each reward orders a pair as the gold preferences do, and how often edges point the wrong way."""

    def __init__(self) -> None:
        self._rewards = defaultdict[str, ClusteredShare](ClusteredShare)
        self._edges = defaultdict[str, ClusteredShare](ClusteredShare)
        self._pairs = 0

    def add(self, ranking: Ranking) -> None:
        for shares, scores in ((self._rewards, ranking.agreement), (self._edges, ranking.wrong_edges)):
            for name, score in scores.items():
                shares[name].add(*score)
        self._pairs += max((int(pairs) for _, pairs in ranking.agreement.values()), default=0)

    def summary(self) -> Rates:
        if not self._pairs:
            return {}
        rewards = {name: self._rewards[name].named("agreement") for name in get_args(Reward) if name in self._rewards}
        edges = {key: value for name, share in self._edges.items() for key, value in share.named(name).items()}
        return {"gold": cast(GoldRates, {"pairs": self._pairs, "rewards": rewards, **edges})}
