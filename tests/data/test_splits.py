from hypothesis import given, settings
from hypothesis import strategies as st

from mootcourt.data.leaks import Seen
from mootcourt.data.splits import hold_out, seal
from mootcourt.records import Case

numbers = st.integers(0, 25)
cases = st.lists(st.builds(lambda p, r: Case(f"Prompt {p}", f"This is response {r}"), numbers, numbers), max_size=40)
quick = settings(derandomize=True, max_examples=40, deadline=None)


@quick
@given(cases, numbers)
def test_no_prompt_or_response_crosses_splits(rows, most):
    unsealed, test, left_out = seal(rows)
    splits = [*hold_out(unsealed, most), test]
    for at, split in enumerate(splits):
        others = [case for other in splits[:at] for case in other]
        assert not any(case in Seen(others) or case.prompt in {other.prompt for other in others} for case in split)
    assert len(unsealed) + len(test) + left_out == len(rows) and len(splits[1]) <= most


@quick
@given(cases, cases)
def test_what_was_learnt_from_never_reaches_the_test_of_a_larger_file(rows, more):
    before, after = seal(rows), seal([*more, *reversed(rows)])
    assert not any(case in Seen(before.unsealed) for case in after.test)
    assert all(case in after.unsealed for case in before.unsealed)


def test_spacing_and_case_do_not_make_another_prompt():
    rows = [Case(prompt, f"The answer is {n}{prompt}") for n in range(30) for prompt in (f"Why {n}?", f" WHY  {n}?")]
    assert all(len(split) % 2 == 0 and split for split in seal(rows)[:2])


def test_a_short_answer_may_recur_under_other_prompts():
    assert seal(Case(f"Is {n} even?", "Yes.") for n in range(30)).left_out == 0


def test_a_rare_label_reaches_the_validation_rows():
    rows = [Case(f"Prompt {n}", f"This is response {n}", label="bad" if n > 37 else "good") for n in range(40)]
    assert [[case.label for case in split].count("bad") for split in hold_out(rows, 4)] == [1, 1]
