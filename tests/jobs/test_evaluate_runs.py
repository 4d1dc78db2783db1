"""`moot eval` of a stored run, and the places that it names in a file."""

import pandas as pd
import pytest

from mootcourt.errors import InputError
from mootcourt.jobs.judging.run_rows import rows_of_run
from tests.tuning_world import START, gold_rows, world


def test_a_tunings_sealed_rows_are_scored_with_no_call_and_lent_to_no_other_job(server, court, moot):
    server.reply = world()
    tuned = court.optimize(gold_rows(), name="cloth", judge=START, ablate=["generator"], rounds=1)
    run, test, calls = tuned["run"], tuned["test"], len(server.requests)
    assert test["first"]["accuracy"] < test["best"]["accuracy"]
    for ref, side in ((run, "best"), ("latest", "best"), (f"{run}:after", "best"), ("latest:before", "first")):
        scored = moot("eval", ref, "--json")
        assert (scored["judge"], scored["rows"]) == (tuned[side], test["rows"])
        assert scored["accuracy"] == test[side]["accuracy"]
    assert len(server.requests) == calls
    assert f"{run}:before" in moot("eval", f"{run}:train", status=2)
    with pytest.raises(InputError, match="moot optimize"):
        rows_of_run(court.aio.workspace.store, run)


def test_a_column_that_a_run_did_not_keep_leads_to_its_output_file(server, moot):
    rows = [{"prompt": f"Q{n}", "response": f"A{n}", "success": n > 1} for n in range(4)]
    pd.DataFrame(rows).to_csv("rows.csv", index=False)
    moot("label", "rows.csv", "--out", "out.csv", "--method", "single")
    refusal = moot("eval", "latest", "--column", "label=success", status=2)
    assert "--predictions moot_verdict" in refusal and "'reference'" not in refusal
    assert moot("eval", "out.csv", "--predictions", "moot_verdict", "--column", "label=success", "--json")["rows"] == 4


def test_latest_says_which_run_it_took_and_an_evaluation_can_be_scored_again(server, moot):
    pd.DataFrame({"prompt": ["P", "Q"], "response": "A", "label": [1, 0]}).to_csv("rows.csv", index=False)
    labelled = moot("label", "rows.csv", "--out", "out.csv", "--method", "single", "--json")
    judged = moot("eval", "rows.csv", "--judge", "creative-writing", "--method", "single", "--json")
    shown = moot("eval", "latest")
    assert f"is run {labelled['run']}" in shown and f"newer run {judged['run']}" in shown
    again = moot("eval", judged["run"], "--json")
    assert (again["judge"], again["accuracy"]) == (judged["judge"], judged["accuracy"])


def test_a_doubted_label_is_named_by_its_row_in_the_sheet(moot):
    rows = pd.DataFrame({"prompt": ["P", "Q", "Q"], "response": "A", "label": [1, 1, 0], "said": 1})
    rows.to_excel("rows.xlsx", index=False, startrow=3)
    shown = moot("eval", "rows.xlsx", "--predictions", "said")
    assert "row 6" in shown and "row 7" in shown
