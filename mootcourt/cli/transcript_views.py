"""One row of a run, as the terminal shows it: a case's debate, or a group's ranking."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from mootcourt.cli.output import say, show_facts, show_json
from mootcourt.readouts.turns import shown_turns
from mootcourt.readouts.verdicts import comparison_text, verdict_facts
from mootcourt.records import Case, Group, Message, prompt_text

if TYPE_CHECKING:
    from mootcourt.storage.descriptions import Call, Candidates, RankedGroup, Transcript


def show_row(row: "Transcript | RankedGroup | Candidates", prompts: bool) -> None:
    if "case" in row:
        row = cast("Transcript", row)
        if len(row["parts"]) > 1 and row["part"] != "data":
            say(f"From the part '{row['part']}'. --part takes: {', '.join(row['parts'])}.\n", "dim")
        _show_transcript(row, prompts)
        return
    if "ranking" in row:
        _show_ranking(cast("RankedGroup", row))
    else:
        _show_candidates(cast("Candidates", row))
    say(
        "\n--prompts does not apply to a group. To see its prompts, run the job with --dry-run." if prompts else "",
        "yellow",
    )


def _show_ranking(entry: "RankedGroup") -> None:
    ranking, texts = entry["ranking"], entry["texts"]
    show_facts([("Step", entry.get("step")), *(_question(texts) if texts else [("Group", entry["group"])])])
    rewards = zip(texts.responses if texts else entry["names"], ranking["rewards"], ranking["advantages"], strict=True)
    for number, (response, reward, advantage) in enumerate(rewards, 1):
        given = "no reward" if reward is None else f"reward {reward:.3g}, advantage {advantage:+.2f}"
        say(f"\nResponse {number}: {given}", "bold")
        say(response or "(empty)", indent=2)
    say("\nJudgments", "bold")
    subjects = [comparison_text(*comparison) for comparison in ranking["comparisons"]]
    if not subjects:
        subjects = (
            ["All"] if len(ranking["reasons"]) == 1 else [f"Response {at + 1}" for at in range(len(ranking["reasons"]))]
        )
    for subject, reason in zip(subjects, ranking["reasons"] or [""] * len(subjects), strict=True):
        say(f"{subject}: {reason}" if reason else subject, indent=2)
    if ranking["error"]:
        say(ranking["error"], "red")


def _show_candidates(entry: "Candidates") -> None:
    show_facts(_question(entry["texts"]))
    for candidate in entry["candidates"]:
        score = "failed" if candidate["score"] is None else f"score {candidate['score']:.3g}"
        standing = {True: "good, ", False: "bad, ", None: ""}[candidate["good"]]
        say(f"\n{candidate['source'].capitalize()}: {standing}{score}", "bold")
        say(candidate["response"] or "(empty)", indent=2)
        if why := candidate["error"] or candidate["reason"]:
            say(why, "dim", indent=2)


def _question(row: Case | Group) -> list[tuple[str, object]]:
    beside = [("Context", row.context), ("Reference", row.reference), *row.extra.items()]
    tools = ("Tools", ", ".join(tool["name"] for tool in row.tools) or None)
    if isinstance(row.prompt, str):
        return [("Prompt", row.prompt), *beside, tools]
    return [tools, *_turns(row.prompt), *beside]


def _turns(turns: list[Message]) -> Iterator[tuple[str, str]]:
    for turn in shown_turns(turns):
        calls = (f"Calls {call['name']}({call['arguments']})" for call, _ in turn.calls)
        yield f"{turn.numbers[0]} {turn.role}", "\n".join(filter(None, [turn.content, *calls])) or "(empty)"
        for call, number in turn.calls:
            if number:
                yield (
                    f"{number} tool {'error' if call.get('failed') else 'result'}",
                    f"{call['name']}: {call['result']}",
                )


def _show_transcript(transcript: "Transcript", prompts: bool) -> None:
    case, verdict = transcript["case"], transcript["verdict"]
    if not isinstance(case, Case):
        show_json(case)
        return
    _show_case(case)
    for exemplar in transcript["exemplars"]:
        say(f"\nExemplar{f' ({exemplar.label})' if exemplar.label else ''}", "bold")
        say(f"{prompt_text(exemplar.prompt)}\n{exemplar.response}", indent=2)
    if verdict is None:
        say("\nThe run did not judge this row.")
        return
    for turn, answer in enumerate(verdict.answers):
        if turn == verdict.details.get("swapped_from"):
            say("\nAgain, with A and B exchanged:", "italic")
        say(f"\n{answer.role.capitalize()}", "bold")
        for call in transcript["calls"]:
            if call["key"] == answer.key:
                _show_call(call, prompts)
        for name, value in answer.fields.items():
            chance = answer.probabilities.get(name, {}).get(value) if isinstance(value, str) else None
            for line in [f"- {point}" for point in value] if isinstance(value, list) else [f"{name}: {value}"]:
                say(line + (f" ({chance:.0%})" if chance is not None else ""), indent=2)
    overridden = ", after the reflect agent overrode the judge" if verdict.details.get("overridden") else ""
    say(f"\nVerdict: {verdict.decision}{overridden}" if verdict.decision else f"\nFailed: {verdict.error}", "bold")
    if verdict.reason and verdict.reason not in [answer.fields.get("reason") for answer in verdict.answers]:
        say(verdict.reason, indent=2)  # a threshold, a trained model or the two orders decided
    show_facts(verdict_facts(verdict, pair=case.is_pair))


def _show_case(case: Case) -> None:
    responses = [("Response A", case.response), ("Response B", case.rival)] if case.is_pair else []
    single = [] if case.whole and not case.response else [("Response", case.response)]
    show_facts(
        [
            ("Id", case.id),
            *_question(case),
            *((name, text or "(empty)") for name, text in responses or single),
            ("Gold label", case.label),
            *((f"Gold {name}", mark) for name, mark in case.marks.items()),
            ("Note", case.note),
        ]
    )


def _show_call(call: "Call", prompts: bool) -> None:
    if prompts:
        for message in call["messages"]:
            say(f"[{message['role']}]\n{message['content']}\n", "dim", indent=2)
    if call["reply"] and (prompts or call["error"]):
        say(f"[reply from {call['model']}]\n{call['reply']['text']}\n", "dim", indent=2)
    if call["error"]:
        say(call["error"], "red", indent=2)
