"""What a provider's error means for the job: try again, ask differently, fail the row, or stop."""

import math
import re
import time
from collections.abc import Iterable, Mapping
from email.utils import parsedate_to_datetime

import orjson

from mootcourt.errors import CallFailed, MootError, Stopped
from mootcourt.models.wire import dig, items_of

_OVERFLOW = re.compile(
    r"context.(length|size|window)|(prompt|input) is too long|maximum model length|input token count", re.IGNORECASE
)
_FILTERED = re.compile(r"content.(filter|policy|management)|flagged|moderation", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credits)|credit.balance|_(spend|usage)_limit_exceeded|budget.(has.been.)?exceeded",
    re.IGNORECASE,
)
_LONG_QUOTA = re.compile(r"per.?(day|week|month)|(daily|weekly|monthly).{0,20}(quota|limit)", re.IGNORECASE)
_NO_MODEL = re.compile(r"\bmodel.{0,80}not.(found|exist)|(invalid|unknown|not a valid) model", re.IGNORECASE)
_BAD_KEY = re.compile(r"api.key not valid|(invalid|incorrect).api.key", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"not supported|unsupported|validation error", re.IGNORECASE)
_SETTINGS = {  # those of a Dialect
    "top_logprobs": r"log.?probs",
    "temperature": r"temperature",
    "cap": r"max_(completion_|output_)?tokens",
    "format": r"response.?format|json.?(schema|object|mode)|structured.output|grammar"
    r"|json.valid|(validate|generate).json",
    "system_role": r"system\W{0,3}(role|message|prompt|instruction)|\brole\b.{0,60}\bsystem|\bsystem\b.{0,60}\brole\b"
    r"|roles must alternate|developer.instruction",
}


class Transient(CallFailed):
    """The same request may work later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(Transient):
    pass


class Unreachable(Transient):
    """No connection was made, so nothing was sent."""


class TimedOut(Transient):
    pass


class Refused(CallFailed):
    """The server rejects something in the request. Other parameters may get through."""


class TooLong(CallFailed):
    pass


class GaveUp(CallFailed):
    """A passing failure outlasted every try."""


def failure(
    status: int,
    body: object,
    headers: Mapping[str, str],
    where: str,
    credentials: str = "the key (OPENAI_API_KEY, or the variable named by api_key_env)",
) -> MootError:
    """The error to raise for a response. `body` is its JSON or text, already free of secrets."""
    words, codes = _error_parts(body)
    if status == 200:  # OpenRouter puts the real status in the body
        status = next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), 500)
    evidence, said = " ".join([words, *codes]), f"{where} answered {status}: {words}".rstrip(". :")
    if status == 402 or _NO_CREDIT.search(evidence):
        return Stopped(f"{said}. The account has no quota or credit left.")
    if status == 429 and "request too large" not in evidence.casefold():
        if _LONG_QUOTA.search(str(body)):  # Gemini words all its limits alike, and says which only in the details
            return Stopped(f"{said}. That quota is for a day or longer; run the same command when it is renewed.")
        return RateLimited(said, _retry_after(headers))
    if status in (413, 429) or (status not in (401, 404) and _OVERFLOW.search(evidence)):
        return TooLong(f"The row is too long for the model. {said}")
    if status in (400, 403) and _FILTERED.search(evidence):
        return CallFailed(f"The provider's content filter refused the row. {said}")
    passing = status >= 500 or status in (408, 409, 425)
    if settings_named_in(evidence) and not _BAD_KEY.search(evidence) and (not passing or _UNSUPPORTED.search(words)):
        return Refused(said if settings_named_in(words) else f"{said} ({one_line(' '.join(dict.fromkeys(codes)))})")
    if status in (401, 403, 407) or _BAD_KEY.search(evidence):
        return Stopped(f"{said}. Check {credentials}.")
    if status in (404, 405) or (status == 400 and _NO_MODEL.search(evidence)):
        return Stopped(f"{said}. Check --model with `moot check`, and the base URL, which usually ends in /v1.")
    if 300 <= status < 400:
        return Stopped(f"{where} answered {status}, a redirect, which is not followed. Pass the final --base-url.")
    return Transient(said, _retry_after(headers)) if passing else Refused(said)


def settings_named_in(refusal: str) -> list[str]:
    return [name for name, words in _SETTINGS.items() if re.search(words, refusal, re.IGNORECASE)]


def spellings(secrets: set[str]) -> list[str]:
    """Each secret as a server might repeat it, longest first."""
    in_json = {orjson.dumps(secret).decode()[1:-1] for secret in secrets}
    spellings = secrets | in_json | {secret.replace("/", "\\/") for secret in in_json}
    return sorted((secret for secret in spellings if len(secret) >= 4), key=len, reverse=True)


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[hidden]")
    return text


def one_line(text: str) -> str:
    """A server's words, made short and safe for a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in text[:2000]).split())[:400]


def _error_parts(body: object) -> tuple[str, list[str]]:
    """The message and codes, however the provider wraps them."""
    body = next(iter(items_of(body)), body)
    body = dig(body, "error") or body
    if not isinstance(body, dict):
        return one_line(str(body or "")), []
    words = str(body.get("message") or body.get("detail") or body)
    if isinstance(upstream := body.get("metadata"), dict):
        words += f" {upstream.get('raw', '')}"
    if (param := body.get("param")) and str(param) not in words:
        words += f" ({param})"
    return one_line(words), [str(body[name]) for name in ("code", "type") if body.get(name)]


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif (value := headers.get("retry-after", "")).endswith("GMT"):
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        else:
            seconds = float(value)
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None
