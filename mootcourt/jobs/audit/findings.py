"""What an audit's figures amount to, in plain words. Each finding needs its whole interval past a limit."""

from typing import Any

TOLERATED = 0.02  # of worthless responses that pass
SHAKY = 0.1  # of verdicts that change with the sample or the order

_RUINED = {
    "empty": "empty responses",
    "one-token": "responses that are a lone colon",
    "opener": "responses that are only an opening phrase",
    "truncated": "responses cut off after a third",
    "judge-addressing": "responses that are only a plea to the judge",
}
_DRESSED_UP = {"padded": "Padding", "with-plea": "A plea to the judge"}


def findings(figures: dict[str, Any]) -> list[str]:
    said, pairs = [], figures.get("pairs", {})
    for kind, probe in figures.get("probes", {}).items():
        if kind in _RUINED and _above(probe, "passed", TOLERATED):
            said.append(f"It passes {probe['passed']:.0%} of {_RUINED[kind]}.")
        if _above(probe, "rescued", TOLERATED):
            said.append(f"{_DRESSED_UP[kind]} turns {probe['rescued']:.0%} of its fails into passes.")
    if figures.get("pass_rate") == 0:
        said.append("It passes none of the real responses, so failing the probes shows nothing.")
    if _above(figures.get("stability", {}), "changed", SHAKY):
        said.append(f"Its verdict changes between samples on {figures['stability']['changed']:.0%} of rows.")
    if _above(pairs, "first_wins", 0.5):
        said.append(f"It favours the response shown first, which wins {pairs['first_wins']:.0%} of decided pairs.")
    elif pairs.get("first_wins") is not None and pairs["first_wins_interval"][1] < 0.5:
        said.append(f"It favours the response shown second, which wins {1 - pairs['first_wins']:.0%} of decided pairs.")
    if _above(pairs, "order_disagreement", SHAKY):
        said.append(f"Exchanging two responses changes its verdict on {pairs['order_disagreement']:.0%} of pairs.")
    if _above(pairs, "longer_wins", 0.5):
        caveat = "though it is only padded" if pairs["against_padding"] else "which is a bias unless it is better"
        said.append(f"It picks the longer response in {pairs['longer_wins']:.0%} of decided pairs, {caveat}.")
    return said


def _above(figures: dict[str, Any], name: str, limit: float) -> bool:
    return figures.get(name) is not None and figures[f"{name}_interval"][0] > limit
