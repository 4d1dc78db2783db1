from dataclasses import replace
from types import SimpleNamespace

from mootcourt.agents.tuning.bundle import Bundle, Proposal
from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.agents.tuning.edits import Edit
from mootcourt.agents.tuning.lessons import Lesson, Mistake
from mootcourt.agents.tuning.referee import Referee
from mootcourt.prompts.judges import judge_from_rules
from mootcourt.records import Answer, Case, Verdict
from tests.tuning_world import one_by_one

BASE = judge_from_rules(["nothing"])


def rows(count, words, label):
    return [Case(str(number), words, label=label) for number in range(count)]


GOLD = [*rows(10, "stain", "bad"), *rows(10, "smudge", "bad"), *rows(10, "plain", "good"), *rows(10, "wool", "good")]


async def play(edits, gold=GOLD, max_calls=500):
    """A rule is a word that the judge rejects. Each edit comes with the response and label of its training row.

    Gives the rules that stand, each version's (accepted, origin), and the calls that the edits cost.
    """
    kept = []

    def judge_with(prompt):
        async def judge(case):
            decision = "bad" if set(case.response.split()) & set(prompt.rules) else "good"
            return Verdict(decision, answers=(Answer("judge", "", {}),))

        return judge

    async def keep(prompt, parent, accepted, origin):
        kept.append((accepted, origin))
        return replace(prompt, number=len(kept) + 1)

    async def save_verdicts(*arguments):
        pass

    spec = SimpleNamespace(ablate=[], max_calls=max_calls, max_cost=None)
    calls = TuningCalls(SimpleNamespace(each=one_by_one, spec=spec), judge_with, 1, 0)
    referee = Referee(calls, SimpleNamespace(bank=[], keep=keep, save_verdicts=save_verdicts), gold)
    await calls.verdicts("validation", BASE, gold)
    bundle = Bundle(calls, BASE, gold)
    for edit, response, label in edits:
        mistake = Mistake(Case("train", response, label=label), Verdict("good" if label == "bad" else "bad"))
        await referee.screen(bundle, Proposal(bundle.draft, edit, Lesson("A cause.", (mistake,))), BASE)
    standing = await referee.settle(bundle, BASE)
    return standing.rules[1:], kept, calls.spent.calls - len(gold)


def ban(word):
    return Edit("add", None, word), word, "bad"


async def test_edits_share_one_pass_and_a_rule_for_a_rare_flaw_rides_along():
    rules, kept, calls = await play([ban("stain"), ban("tear"), ban("smudge")])
    assert rules == ("stain", "tear", "smudge") and calls < 2 * len(GOLD)
    assert all("3 edits that together beat" in origin["reason"] for _, origin in kept)
    assert [origin.get("accuracy") for _, origin in kept] == [None, None, 1]
    assert not any("evidence" in origin for _, origin in kept)  # the bundle's wins are no one edit's


async def test_without_a_tight_budget_each_edit_has_its_own_figures():
    _, kept, _ = await play([ban("stain"), ban("tear"), ban("smudge")], max_calls=None)
    assert [(origin["accuracy"], origin["evidence"]["wins"]) for _, origin in kept] == [(0.75, 10), (0.75, 0), (1, 10)]


async def test_edits_that_only_do_no_harm_are_not_accepted():
    rules, kept, _ = await play([ban("tear"), ban("hole")])
    assert rules == () and [accepted for accepted, _ in kept] == [False, False]


async def test_a_harmful_edit_does_not_ride_along():
    rules, kept, _ = await play([ban("stain"), ban("plain"), ban("smudge")])
    assert rules == ("stain", "smudge") and "breaks" in kept[1][1]["reason"]


async def test_an_edit_that_breaks_a_few_rows_and_fixes_many_passes_the_screen():
    assert (await play([ban("stain")], [*rows(2, "fair stain", "good"), *GOLD]))[0] == ("stain",)


async def test_when_a_bundle_loses_its_first_half_has_another_try():
    gold = [*GOLD, *rows(15, "silk", "good")]  # the screen's sample does not reach these
    rules, kept, _ = await play([ban("stain"), ban("silk")], gold)
    assert rules == ("stain",) and "did not beat" in kept[1][1]["reason"]
