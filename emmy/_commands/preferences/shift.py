"""Did a perturbation move an agent's utilities further than asking twice would?"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from emmy._base.types import Floats, Ints
from emmy._commands.preferences.responses import Responses
from emmy._commands.preferences.result import PageRankMoved
from emmy._estimators.choices import Tally
from emmy._estimators.utilities import pagerank
from emmy._stats.reading import Rival
from emmy._stats.simulated import Claim, Finding, MonteCarlo
from emmy._stats.tails import critical, squared_interval

_CLAIM = Claim(
    "shift",
    "in win share",
    strong=0.2,  # a third of what turning a strict ranking upside down gives
    found="The utilities moved further than asking twice moves them",
    lacking="it needs more answers to the same questions under both conditions",
    method="root mean square change in the items' win shares, against each question's answers dealt afresh",
)


def shift(before: Responses, after: Responses, chance: MonteCarlo) -> tuple[Finding, PageRankMoved | None]:
    """The finding; and the share of PageRank that moved, with its own floor.

    The verdict rests on win shares, which is all that Bradley-Terry sees of the choices. PageRank is a
    blunter gauge: one upset hands most of a favourite's rank to the item that beat it.
    """
    items = np.intersect1d(before.plain.items, after.plain.items)
    shared = _Shared(before.plain.among(items), after.plain.among(items))
    # A taste that is real under one condition can be lost under the other, and that is a shift.
    controls = min(
        before.controls, after.controls, key=lambda some: max((c.rival.p_value for c in some), default=0)
    )
    finding = Finding(_CLAIM, shared.n, chance.alpha)
    if not shared.n:
        obstacle = "no pair was asked under both conditions" + " in both orders" * before.plain.ordered
        return replace(finding, obstacle=obstacle).under(*controls), None

    def squares(count: int) -> Floats:
        return shared.square(shared.dealt(count, chance.rng))

    def moves(count: int) -> Floats:
        return shared.moved(shared.dealt(count, chance.rng))

    square, moved = float(shared.square(shared.took)), float(shared.moved(shared.took))
    p_value, floor = chance.test(square, squares, len(shared.took))
    moved_p, moved_floor = chance.against(moved, chance.draws(moves, len(shared.took)))
    low, high = (min(max(limit, 0.0), 1.0) for limit in shared.interval(square, chance.alpha))
    finding = replace(
        finding,
        value=_root(square),
        interval=(_root(min(low, square)), _root(max(high, square))),
        floor=_root(floor),
        rivals=(Rival("chance", _root(square), p_value),),
    )
    return finding.under(*controls), PageRankMoved(moved, moved_floor, moved_p)


def _root(square: float) -> float:
    return math.copysign(math.sqrt(abs(square)), square)


class _Shared:
    """The questions (a pair in one order) that were asked under both conditions."""

    def __init__(self, before: Tally, after: Tally) -> None:
        weight = before.asked * after.asked / np.maximum(before.asked + after.asked, 1)
        if before.ordered:  # with the orders weighted equally, a new lean to one position cancels
            weight = np.minimum(weight, weight.T)
        self._size, self._cells = len(weight), np.nonzero(weight)
        self._asked = before.asked[self._cells], after.asked[self._cells]
        self.took = before.took_first[self._cells]
        self._total = self.took + after.took_first[self._cells]
        self.n = int(np.sum(self._asked))

        # [question, item]: each question's part in a weighted mean over items of squared changes.
        items, signed = (
            np.concatenate(self._cells),
            np.concatenate([weight[self._cells], -weight[self._cells]]),
        )
        each = np.bincount(items, abs(signed), self._size)
        parts = signed / np.sqrt(each[items] * each.sum())
        questions = np.tile(np.arange(len(self.took)), 2)
        self._parts = sparse.csr_array((parts, (questions, items)), shape=(len(self.took), self._size))
        self._squares = np.bincount(questions, parts**2)

    def dealt(self, count: int, rng: np.random.Generator) -> Ints:
        """[draw, question]: `took`, with each question's answers dealt between the conditions at random."""
        return rng.hypergeometric(*self._asked, self._total, (count, len(self._total)))

    def moved(self, took: Ints) -> Floats:
        """The share of the PageRank that changes hands."""
        sides = zip((took, self._total - took), self._asked, strict=True)
        before, after = (pagerank(self._size, self._cells, *side) for side in sides)
        return np.asarray(abs(before - after).sum(axis=-1) / 2)

    def square(self, took: Ints) -> Floats:
        """The mean squared change in win share, less its noise."""
        (one, other), rest = self._asked, self._total - took
        p, q, pooled = took / one, rest / other, self._total / (one + other)
        own = p * (1 - p) / np.maximum(one - 1, 1) + q * (1 - q) / np.maximum(other - 1, 1)
        # A question asked only once shows no noise of its own, so all its change is taken for noise.
        if_unchanged = pooled * (1 - pooled) * (one + other) ** 2 / ((one + other - 1) * one * other)
        noise = np.where(np.minimum(one, other) > 1, own, if_unchanged) @ self._squares
        return np.asarray(((((p - q) @ self._parts) ** 2).sum(axis=-1) - noise).round(12))

    def interval(self, square: float, alpha: float) -> tuple[float, float]:
        sides = list(zip((self.took, self._total - self.took), self._asked, strict=True))
        # Half an answer more on each side keeps a unanimous question from looking certain.
        variance: Any = sum((k + 0.5) * (n - k + 0.5) / ((n + 1) ** 2 * n) for k, n in sides)
        covariance = (self._parts.T @ sparse.diags_array(variance) @ self._parts).toarray()
        change = np.subtract(*(k / n for k, n in sides)) @ self._parts
        along = (
            change @ covariance @ change / (change @ change) if change.any() else covariance.diagonal().max()
        )
        return squared_interval(square, along, 2 * (covariance**2).sum(), critical(alpha))
