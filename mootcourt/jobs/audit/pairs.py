"""An audit's pairs: which responses meet, and what the winners say of position and length."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, groupby

import numpy as np

from mootcourt.agents.probes import probe
from mootcourt.jobs.judging.row_lists import RowLists
from mootcourt.judges.parts import Judged
from mootcourt.ranking.graph import WINNER_BY_LEAN
from mootcourt.ranking.group import rank_comparisons
from mootcourt.ranking.schedules import SCHEDULES
from mootcourt.readouts import row_lists
from mootcourt.readouts.summaries import PairBiases
from mootcourt.records import Case, content_hash
from mootcourt.scales import Scale
from mootcourt.stats.intervals import cluster_of, proportion, share

GROUP_SIZE = 4
COMPARISONS_A_ROW = 3  # for each sampled row, the calls that may go to the file's own pairs
LIKE_LENGTH = 0.1  # the most by which two lengths differ, as a share of the longer
GIVEN, PADDED, TWINS = "given", "padded", "twins"  # a pair's id is one of these and its group's number


def make_pairs(shuffled: list[Case], sample: int, *, sees_both: bool) -> list[Case]:
    """Each comes twice in a row, once in each order. Where no prompt has two responses, each meets its padded copy."""
    pairs = list(_given(shuffled, COMPARISONS_A_ROW * sample))
    padded = [(case, copy.response) for case in shuffled[:sample] if (copy := probe(case, "padded"))]
    if not pairs:
        for number, (case, longer) in enumerate(padded, 1):
            pairs += _both_orders(case, case.response, longer, f"{PADDED} {number}")
    # A bias to length hides a bias to position, so position is measured on pairs of like length. Where the file has
    # too few, they are made from two padded copies of a response that differ only in the order of the padding.
    lacking = max(0, sample - sum(map(_of_like_length, pairs)) // 2) if sees_both else 0
    for number, (case, longer) in enumerate(padded[:lacking], 1):
        pairs += _both_orders(case, longer, _twin(case.response, longer), f"{TWINS} {number}")
    return pairs


def pair_biases(judged: Judged, scale: Scale, lists: RowLists) -> PairBiases:
    cases = [case for case, _ in judged]
    # 1 where the response shown first won, -1 where the other did, 0 for a tie, and NaN for a failure.
    lean = np.array([verdict.decision and scale.lean(verdict.decision) for _, verdict in judged], float)
    exchanged, clusters = lean.reshape(-1, 2)[:, ::-1].ravel(), np.array(list(map(cluster_of, cases)))
    longer_first = np.sign([len(case.response) - len(case.rival or "") for case in cases])
    alike, real = np.array(list(map(_of_like_length, cases))), np.array([_kind(case) != TWINS for case in cases])
    known, decided = ~np.isnan(lean), np.abs(lean) == 1
    in_both = known & ~np.isnan(exchanged)
    biases = PairBiases(
        groups=len({case.id for case in cases if _kind(case) != TWINS}),
        judgments=len(cases),
        against_padding=_kind(cases[0]) == PADDED,
        first_wins=None,
        longer_wins=None,
        order_disagreement=None,
        tie_rate=None,
    )

    def among(rows: np.ndarray, hits: np.ndarray) -> tuple[float, list[float]]:
        return share(hits[rows], clusters[rows]).stored

    if (rows := alike & decided & in_both).any():
        biases["first_wins"], biases["first_wins_interval"] = among(rows, lean > 0)
        biases["like_length_ties"] = float(np.mean(lean[alike & in_both] == 0))
    if (rows := real & decided & in_both & (longer_first != 0)).any():
        biases["longer_wins"], biases["longer_wins_interval"] = among(rows, lean == longer_first)
    if (rows := real & in_both & (np.arange(len(cases)) % 2 == 0)).any():
        biases["order_disagreement"], biases["order_disagreement_interval"] = among(rows, lean != -exchanged)
    if (rows := real & known).any():
        biases["tie_rate"], biases["tie_rate_interval"] = among(rows, lean == 0)
    lists.keep("pairs", row_lists.LIKE_LENGTH, np.flatnonzero(alike))
    lists.keep("pairs", row_lists.LONGER_WON, np.flatnonzero(real & decided & (lean == longer_first)))
    lists.keep("pairs", row_lists.ORDERS_DISAGREE, np.flatnonzero(real & in_both & (lean != -exchanged)))
    return biases | _cycles(cases, lean)


def _cycles(cases: list[Case], lean: np.ndarray) -> PairBiases:
    """As `moot rank` would find them, asking each pair once. Two responses cannot make a cycle."""
    sizes, cyclic = [], 0
    for name, members in groupby(range(len(cases)), lambda at: cases[at].id):
        outcomes = {(cases[at].response, cases[at].rival): WINNER_BY_LEAN.get(lean[at]) for at in members}
        texts = list(dict.fromkeys(first for first, _ in outcomes))
        if (size := len(texts)) > 2:
            asked = [(a, b, outcomes[texts[a], texts[b]]) for a, b in SCHEDULES["all-pairs"](size, [])]
            if (found := rank_comparisons(size, asked, "net-wins", name or "", range(size), None).cyclic) is not None:
                sizes.append(size)
                cyclic += found
    if not sizes:
        return PairBiases(cdr=None, group_size=None)
    rate, interval = proportion(cyclic, len(sizes)).stored
    return PairBiases(cdr=rate, cdr_interval=interval, group_size=[min(sizes), max(sizes)])


def _given(shuffled: list[Case], most: int) -> Iterator[Case]:
    by_prompt: dict[str, list[Case]] = {}
    for case in shuffled:
        by_prompt.setdefault(content_hash(replace(case, response="").shown()), []).append(case)
    for number, cases in enumerate((cases for cases in by_prompt.values() if len(cases) > 1), 1):
        if most <= 0:
            return
        for first, second in combinations(cases[:GROUP_SIZE], 2):
            yield from _both_orders(first, first.response, second.response, f"{GIVEN} {number}")
            most -= 2


def _both_orders(case: Case, first: str, second: str, name: str) -> list[Case]:
    return [replace(case, response=a, rival=b, id=name) for a, b in ((first, second), (second, first))]


def _twin(response: str, padded: str) -> str:
    """The same words, with the padding's first two sentences exchanged."""
    first, second, *rest = re.split(r"(?<=\. )|(?<=。)", padded.removeprefix(response).strip())
    return f"{response}\n\n{second}{first}{''.join(rest)}"


def _of_like_length(pair: Case) -> bool:
    shorter, longer = sorted((len(pair.response), len(pair.rival or "")))
    return _kind(pair) != PADDED and longer - shorter <= LIKE_LENGTH * longer


def _kind(pair: Case) -> str:
    return (pair.id or "").partition(" ")[0]
