"""The debate for `langgraph dev`, which langgraph.json points at. moot.toml chooses the model and the judge."""

from mootcourt.court import Court

graph = Court().judge(method="debate").graph
