"""A first look at a whole team: whom each agent may follow, and which pairs need no closer one.

It correlates the agents' innovations: what their own past, the clock and the team's mood do not predict. It
can only clear a pair or leave it open. Every finding comes from the full test.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from emmy._base.types import Floats, Ints
from emmy._kernels.counting import run_starts
from emmy._kernels.regression import products, whiten
from emmy._kernels.scans import lagged_counts, unevenness
from emmy._link.bound import Bound, Extent
from emmy._link.design import Design, Factor, RunningMeans
from emmy._link.evidence import Evidence, Strength
from emmy._link.fit import ROWS_PER_PARAMETER
from emmy._link.link import Link
from emmy._link.parts import FAINT, Search, has_room
from emmy._link.plain import plain
from emmy._link.regression import Regression
from emmy._link.rivals import DEPTH, HALF_LIVES
from emmy._link.rounds import Lagged, Rounds
from emmy._link.runs import DistinctRuns
from emmy._link.sums import Covariance
from emmy._link.variables import Step
from emmy._stats.block_sums import TINY
from emmy._stats.blocks import EPISODES_FOR_TEST, Blocks
from emmy._stats.reading import Rival

_MOST_LABELS, _MOST_CELLS = 12, 80_000_000  # the cost grows as the labels' square; the cells take 320 MB
_MOST_SOURCES = 8
_CURVES = 3  # one for each quartile


class ScreenedPair(NamedTuple):
    """A pair at one lag."""

    lag: int
    p_value: float
    nats: float
    information: float
    extent: Extent


class ScreenedTarget(NamedTuple):
    """Every player as a source of one target."""

    sources: list[Lagged]
    """The steps that predict it best."""
    p_values: Floats
    """[source, lag]."""
    pairs: Floats
    """[source, at the same step or at its strongest lag, field of a ScreenedPair]; NaN unless clearing."""

    def pair(self, source: int, lagged: bool) -> ScreenedPair:
        lag, p_value, nats, information, *extent = self.pairs[source, int(lagged)]
        return ScreenedPair(int(lag), p_value, nats, information, Extent(*extent))


class Screen:
    def __init__(self, rounds: Rounds, lags: int) -> None:
        panel = rounds.panel
        self._rounds, self._timeline, self._lags = rounds, panel.timeline, lags
        players, steps = panel.actions.shape
        self._labels = int(np.clip(_MOST_CELLS // (players * steps) + 1, 2, _MOST_LABELS))
        contrasts = 0 if panel.counts is None else min(len(panel.counts), self._labels) - 1
        self._width = max(contrasts, panel.dimensions)
        control = panel.in_control(slice(None))
        self._exposed = np.ones(steps, bool) if control is None else ~control
        self._new = np.zeros((players, self._width, steps), np.float32)
        self._white = np.zeros((players, self._width, self._width))
        numeric = panel.counts is None and panel.dimensions == 1
        self._curves = np.zeros((players * numeric, _CURVES, steps), np.float32)
        # The team's mean from before the lags in question follows a mood or a drift, and holds no link.
        earlier = Step(rounds.everyone.mean(), self._timeline.back(self._timeline.rows, lags + 1))
        mood = RunningMeans(earlier, self._timeline.age, HALF_LIVES)
        for player in range(players):
            self._add_innovations(player, mood)
        acted = ((panel.actions >= 0) & self._exposed).astype(np.float32)
        self._together = np.maximum(acted @ acted.T, 1)
        blocks = Blocks.of(np.append(panel.timeline.starts, steps), EPISODES_FOR_TEST)
        self._cuts = run_starts(blocks.of_row).tolist()
        self._squares = self._by_block(self._new, self._new)

    def _add_innovations(self, player: int, mood: RunningMeans) -> None:
        timeline, variable = self._timeline, self._rounds.variable(player)
        rows = np.flatnonzero((variable.codes.values >= 0) & self._exposed).astype(np.int32)
        width = len(variable.features(self._labels).table)
        if len(rows) <= DEPTH * width:
            return
        now, *past = (Step(variable, timeline.rows, (timeline, back)) for back in range(DEPTH + 1))
        clock = [Factor.of_rounds(timeline.clock[rows])] * (len(timeline.starts) >= ROWS_PER_PARAMETER)
        regression = Regression(Design(timeline, rows, self._labels, width), clock)
        (left,) = regression.residuals({"now": [now]}, [*past, mood]).of("now")
        white = whiten(products(left, left, 0, len(rows), True)) * np.sqrt(len(rows))
        self._new[player, :width, rows], self._white[player, : len(white), :width] = left.T, white
        if variable.curves and (scores := variable.curves.scores) is not None:
            self._curves[player, : len(scores) - 1] = scores[1:]

    def _by_block(self, a: Floats, b: Floats) -> Floats:
        """[..., block, of a, of b]."""
        parts = [a[..., i:j] @ b[..., i:j].swapaxes(-2, -1) for i, j in pairwise(self._cuts)]
        return np.stack(parts, axis=-3).astype(np.float64)

    def screen_for(self, target: int, alpha: float, clearing: bool) -> ScreenedTarget:
        """From every player to one, at each lag from 0 to a little beyond the longest that is tested."""
        timeline, width, lags = self._timeline, self._width, self._lags + DEPTH
        later = np.zeros((lags, width, len(timeline)), np.float32)
        for lag in range(min(lags, len(timeline))):
            later[lag, :, : len(timeline) - lag] = (self._new[target] * (timeline.age >= lag))[:, lag:]
        cross = self._by_block(self._new.reshape(-1, len(timeline)), later.reshape(-1, len(timeline)))
        cross = cross.reshape(len(cross), -1, width, lags, width).transpose(1, 3, 0, 2, 4)
        white = self._white[:, None] @ cross.sum(axis=2) @ self._white[target].T
        statistic = (white**2).sum(axis=(2, 3)) / self._together[target][:, None]
        ranks = self._white.any(axis=2).sum(axis=1)
        freedom = np.maximum(ranks * ranks[target], 1)[:, None]
        statistic[target] = 0
        p_values = special.chdtrc(freedom, statistic)
        order = np.argsort(((freedom - statistic) / np.sqrt(freedom))[:, 1:], axis=None, kind="stable")
        steps = [(at // (lags - 1), at % (lags - 1) + 1) for at in order[:_MOST_SOURCES].tolist()]
        sources = [step for step in steps if p_values[step] < alpha]
        turning = self._turning(target, later[: self._lags + 1])
        sources += [
            (int(p), int(lag)) for p, lag in np.argwhere(turning * turning.size < alpha)[:_MOST_SOURCES]
        ]
        if not clearing:
            return ScreenedTarget(sources, p_values, np.full((len(p_values), 2, 8), np.nan))
        # Each source is read at the same step, and at its strongest lag.
        tested = p_values[:, : self._lags + 1]
        chosen = np.stack([np.zeros(len(tested), int), tested[:, 1:].argmin(axis=1) + 1], axis=1)
        players = np.arange(len(tested))[:, None]
        seen = Covariance(cross[players, chosen][:, :, None], self._squares[:, None, None])
        explained = ((seen.total**2).sum(axis=-1) - (seen.errors**2).sum(axis=(-2, -1))) * seen.information
        nats = width * explained / max(seen.information[target, 0], 1.0) / 2
        fields = (chosen, tested[players, chosen], nats, seen.information, *Bound.none(seen).extent(alpha))
        pairs = np.stack(np.broadcast_arrays(*fields), axis=-1)
        p_values[:, : self._lags + 1] = np.minimum.reduce([tested, turning, self._uneven(target)])
        return ScreenedTarget(sources, p_values, pairs)

    @cached_property
    def _runs(self) -> DistinctRuns:
        """Near copies are of a whole set-up, so the two players who vary most speak for all."""
        liveliest = np.argsort(-np.einsum("pbii->p", self._squares), kind="stable")[:2].tolist()
        return DistinctRuns.of(self._timeline, [self._rounds.variable(player).codes for player in liveliest])

    def evidence(self, link: Link, pair: ScreenedPair, alpha: float, rng: np.random.Generator) -> Evidence:
        """The pair's plain Reading, beside what the screen saw."""
        runs = self._runs if len(link.timeline) == len(self._timeline) else link.runs
        found = plain(link, runs, alpha, rng)
        evidence = Evidence.by_chance(link, found, runs, alpha)
        if found.obstacle:
            return evidence
        target = link.target.features(self._labels)
        strength = Strength.of(pair.extent, pair.information, pair.information, target, self._width**2)
        rival = Rival("together", float(pair.nats) * found.bits_per_nat, float(pair.p_value))
        return replace(
            evidence,
            rivals=(*evidence.rivals, rival),
            strength=replace(strength, noise=strength.noise / runs.worth),
            method="stopped early by the team's regression, with a χ² tail",
        )

    def faint(self, targets: Sequence[ScreenedTarget], lagged: bool) -> tuple[Floats, Floats]:
        """[source, target]: the couplings that leave no room for a strong link, even in a part, and their
        variances. The others are NaN."""
        *_, information, value, _, high, _ = np.array([one.pairs[:, int(lagged)] for one in targets]).T
        varies, worth = self._white.any(axis=(1, 2)), self._runs.worth
        faint = (high / np.sqrt(worth) < FAINT) & np.outer(varies, varies)
        spread = np.einsum("pbii->p", self._squares) / self._together.diagonal() / self._width
        return np.where(faint, value, np.nan), np.where(faint, spread / (information * worth + TINY), np.nan)

    def may_be_part_time(self, link: Link, source: int, target: int, pair: ScreenedPair) -> bool:
        """Whether a strong link in some of the rounds or episodes is likelier than none."""
        if not has_room(float(pair.extent.high)):
            return False
        shared = self._rounds.panel.shared_steps(source, target)
        own, theirs = (np.ascontiguousarray(self._new[player][:, shared]) for player in (target, source))
        pairs = [(slice(None), [np.roll(theirs, link.lag, axis=1), own])]
        search = Search(link, link.timeline.rows, lambda: pairs, link.timeline.age >= link.lag, 1.0)
        return search.doubt is not None

    def together(self, players: list[int]) -> Floats:
        """For each step, how far these players' innovations lie along the ties that they have overall."""
        white = self._white[players].astype(np.float32) @ self._new[players]
        flat = white.reshape(-1, white.shape[-1])
        ties = flat @ flat.T * (1 - np.kron(np.eye(len(players)), np.ones((self._width,) * 2)))
        return np.asarray((ties @ flat * flat).sum(axis=0))

    def _turning(self, target: int, later: Floats) -> Floats:
        """[source, lag]: p-values for a link that follows a curve in a number, with no straight part."""
        found = np.ones((len(self._new), len(later)))
        if len(self._curves):
            cross = self._curves.reshape(-1, len(self._timeline)) @ later[1:, 0].T * self._white[target, 0, 0]
            statistic = (cross.reshape(len(found), _CURVES, -1) ** 2).sum(axis=1)
            found[:, 1:] = special.chdtrc(_CURVES, statistic / self._together[target][:, None])
            found[target] = 1
        return found

    def _uneven(self, target: int) -> Floats:
        """[source, lag]: p-values for a link whose mapping turns with the target's last step.

        Such a link cancels in a covariance, so it is looked for in the plain tables.
        """
        timeline, variable = self._timeline, self._rounds.variable
        codes, levels = variable(target).ranks(self._labels)
        last = np.append(codes, -1)[timeline.back(timeline.rows, 1)].astype(np.int16)
        now = np.where((last | codes) >= 0, last * levels + codes, -1).astype(np.int16)
        found = np.ones((len(self._new), self._lags + 1))
        for lag in range(1, self._lags + 1) if levels > 1 else ():
            reached, count = np.where(timeline.age >= lag, now, -1), self._count
            tables = lagged_counts(reached, self._ranks, lag, levels**2, count)
            statistic, freedom = unevenness(tables.reshape(len(tables), levels, levels, count))
            found[:, lag] = special.chdtrc(np.maximum(freedom, 1), np.maximum(statistic, 0))
        found[target] = 1
        return found

    @cached_property
    def _count(self) -> int:
        return int(self._ranks.max()) + 1

    @cached_property
    def _ranks(self) -> Ints:
        """[player, step]."""
        variables = map(self._rounds.variable, range(len(self._new)))
        return np.array([variable.ranks(self._labels).values for variable in variables])
