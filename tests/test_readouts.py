from mootcourt.readouts import readout_of
from mootcourt.readouts.markdown import markdown
from mootcourt.readouts.parts import Finding, Readout, section

TESTED = {"rows": 40, "first": {"accuracy": 0.8}, "best": {"accuracy": 0.9}, "gain": 0.1, "gain_interval": [0, 0.2]}
TESTED |= {"fixed": 4, "broken": 0, "p_value": 0.1, "significant": False, "worse": False}
TUNED = {"name": "j", "first": "j@1", "best": "j@2", "splits": {}, "test": TESTED, "baselines": {"majority": 0.6}}


def facts(kind, summary):
    return {fact.name: fact.text for each in readout_of(kind, summary).sections for fact in each.facts}


def test_a_tuning_names_its_measure_and_shows_only_baselines_of_that_measure():
    passing, classes = (
        facts("optimize", TUNED),
        facts("optimize", TUNED | {"criteria": {"kind": {"baselines": {"majority": 0.3}}}}),
    )
    assert (passing["Test"], passing["Baselines"]) == ("j@2: accuracy 90.0%", "majority 60.0%")
    assert classes["Baselines"] == "majority 30.0%"
    for criteria in ({"tone": {"mean_error": 0.4}}, {"kind": {}, "tone": {}}):
        scored = facts("optimize", TUNED | {"criteria": criteria})
        assert scored["Test"] == "j@2: closeness 90.0%" and "Baselines" not in scored


def test_a_service_that_gave_only_verdicts_counts_those_and_no_groups():
    served = {"verdicts": {"good": 150, "bad": 3}, "rewards": {"reward": "dgr", "groups": 0}}
    assert facts("serve", served) == {"Verdicts": "150 good, 3 bad"}


def test_a_gates_outcome_comes_first_in_markdown_and_alone_in_bold():
    written = markdown(
        "compare", Readout([section("")], [Finding("A caveat."), Finding("Gate passed.", decisive=True)])
    )
    assert written == "### moot compare\n\n**Gate passed.**\n\nA caveat.\n"
