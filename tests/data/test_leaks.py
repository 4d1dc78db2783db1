from mootcourt.data.leaks import Seen
from mootcourt.records import Case, Group

LONG = "Paris is the capital of France."


def test_a_response_is_found_whatever_its_spacing_case_or_prompt():
    seen = Seen([Case("one", "Something else entirely.", rival=LONG)])
    assert Case("two", " ＰＡＲＩＳ is the\ncapital of france . ") in seen
    assert Group("g", "three", ["No.", LONG]) in seen
    assert Case("one", "Lyon is the capital of France.") not in seen


def test_a_very_short_response_leaks_only_with_its_prompt():
    seen = Seen([Case("Is it raining?", "Yes.")])
    assert Case([{"role": "user", "content": "Is it raining?"}], "yes.") in seen
    assert Case("Is 7 a prime?", "Yes.") not in seen
