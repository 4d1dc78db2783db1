"""A ranked group's judgments were kept without the names of their calls, so they are matched by content."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import select

from mootcourt.jobs.replay.first_release.statements import Statement, Statements
from mootcourt.jobs.replay.first_release.verdicts import RULING_ROLES, before_calibration
from mootcourt.jobs.replay.replies import plain_text
from mootcourt.jobs.replay.stored import StoredRun, require
from mootcourt.records import content_hash
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.storage.descriptions import StoredCandidate, StoredRanking
from mootcourt.storage.store import Store, pages
from mootcourt.storage.tables import entries, inputs, parts

_EXCHANGED = "(From the exchanged order, so its A is B here, and its B is A.) "
_BOTH_MARKED = re.compile(r"A scores [\d.]+: (.*)\nB scores [\d.]+: (.*)", re.DOTALL)


class Judgment(NamedTuple):
    """What some reply must have said of these responses. None stands for anything."""

    responses: object
    reason: str
    choice: str | None = None
    score: float | None = None


def check_groups(store: Store, run: StoredRun, said: Statements) -> None:
    main = select(parts).where(parts.c.run_id == run.id, parts.c.name.in_(("data", "verdicts")))
    (part,), seen, used, stored = store.read(main), set[str](), Counter[tuple[object, ...]](), 0
    its_group = (inputs.c.dataset == part.dataset) & (inputs.c.position == entries.c.step)
    listed = select(entries, inputs.c.body.label("group")).join(inputs, its_group).where(entries.c.run_id == run.id)
    for row in (row for page in pages(store, listed, entries.c.step) for row in page):
        place, stored = f"Group {row.step + 1}", stored + 1
        if run.kind == "rank":
            _check_advantages(place, row.body["ranking"])
        else:
            _check_samples(place, row.body, said)
        if not said:  # recorded verdicts, or a trained model
            continue
        shown = [row.group[name] for name in ("prompt", "context", "reference")]
        judgments = (
            _ranked(run, row.body["ranking"], row.group["responses"]) if run.kind == "rank" else _chosen(row.body)
        )
        for judgment in judgments:
            from_reply = not judgment.reason.startswith("The trained model's")
            case = content_hash([shown, judgment.responses])  # equal cases share one call
            if from_reply and case not in seen:
                seen.add(case)
                used[judgment[1:]] += 1
                enough = said.count(*_bearing_out(run, judgment)) >= used[judgment[1:]]
                require(enough, f"{place} has a judgment that no stored reply gives.")
    require(stored == part.size or not run.finished, f"Only {stored:,} of the {part.size:,} groups are stored.")


def _bearing_out(run: StoredRun, judgment: Judgment) -> list[Statement]:
    without = run.settings.get("without")
    reflects = run.settings.get("method") == "debate" and isinstance(without, list) and "reflect" not in without
    deciding = ("reflect",) if reflects and run.settings.get("reward") != "listwise" else RULING_ROLES
    # Under a rubric a reply gives marks, and the decision is ours.
    choice = plain_text(judgment.choice) if judgment.choice and not run.has_rubric else None
    return [Statement(role, judgment.reason, choice, judgment.score) for role in deciding]


def _ranked(run: StoredRun, ranking: StoredRanking, responses: list[str]) -> Iterator[Judgment]:
    reward, method = run.settings.get("reward"), run.settings.get("method")
    if ranking["comparisons"]:
        for (first, second, winner), reason in zip(ranking["comparisons"], ranking["reasons"], strict=True):
            if winner:
                yield from _compared(run, [responses[first], responses[second]], winner, reason)
    elif reward == "listwise":
        yield from (Judgment(sorted(set(responses)), reason) for reason in ranking["reasons"][:1])
    elif reward in ("binary", "pointwise"):
        one_reply = not run.has_rubric and method in ("single", "debate")
        for response, score, reason in zip(responses, ranking["rewards"], ranking["reasons"], strict=True):
            if score is not None and reward == "binary":
                yield _single(response, bool(score), reason)
            elif score is not None:
                own_reason = before_calibration(None, reason)[1]
                yield Judgment(response, own_reason, None, score if one_reply and own_reason == reason else None)


def _compared(run: StoredRun, pair: list[str], winner: str, reason: str) -> Iterator[Judgment]:
    choice, reason = before_calibration(PAIR.parts[0].read(winner), reason)
    method, is_tie = run.settings.get("method"), not PAIR.lean(str(choice))
    if run.has_rubric:
        yield from map(Judgment, pair, reasons.groups() if (reasons := _BOTH_MARKED.fullmatch(reason)) else ())
    elif is_tie and method in ("vote", "jury", "cascade"):  # several replies may tie though none says so
        return
    elif method == "cascade":  # it asked in both orders, and kept one reason
        yield Judgment(sorted(pair), reason.removeprefix(_EXCHANGED))
    else:
        yield Judgment(pair, reason, str(choice))


def _chosen(candidates: list[StoredCandidate]) -> Iterator[Judgment]:
    for each in candidates:
        if each["reason"] and each["good"] is not None:
            yield _single(each["response"], each["good"], each["reason"])


def _single(response: str | None, passed: bool, reason: str) -> Judgment:
    said, reason = before_calibration(BINARY.ends[not passed], reason)
    return Judgment(response, reason, str(said))


def _check_samples(place: str, candidates: list[StoredCandidate], said: Statements) -> None:
    for each in candidates:
        if each["response"] and each["source"].startswith("sample"):
            require(said.count(Statement("policy", each["response"])), f"{place} has a sample that no reply holds.")


def _check_advantages(place: str, ranking: StoredRanking) -> None:
    both = zip(ranking["rewards"], ranking["advantages"], strict=True)
    ranked = sorted((reward, advantage) for reward, advantage in both if reward is not None and advantage is not None)
    advantages = [advantage for _, advantage in ranked]
    agree = advantages == sorted(advantages) and abs(sum(advantages)) < 1e-4
    require(agree, f"{place} has advantages that do not follow from its rewards.")
