"""The providers that a name such as anthropic:claude-haiku-4-5 reaches, through LangChain's own factory."""

from dataclasses import dataclass, field

from mootcourt.specs.endpoint import Endpoint


@dataclass(frozen=True, slots=True)
class Provider:
    name: str  # LangChain's
    extra: str = "langchain"
    module: str = "langchain"
    credentials: str = "the provider's key"
    url_variables: tuple[str, ...] = ()  # its client reads these, and they decide which server answers
    headers_setting: str = "default_headers"
    settings: dict[str, object] = field(default_factory=dict)  # these turn off the client's own retries
    may_cut: bool = True  # otherwise it refuses a prompt that is too long


_ANTHROPIC = Provider(
    "anthropic",
    "anthropic",
    "langchain_anthropic",
    "ANTHROPIC_API_KEY",
    ("ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"),
    settings={"max_retries": 0},
    may_cut=False,
)
_GEMINI = Provider(
    "google_genai",
    "gemini",
    "langchain_google_genai",
    "GOOGLE_API_KEY",
    ("GOOGLE_GEMINI_BASE_URL",),
    "additional_headers",
    {"max_retries": 1},  # it counts the first try
    may_cut=False,
)
_BEDROCK = Provider(
    "bedrock_converse",
    "bedrock",
    "langchain_aws",
    "your AWS credentials and AWS_REGION",
    ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"),
    settings={"max_retries": 0},
    may_cut=False,
)
OLLAMA = Provider("ollama", "ollama", "langchain_ollama", "OLLAMA_HOST", ("OLLAMA_HOST",))

# By our short name and by LangChain's.
PROVIDERS = {name: each for each in (_ANTHROPIC, _GEMINI, _BEDROCK, OLLAMA) for name in (each.extra, each.name)}


def provider_of(endpoint: Endpoint) -> tuple[Provider, str] | None:
    """The provider, and its name for the model. Where a server is set, a name with a colon is that server's own."""
    prefix, _, rest = (model := endpoint.model or "").partition(":")
    if endpoint.provider and model and prefix != "local":
        provider = PROVIDERS.get(endpoint.provider) or Provider(endpoint.provider)
        return provider, rest if PROVIDERS.get(prefix) is provider else model
    return (PROVIDERS[prefix], rest) if prefix in PROVIDERS and rest and not endpoint.urls() else None
