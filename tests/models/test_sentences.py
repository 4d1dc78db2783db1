from hypothesis import given, settings
from hypothesis import strategies as st

from mootcourt.models.embedded.sentences import Passages, claims


def words(text):
    return len(text.split())


def test_a_response_is_cut_into_sentences_that_can_be_checked_alone():
    response = (
        "Sure! Yes. Dr. Lee of the U.S. Navy sails at 9.30 daily.\n\nBring these along:\n1. **a hat** for the sun\n"
        "- two litres of water\nEnjoy! Let me know if you need anything else."
    )
    assert claims(response, words, 50) == [
        "Yes. Dr. Lee of the U.S. Navy sails at 9.30 daily.",
        "Bring these along: a hat for the sun",
        "two litres of water Enjoy!",
    ]


def test_headings_and_citations_are_no_claims_of_their_own():
    response = '## Opening hours of the museum\nIt opens at nine [1, 2]. The sign says "Come in!" and means it.'
    assert claims(response, words, 50) == [
        "Opening hours of the museum: It opens at nine.",
        'The sign says "Come in!" and means it.',
    ]


def test_a_claim_cannot_hide_in_a_courtesy():
    for response in ("Of course this is free.", "I hope you know that it sank.", "Let me know if you need a refund."):
        assert claims(response, words, 50) == [response]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("xy .!\n好。", max_size=400))
def test_no_word_is_lost_and_no_piece_is_too_large(text):
    premises = list(Passages(text, len, 40).premises("x"))
    for pieces in (claims(text, len, 40), premises):
        assert all(len(piece) <= 40 for piece in pieces)
        assert ["".join(pieces).count(letter) for letter in "xy好"] == [text.count(letter) for letter in "xy好"]


def test_the_first_premise_gathers_a_claims_evidence_from_all_over_a_long_context():
    filler = "The office is open on most days of the week. " * 2000
    context = f"{filler}Ada founded the firm. {filler}It moved to Leeds in 1990. {filler}"
    first = next(Passages(context, words, 100).premises("The firm that Ada founded is in Leeds."))
    assert first.index("Ada founded") < first.index("to Leeds")
