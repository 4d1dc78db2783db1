"""All the checks of a run that has no checksums, but for those of its results, which are made as they are read."""

from collections.abc import Mapping
from math import isclose

from mootcourt.jobs.replay.first_release.copies import check_prompts, check_tuning
from mootcourt.jobs.replay.first_release.figures import check_figures
from mootcourt.jobs.replay.first_release.groups import check_groups
from mootcourt.jobs.replay.first_release.statements import Statements
from mootcourt.jobs.replay.first_release.verdicts import RULING_ROLES
from mootcourt.jobs.replay.replies import Replies, objects_in, plain_text
from mootcourt.jobs.replay.stored import StoredReply, StoredRun, Tally, require
from mootcourt.storage.store import Store

NEAR_TIE = 0.1  # a choice may be spelt as several tokens, so the likeliest token need not be the likeliest choice


def cross_check(store: Store, run: StoredRun, replies: Replies, tallies: Mapping[str, Tally]) -> int:
    """Returns the number of usable replies of which the run kept no copy."""
    check_figures(store, run, tallies)
    said = Statements(replies)
    check_prompts(run, replies, said)
    if run.kind == "optimize":
        check_tuning(store, run, said)
    elif run.kind in ("rank", "pairs"):
        check_groups(store, run, said)
    may_sample = (
        run.settings.get("method") == "vote" or run.kind in ("audit", "methods") or run.settings.get("extra_body")
    )
    unconfirmed = 0
    for call in replies.of_first_release():
        name = f"The {call.role} call {call.key[:12]}"
        _check_sums(name, call.reply, call.tokens)
        if call.key not in replies.quoted:
            unconfirmed += call.key not in said.confirmed
            if not may_sample and call.role in (*RULING_ROLES, "checker"):
                require(_is_likeliest(call.reply), f"{name} disagrees with its probabilities.")
    return unconfirmed


def _check_sums(name: str, reply: StoredReply, tokens: int) -> None:
    require(tokens == reply["input_tokens"] + reply["output_tokens"], f"{name} disagrees with its count of tokens.")
    for odds in reply["probabilities"].values():
        require(isclose(sum(odds.values()), 1, abs_tol=1e-6), f"{name} has probabilities that do not sum to 1.")


def _is_likeliest(reply: StoredReply) -> bool:
    """A model that does not sample writes the choice to which it gives the most probability."""
    for name, odds in reply["probabilities"].items():
        likeliest = {choice.casefold() for choice, chance in odds.items() if chance >= max(odds.values()) - NEAR_TIE}
        if not any(plain_text(found.get(name.casefold())) in likeliest for found in objects_in(reply["text"])):
            return False
    return True
