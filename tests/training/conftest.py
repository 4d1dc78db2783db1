import pytest

from tests.tiny_models import tiny_causal


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    pytest.importorskip("trl")
    return tiny_causal(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def pairs():
    """The chosen response is warm and the rejected one cold, at the same length."""
    return [
        {
            "prompt": f"Greet guest {n}.",
            "chosen": f"Lovely to see you, number {n}!",
            "rejected": f"Wait outside then, number {n}!",
        }
        for n in range(60)
    ]


@pytest.fixture
def labelled(pairs):
    return [
        {"prompt": pair["prompt"], "response": pair[side], "label": label}
        for pair in pairs
        for side, label in (("chosen", "good"), ("rejected", "bad"))
    ]
