import pytest
from langchain_core.embeddings import Embeddings

from mootcourt import InputError
from tests.conftest import configure
from tests.rows import role_of, rows
from tests.scripted_server import Say, prompt_of


def by_role(**replies):
    return lambda body: replies.get(role_of(body))


@pytest.fixture(autouse=True)
def always_debate(isolated):
    configure('method = "debate"\n')


def test_advocates_answer_the_first_ruling_at_once_and_the_reflect_agent_hears_all(court, server):
    server.latency = 0.05
    server.reply = by_role(
        positive={"points": ["it is brief"]}, negative={"points": ["it is vague"]}, judge={"reason": "on balance"}
    )
    row = court.label(rows(1)).iloc[0]
    heard = {role_of(body): prompt_of(body) for body in server.requests}
    assert list(heard)[::3] == ["judge", "reflect"]
    assert server.most_in_flight == 2
    assert "it is vague" not in heard["positive"] and "it is brief" not in heard["negative"]
    assert all("on balance" in heard[role] for role in ("positive", "negative", "reflect"))
    assert "it is brief" in heard["reflect"] and "it is vague" in heard["reflect"]
    assert (row.moot_case_for, row.moot_case_against) == ("it is brief", "it is vague")


def test_a_quotation_that_is_not_in_the_text_is_marked(court, server):
    server.reply = by_role(positive={"points": ["It says «answer … 0»."]}, negative={"points": ["It says «Go away»."]})
    row = court.label(rows(1)).iloc[0]
    assert row.moot_case_for == "It says «answer … 0»."
    assert "«Go away». [This quotation is not in the text.]" in prompt_of(server.requests[-1])


def test_the_reflect_agent_can_override_the_judge(court, server):
    overriding = Say({"reason": "a missed fault"}, {"verdict": {"good": 0.2, "bad": 0.8}})
    server.reply = by_role(judge={"verdict": "good"}, reflect=overriding)
    row = court.label(rows(1)).iloc[0]
    assert (row.moot_verdict, row.moot_reason, row.moot_score) == ("bad", "a missed fault", pytest.approx(0.2))
    assert court.runs.transcript("latest", 1)["verdict"].details["overridden"]


@pytest.mark.parametrize("off", ["positive", "negative", "judge", "reflect"])
def test_each_agent_can_be_switched_off(court, server, off):
    assert court.label(rows(1), without=[off]).moot_verdict.notna().all()
    assert sorted(map(role_of, server.requests)) == sorted({"positive", "negative", "judge", "reflect"} - {off})


def test_some_agent_must_decide(court):
    with pytest.raises(InputError, match="must stay"):
        court.label(rows(1), without=["judge", "reflect"])


def test_each_agent_can_have_its_own_model(court, server):
    court.label(rows(1), role_model={"reflect": "larger"})
    assert [body["model"] for body in server.requests] == ["scripted"] * 3 + ["larger"]
    with pytest.raises(InputError, match="no role 'jduge'"):
        court.label(rows(1), role_model={"jduge": "larger"})


@pytest.mark.parametrize(("failing", "asked"), [("judge", 1), ("negative", 3), ("reflect", 4)])
def test_an_agents_failure_fails_the_row_and_nobody_after_it_is_paid(court, server, failing, asked):
    server.reply = by_role(**{failing: "Seems fine overall."})
    labelled = court.label(rows(1))
    assert labelled.moot_verdict.isna().all() and labelled.moot_score.isna().all()
    assert labelled.moot_error[0].startswith(f"{failing}:")
    assert len(set(map(role_of, server.requests))) == asked


def test_a_pair_is_judged_in_both_orders(court, server):
    def prefers_right(body):
        prompt = prompt_of(body)
        return {"winner": "A" if prompt.index("<right>") < prompt.index("<wrong>") else "B"}

    pairs = [{"prompt": "Which?", "response_a": "<wrong>", "response_b": "<right>"}]
    server.reply = prefers_right
    assert court.label(pairs, method="single").moot_verdict[0] == "B"
    server.reply = lambda body: {"winner": "A"}
    assert court.label(pairs, method="single", fresh=True).moot_verdict[0] == "tie"


def test_a_row_sees_similar_exemplars_but_never_itself(court, server):
    case = {"prompt": "春节祝福语", "response": "春节快乐"}
    exemplars = [{**case, "label": "bad"}, {"prompt": "给同事的春节祝福", "response": "新春大吉", "label": "good"}]
    court.label([case], exemplars=exemplars + rows(3, label="good"), shots=1)
    assert all("新春大吉" in prompt and prompt.count("春节快乐") == 1 for prompt in map(prompt_of, server.requests))
    assert [each.response for each in court.runs.transcript("latest", 1)["exemplars"]] == ["新春大吉"]


class LengthEmbeddings(Embeddings):
    embedded = 0

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        self.embedded += 1
        return [1.0, len(text) / 10]


def test_embeddings_are_paid_for_once_and_a_replay_needs_none(court, server):
    exemplars = [{"prompt": "x" * length, "response": f"of length {length}"} for length in (2, 11, 90)]
    embeddings = LengthEmbeddings()
    for shots in (2, 1):
        court.label(rows(1), exemplars=exemplars, embeddings=embeddings, shots=shots, method="single")
    assert embeddings.embedded == 4
    assert "of length 11" in prompt_of(server.requests[-1])
    assert court.replay("latest")["difference"] is None
