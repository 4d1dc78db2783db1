"""A review stored without the viewer."""

from mootcourt.storage.reviews import LABEL, Review, save_reviews, with_answers


def save_review(store, run_id, case, label, note=""):
    save_reviews(store, [Review(with_answers(case, {LABEL: label}, note.strip()), run_id=run_id)])
