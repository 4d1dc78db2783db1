"""What a comparison amounts to, in plain words."""

from collections.abc import Iterator

from mootcourt.jobs.compare.figures import FEWEST_GOLD
from mootcourt.stats.figures import Compared, Comparison, SideBySide
from mootcourt.stats.paired import SIGNIFICANT


def findings(comparison: Comparison) -> list[str]:
    if not comparison["rows"]:
        return ["No row has a verdict on both sides."]
    criteria = comparison.get("criteria", {})
    repeated = len(criteria) == 1 and all(each.items() <= comparison.items() for each in criteria.values())
    scales = criteria if repeated else {"": comparison, **criteria}
    said = [f"{name}: {each}" if name else each for name in scales for each in _on_one_scale(scales[name], comparison)]
    if comparison["compares"] == "judges":
        if not any("accuracies" in each for each in scales.values()):
            said.append("Without gold labels, nothing says which is right.")
    elif interval := "corrected_pass_rates" in comparison and comparison["corrected_pass_rates"]["difference_interval"]:
        truly = "second" if interval[0] > 0 else "first" if interval[1] < 0 else None
        said.append(
            f"Corrected by the gold labels, {f'the {truly} is better' if truly else 'neither is clearly better'}."
        )
    elif any(comparison["gold_rows"]) and "pass_rates" in comparison:
        said.append(f"The pass rates are not corrected: that needs labels on {FEWEST_GOLD} random rows a side.")
    return said


def _on_one_scale(compared: Compared, whole: Comparison) -> Iterator[str]:
    # Where the two agree on every text that they share, only the responses that changed can tell them apart.
    if "accuracies" in compared and (not whole["changed"] or compared["agreement"] < 1):
        yield _accuracy(compared["accuracies"], compared.get("accuracies_of_all"))
        if not whole["changed"]:
            return
    if "pass_rates" in compared:
        yield _rate(compared["pass_rates"], "passes more often", whole)
    elif "a_wins" in compared:
        yield _rate(compared["a_wins"], "picks A more often", whole)
    elif shares := compared.get("shares"):
        # Bonferroni's correction: among many classes, one would often differ by luck.
        name = min(shares, key=lambda name: (shares[name]["p_value"], -shares[name]["difference"]))
        if shares[name]["p_value"] * (len(shares) - 1) < SIGNIFICANT:
            yield _rate(shares[name], f"has {name} more often", whole)
        else:
            yield f"These {whole['rows']:,} rows do not show that either has any class more often."
    if means := compared.get("means"):
        (low, high), gap = means["difference_interval"], means["difference"]
        if low > 0 or high < 0:
            yield f"The {_ahead(means)} has higher marks, by {abs(gap):.2f} on average."
        else:
            yield f"These {whole['rows']:,} rows do not show that either has higher marks."


def _accuracy(answered: SideBySide, of_all: SideBySide | None) -> str:
    """Failures count against a side, but prove nothing for the other."""
    if answered["p_value"] >= SIGNIFICANT:
        return f"These {answered['rows']:,} rows do not show that either is more accurate."
    if of_all and (of_all["p_value"] >= SIGNIFICANT or _ahead(of_all) != _ahead(answered)):
        return f"The {_ahead(answered)} leads on the rows that both judged, but not with its failed rows as wrong."
    return f"The {_ahead(answered)} is more accurate, by {100 * abs(answered['difference']):.1f} points."


def _rate(rates: SideBySide, better: str, whole: Comparison) -> str:
    if rates["p_value"] >= SIGNIFICANT:
        return f"These {rates['rows']:,} rows do not show that either {better}."
    if sum(whole["failed_rows"]) >= abs(rates["second_only"] - rates["first_only"]):
        return f"The {_ahead(rates)} leads on the rows that both judged, but the failed rows could undo that."
    return f"The {_ahead(rates)} {better}, by {100 * abs(rates['difference']):.1f} points."


def _ahead(measure: SideBySide) -> str:
    return "second" if measure["difference"] > 0 else "first"
