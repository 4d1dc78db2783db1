"""Fitting the Bradley-Terry model: the log-odds that one response beats another is the gap in their strengths."""

import numpy as np

from mootcourt.ranking.graph import Graph, as_matrix

STRENGTH_PRECISION, SIDE_PRECISION = 0.25, 1.0  # of the normal priors, which keep an unbeaten response finite
DIGITS = 9  # rounding errors would otherwise turn equal rewards into advantages of 1 and -1


def games_and_points(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """For each response against each other: whether they met, and 1 for a win or a half for a tie."""
    games, wins = as_matrix(graph.met), as_matrix(graph.beats)
    return games, (games + wins - wins.T) / 2


def fit_strengths(graph: Graph, *, by_side: bool) -> tuple[np.ndarray, np.ndarray]:
    """The most probable strengths, by Newton's method, and their covariance. `by_side` also fits the judge's lean."""
    size, (games, points), first = len(graph), games_and_points(graph), as_matrix(graph.shown_before)
    sides = (first - first.T) * by_side
    prior = np.array([STRENGTH_PRECISION] * size + [SIDE_PRECISION])
    fitted, precision = np.zeros(size + 1), np.zeros((size + 1, size + 1))  # the strengths, then that lean
    for _ in range(100):
        chances = 1 / (1 + np.exp(fitted[:size] - fitted[:size, None] - fitted[size] * sides))
        surprise, spread = points - games * chances, games * chances * (1 - chances)
        slope = np.append(surprise.sum(1), (surprise * sides).sum() / 2) - prior * fitted
        precision[:size, :size] = -spread
        precision[size, :size] = precision[:size, size] = (spread * sides).sum(1)
        np.fill_diagonal(precision, np.append(spread.sum(1), (spread * sides**2).sum() / 2) + prior)
        step = np.linalg.solve(precision, slope)
        longest = np.abs(step).max()
        fitted += step / max(longest, 1)
        if longest < 1e-8:
            break
    return fitted[:size].round(DIGITS) + 0.0, np.linalg.inv(precision)[:size, :size]
