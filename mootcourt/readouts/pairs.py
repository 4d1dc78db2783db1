"""`moot pairs`."""

import json

from mootcourt.formats import counted, percent
from mootcourt.readouts import judging
from mootcourt.readouts.parts import Fact, Finding, Readout, section
from mootcourt.readouts.summaries import PairsSummary

# Why a prompt gave no training row.
SKIPPED = {
    "no_contrast": "no candidate is better than another",
    "filtered": "no pair passed --min-margin and --match-lengths",
    "none_good": "no candidate is good",
    "unjudged": "no candidate has a verdict",
}


def readout(summary: PairsSummary) -> Readout:
    if "prompts" not in summary:
        return Readout([section("")])
    ranked = "" if summary["reward"] == "binary" else f", ranked by {summary['reward']}"
    unreached, longer = summary["prompts"] - summary["reached"], summary.get("longer_chosen_interval")
    facts = [
        Fact("Judge", judging.judge_fact(summary).value + ranked),
        Fact("Prompts", f"{summary['prompts']:,}" + (f", of which {unreached:,} not reached" if unreached else "")),
        Fact("Candidates", f"{summary['candidates']:,} distinct, {summary['failed']:,} failed"),
        *judging.failure_facts(summary),
        Fact(
            "Training rows", f"{summary['rows']:,}", f"({summary['kind']}, in the format {summary['format']})", key=True
        ),
        *(
            Fact("No row", f"{counted(count, 'prompt')}: {SKIPPED[cause]}")
            for cause, count in summary["skipped"].items()
        ),
        Fact(
            "Length", f"the longer response was chosen in {percent(summary['longer_chosen'], longer)}" if longer else ""
        ),
    ]
    if "dataset_info" in summary:
        facts.append(Fact("LLaMA-Factory", f"add this to dataset_info.json: {json.dumps(summary['dataset_info'])}"))
    warning = Finding("A model trained on these may learn that longer is better. --match-lengths weakens that cue.")
    return Readout([section("", facts)], [warning] if longer and longer[0] > 0.5 else [])
