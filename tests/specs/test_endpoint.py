import pytest

from mootcourt.errors import InputError
from mootcourt.specs.endpoint import OPENAI_URL, Endpoint

HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


def test_stored_settings_hold_no_credentials():
    endpoint = Endpoint(
        base_url=f"http://me:hunter2@127.0.0.1:1/v1?api-version=9&key=hunter2, {THERE}/chat/completions"
    )
    assert endpoint.model_dump(mode="json")["base_url"] == f"{HERE}?api-version=9,{THERE}"
    assert "hunter2" not in repr(endpoint)


@pytest.mark.parametrize(
    "settings",
    [{"base_url": "me:hunter2@localhost:8000"}, {"base_url": "http://h:hunter2"}, {"api_key_env": "gsk_hunter2"}],
)
def test_a_bad_setting_is_refused_without_repeating_it(settings):
    with pytest.raises(InputError) as refusal:
        Endpoint.build(settings)
    assert "hunter2" not in str(refusal.value)


def test_the_key_stays_with_its_host(monkeypatch):
    main = Endpoint(base_url=HERE)
    assert main.named({"model": "m"}).api_key_env == "OPENAI_API_KEY"
    assert main.named({"base_url": OPENAI_URL}).api_key_env == "OPENAI_API_KEY"
    assert main.named({"base_url": THERE}).api_key_env == ""
    assert main.named({"base_url": f"{HERE},{THERE}"}, keep=True).api_key_env == ""
    assert main.named({"base_url": THERE, "api_key_env": "THEIR_KEY"}).api_key_env == "THEIR_KEY"
    monkeypatch.setenv("OPENAI_BASE_URL", HERE)
    assert Endpoint().named({"base_url": OPENAI_URL}).api_key_env == ""
