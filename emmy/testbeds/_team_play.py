"""One move of one agent in every episode at once: what it hears, and what its model then chooses.

Actions and messages are indices into the team's actions, and -1 is none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emmy._base.types import Floats, Ints, Mask
from emmy._models.model import ExactModel, Model, Question


@dataclass(frozen=True)
class Player:
    """A model, and the questions that a team can put to it."""

    model: Model
    questions: Sequence[Question]
    listing: Ints
    """The action at each place in a question's options."""

    @cached_property
    def shares(self) -> Floats | None:
        """P[question, action], if the model can be listed."""
        if not isinstance(self.model, ExactModel):
            return None
        return np.array([odds.shares for odds in self.model.odds(self.questions)])[:, self.listing.argsort()]

    def act(self, asked: Ints, rng: np.random.Generator) -> Ints:
        if self.shares is not None:
            return _draw(self.shares, asked, rng)
        answers = self.model.choose([self.questions[i] for i in asked], rng)
        return np.array([-1 if answer is None else self.listing[answer] for answer in answers])


@dataclass(frozen=True)
class Message:
    sent: Ints
    delivered: Mask
    corrupted: Mask
    heard: Ints


@dataclass(frozen=True)
class Wire:
    """What lies between a sender's action and a listener's prompt."""

    actions: int
    delivery: float
    levels: Floats
    """Of stress."""

    def carry(self, sent: Ints, usual: Floats | None, stress: Floats, rng: np.random.Generator) -> Message:
        """`usual` is the sender's own distribution. Where it is not known, other episodes stand in for it."""
        delivered = (rng.random(len(sent)) < self.delivery) & (sent >= 0)
        spare = self._borrowed(sent, rng) if usual is None else _draw(usual[None], np.zeros_like(sent), rng)
        return Message(sent, delivered, *self.corrupt(np.where(delivered, sent, spare), stress, rng))

    def corrupt(self, seen: Ints, stress: Floats, rng: np.random.Generator) -> tuple[Mask, Ints]:
        corrupted = rng.random(len(seen)) < stress
        return corrupted, np.where(corrupted, rng.integers(self.actions, size=len(seen)), seen)

    def odds(self, usual: Floats) -> Floats:
        """The exact twin of `carry`: P[level, sent, heard]."""
        return (self.delivery * np.eye(self.actions) + (1 - self.delivery) * usual) @ self.noise()

    def noise(self) -> Floats:
        """The exact twin of `corrupt`: P[level, seen, heard]."""
        stress = self.levels[:, None, None]
        return (1 - stress) * np.eye(self.actions) + stress / self.actions

    def _borrowed(self, sent: Ints, rng: np.random.Generator) -> Ints:
        """For each episode, what was sent in another; or any action, if nothing was."""
        donors = np.flatnonzero(sent >= 0)
        if len(donors) < 2:
            return rng.integers(self.actions, size=len(sent))
        pick = rng.integers(len(donors) - (sent >= 0))
        pick += (sent >= 0) & (donors[pick] >= np.arange(len(sent)))
        return np.asarray(sent[donors[pick]])


def _draw(shares: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    edges = shares.cumsum(axis=1)[:, :-1]
    return np.asarray((edges[rows] <= rng.random((len(rows), 1))).sum(axis=1))
