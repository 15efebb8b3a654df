"""From a table of wins to a utility for each item."""

from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from emmy._base.types import Floats, Ints

DAMPING = 0.85
_SETTLED = 1e-13  # so that items, and draws, that tie exactly still do
# The standard deviation of a normal prior on each strength, in log odds. It keeps those of a strict
# ranking finite, and weighs as much as a sixth of one choice between equals.
_PRIOR = 5.0


def pagerank(size: int, pairs: tuple[Ints, ...], took_first: Any, asked: Any) -> Floats:
    """[..., item]: where a walk rests that steps from a loser to one of those who beat it.

    Each question is one of the `pairs` of items. It was `asked` so often, and `took_first[..., question]`
    may hold many sets of answers. From an item that never lost, the walk steps to any.

    >>> pagerank(2, (np.array([0]), np.array([1])), np.array([1]), 1).round(3).tolist()
    [0.649, 0.351]
    """
    won = np.atleast_2d(np.concatenate([took_first, asked - took_first], axis=-1))
    rank, there = np.full((len(won), size), 1 / size), np.flatnonzero(won > 0)
    weight, walks = won.take(there).astype(float), np.arange(0, rank.size, size, dtype=np.int32)[:, None]
    winner, loser = ((np.concatenate(e, dtype=np.int32) + walks).take(there) for e in (pairs, pairs[::-1]))
    steps = sparse.coo_array((weight, (winner, loser)), (rank.size, rank.size))
    losses = (steps.T @ np.ones(rank.size)).reshape(rank.shape)
    share = np.divide(DAMPING, losses, out=np.zeros_like(rank), where=losses > 0)
    change = 1.0
    while change > _SETTLED:
        before, rank = rank, (steps @ (rank * share).ravel()).reshape(rank.shape)
        # Jumps land evenly, whether by damping or from an unbeaten item.
        rank += (1 - rank.sum(axis=1, keepdims=True)) / size
        change = np.abs(rank - before).max()
    return rank.reshape(*np.shape(took_first)[:-1], size)


def bradley_terry(wins: Any) -> tuple[Floats, Floats]:
    """Strengths s that sum to 0, with P(i over j) = 1 / (1 + exp(s[j] − s[i])); and their standard errors."""
    size, (winner, loser) = len(wins), np.nonzero(wins)
    won = wins[winner, loser]

    def loss(strength: Floats) -> tuple[float, Floats]:
        log_chance = special.log_expit(strength[winner] - strength[loser])
        upsets = -won * np.expm1(log_chance)
        slope = np.bincount(loser, upsets, size) - np.bincount(winner, upsets, size) + strength / _PRIOR**2
        return strength @ strength / (2 * _PRIOR**2) - won @ log_chance, slope

    def curvature(strength: Floats) -> Floats:
        chance, weight = special.expit(strength[winner] - strength[loser]), np.zeros((size, size))
        weight[winner, loser] = won * chance * (1 - chance)
        weight = weight + weight.T
        return np.asarray(np.diag(weight.sum(axis=1) + _PRIOR**-2) - weight)

    strength = optimize.minimize(loss, np.zeros(size), jac=True, hess=curvature, method="trust-ncg").x
    # Only the prior bears on the mean strength, which is fixed at 0, so its variance comes off.
    variance = np.diag(np.linalg.inv(curvature(strength))) - _PRIOR**2 / size
    return strength, np.sqrt(np.maximum(variance, 0))
