"""DGR beside RM-Gallery's, on the same simulated cyclic groups, in one process.

pip install --no-deps --target rm-gallery rm-gallery
python -m benchmarks.rank_speed rm-gallery
"""

import argparse
import random
import runpy
import sys
import time
from itertools import combinations
from pathlib import Path
from statistics import fmean
from unittest.mock import Mock

from mootcourt.ranking import deconflict
from mootcourt.ranking.annealing import sample_good_orderings
from mootcourt.ranking.exact import count_best_orderings
from mootcourt.ranking.graph import Graph
from mootcourt.ranking.group import rank_comparisons

SIZES = {4: 1000, 8: 30, 16: 20, 20: 5, 32: 5, 128: 2}  # groups of each size
JUDGES = {"noisy": 1.0, "coin": 1e9}  # a judge's noise, beside a spread of 1 in quality


def peer_dgr(folder):
    """Its evaluator's file alone: the package imports model clients that ranking does not use."""
    for unused in ("rm_gallery.core.model.base", "rm_gallery.gallery.evaluation.llm_judge.templates.base"):
        sys.modules[unused] = Mock()
    source = folder / "rm_gallery/gallery/evaluation/llm_judge/evaluators/pairwise.py"
    return runpy.run_path(str(source))["PairwiseEvaluator"](None, None)._calculate_dgr_scores


def cyclic_groups(size, noise, count):
    generator, groups = random.Random(size), []
    while len(groups) < count:
        quality = [generator.gauss(0, 1) for _ in range(size)]
        group = [
            (one, other, "first" if quality[one] - quality[other] > generator.gauss(0, noise) else "second")
            for one, other in combinations(range(size), 2)
        ]
        if Graph.of(size, group).cycles:
            groups.append(group)
    return groups


def timed(work, items):
    results, milliseconds = [], []
    for item in items:
        started = time.thread_time()
        results.append(work(item))
        milliseconds.append(1000 * (time.thread_time() - started))
    return results, milliseconds


def compare(peer, size, judge, count):
    groups = cyclic_groups(size, JUDGES[judge], count)
    theirs = [[{"i": a, "j": b, "winner": a if won == "first" else b} for a, b, won in group] for group in groups]
    deconflict._counted.cache_clear()
    rankings, ours = timed(lambda group: rank_comparisons(size, group, "dgr"), groups)
    results, peers = timed(lambda group: peer(group, size), theirs)
    dropped = fmean(sum(share for _, _, share in ranking.dropped) for ranking in rankings)
    peer_dropped = fmean(extra["removed_edges_count"] for _, extra in results)
    exact = "yes" if all(ranking.exact for ranking in rankings) else "no"
    print(
        f"| {size} | {judge} | {fmean(ours):.3g} ({max(ours):.3g}) | {fmean(peers):.3g} "
        f"| {fmean(peers) / fmean(ours):.3g} | {exact} | {dropped:.1f} | {peer_dropped:.1f} |"
    )


def heuristic_against_exact(count=40, size=18):
    graphs = [Graph.of(size, group).beats for group in cyclic_groups(size, 2.0, count)]
    results = [(count_best_orderings(beats), sample_good_orderings(beats)) for beats in graphs]
    same = sum(len({sum(edges.values()) / orderings for orderings, edges in both}) == 1 for both in results)
    print(f"\nThe heuristic dropped as few edges as the exact method in {same} of {count} groups of {size}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where rm-gallery is installed")
    peer = peer_dgr(parser.parse_args().folder)
    print(
        "| G | Judge | Our ms (slowest) | Their ms | Times faster | Exact | We drop | They drop |\n"
        + "| --- " * 8
        + "|"
    )
    for size, count in SIZES.items():
        for judge in JUDGES:
            compare(peer, size, judge, count)
    heuristic_against_exact()
