"""The debate for `langgraph dev`, which langgraph.json points at. moot.toml chooses the model and the judge."""

from typing_extensions import TypedDict

from mootcourt.court import Court


class Row(TypedDict, total=False):
    """Studio makes its form from these."""

    prompt: str
    response: str
    rival: str
    context: str
    reference: str


graph = Court().judge(method="debate").graph_reading(Row)
