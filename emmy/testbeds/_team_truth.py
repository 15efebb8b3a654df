"""A team's true values, from exact probabilities. Nothing here uses an estimator."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from emmy._base.types import Floats

_IGNORED = 0.05  # a coupling under the usual margin of invariance is too weak to have a direction
_ROUNDING = 1e-12  # what sums of probabilities leave of an exact zero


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
        """From P[round, target's last action, source, target], and the mean reward at each level of stress.

        Like a Reading's, the value pools the rounds, and the coupling allows for them: two agents that
        both settle as the rounds go by are not coupled.
        """
        pooled, by_round = joint.sum(axis=0), joint.reshape(-1, *joint.shape[2:])
        apart = _apart(pooled)
        seen = (pooled > 0) & (apart > 0)
        coupling = _coupling(by_round)
        above_chance = np.einsum("zxx->", by_round - _apart(by_round)) > 0
        return cls(
            value=max(float((pooled[seen] * np.log2(pooled[seen] / apart[seen])).sum()), 0.0),
            coupling=coupling,
            direction="ignores" if coupling < _IGNORED else "follows" if above_chance else "avoids",
            held=held,
            agreement=float(np.einsum("zxx->", pooled)),
            reward=float(rewards.mean()),
            curvature=2 * float(np.polyfit(stress, rewards, 2)[0]) if len(set(stress)) > 2 else None,
        )


def _apart(joint: Floats) -> Floats:
    """What P[stratum, source, target] would be with no link."""
    by_source = joint.sum(axis=2, keepdims=True)
    usual = _ratio(joint.sum(axis=1, keepdims=True), by_source.sum(axis=1, keepdims=True))
    return np.asarray(by_source * usual)


def _coupling(joint: Floats) -> float:
    """κ² is the target's squares that the source explains, over the squares of the best-mapped source."""
    excess, by_source = joint - _apart(joint), joint.sum(axis=2, keepdims=True)
    explained = float(_ratio(excess**2, by_source).sum())
    mapped = (by_source * np.eye(excess.shape[2])[excess.argmax(axis=2)]).sum(axis=1, keepdims=True)
    squares = 1 - float(_ratio(mapped**2, mapped.sum(axis=2, keepdims=True)).sum())
    return math.sqrt(min(explained / squares, 1.0)) if min(explained, squares) > _ROUNDING else 0.0


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.inf)
