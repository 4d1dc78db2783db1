"""What `moot serve`, or the reward function in a trainer, has given out."""

from mootcourt.formats import counted
from mootcourt.readouts import judging
from mootcourt.readouts.parts import Fact, Readout, section
from mootcourt.readouts.rank import count_facts, rate_facts
from mootcourt.readouts.summaries import RewardedSummary, ServedSummary


def readout(summary: ServedSummary) -> Readout:
    verdicts = ", ".join(f"{count:,} {name}" for name, count in summary.get("verdicts", {}).items())
    facts = [Fact("Verdicts", verdicts, rows={}), *judging.failure_facts(summary, {"show": "failed"})]
    return Readout([section("", facts + reward_facts(summary))])


def reward_facts(summary: RewardedSummary) -> list[Fact]:
    given = summary.get("rewards", {})
    if not given.get("groups"):
        return []
    rewards = Fact("Rewards", f"{given['reward']}, for {counted(given['responses'], 'response')}")
    return [rewards, *count_facts(given), *rate_facts(given)]
