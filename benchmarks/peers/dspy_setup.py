"""DSPy with its disk cache on, in two set-ups: as its tutorials have it, and at its leanest."""

from functools import partial
from typing import Literal

import dspy
from dspy.clients import execution
from dspy.clients.engines import AsyncLM15Engine, LM15Engine

CONNECTIONS = 1000


def agents(url, instructions, *, lean):
    """Returns a maker of `Predict`s. The lean set-up gives its engine directly, and has only plain strings."""
    dspy.configure_cache(enable_disk_cache=True, disk_cache_dir="cache")
    if lean:
        provider = "openai-chat"
        config = execution.RouterConfig(
            api_keys={provider: "none"}, base_urls={provider: url}, max_connections=CONNECTIONS
        )
        engines = {"engine": LM15Engine(config), "async_engine": AsyncLM15Engine(config)}
        dspy.configure(lm=dspy.LM("openai/gpt-4o-mini", model_type="chat", **engines))
    else:
        execution.RouterConfig = partial(execution.RouterConfig, max_connections=CONNECTIONS)  # dspy.LM has no setting
        dspy.configure(lm=dspy.LM("openai/gpt-4o-mini", model_type="chat", api_base=url, api_key="none"))
    kinds = (
        {"points": "str", "verdict": "str"} if lean else {"points": "list[str]", "verdict": "Literal['good', 'bad']"}
    )

    def agent(signature, role):
        typed = dspy.Signature(signature.format(**kinds), f"{role} {instructions}", custom_types={"Literal": Literal})
        return dspy.Predict(typed)

    return agent
