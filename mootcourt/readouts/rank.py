"""`moot rank`."""

from mootcourt.formats import counted, percent
from mootcourt.readouts import judging
from mootcourt.readouts.parts import Fact, Readout, Section, section, share_fact, table
from mootcourt.readouts.summaries import GoldRates, RankSummary, Rates


def readout(summary: RankSummary) -> Readout:
    judges = summary.get("judges", {})
    facts = [
        judging.judge_fact(summary),
        Fact("Reward", ", ".join(filter(None, [summary.get("reward"), summary.get("schedule")]))),
        *count_facts(summary, summary.get("rows"), summary.get("missing")),
    ]
    if len(judges) < 2:
        return Readout([section("", facts + rate_facts(summary)), *_against_gold(summary.get("gold"))])
    lines = [{"Judge": name, **{fact.name: fact.text for fact in rate_facts(own)}} for name, own in judges.items()]
    by_judge = (each for name, own in judges.items() for each in _against_gold(own.get("gold"), name))
    return Readout([section("", facts, [table("", lines)]), *by_judge])


def count_facts(rates: Rates, planned: int | None = None, missing: int | None = None) -> list[Fact]:
    """`planned` counts the groups of a file, and `missing` the blanks in a file of verdicts."""
    if "groups" not in rates:
        return []
    groups, unranked = planned or rates["groups"], rates["unranked_responses"]
    sizes = " to ".join(map(str, dict.fromkeys(rates["group_size"] or ())))
    lacking = {
        "not reached": groups - rates["groups"],
        "with too few verdicts to rank": rates["unranked_groups"],
        "ranked only approximately": rates["inexact_groups"],
    }
    told = [f"{groups:,}" + (f", of {sizes} responses each" if sizes else "")]
    told += [f"{count:,} {why}" for why, count in lacking.items() if count]
    failed = rates["failed"] if missing is None else missing
    return [
        Fact("Groups", "; ".join(told), rows={"groups": "all"}),
        Fact("Judgments", f"{rates['judgments']:,}" + (f", {failed:,} failed" if failed else "")),
        Fact(
            "No reward",
            f"{unranked:,} of {counted(rates['responses'], 'response')}" if unranked else "",
            rows={"groups": "unranked"},
        ),
        *judging.failure_facts({"errors": rates.get("errors", {})}),
    ]


def rate_facts(rates: Rates) -> list[Fact]:
    """How consistent the judge's preferences are. None of these needs gold."""
    return [
        share_fact("Groups with a cycle", rates.get("cdr"), rates.get("cdr_interval"), rows={"groups": "cyclic"}),
        share_fact("Orders disagree", rates.get("order_disagreement"), rates.get("order_disagreement_interval")),
        share_fact("First shown wins", rates.get("first_wins"), rates.get("first_wins_interval")),
        share_fact("Ties", rates.get("tie_rate"), rates.get("tie_rate_interval")),
    ]


def _against_gold(gold: GoldRates | None, judge: str = "") -> list[Section]:
    if not gold:
        return []
    wrong = " of them go against the gold"
    facts = [
        share_fact("Edges DGR drops", gold.get("dropped_wrong"), gold.get("dropped_wrong_interval"), wrong),
        share_fact("Edges DGR keeps", gold.get("kept_wrong"), gold.get("kept_wrong_interval"), wrong),
    ]
    lines = [
        {"Reward": name, "Agreement": percent(own.get("agreement"), own.get("agreement_interval"))}
        for name, own in gold["rewards"].items()
    ]
    title = f"{judge}'s agreement" if judge else "Agreement"
    return [section(f"{title} with {counted(gold['pairs'], 'gold preference')}", facts, [table("", lines)])]
