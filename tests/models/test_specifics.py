import pytest

from mootcourt.models.embedded.specifics import Specifics

CONTEXT = "Zoë Brandt opened two shops in Leeds in 1990. They have 1,200 members, and close at 09:30."


@pytest.mark.parametrize(
    ("claim", "lacking"),
    [
        ("In 1991, Brandt opened a shop in York.", ["York", "1991"]),
        ("The shops of Zoe Brandt have 1200 members.", []),
        ("Her 2 shops close at 9.30.", []),
        ("They close at 9:45.", ["9:45"]),
        ("Opening Hours Today: they close early.", []),
        ("Perhaps I can help.", []),
    ],
)
def test_only_names_and_numbers_that_the_context_has_in_no_spelling_are_lacking(claim, lacking):
    assert Specifics(CONTEXT).lacking(claim) == lacking
