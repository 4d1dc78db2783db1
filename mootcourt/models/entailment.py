"""What an entailment classifier is asked: whether a context supports a response. It reads no prompt and no rules."""

from mootcourt.records import Field, Request, Shape
from mootcourt.scales.binary import BAD, GOOD

DEFAULT_ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
IDENTITY_PREFIX = "entailment/"  # of a model's identity, by which a run, or its replay, knows that the model is one

SUPPORT = Shape(
    "support",
    (
        Field("reason", "text", "Which sentence of the response does the context support least?"),
        Field("verdict", "choice", "Does the context entail every sentence of the response?", (GOOD, BAD)),
    ),
)


def support_request(context: str, response: str) -> Request:
    return Request([{"role": "context", "content": context}, {"role": "response", "content": response}], SUPPORT)


def cannot_follow(name: str, what: str) -> str:
    return (
        f"{name} is an entailment classifier, so it cannot {what}. It serves the built-in judge groundedness, with "
        "--method single or as a cascade's --first-model. For anything else, pass a chat model as --model."
    )


def entailment_label(labels: dict[int, str]) -> int | None:
    """Which of a classifier's outputs means entailment, if any does."""
    return next((int(at) for at, label in labels.items() if str(label).casefold().startswith("entail")), None)
