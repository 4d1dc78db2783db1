"""The referee has the detector measure drafts against the version that they would replace, and rules on each."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mootcourt.agents.adversarial.comparison import Comparison
from mootcourt.agents.adversarial.reading import Row
from mootcourt.agents.adversarial.tuning import Rechecks, Tuning
from mootcourt.records import PromptVersion
from mootcourt.storage.optimization import Evidence

BROKEN_SHOWN = 6


@dataclass(frozen=True)
class Ruling:
    accepted: bool
    reason: str
    evidence: Evidence | None = None
    on_attacks: Evidence | None = None
    worse_on: list[str] = field(default_factory=list)
    broke: list[Row] = field(default_factory=list)
    contested: bool = False  # it met its parent, and was not dropped for another draft


async def rule_on(
    tuning: Tuning, parent: PromptVersion, drafts: Sequence[PromptVersion], rechecks: Rechecks
) -> list[Ruling]:
    """One for each draft, of which at most one is accepted."""
    detector, validation = tuning.detector, tuning.validation
    if not validation:
        return [Ruling(True, "it is a draft that only the sealed test measures") for _ in drafts]
    if not drafts:
        await detector.judge("validation", (parent, validation))
        return []
    leader, parents_rows, first_wave = drafts[0], validation, validation[: tuning.sizes.first_wave]
    if len(drafts) > 1:
        await detector.judge("validation", *((each, first_wave) for each in (parent, *drafts)))
        leader = max(drafts, key=lambda draft: sum(tuning.compare(parent, draft, first_wave).gains))
        if tuning.compare(parent, leader, first_wave).is_decisive():
            parents_rows = first_wave
    others = [case for cases in rechecks for case in cases]
    await detector.judge("validation", (parent, [*parents_rows, *others]), (leader, [*validation, *others]))
    dropped = f"another draft did at least as well on the first {len(first_wave)} validation rows"
    return [
        _ruling(tuning, parent, draft, rechecks)
        if draft is leader
        else Ruling(False, dropped, tuning.compare(parent, draft, validation).evidence)
        for draft in drafts
    ]


def _ruling(tuning: Tuning, parent: PromptVersion, draft: PromptVersion, rechecks: Rechecks) -> Ruling:
    """A draft must do no clear harm to any criterion or to good responses, and more good than harm in all.

    The bar is low on purpose. So few rows can show harm but hardly a gain, and the sealed test is the proof.
    """
    gold, bad, good, mistakes = (tuning.compare(parent, draft, cases) for cases in (tuning.validation, *rechecks))
    attacks = Comparison(tuning.grading, bad.rows + good.rows)
    kinds = {"validation rows": gold, "attacks": attacks, "misjudged training rows": mistakes}
    tally = "it " + "; ".join(
        f"fixes {each.evidence.wins} and breaks {each.evidence.losses} of {len(each.rows)} {kind}"
        for kind, each in kinds.items()
        if each.rows
    )
    objection = ""
    if worse_on := gold.worse_on():
        where = f" on {' and '.join(worse_on)}" if len(tuning.grading.questions) > 1 else ""
        objection = f"it is clearly worse than {parent.ref}{where}: "
    elif good.worse_on():
        objection = f"it marks down good responses that {parent.ref} does not: "
    # A second look at the parent's mistakes would mend some by chance alone, so they count half.
    elif round(sum(gold.gains) + sum(attacks.gains) + sum(mistakes.gains) / 2, 6) <= 0:
        objection = f"it is no better than {parent.ref}: "
    if "referee" in tuning.spec.ablate:
        objection, tally = "", f"the referee is switched off; {tally}"
    on_attacks = attacks.evidence if attacks.rows else None
    broke = tuning.rows(draft, [*gold.broken(worse_on), *attacks.broken(())][:BROKEN_SHOWN])
    return Ruling(not objection, objection + tally, gold.evidence, on_attacks, worse_on, broke, contested=True)
