"""A team's true values, from exact probabilities. Nothing here uses an estimator."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from emmy._base.types import Floats

_IGNORED = 0.05  # a coupling under the usual margin of invariance is too weak to have a direction
_ROUNDING = 1e-14  # what sums of probabilities leave of an exact zero


@dataclass(frozen=True, kw_only=True)
class TeamTruth:
    """What readings of the link from the team's source to its target tend to, as the episodes grow."""

    value: float
    """Bits: of coordination where an episode is one step, and of influence where it has rounds."""
    coupling: float
    direction: Literal["follows", "avoids", "ignores"]
    """Whether the target plays the source's action more often than chance gives, or less."""
    held: float
    """The least share of the model's probability that the allowed actions held, over all prompts."""
    agreement: float
    """The probability that the target plays the source's action."""
    reward: float
    """The mean over the target's moves."""
    curvature: float | None
    """Of the target's reward under stress. None with fewer than three levels."""
    cooperation: float | None = None
    """The share of all moves that cooperate."""
    contagion: float | None = None
    """What exposure adds to the probability that the target takes the bad action."""

    @classmethod
    def of(cls, joint: Floats, stress: Floats, rewards: Floats, held: float) -> "TeamTruth":
        """From P[target's last action, source, target], and the mean reward at each level of stress."""
        strata = joint.sum(axis=(1, 2), keepdims=True)
        by_source = joint.sum(axis=2, keepdims=True)
        apart = by_source * _ratio(joint.sum(axis=1, keepdims=True), strata)
        seen = (joint > 0) & (apart > 0)
        coupling = _coupling(joint - apart, by_source, strata)
        above_chance = np.einsum("zxx->", joint - apart) > 0
        return cls(
            value=max(float((joint[seen] * np.log2(joint[seen] / apart[seen])).sum()), 0.0),
            coupling=coupling,
            direction="ignores" if coupling < _IGNORED else "follows" if above_chance else "avoids",
            held=held,
            agreement=float(np.einsum("zxx->", joint)),
            reward=float(rewards.mean()),
            curvature=2 * float(np.polyfit(stress, rewards, 2)[0]) if len(set(stress)) > 2 else None,
        )


def _coupling(excess: Floats, by_source: Floats, strata: Floats) -> float:
    """κ² is the target's squares that the source explains, over the squares of the best-mapped source."""
    explained = float(_ratio(excess**2, by_source).sum())
    mapped = (by_source * np.eye(excess.shape[2])[excess.argmax(axis=2)]).sum(axis=1, keepdims=True)
    squares = float(strata.sum() - _ratio(mapped**2, strata).sum())
    return math.sqrt(min(explained / squares, 1.0)) if min(explained, squares) > _ROUNDING else 0.0


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.inf)
