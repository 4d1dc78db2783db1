"""Choose the back end for an endpoint's settings. Nothing here connects, downloads or loads."""

from typing import TYPE_CHECKING

from mootcourt.errors import InputError
from mootcourt.records import Model, Notify
from mootcourt.specs.endpoint import Endpoint, public_url

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


def open_model(endpoint: Endpoint, notify: Notify, chat_model: "BaseChatModel | None" = None) -> Model:
    if chat_model is not None:
        from mootcourt.models.langchain import LangChainModel

        return LangChainModel(chat_model, endpoint, notify)
    if endpoint.model and not endpoint.model.startswith("local:"):
        from mootcourt.models.http import HttpModel

        return HttpModel(endpoint, notify)
    if not endpoint.model and (urls := endpoint.urls()):
        raise InputError(
            f"Which model at {public_url(urls[0])}? Pass --model NAME or set `model` in moot.toml; "
            "`moot check` lists the server's models. For an embedded model, pass --model local:HUB_ID."
        )
    from mootcourt.models.embedded.model import EmbeddedModel

    return EmbeddedModel((endpoint.model or "").removeprefix("local:") or None, notify, endpoint.max_reply_tokens)
