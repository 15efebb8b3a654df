"""Independent runs. Episodes that are near copies of each other are one run, and share their blocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emmy._base.types import Floats, Ints, Mask
from emmy._estimators.columns import Codes, compact, join
from emmy._estimators.timeline import Timeline
from emmy._kernels.counting import look_up
from emmy._stats.blocks import EPISODES_FOR_INTERVAL, EPISODES_FOR_TEST, Blocks

_COMPARED = 64  # steps at the start of each episode: enough for any odds, and where copies are most alike
_SLIP = 0.1  # the share of steps at which a copy goes its own way
_ODDS = 100  # so that no more than one episode in so many joins another by chance


@dataclass(frozen=True, eq=False)
class DistinctRuns:
    """The rows of a timeline, laid run after run, with copies on top of each other."""

    place: Ints
    starts: Ints
    episodes: int
    """How many runs there would be if none were copies."""
    within: Mask | None = None
    """The rows that the blocks are to be cut from, if not all."""

    @classmethod
    def of(cls, timeline: Timeline, agents: Sequence[Codes], runs: Ints | None = None) -> "DistinctRuns":
        """`runs` numbers each episode's run, where several are already known to be one."""
        lengths = np.diff(np.append(timeline.starts, len(timeline)))
        run: Ints = np.arange(len(lengths)) if runs is None else np.unique(runs, return_inverse=True)[1]
        episodes = int(run.max(initial=-1)) + 1
        if episodes > 1 and (copies := run[_copies(timeline, lengths, agents)]).size:
            from scipy.sparse import coo_array, csgraph

            graph = coo_array((np.ones(copies.shape[1]), tuple(copies)), shape=(episodes, episodes))
            run = csgraph.connected_components(graph, directed=False)[1][run]
        longest = np.zeros(run.max(initial=-1) + 1, np.int64)
        np.maximum.at(longest, run, lengths)
        starts = np.append(0, np.cumsum(longest))
        if np.array_equal(starts[run], timeline.starts):  # each episode is a run
            return cls(timeline.rows, starts, episodes)
        return cls(np.repeat(starts[run].astype(np.int32), lengths) + timeline.age, starts, episodes)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def worth(self) -> float:
        """The share of the rows that is left once copies count as one."""
        return len(self) / self.episodes

    def by_row(self, values: Ints) -> Ints:
        """From a value for each run."""
        return look_up(np.repeat(values, np.diff(self.starts)), self.place)

    @cached_property
    def test_blocks(self) -> Blocks:
        return self._blocks(EPISODES_FOR_TEST)

    @cached_property
    def interval_blocks(self) -> Blocks:
        return self._blocks(EPISODES_FOR_INTERVAL)

    def _blocks(self, fewest: int) -> Blocks:
        if self.within is None:
            return Blocks.of(self.starts, fewest).take(self.place)
        kept = np.unique(self.place[self.within])
        place = np.minimum(np.searchsorted(kept, self.place), len(kept) - 1).astype(np.int32)
        return Blocks.of(np.unique(np.searchsorted(kept, self.starts)), fewest).take(place)


def _copies(timeline: Timeline, lengths: Ints, agents: Sequence[Codes]) -> Ints:
    """[2, pair]: episodes so alike that a copy explains it far better than the agents' usual ways do.

    Each is compared with its neighbour in the log, and with those that it sorts next to. A neighbour that
    was sorted out of many needs that many times the odds.
    """
    rows = np.flatnonzero(timeline.age < _COMPARED)
    age, episode = timeline.age[rows], np.repeat(np.arange(len(lengths)), np.minimum(lengths, _COMPARED))
    state = join([compact(codes.values[rows] + 1, codes.levels + 1)[0] for codes in agents], len(rows))
    last = Codes(np.where(age > 0, np.roll(state.values, 1) + 1, 0), state.levels + 1)
    move = join([last, state], len(rows)).values
    chance = np.bincount(move)[move] / np.bincount(last.values)[last.values]
    states = np.full((len(lengths), int(age.max()) + 1), -1, np.int32)
    odds: Floats = np.zeros(states.shape, np.float32)
    states[episode, age], odds[episode, age] = state.values, np.log((1 - _SLIP) / chance + _SLIP)

    # A slip spoils an order that starts from it, so there are several, each from another step.
    width = states.shape[1]
    digits = float(state.levels + 1) ** -np.arange(width)
    orders = [
        np.argsort(states @ np.roll(digits, shift), kind="stable")
        for shift in {k * width // 4 for k in range(4)}
    ]
    found = []
    for order, tries in [(np.arange(len(lengths)), 1), *((order, len(lengths)) for order in orders)]:
        ordered = states[order]
        a, b = ordered[:-1], ordered[1:]
        slips = ((a != b) & ((a | b) >= 0)).sum(axis=1)
        evidence = np.einsum("ij,ij->i", odds[order[1:]], a == b) + math.log(_SLIP) * slips
        alike = np.flatnonzero(evidence > math.log(_ODDS * tries))
        found.append([order[alike], order[alike + 1]])
    return np.concatenate(found, axis=1)
