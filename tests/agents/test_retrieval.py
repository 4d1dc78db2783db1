import pytest

from mootcourt.agents.retrieval import LexicalIndex, VectorIndex
from mootcourt.records import Case


def cases(*prompts):
    return [Case(prompt, f"answer {number}") for number, prompt in enumerate(prompts)]


@pytest.mark.parametrize(
    ("prompts", "query"),
    [
        (["How do I pay the bill?", "How do I reset the password?", "Where is the shop?"], "Forgot my PASSWORD, how?"),
        (["给老师的教师节祝福", "给妈妈的生日祝福", "给同事的新年问候"], "妈妈过生日，写句祝福"),
        (["मौसम कैसा है", "किताब कहाँ है", "कितना समय है"], "मेरी किताब"),
    ],
)
def test_the_most_similar_prompt_comes_first(prompts, query):
    assert LexicalIndex(cases(*prompts)).nearest(Case(query, "new"), 2)[0] == 1


def test_a_conversation_is_searched_by_its_text():
    query = Case([{"role": "system", "content": "Be kind."}, {"role": "user", "content": "pears"}], "new")
    assert LexicalIndex(cases("apples", "pears")).nearest(query, 1) == [1]


@pytest.mark.parametrize("case", [Case("hi", " ＨＥＬＬＯ\nthere"), Case("hi", "other", rival="Hello there")])
def test_a_row_never_retrieves_its_own_response(case):
    exemplars = [Case("hi", "Hello there"), Case("hi", "x", rival="hello  there"), Case("bye", "Goodbye")]
    assert LexicalIndex(exemplars).nearest(case, 3) == [2]
    assert VectorIndex(exemplars, [[1, 0], [1, 0], [0, 1]]).nearest(case, [1, 0], 3) == [2]


def test_ties_and_misses_go_by_file_order():
    index = LexicalIndex(cases("cats", "dogs", "", "dogs", "dogs"))
    assert index.nearest(Case("dogs", "new"), 2) == [1, 3]
    assert index.nearest(Case("dogs", "new"), 9) == [1, 3, 4, 0, 2]
    assert index.nearest(Case("fish", "new"), 2) == [0, 1]


def test_exemplars_without_words_or_without_rows_are_no_error():
    assert LexicalIndex(cases("", "?!")).nearest(Case("hi", "new"), 1) == [0]
    assert LexicalIndex([]).nearest(Case("hi", "new"), 1) == []
    assert VectorIndex([], []).nearest(Case("hi", "new"), [1.0], 1) == []


def test_a_rare_word_is_found_among_many_common_ones():
    exemplars = cases(*["write a short poem"] * 8000, "write a short poem on walruses")
    assert LexicalIndex(exemplars).nearest(Case("write a short walruses poem", "new"), 2) == [8000, 0]


def test_vectors_are_compared_by_direction():
    index = VectorIndex(cases("a", "b", "c"), [[100, 100], [0.1, 0], [0, 0]])
    assert index.nearest(Case("q", "new"), [1, 0], 3) == [1, 0, 2]
