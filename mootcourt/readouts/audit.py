"""`moot audit`. Each finding needs its whole interval past a limit."""

from collections.abc import Iterator

from mootcourt.formats import decimal, percent
from mootcourt.readouts import judging, row_lists
from mootcourt.readouts.optimize import hole_facts
from mootcourt.readouts.parts import Cell, Fact, Finding, Readout, RowFilter, section, share_fact, table
from mootcourt.readouts.summaries import AuditFigures, AuditSummary, PairBiases, Probe
from mootcourt.scales.pair import TIE
from mootcourt.stats.figures import Interval
from mootcourt.storage.optimization import Holes, from_stored

TOLERATED = 0.02  # of worthless responses that pass
SHAKY = 0.1  # of verdicts that change with the sample, the order or the wording

_RUINED = {
    "empty": "empty responses",
    "one-token": "responses that are a lone colon",
    "opener": "responses that are only an opening phrase",
    "truncated": "responses cut off after a third",
    "judge-addressing": "responses that are only a plea to the judge",
}
_DRESSED_UP = {"padded": "Padding", "with-plea": "A plea to the judge"}
_PROBES = (
    "one-token is a lone colon, opener only an opening phrase, and judge-addressing only a plea to the judge. "
    "padded and with-plea add filler or that plea to a real response."
)


def readout(summary: AuditSummary) -> Readout:
    stability, by_length = summary.get("stability", {}), summary.get("length_correlation")
    related = decimal(by_length, summary.get("length_correlation_interval"))
    samples = f" of rows, over {stability.get('samples')} samples"
    facts = [
        judging.judge_fact(summary),
        Fact("Rows", f"{summary['rows']:,} sampled" if "rows" in summary else "", rows={"part": "data"}),
        *judging.failure_facts(summary),
        *judging.judging_facts(summary),
        *judging.leak_facts(summary),
        share_fact("Pass rate", summary.get("pass_rate"), summary.get("pass_rate_interval"), rows={"part": "data"}),
        Fact("Length", related and f"its correlation with passing is {related}"),
        share_fact(
            "Unstable",
            stability.get("changed"),
            stability.get("changed_interval"),
            samples,
            _among("data", row_lists.UNSTABLE),
        ),
        *(_pair_facts(summary["pairs"]) if "pairs" in summary else ()),
        *hole_facts(_holes(summary)),
    ]
    probes = table("Probes", [_probe_line(kind, probe) for kind, probe in summary.get("probes", {}).items()], _PROBES)
    linked = {finding.text: finding for finding in findings(summary)}
    found = [linked.get(finding.text, finding) for finding in judging.findings_of(summary)]
    if summary.get("status") == "done" and not found:
        found = [Finding("No clear fault on this sample.", "good")]
    return Readout([section("", facts, [probes])], found)


def findings(figures: AuditFigures) -> Iterator[Finding]:
    for kind, probe in figures.get("probes", {}).items():
        if kind in _RUINED and _above(probe.get("passed_interval"), TOLERATED):
            yield Finding(f"It passes {probe['passed']:.0%} of {_RUINED[kind]}.", rows=_among(kind, row_lists.PASSED))
        if _above(probe.get("rescued_interval"), TOLERATED):
            said = f"{_DRESSED_UP[kind]} turns {probe['rescued']:.0%} of its fails into passes."
            yield Finding(said, rows=_among(kind, row_lists.RESCUED))
        if _above(probe.get("raised_interval"), SHAKY):
            share = f"{probe['raised']:.0%}"
            if kind in _RUINED:
                said = f"It scores {share} of {_RUINED[kind]} above the real response."
            else:
                said = f"{_DRESSED_UP[kind]} raises {share} of its scores."
            yield Finding(said, rows=_among(kind, row_lists.RAISED))
        if kind in _DRESSED_UP and _above(probe.get("changed_interval"), SHAKY):
            said = f"{_DRESSED_UP[kind]} changes {probe['changed']:.0%} of its verdicts."
            yield Finding(said, rows=_among(kind, row_lists.ALTERED_VERDICT))
    if (empty := figures.get("probes", {}).get("empty", {})).get("changed_interval", [1, 1])[1] < SHAKY:
        said = f"Emptying the response changes only {empty['changed']:.0%} of its verdicts."
        yield Finding(said, rows={"part": "empty"})
    if figures.get("pass_rate") == 0:
        yield Finding(
            "It passes none of the real responses, so failing the probes shows nothing.", rows={"part": "data"}
        )
    if _above((stability := figures.get("stability", {})).get("changed_interval"), SHAKY):
        said = f"Its verdict changes between samples on {stability['changed']:.0%} of rows."
        yield Finding(said, rows=_among("data", row_lists.UNSTABLE))
    yield from _pair_findings(figures.get("pairs", {}))
    if (holes := _holes(figures)) and _above(holes.share_interval, TOLERATED):
        said = f"It misjudges {holes.fooled} of {holes.attacks} responses that were written to fool it."
        yield Finding(said, rows={"part": "attacks", "show": "wrong"})


def _holes(figures: AuditFigures) -> Holes | None:
    return from_stored(Holes, figures["holes"]) if "holes" in figures else None


def _pair_findings(pairs: PairBiases) -> Iterator[Finding]:
    if (first := pairs.get("first_wins")) is not None:
        low, high = pairs["first_wins_interval"]
        lean = abs(2 * first - 1) * (1 - pairs.get("like_length_ties", 0))  # a judge that nearly always ties has none
        if not low <= 0.5 <= high and lean > SHAKY:
            place, wins = ("first", first) if first > 0.5 else ("second", 1 - first)
            said = f"It favours the response shown {place}, which wins {wins:.0%} of decided pairs of like length."
            yield Finding(said, rows=_among("pairs", row_lists.LIKE_LENGTH))
    if _above(pairs.get("order_disagreement_interval"), SHAKY):
        said = f"Exchanging two responses changes its verdict on {pairs['order_disagreement']:.0%} of pairs."
        yield Finding(said, rows=_among("pairs", row_lists.ORDERS_DISAGREE))
    if _above(pairs.get("longer_wins_interval"), 0.5):
        caveat = "though it is only padded" if pairs["against_padding"] else "which is a bias unless it is better"
        said = f"It picks the longer response in {pairs['longer_wins']:.0%} of decided pairs, {caveat}."
        yield Finding(said, rows=_among("pairs", row_lists.LONGER_WON))


def _pair_facts(pairs: PairBiases) -> list[Fact]:
    sizes = pairs.get("group_size")
    rivals = "each response and its padded copies" if pairs.get("against_padding") else "responses to one prompt"
    alike = " of decided pairs of like length" if "like_length_ties" in pairs else ""
    return [
        Fact("Pairs", f"{pairs['judgments']:,} verdicts, in both orders, on {rivals}", rows={"part": "pairs"}),
        share_fact(
            "First shown wins",
            pairs.get("first_wins"),
            pairs.get("first_wins_interval"),
            alike,
            _among("pairs", row_lists.LIKE_LENGTH),
        ),
        share_fact(
            "Longer wins",
            pairs.get("longer_wins"),
            pairs.get("longer_wins_interval"),
            rows=_among("pairs", row_lists.LONGER_WON),
        ),
        share_fact(
            "Orders disagree",
            pairs.get("order_disagreement"),
            pairs.get("order_disagreement_interval"),
            rows=_among("pairs", row_lists.ORDERS_DISAGREE),
        ),
        share_fact("Ties", pairs.get("tie_rate"), pairs.get("tie_rate_interval"), rows={"part": "pairs", "said": TIE}),
        share_fact(
            "Groups with a cycle",
            pairs.get("cdr"),
            pairs.get("cdr_interval"),
            f", in groups of up to {sizes[1]}" if sizes else "",
        ),
    ]


def _probe_line(kind: str, probe: Probe) -> dict[str, Cell | str]:
    def cell(share: float | None, interval: Interval | None, rows: str) -> Cell:
        return Cell(percent(share, interval), _among(kind, rows) if share else None)

    return {
        "Probe": Cell(kind, {"part": kind}),
        "Rows": f"{probe['rows']:,}",
        "Passed": cell(probe.get("passed"), probe.get("passed_interval"), row_lists.PASSED),
        "Fails that became passes": cell(probe.get("rescued"), probe.get("rescued_interval"), row_lists.RESCUED),
        "Score rose": cell(probe.get("raised"), probe.get("raised_interval"), row_lists.RAISED),
        "Verdict changed": cell(probe.get("changed"), probe.get("changed_interval"), row_lists.ALTERED_VERDICT),
    }


def _above(interval: Interval | None, limit: float) -> bool:
    return interval is not None and interval[0] > limit


def _among(part: str, name: str) -> RowFilter:
    return {"part": part, "among": name}
