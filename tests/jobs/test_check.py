from tests.scripted_server import Quirks


def test_one_call_shows_what_a_capable_server_supports(server, moot):
    found = moot("check", "--json")
    assert (found["format"], found["temperature"], found["token_cap"]) == ("json_schema", True, "max_tokens")
    assert found["probabilities"].keys() == {"good", "bad"}
    assert len(server.requests) == 1


def test_a_limited_server_is_described(server, moot):
    server.quirks = Quirks(ignores_format=True, ignores=["logprobs"], refuses=["temperature", "max_tokens"])
    server.reply = lambda body: {"verdict": "good"}
    output = moot("check")
    for finding in ("does not enforce it", "stated confidence", "refused", "max_completion_tokens", "Ready"):
        assert finding in output


def test_a_wrong_name_brings_the_servers_own(server, moot):
    server.quirks = Quirks(models=["alpha", "beta"])
    assert moot("check", "--json", status=1)["models"] == ["alpha", "beta"]
    assert "alpha, beta" in moot("check", "--model", "", status=2)
    server.quirks = Quirks(models=["alpha"])
    assert moot("check", "--model", "", "--json")["model"] == "alpha"


def test_an_unreadable_answer_fails_the_check(server, moot):
    server.reply = lambda body: "Seems fine."
    assert "Seems fine." in moot("check", status=1)


def test_a_wrong_answer_is_not_called_ready(server, moot):
    server.reply = lambda body: {"verdict": "bad"}
    assert "got an easy question wrong" in moot("check")
