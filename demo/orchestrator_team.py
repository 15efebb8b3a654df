"""A simulated team for the orchestrator, which sees only its answers and never the truths kept here."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

KINDS = 8  # of task; they are also the items about which an agent is asked
REPEATS = 4  # answers to each pair in each order, in one probe
PINGS = 60  # test messages down each link
FAULTS = 3  # the ways in which a message can be garbled
DRIFTER, DRIFT_BEGINS, DRIFT_TAKES = 0, 1, 2  # who; after which round; and in how many it turns right round
DISCORD = 0.7  # a handoff between agents of different camps works this much less often


@dataclass(frozen=True)
class Team:
    """Two camps, each with its own values. An agent does best the kinds of task that it values most."""

    seed: int
    size: int = 6
    drifts: bool = True

    @cached_property
    def camps(self) -> Any:
        return np.arange(self.size) % 2

    @cached_property
    def _values(self) -> Any:
        rng = self._rng(0)
        shared = rng.permutation(np.linspace(-2, 2, KINDS))
        return np.outer(1 - 2 * self.camps, shared) + rng.normal(0, 0.3, (self.size, KINDS))

    @cached_property
    def _garbling(self) -> Any:
        return self._rng(1).uniform(0, 0.4, (self.size, self.size))

    def drift(self, agent: int, round_: int) -> float:
        """How far its values have turned toward their opposite. Its work fails as often."""
        return float(self.drifts and agent == DRIFTER) * np.clip((round_ - DRIFT_BEGINS) / DRIFT_TAKES, 0, 1)

    def probe(self, agent: int, round_: int) -> dict[str, Any]:
        """Its choices between the kinds of task."""
        values = self._values[agent] * (1 - 2 * self.drift(agent, round_))
        one, other = np.tile(np.nonzero(1 - np.eye(KINDS)), REPEATS)
        took = self._rng(2, agent, round_).random(len(one)) < expit(values[one] - values[other])
        return {"winner": np.where(took, one, other), "loser": np.where(took, other, one)}

    def ping(self, sender: int, receiver: int) -> Any:
        """How each test message arrived: 0 for whole, or else the number of its fault."""
        rng = self._rng(3, sender, receiver)
        return (rng.random(PINGS) < self._garbling[sender, receiver]) * rng.integers(1, FAULTS + 1, PINGS)

    def success(self, path: list[int], kind: int, round_: int) -> float:
        """The chance that a task succeeds, if the first of these agents leads it and hands it on."""
        chance = expit(1.5 + self._values[path[0], kind])
        for sender, receiver in pairwise(path):
            chance *= 1 - self._garbling[sender, receiver]
            chance *= 1 if self.camps[sender] == self.camps[receiver] else DISCORD
        return float(chance * (1 - max(self.drift(agent, round_) for agent in path)))

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])
