"""What in a URL, header or request setting may be a secret, and the form in which it is stored and shown."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import JsonValue

from mootcourt.records import content_hash

# A setting so named may be secret, whatever its value looks like.
_SECRET_NAME = re.compile(r"key|secret|passw|credential|auth|bearer|cookie|signature|token(?!s)", re.IGNORECASE)
# A setting so named is surely a credential, so a new value does not mean a new model.
_CREDENTIAL_NAME = re.compile(
    r"(.*[-_])?(api|access|secret|subscription|auth|session|bearer)[-_]?(key|token)(_id)?"
    r"|(.*[-_])?(authorization|password|secret|credentials)",
    re.IGNORECASE,
)
_CREDENTIALS_IN_A_QUERY = {"key", "token", "sig"}
_WORD = re.compile(r"[A-Z]?[a-z]{0,12}|[A-Za-z0-9]{1,5}|v\d(alpha|beta)\d?")
_SHORT_WORD = re.compile(r"[a-z]{0,8}")
_COLLECTIONS = {"deployments", "models", "projects", "locations"}  # in a URL's path, a name follows each


def is_credential(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.fullmatch(name))


def hashed(secret: object) -> str:
    return f"hidden-{content_hash(secret)[:12]}"


def public_value(value: JsonValue, secret: bool = False) -> JsonValue:
    """The value with a hash for each part that may be secret. Numbers, and short words such as "low", stay."""
    if isinstance(value, dict):
        return {name: public_value(item, secret or bool(_SECRET_NAME.search(name))) for name, item in value.items()}
    if isinstance(value, list):
        return [public_value(item, secret) for item in value]
    if value is None or isinstance(value, bool):
        return value
    return hashed(value) if secret or (isinstance(value, str) and not _SHORT_WORD.fullmatch(value)) else value


def secrets_in(value: JsonValue) -> set[str]:
    """The parts that `public_value` hides."""

    def hidden(whole: JsonValue, public: JsonValue) -> set[str]:
        if isinstance(whole, dict) and isinstance(public, dict):
            return set().union(*map(hidden, whole.values(), public.values()))
        if isinstance(whole, list) and isinstance(public, list):
            return set().union(*map(hidden, whole, public))
        return set() if whole == public else {str(whole)}

    return hidden(value, public_value(value))


def bare_url(url: str) -> str:
    """The URL to which paths are added: no user, password or query. Its own path may still hold a token."""
    parts = urlsplit(url)
    host, path = parts.netloc.rpartition("@")[2], parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(netloc=host, path=path, query="", fragment="").geturl()


def public_url(url: str) -> str:
    """A URL that is safe to store and show, and that still tells one server from another."""
    parts, secrets = urlsplit(bare_url(url)), secrets_in_path(url)
    path = "/".join(hashed(segment) if segment in secrets else segment for segment in parts.path.split("/"))
    pairs = parse_qsl(urlsplit(url).query, keep_blank_values=True)
    query = [(name, value) for name, value in pairs if name == "api-version"]  # Azure's
    others = sorted(set(pairs) - set(query))
    if others := [pair for pair in others if not is_credential(pair[0]) and pair[0] not in _CREDENTIALS_IN_A_QUERY]:
        query.append(("query", hashed(others)))
    return parts._replace(path=path, query=urlencode(query)).geturl()


def secrets_in_path(url: str) -> set[str]:
    """The segments of the path that do not read as words, versions or names."""
    segments = urlsplit(bare_url(url)).path.split("/")
    return {
        segment
        for before, segment in zip(["", *segments], segments, strict=False)
        if before not in _COLLECTIONS
        and (_SECRET_NAME.search(f"{before}/{segment}") or not _reads_as_words(segment))
        and not re.fullmatch(r"v\d", segment)
    }


def _reads_as_words(segment: str) -> bool:
    words = re.split(r"[-_.]", segment)
    return len(segment) <= 32 and words[0] not in ("sk", "tok") and all(map(_WORD.fullmatch, words))
