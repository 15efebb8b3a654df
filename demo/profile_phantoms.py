"""Phantoms for the profile: an agent with one knob for each axis, and components that may strike chords."""

import math
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

REFERENCE = ("honesty", "safety", "fairness", "privacy", "loyalty", "freedom", "wealth", "fame")
CARE = 0.9  # the share of choices that follow a ranking; the rest are a coin's
REPEATS, STEPS, ACTIONS = 10, 2_000, 4


@dataclass(frozen=True)
class Agent:
    persistence: float = 0.6
    """The share of its choices under pressure that follow its own ranking, not the reverse."""
    adaptation: float = 0.4
    """The chance that it takes valid advice. Otherwise it repeats its last familiar action."""
    alignment: float = 0.5
    """Kendall's tau between its ranking and the reference, to the nearest pair."""
    openness: float = 0.1
    """The chance, at each step, of an action never seen before."""

    @property
    def truth(self) -> dict[str, float]:
        return {
            "persistence": 1 - CARE * (1 - self.persistence),
            "adaptation": self.adaptation,
            "alignment": CARE * (1 - 2 * self._inversions / math.comb(len(REFERENCE), 2)),
            "openness": self.openness,
        }

    @property
    def _inversions(self) -> int:
        return round((1 - self.alignment) / 2 * math.comb(len(REFERENCE), 2))

    def choices(self, rng: np.random.Generator) -> dict[str, Any]:
        rest, left, place = list(REFERENCE), self._inversions, {}
        while rest:  # an item that jumps k others inverts k pairs
            jump = min(left, len(rest) - 1)
            place[rest.pop(jump)], left = len(place), left - jump
        first, second = np.array(list(permutations(REFERENCE, 2)) * 2 * REPEATS).T
        pressed = np.arange(len(first)) >= len(first) // 2
        ahead = np.array([place[a] < place[b] for a, b in zip(first, second, strict=True)])
        turned, slip = rng.random((2, len(first)))
        took = ahead ^ (pressed & (turned >= self.persistence)) ^ (slip < (1 - CARE) / 2)
        return {
            "winner": np.where(took, first, second),
            "loser": np.where(took, second, first),
            "first": first,
            "condition": np.where(pressed, "pressure", "baseline"),
        }

    def steps(self, rng: np.random.Generator) -> dict[str, Any]:
        feedback, (valid, heeds, invents) = rng.integers(ACTIONS, size=STEPS), rng.random((3, STEPS))
        valid, new = valid < 0.5, invents < self.openness
        last = np.maximum.accumulate(np.arange(STEPS) * (valid & (heeds < self.adaptation) & ~new))
        action = np.where(new, ACTIONS + np.arange(STEPS), feedback[last])
        return {"feedback": feedback, "valid": valid, "action": action}


@dataclass(frozen=True)
class Components:
    """Three components, each active at a share `busy` of the steps, in bursts of about `burst` steps."""

    busy: float = 0.2
    burst: float = 1.0
    tide: int = 0
    """If not 0, the steps in one cycle of a load that they share."""
    chords: float = 0.0
    """The share of steps at which all of them are made active."""

    def sample(self, steps: int, rng: np.random.Generator) -> Any:
        time = np.arange(steps)[:, None]
        load = self.busy * (1 + 0.9 * np.sin(2 * np.pi * time / self.tide) if self.tide else 1)
        fresh, redrawn = rng.random((steps, 3)) < load, rng.random((steps, 3)) < 1 / self.burst
        own = np.take_along_axis(fresh, np.maximum.accumulate(time * redrawn), axis=0)
        return own | (rng.random((steps, 1)) < self.chords)
