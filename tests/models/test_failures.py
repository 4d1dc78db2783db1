import time
from email.utils import formatdate

import pytest

from mootcourt.errors import CallFailed, Stopped
from mootcourt.models.failures import RateLimited, Refused, TooLong, Transient, failure


def error(message="", **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, error(code="rate_limit_exceeded"), RateLimited),
        (429, error(code="slow_down"), RateLimited),
        (429, [error("You exceeded your current quota", status="RESOURCE_EXHAUSTED")], RateLimited),
        (429, error(type="insufficient_quota"), Stopped),
        (429, error(code="credit_balance_exhausted"), Stopped),
        (429, error(code="project_spend_limit_exceeded"), Stopped),
        (429, error(code="organization_usage_limit_exceeded"), Stopped),
        (429, error("Request too large for the model on tokens per min"), TooLong),
        (402, error("Insufficient Balance"), Stopped),
        (401, "Unauthorized", Stopped),
        (400, [error("API key not valid.")], Stopped),
        (404, {"detail": "Not Found"}, Stopped),
        (400, error("Model Not Exist"), Stopped),
        (307, "", Stopped),
        (400, error(code="context_length_exceeded"), TooLong),
        (400, {"object": "error", "message": "longer than the maximum context length"}, TooLong),
        (400, error(type="exceed_context_size_error"), TooLong),
        (400, error("prompt is too long: 250000 tokens"), TooLong),
        (413, "<html>Request Entity Too Large</html>", TooLong),
        (400, error(code="content_filter"), CallFailed),
        (403, error("Your input was flagged"), CallFailed),
        (400, error("Unsupported value", param="temperature"), Refused),
        (422, {"detail": [{"loc": ["body", "logprobs"]}]}, Refused),
        (400, error("temperature is not allowed for an unknown model"), Refused),
        (500, error("logprobs is not supported for this model"), Refused),
        (403, error("You are not allowed to request logprobs from this model"), Refused),
        (401, error("Your plan has no access to response_format"), Refused),
        (404, error("No endpoints found that support temperature"), Refused),
        (403, error("Your account lacks the role for this data action"), Stopped),
        (400, error("Failed to parse", code="json_validate_failed"), Refused),
        (422, error(code="budget_exceeded"), Stopped),
        (429, [error("Quota", details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}])], Stopped),
        (429, [error("Quota", details=[{"violations": [{"quotaId": "RequestsPerMinute"}]}])], RateLimited),
        (502, "<html>Bad Gateway</html>", Transient),
        (200, error("upstream failed"), Transient),
        (200, error(code=429), RateLimited),
        (200, error(code=402), Stopped),
    ],
)
def test_each_providers_error_has_the_right_consequence(status, body, kind):
    assert type(failure(status, body, {}, "server")) is kind


def test_retry_after_is_read_in_each_spelling():
    def wait(**headers):
        return failure(429, "", {name.replace("_", "-"): value for name, value in headers.items()}, "").retry_after

    assert (wait(retry_after="2"), wait(retry_after="2", retry_after_ms="1500")) == (2, 1.5)
    assert wait(retry_after=formatdate(time.time() + 600, usegmt=True)) == pytest.approx(600, abs=60)
    assert {wait(retry_after=value) for value in ("soon", "nan", "inf", "-1", "x GMT")} == {None}


def test_a_servers_words_are_short_and_hold_no_escapes():
    message = str(failure(500, "\x1b[2J\nboom " * 1000, {}, "server"))
    assert message.isprintable()
    assert len(message) < 500
