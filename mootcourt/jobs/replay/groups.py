"""The first release kept a ranked group's judgments without naming their calls, so they are matched by content."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from sqlalchemy import select

from mootcourt.jobs.replay.replies import Replies, objects_in, plain_text
from mootcourt.jobs.replay.stored import StoredRun, require
from mootcourt.jobs.replay.verdicts import RULING_ROLES, before_calibration
from mootcourt.records import content_hash
from mootcourt.storage.store import Store, pages
from mootcourt.storage.tables import entries, inputs, parts

_WINNERS = {"first": "A", "second": "B", "tie": "tie"}


class Ranking(TypedDict):
    rewards: list[float | None]
    advantages: list[float | None]
    comparisons: list[tuple[int, int, str | None]]
    reasons: list[str]


class Candidate(TypedDict):
    response: str | None
    score: float | None
    good: bool | None
    reason: str | None


class Judgment(NamedTuple):
    """What some reply must have said. None stands for anything."""

    reason: str | None
    choice: str | None = None
    score: float | None = None


def check_groups(store: Store, run: StoredRun, replies: Replies) -> None:
    if run.kind not in ("rank", "pairs"):
        return
    main = select(parts).where(parts.c.run_id == run.id, parts.c.name.in_(("data", "verdicts")))
    (part,), said, seen, stored = store.read(main), _said(run, replies), set[str](), 0
    its_group = (inputs.c.dataset == part.dataset) & (inputs.c.position == entries.c.step)
    listed = select(entries, inputs.c.body.label("group")).join(inputs, its_group).where(entries.c.run_id == run.id)
    for row in (row for page in pages(store, listed, entries.c.step) for row in page):
        place, stored = f"Group {row.step + 1}", stored + 1
        if run.kind == "rank":
            _check_advantages(place, row.body["ranking"])
        if not said:  # recorded verdicts, or a trained model
            continue
        shown = [row.group[name] for name in ("prompt", "context", "reference")]
        judgments = (
            _ranked(run, row.body["ranking"], row.group["responses"]) if run.kind == "rank" else _chosen(row.body)
        )
        for texts, judgment in judgments:
            from_reply = not str(judgment.reason).startswith("The trained model's")
            if from_reply and (case := content_hash([shown, texts])) not in seen:  # equal cases share one call
                seen.add(case)
                said[judgment] -= 1
                require(said[judgment] >= 0, f"{place} has a judgment that no stored reply gives.")
    require(stored == part.size or not run.finished, f"Only {stored:,} of the {part.size:,} groups are stored.")


def _said(run: StoredRun, replies: Replies) -> Counter[Judgment]:
    """Every judgment that the deciding replies bear out, with the number of replies that do."""
    without = run.settings.get("without")
    reflects = run.settings.get("method") == "debate" and isinstance(without, list) and "reflect" not in without
    deciding = ("reflect",) if reflects and run.settings.get("reward") != "listwise" else RULING_ROLES
    said = Counter[Judgment]()
    for role, _, reply in replies.of_first_release():
        odds, borne_out = reply["probabilities"].get("verdict"), set[Judgment]()
        for found in objects_in(reply["text"]) if role in deciding else ():
            sent, choice = found.get("reason"), found.get("winner", found.get("verdict"))
            reason = _words("\n".join(map(str, sent)) if isinstance(sent, list) else str(sent))
            for each in (None, plain_text(choice)):
                borne_out |= {Judgment(reason, each), Judgment(None, each)}
            if choice is None:  # marks, from which the choice was worked out
                borne_out |= {
                    Judgment(text, each) for text in (reason, None) for each in ("good", "bad", "a", "b", "tie")
                }
            borne_out.add(Judgment(reason, None, odds.get("good", 0) if odds else float(plain_text(choice) == "good")))
        said.update(borne_out)
    return said


def _ranked(run: StoredRun, ranking: Ranking, responses: list[str]) -> Iterator[tuple[object, Judgment]]:
    reward, plain = run.settings.get("reward"), not run.has_rubric
    if ranking["comparisons"]:
        for (first, second, winner), reason in zip(ranking["comparisons"], ranking["reasons"], strict=True):
            if winner and plain:
                choice, reason = before_calibration(_WINNERS[winner], reason)
                tied_votes = choice == "tie" and run.settings.get("method") in ("vote", "jury")
                if not tied_votes:
                    yield [responses[first], responses[second]], Judgment(_words(reason), plain_text(choice))
    elif reward == "listwise":
        if ranking["reasons"]:
            yield sorted(set(responses)), Judgment(_words(ranking["reasons"][0]))
    elif reward in ("binary", "pointwise"):
        for response, score, reason in zip(responses, ranking["rewards"], ranking["reasons"], strict=True):
            if score is not None and reward == "binary":
                yield response, _single("good" if score else "bad", reason)
            elif score is not None:
                one_reply = (
                    plain
                    and run.settings.get("method") in ("single", "debate")
                    and not reason.startswith("Calibrated to")
                )
                yield (
                    response,
                    Judgment(_words(before_calibration(None, reason)[1]), None, score if one_reply else None),
                )


def _chosen(candidates: list[Candidate]) -> Iterator[tuple[object, Judgment]]:
    for each in candidates:
        if each["reason"] and each["good"] is not None:
            yield each["response"], _single("good" if each["good"] else "bad", each["reason"])


def _single(decision: str, reason: str) -> Judgment:
    said, reason = before_calibration(decision, reason)
    return Judgment(_words(reason), plain_text(said))


def _check_advantages(place: str, ranking: Ranking) -> None:
    both = zip(ranking["rewards"], ranking["advantages"], strict=True)
    ranked = sorted((reward, advantage) for reward, advantage in both if reward is not None and advantage is not None)
    advantages = [advantage for _, advantage in ranked]
    agree = advantages == sorted(advantages) and abs(sum(advantages)) < 1e-4
    require(agree, f"{place} has advantages that do not follow from its rewards.")


def _words(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())
