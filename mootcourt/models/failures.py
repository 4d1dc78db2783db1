"""What a provider's error means for the job: try again, ask differently, fail the row, or stop."""

import math
import re
import time
from collections.abc import Iterable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from mootcourt.errors import CallFailed, MootError, Stopped

_OVERFLOW = re.compile(
    r"context.(length|size|window)|(prompt|input) is too long|maximum model length|input token count", re.IGNORECASE
)
_FILTERED = re.compile(r"content.(filter|policy|management)|flagged|moderation", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credits)|credit.balance|_(spend|usage)_limit_exceeded", re.IGNORECASE
)
_NO_MODEL = re.compile(r"\bmodel.{0,80}not.(found|exist)|(invalid|unknown|not a valid) model", re.IGNORECASE)
_BAD_KEY = re.compile(r"api.key not valid|(invalid|incorrect).api.key", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"not supported|unsupported|validation error", re.IGNORECASE)
_SETTINGS = {  # those of a Dialect
    "top_logprobs": r"log.?probs",
    "temperature": r"temperature",
    "cap": r"max_(completion_|output_)?tokens",
    "format": r"response.?format|json.?(schema|object|mode)|structured.output|grammar",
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


def failure(status: int, body: Any, headers: Mapping[str, str], where: str) -> MootError:
    """The error to raise for a response. `body` is its JSON or text, already free of secrets."""
    words, codes = _error_parts(body)
    if status == 200:  # OpenRouter puts the real status in the body
        status = next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), 500)
    evidence, said = " ".join([words, *codes]), f"{where} answered {status}: {words}".rstrip(". :")
    if status == 402 or _NO_CREDIT.search(evidence):
        return Stopped(f"{said}. The account has no quota or credit left.")
    if status == 429 and "request too large" not in evidence.casefold():
        return RateLimited(said, _retry_after(headers))
    if status in (413, 429) or (status not in (401, 404) and _OVERFLOW.search(evidence)):
        return TooLong(f"The row is too long for the model. {said}")
    if status in (400, 403) and _FILTERED.search(evidence):
        return CallFailed(f"The provider's content filter refused the row. {said}")
    if status in (401, 403, 407) or _BAD_KEY.search(evidence):
        return Stopped(f"{said}. Check the key (OPENAI_API_KEY, or the variable named by api_key_env).")
    if settings_named_in(words) and (status == 400 or _UNSUPPORTED.search(words)):
        return Refused(said)
    if status in (404, 405) or (status == 400 and _NO_MODEL.search(evidence)):
        return Stopped(f"{said}. Check --model with `moot check`, and the base URL, which usually ends in /v1.")
    if 300 <= status < 400:
        return Stopped(f"{where} answered {status}, a redirect, which is not followed. Pass the final --base-url.")
    if status >= 500 or status in (408, 409, 425):
        return Transient(said, _retry_after(headers))
    return Refused(said)


def settings_named_in(refusal: str) -> list[str]:
    return [name for name, words in _SETTINGS.items() if re.search(words, refusal, re.IGNORECASE)]


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[hidden]")
    return text


def one_line(text: str) -> str:
    """A server's words, made short and safe for a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in text[:2000]).split())[:400]


def _error_parts(body: Any) -> tuple[str, list[str]]:
    """The message and codes, however the provider wraps them."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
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
