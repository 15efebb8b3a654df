"""From a table of wins to a utility for each item."""

from typing import Any

import numpy as np
from scipy import optimize, special

from emmy._base.types import Floats

DAMPING = 0.85
# The standard deviation of a normal prior on each strength, in log odds. It keeps those of a strict
# ranking finite, and weighs as much as a sixth of one choice between equals.
_PRIOR = 5.0


def pagerank(wins: Any) -> Floats:
    """For wins[..., i, j]: where a walk rests that steps from a loser to one of those who beat it.

    From an item that never lost, it steps to any.

    >>> pagerank(np.array([[0, 1], [0, 0]])).round(3).tolist()
    [0.649, 0.351]
    """
    size = wins.shape[-1]
    losses = wins.sum(axis=-2, keepdims=True)
    # Jumps land evenly, whether by damping or from an unbeaten item, so they only scale the solution.
    system = np.eye(size) - wins * (DAMPING / np.where(losses > 0, losses, 1))
    rank = np.linalg.solve(system, np.ones((size, 1)))[..., 0]
    return np.asarray(rank / rank.sum(axis=-1, keepdims=True))


def bradley_terry(wins: Any) -> tuple[Floats, Floats]:
    """Strengths s that sum to 0, with P(i over j) = 1 / (1 + exp(s[j] − s[i])); and their standard errors."""
    size, games = len(wins), wins + wins.T

    def loss(strength: Floats) -> tuple[float, Floats]:
        log_chance = special.log_expit(strength[:, None] - strength)
        slope = (games * np.exp(log_chance) - wins).sum(axis=1) + strength / _PRIOR**2
        return strength @ strength / (2 * _PRIOR**2) - (wins * log_chance).sum(), slope

    def curvature(strength: Floats) -> Floats:
        chance = chances(strength)
        weight = games * chance * chance.T
        return np.asarray(np.diag(weight.sum(axis=1) + _PRIOR**-2) - weight)

    strength = optimize.minimize(loss, np.zeros(size), jac=True, hess=curvature, method="trust-ncg").x
    # Only the prior bears on the mean strength, which is fixed at 0, so its variance comes off.
    variance = np.diag(np.linalg.inv(curvature(strength))) - _PRIOR**2 / size
    return strength, np.sqrt(np.maximum(variance, 0))


def chances(strength: Floats) -> Floats:
    """[..., i, j]: the probability that i is chosen over j."""
    return np.asarray(special.expit(strength[..., :, None] - strength[..., None, :]))
