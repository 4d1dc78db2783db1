"""Choose the back end for an endpoint's settings. Nothing here connects, downloads or loads."""

from pathlib import Path
from typing import TYPE_CHECKING

from mootcourt.errors import InputError
from mootcourt.models.providers import provider_of
from mootcourt.records import Model, Notify
from mootcourt.specs.endpoint import Endpoint
from mootcourt.specs.secrets import public_url

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


def open_model(
    endpoint: Endpoint, notify: Notify, chat_model: "BaseChatModel | None" = None, memory: Path | None = None
) -> Model:
    """`memory` is the folder that keeps what each server has been found to refuse."""
    if chat_model is not None:
        from mootcourt.models.langchain import GivenModel

        return GivenModel(chat_model, endpoint, notify, memory)
    if provided := provider_of(endpoint):
        from mootcourt.models.provider_model import ProviderModel

        return ProviderModel(*provided, endpoint, notify, memory)
    if endpoint.model and not endpoint.model.startswith("local:"):
        from mootcourt.models.http import HttpModel

        return HttpModel(endpoint, notify, memory)
    if not endpoint.model and (urls := endpoint.urls()):
        raise InputError(
            f"Which model at {public_url(urls[0])}? Pass --model NAME or set `model` in moot.toml; "
            "`moot check` lists the server's models. For an embedded model, pass --model local:HUB_ID."
        )
    from mootcourt.models.embedded.model import EmbeddedModel

    return EmbeddedModel((endpoint.model or "").removeprefix("local:") or None, notify, endpoint.max_reply_tokens)
