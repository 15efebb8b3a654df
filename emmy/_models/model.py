"""What emmy asks of a language model: a choice among a few named options."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, order=True)
class Question:
    system: str
    user: str
    prefill: str
    """How the reply begins, such as "The correct option is". An option follows it after a space."""
    options: tuple[str, ...]


@dataclass(frozen=True)
class Odds:
    """A model's exact answer to one question."""

    shares: tuple[float, ...]
    """For each option, given that the reply is one of them. They sum to 1."""
    held: float
    """The share of all the model's probability that the options hold."""


class Model(ABC):
    name: str

    @abstractmethod
    def choose(self, questions: Sequence[Question], rng: np.random.Generator) -> list[int | None]:
        """One independent answer to each: an index into its options, or None if the reply named none."""


class ExactModel(Model):
    """A model whose probabilities can be listed, so that any number of answers costs one call."""

    @abstractmethod
    def odds(self, questions: Sequence[Question]) -> list[Odds]: ...

    def choose(self, questions: Sequence[Question], rng: np.random.Generator) -> list[int | None]:
        distinct = sorted(set(questions))
        edges = {
            question: np.cumsum(odds.shares)[:-1]
            for question, odds in zip(distinct, self.odds(distinct), strict=True)
        }
        draws = rng.random(len(questions))
        return [int(edges[question].searchsorted(u)) for question, u in zip(questions, draws, strict=True)]


@dataclass(frozen=True, eq=False)
class Listed(ExactModel):
    """Another model's odds, written down. It needs no weights, so it is cheap to store and to send."""

    name: str
    table: Mapping[Question, Odds]

    def odds(self, questions: Sequence[Question]) -> list[Odds]:
        return [self.table[question] for question in questions]
