from types import SimpleNamespace

from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.agents.tuning.race import Race
from mootcourt.prompts.judges import judge_from_rules
from mootcourt.records import Case, Verdict
from tests.tuning_world import one_by_one

PARENT, CANDIDATE = judge_from_rules(["Old."]), judge_from_rules(["New."])


def labelled(numbers, label):
    return [Case("", str(number), label=label) for number in numbers]


async def race(gold, parent_misses, candidate_misses, guards=(), fresh=(), fails=()):
    """The objection, and how many rows the candidate was asked about."""
    asked = []

    def judge_with(prompt):
        async def judge(case):
            number = int(case.response)
            if prompt is CANDIDATE:
                asked.append(number)
                if number in fails:
                    return Verdict(error="No reply.")
            missed = number in (parent_misses if prompt is PARENT else candidate_misses)
            return Verdict("good" if (case.label == "good") != missed else "bad")

        return judge

    calls = TuningCalls(SimpleNamespace(each=one_by_one), judge_with, 1, 0)
    objection = await Race(calls, PARENT, CANDIDATE, gold, fresh, guards).objection()
    assert len(asked) == len(set(asked))
    return objection, len(asked)


EVEN = labelled(range(50), "bad") + labelled(range(50, 100), "good")


async def test_a_winner_is_judged_on_every_row():
    assert await race(EVEN, range(20), [*range(15), 70]) == (None, 100)


async def test_a_tie_is_not_enough():
    assert "breaks" in (await race(EVEN, range(20), [*range(18), 70, 71]))[0]


async def test_an_edit_that_fixes_nothing_costs_only_its_parents_mistakes():
    objection, asked = await race(EVEN, range(20), range(20))
    assert "fixes too few" in objection and asked <= 20


async def test_a_harmful_edit_is_dropped_early():
    objection, asked = await race(EVEN, range(20), [*range(10), *range(50, 80)])
    assert "breaks" in objection and asked <= 50


async def test_rejecting_nearly_everything_loses_though_most_rows_are_bad():
    gold = labelled(range(90), "bad") + labelled(range(90, 100), "good")
    assert "breaks" in (await race(gold, range(30), range(91, 100)))[0]


async def test_rejecting_everything_loses_even_to_a_parent_worse_than_chance():
    assert "same verdict" in (await race(EVEN, range(80), range(50, 100)))[0]


async def test_generated_rows_cannot_pay_for_lost_gold_rows():
    fresh = labelled(range(100, 105), "bad")
    assert "more gold rows wrong" in (await race(EVEN, range(100, 105), [70], fresh=fresh))[0]


async def test_passing_banked_negatives_counts_against_an_edit():
    guards = labelled(range(100, 104), "bad")
    assert "passes negatives" in (await race(EVEN, range(3), range(100, 104), guards=guards))[0]


async def test_a_failed_call_wins_nothing():
    assert "fixes too few" in (await race(EVEN, range(5), (), fails=range(5)))[0]
