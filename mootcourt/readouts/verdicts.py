"""One verdict in words: its score, who gave it, and whatever its method added."""

from mootcourt.readouts.parts import Fact
from mootcourt.records import Verdict

_SCORE_FROM = {
    "probabilities": "from the model's probabilities",
    "votes": "the share of votes",
    "confidence": "from the confidence that the model stated",
}
_ANSWERED_BY = {"first": "the first ruling", "debate": "a debate", "judge": "the judge", "student": "the student"}


def verdict_facts(verdict: Verdict, *, pair: bool, score_name: str = "Score") -> list[Fact]:
    details = verdict.details
    score = "" if verdict.score is None else f"{verdict.score:.3f}"
    means = [details[name] for name in ("rubric_score", "rival_rubric_score") if name in details]
    rewards = details.get("rewards") or ([details["reward"]] if "reward" in details else [])
    return [
        Fact(score_name, score, f"({_SCORE_FROM[details['score_from']]})" if "score_from" in details else ""),
        Fact("Weighted mean", " against ".join(f"{mean:.3g}" for mean in means)),
        Fact("Model's reward", " against ".join(f"{reward:.3g}" for reward in rewards)),
        Fact("Votes", ", ".join(f"{count} {name}" for name, count in details.get("votes", {}).items())),
        Fact("The two orders", " and ".join(details.get("orders", ()))),
        Fact("Answered by", _ANSWERED_BY.get(details.get("stage") or details.get("answered_by", ""), "")),
        Fact("Best case for A" if pair else "Best case for", details.get("case_for", "")),
        Fact("Best case for B" if pair else "Best case against", details.get("case_against", "")),
    ]


def comparison_text(first: int, second: int, winner: str | None) -> str:
    """Of two responses in a group, counted from 0. It says which is A, since the judge's reason speaks of A and B."""
    outcome = {"first": f"{first + 1} wins", "second": f"{second + 1} wins", "tie": "a tie", None: "failed"}[winner]
    return f"{first + 1} (A) against {second + 1} (B), {outcome}"
