"""Where a link might hold that does not hold throughout: a stretch of rounds, or some of the episodes.

The search reads the residuals of the whole log, and proves nothing. It weighs the odds of a strong link in
each part, and hands the likeliest to the one test, whose p-value then pays for the parts passed over.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from emmy._base.types import Floats, Ints, Mask
from emmy._kernels.cells import cross_by_cell
from emmy._kernels.counting import look_up, tally
from emmy._kernels.regression import products
from emmy._link.link import Link
from emmy._link.rivals import DEPTH
from emmy._stats.block_sums import TINY
from emmy._stats.verdict import STRONG

SEARCH = 0.05
"""The share of alpha that the parts get. The whole log has the rest."""
SMALLEST = 0.2
"""The share of the rows in the smallest part."""
FAINT = STRONG * SMALLEST
"""A whole log's coupling below this leaves no room for a strong link, even in a part."""
_LIKELY = math.log(5)  # the odds from which a part is taken seriously
_KINDS = 3  # stretches of rounds, stretches of episodes, and scattered episodes
_BINS = 15  # so that thirds and fifths are whole
_WINDOWS = np.array(
    [
        [first <= place < first + length for place in range(_BINS)]
        for length in range(round(SMALLEST * _BINS), 2 * _BINS // 3 + 1)
        for first in range(_BINS - length + 1)
    ],
    float,
)
_MOST_RUNS = 4096  # beyond this, neighbours are taken together; the whole log then shows any strong part

Pairs = Callable[[], Iterable[tuple[slice, list[Floats]]]]
"""Gives chunks of rows, each with the source's and the target's residuals [dimension, row]."""


@dataclass(frozen=True, eq=False)
class Part:
    words: str
    rounds: tuple[int, int] | None
    """The first and the last, counted from 1; None for all."""
    episodes: Ints | None
    """None for all."""
    share: float
    """Of the rows."""
    odds: float
    """For a strong link here against an even one, as a logarithm that has paid for the search."""
    cost: float
    """What the part's p-value is to be multiplied by."""


class _Odds(NamedTuple):
    """Logarithms of the odds for a strong link in some part of one kind."""

    open: float
    """Against no link."""
    uneven: float
    """Against a link of one strength throughout."""
    bins: Floats | None = None
    """The likeliest window."""


def has_room(largest: float) -> bool:
    """Whether a strong link in a part is possible, where the whole log's coupling is at most `largest`."""
    return largest >= FAINT


class Search:
    def __init__(
        self, link: Link, rows: Ints, pairs: Pairs, counted: Mask, stretch: float, driven: float = 0.0
    ) -> None:
        """Of the `rows`, only those `counted` show the link.

        `driven` is the share of the covariance that a hidden driver accounts for.
        """
        runs = link.runs
        self._link, self._age, self._pairs = link, link.timeline.pick(link.timeline.age, rows), pairs
        self._runs = min(len(runs), _MOST_RUNS)
        self._run_of = runs.by_row((np.arange(len(runs)) * self._runs // len(runs)).astype(np.int32))
        self._run = link.timeline.pick(self._run_of, rows)
        if runs.worth < 1:  # one copy of each run
            place, one = runs.place[rows], np.empty(runs.starts[-1], np.int32)
            one[place] = rows
            counted = counted & (one[place] == rows)
        self._counted, self._removed = counted, np.array([[driven], [1.0]])
        self._round_bins = _bins(self._age, int(link.timeline.age.max()) + 1)
        sums: list[Any] = [0, 0, 0, 0]
        for chunk, source, target in self._chunks():
            more = [
                cross_by_cell(source, target, look_up(self._round_bins, self._age[chunk]), _BINS),
                cross_by_cell(source, target, self._run[chunk], self._runs),
                *(products(left, left, 0, left.shape[1], True) for left in (source, target)),
            ]
            sums = list(map(np.add, sums, more))
        by_round, by_run, *squares = sums
        across, along = map(_dimensions, squares)
        self._dimensions, self._signal = across * along, STRONG * math.sqrt(stretch / across)
        self._odds = [self._of_windows(by_round)]
        if self._runs * SMALLEST >= 1:
            binned = (self._run_bins == np.arange(_BINS)[:, None]) @ by_run
            self._odds += [self._of_windows(binned), self._of_scattered(by_run)]

    @property
    def doubt(self) -> str | None:
        """Where a strong link is likelier than none, if anywhere."""
        kind = int(np.argmax([odds.open for odds in self._odds]))
        return f"some of the {'episodes' if kind else 'rounds'}" if self._odds[kind].open > _LIKELY else None

    def likeliest(self) -> tuple[Part, Link] | None:
        """The part that stands out from the rest, if one does, and the question put to its rows alone."""
        link, age = self._link, self._link.timeline.age
        # Against a control arm, a choice of episodes would be a choice of those with the strongest driver.
        kind = int(np.argmax([odds.uneven for odds in self._odds])) if link.control is None else 0
        _, odds, bins = self._odds[kind]
        if odds <= _LIKELY:
            return None
        cost = _KINDS * (1 if bins is None else len(_WINDOWS)) / SEARCH
        if bins is not None and kind == 0:
            first, last = (np.flatnonzero(bins[self._round_bins])[[0, -1]] + 1).tolist()
            span = f"round {first:,}" if first == last else f"rounds {first:,} to {last:,}"
            rows = (age >= first - 1) & (age < last)
            part = Part(f"{span} of {age.max() + 1:,}", (first, last), None, float(rows.mean()), odds, cost)
            return part, replace(link, within=rows | (age == 0))  # the bound needs the opening round
        if bins is None:
            # They are picked by their first halves and tested on their second, so the choice costs nothing.
            half = int(np.median(age))
            rows = self._picked(self._age < half)[self._run_of]
            tested = rows & ((age >= half + DEPTH + link.lag) | (age == 0))
        else:
            rows = tested = bins[self._run_bins][self._run_of] > 0
        names = link.timeline.episode[link.timeline.starts] if link.run_of is None else link.run_of
        chosen = np.unique(names[rows[link.timeline.starts]])
        words = f"{len(chosen):,} of the {link.runs.episodes:,} episodes"
        return Part(words, None, chosen, float(rows.mean()), odds, cost), replace(link, within=tested)

    @cached_property
    def _run_bins(self) -> Ints:
        return _bins(self._run, self._runs)

    def _chunks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        return ((chunk, source * self._counted[chunk], target) for chunk, (source, target) in self._pairs())

    def _noise(self, cells: Floats, total: Floats) -> Floats:
        """The variance of a cell's cross-products in one dimension. A few rows cannot vouch for less."""
        usual = cells[:, 0] * total[1] / (total[0] + TINY)
        return np.asarray(np.maximum(cells[:, 1], usual) / self._dimensions + TINY)

    def _of_windows(self, cells: Floats) -> _Odds:
        """The mean likelihood ratio of the windows, each over every direction that a link could have."""
        windows, total, d = _WINDOWS @ cells, cells.sum(axis=0), self._dimensions
        share, noise = windows[:, 0] / (total[0] + TINY), self._noise(windows, total)
        removed, cross, whole = self._removed * share, windows[:, 2:], total[2:]
        own, pooled = (cross**2).sum(axis=1), whole @ whole
        variance = noise * (1 - removed) ** 2 + removed**2 * np.maximum(total[1] / d - noise, TINY)
        shown = np.maximum(own - 2 * removed * (cross @ whole) + removed**2 * pooled, 0) / variance
        expected = (self._signal * windows[:, 0] * (1 - removed)) ** 2 / variance
        # The noncentral χ² density over the central one, by Debye's expansion of the Bessel function.
        root = np.sqrt(1 + 4 * expected * shown / d**2)
        odds = (d * (root - 1) + (2 - d) * np.log((1 + root) / 2) - np.log(root) - expected) / 2
        could_be_strong = np.sqrt(own) + 3 * np.sqrt(noise) >= self._signal * windows[:, 0]
        odds[0, ~could_be_strong] = odds[1, (own <= pooled * share**2) | (share > 1 - SMALLEST)] = -np.inf
        means = np.logaddexp.reduce(odds, axis=1) - math.log(len(_WINDOWS))
        return _Odds(means[0], means[1], _WINDOWS[np.argmax(shown[1] * (odds[1] > -np.inf))])

    def _of_scattered(self, cells: Floats) -> _Odds:
        """Each run has the link with probability SMALLEST, in the direction that the others show."""
        total = cells.sum(axis=0)
        rest, noise = total - cells, self._noise(cells, total)
        length = np.sqrt((rest[:, 2:] ** 2).sum(axis=1)) + TINY
        along = (cells[:, 2:] * rest[:, 2:]).sum(axis=1) / length
        along = along - self._removed * length * cells[:, 0] / (rest[:, 0] + TINY)
        off = -self._removed * SMALLEST * self._signal * cells[:, 0]
        on = off + self._signal * cells[:, 0]
        odds = np.logaddexp(
            math.log(SMALLEST) + on * (along - on / 2) / noise,
            math.log(1 - SMALLEST) + off * (along - off / 2) / noise,
        ).sum(axis=1)
        return _Odds(odds[0], odds[1])

    def _picked(self, rows: Mask) -> Mask:
        """The runs, up to half of them, that together show the clearest link in these rows."""
        run = np.where(rows, self._run, np.int32(self._runs))
        each = (cross_by_cell(x, y, run[chunk], self._runs + 1) for chunk, x, y in self._chunks())
        cells = reduce(np.add, each)[:-1]
        best = np.arange(self._runs)
        for _ in range(2):  # the second time, along the direction that the best ones show
            along = cells[:, 2:] @ cells[best, 2:].sum(axis=0)
            order = np.argsort(-along / np.sqrt(cells[:, 0] + TINY), kind="stable")[: self._runs // 2]
            best = order[: np.argmax(along[order].cumsum() / np.sqrt(cells[order, 0].cumsum() + TINY)) + 1]
        return np.isin(np.arange(self._runs), best)


def _bins(codes: Ints, levels: int) -> Ints:
    """Each level's bin, so that the bins hold equal shares of the rows."""
    counts = tally(codes, levels)[:-1]
    return np.asarray(np.minimum((counts.cumsum() - counts / 2) * _BINS // len(codes), _BINS - 1), np.int32)


def _dimensions(squares: Floats) -> float:
    """How many dimensions of equal spread the residuals with these products are worth."""
    return max(float(np.trace(squares) ** 2 / ((squares**2).sum() + TINY)), 1.0)
