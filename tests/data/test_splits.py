from hypothesis import given, settings
from hypothesis import strategies as st

from mootcourt.data.leaks import Seen
from mootcourt.data.splits import split_cases
from mootcourt.records import Case

numbers = st.integers(0, 25)
cases = st.lists(st.builds(lambda p, r: Case(f"Prompt {p}", f"This is response {r}"), numbers, numbers), max_size=40)
quick = settings(derandomize=True, max_examples=40, deadline=None)


@quick
@given(cases)
def test_no_prompt_or_response_crosses_splits(rows):
    *splits, left_out = split_cases(rows)
    for at, split in enumerate(splits):
        others = [case for other in splits[:at] for case in other]
        assert not any(case in Seen(others) or case.prompt in {other.prompt for other in others} for case in split)
    assert sum(map(len, splits)) + left_out == len(rows)


@quick
@given(cases, cases)
def test_what_was_learned_from_never_reaches_the_test_of_a_larger_file(rows, more):
    before, after = split_cases(rows), split_cases([*more, *reversed(rows)])
    learned = Seen(before.train + before.validation)
    assert not any(case in learned for case in after.test)
    assert set(before.train) <= set(after.train)


def test_spacing_and_case_do_not_make_another_prompt():
    rows = [Case(prompt, f"The answer is {n}{prompt}") for n in range(30) for prompt in (f"Why {n}?", f" WHY  {n}?")]
    assert all(len(split) % 2 == 0 and split for split in split_cases(rows)[:3])


def test_a_short_answer_may_recur_under_other_prompts():
    assert split_cases(Case(f"Is {n} even?", "Yes.") for n in range(30)).left_out == 0
