"""How to reach one model. A `[models.NAME]` table in moot.toml holds the same settings."""

from mootcourt.specs.base import Spec, option


class Endpoint(Spec):
    model: str | None = option(
        None, "The server's model, local:HUB_ID_OR_FOLDER, or a name from moot.toml.", metavar="NAME"
    )
    base_url: str | None = option(None, "An OpenAI-compatible server; else OPENAI_BASE_URL.", metavar="URL")
    concurrency: int = option(32, "Requests in flight.", steers=False, ge=1, le=4096)
    input_price: float | None = option(None, "Dollars per million input tokens.", steers=False, ge=0)
    output_price: float | None = option(None, "Dollars per million output tokens.", steers=False, ge=0)
    cached_price: float | None = option(None, "Dollars per million cached input tokens.", steers=False, ge=0)
