"""List prices, from the table that comes with genai-prices. Nothing is fetched."""

import re
from functools import cache
from typing import NamedTuple

# Only its maker can serve such a model, so at any other address, a gateway is passing the maker's bill on.
_CLOSED_WEIGHTS = re.compile(r"gpt-\d|chatgpt-|o\d|claude-|gemini-|grok-")
_SAMPLE_TOKENS = 1000  # few enough to get the price of a prompt of ordinary length


class Prices(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float
    cached: float


@cache
def list_prices(name: str, url: str | None) -> Prices | None:
    """What the provider at `url` asks. Open weights on any other server cost whatever that server does."""
    if url and (by_provider := _look_up(name, url)):
        return by_provider
    own_name = name.lower().rpartition("/")[2]
    return _look_up(own_name, None) if _CLOSED_WEIGHTS.match(own_name) else None


def _look_up(name: str, url: str | None) -> Prices | None:
    if url and not url.startswith("https://"):  # no provider's address, so the table need not be loaded
        return None
    from genai_prices import Usage, calc_price

    def price(**tokens: int) -> float:
        return float(calc_price(Usage(**tokens), name, provider_api_url=url).total_price * 10**6 / _SAMPLE_TOKENS)

    try:
        cached = price(input_tokens=_SAMPLE_TOKENS, cache_read_tokens=_SAMPLE_TOKENS)
        return Prices(price(input_tokens=_SAMPLE_TOKENS), price(output_tokens=_SAMPLE_TOKENS), cached)
    except LookupError:
        return None
