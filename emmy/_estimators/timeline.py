"""Rows in episodes and in time, and the rows that a lag can use."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emmy._base.errors import InputError
from emmy._base.types import Column, Given, Ints
from emmy._estimators.columns import Codes, common_length, compact, encode, given_columns, join
from emmy._estimators.tables import CountTable
from emmy._kernels.counting import cell_keys, earlier, group, look_up, moved


@dataclass(frozen=True)
class Timeline:
    """Rows that lie episode by episode, each episode in time order."""

    episode: Ints
    age: Ints
    """Rows since the episode began: the longest lag that stays inside it."""
    clock: Ints
    """The round, which episodes share."""

    @classmethod
    def of(cls, lengths: Ints) -> "Timeline":
        starts = np.cumsum(lengths) - lengths
        age = np.arange(lengths.sum(), dtype=np.int32) - np.repeat(starts.astype(np.int32), lengths)
        return cls(np.repeat(np.arange(len(lengths), dtype=np.int32), lengths), age, age)

    def __len__(self) -> int:
        return len(self.age)

    @cached_property
    def starts(self) -> Ints:
        """Each episode's first row."""
        return np.flatnonzero(self.age == 0)

    def __getitem__(self, rows: Ints | slice) -> "Timeline":
        if isinstance(rows, slice) and rows == slice(None):
            return self
        return Timeline(self.episode[rows], self.age[rows], self.clock[rows])

    @cached_property
    def rows(self) -> Ints:
        return np.arange(len(self), dtype=np.int32)

    def pick(self, values: NDArray[Any], rows: Ints) -> NDArray[Any]:
        """values[rows], with no copy if those are all the rows."""
        return values if rows is self.rows else look_up(values, rows)

    def back(self, rows: Ints, steps: int) -> Ints:
        """The row `steps` before each (after, if negative); -1 outside its episode, and for -1."""
        if rows is not self.rows:
            return moved(rows, self.age, self._within_reach(steps))
        if steps not in self._shifted:
            self._shifted[steps] = self.past(rows, steps)
        return self._shifted[steps]

    @cached_property
    def _shifted(self) -> dict[int, Ints]:
        return {}

    def past(self, values: Ints, lag: int) -> Ints:
        """Each row's value `lag` rows earlier (later, if negative); -1 outside its episode."""
        return earlier(values, self.age, self._within_reach(lag)) if lag else values

    def _within_reach(self, steps: int) -> int:
        """Further steps find nothing either, and might not fit the kernels' integers."""
        return min(max(steps, -len(self)), len(self))


@dataclass(frozen=True)
class Pair:
    """The question whether source[t - lag] tells about target[t]. Lag 0 is the same step."""

    source: Codes
    target: Codes
    given: Codes | None
    timeline: Timeline
    lag: int = 0
    history: int = 0

    def tabulate(self) -> tuple[Ints, CountTable]:
        """The rows with nothing missing, and their table of source against target within strata."""
        source, target, rows = self.source, self.target, len(self.timeline)
        parts = [] if self.given is None else [self.given]
        history = min(self.history, rows)
        strata = (self.given.levels if self.given else 1) * max(target.levels, 1) ** min(history, 64)
        if strata * source.levels * target.levels >= 2**62:  # too many for one number: keep those that occur
            lasts = (self.timeline.past(target.values, back) for back in range(1, history + 1))
            parts += [Codes(last, target.levels) for last in lasts]
            parts, history = [join(parts, rows)], 0
            strata = parts[0].levels
            if strata * source.levels * target.levels >= 2**62:
                raise InputError(
                    f"The columns have {source.levels:,} and {target.levels:,} labels in {strata:,} strata; "
                    "the limit for their product is 4.6e18. Pool the labels that hardly repeat."
                )
        given = parts[0].values if parts else np.zeros(0, np.int32)
        xs, ys, zs = (np.asarray(values, np.int32) for values in (source.values, target.values, given))
        reach = max(min(self.lag, rows), history)
        used, keys = cell_keys(
            xs, ys, zs, self.timeline.age, (min(self.lag, rows), history, reach, source.levels, target.levels)
        )
        return used, CountTable(keys, (max(strata, 1), max(source.levels, 1), max(target.levels, 1)))


def line_up(
    lengths: dict[str, int], given: Given, episode: Column | None
) -> tuple[Ints | slice, Codes | None, Timeline]:
    """The order that puts rows episode by episode; and `given` and the timeline in that order."""
    conditions = {name: encode(column, name) for name, column in given_columns(given).items()}
    episodes = {} if episode is None else {"episode": encode(episode, "episode")}
    rows = common_length(lengths | {name: len(c.values) for name, c in (conditions | episodes).items()})
    context = join(list(conditions.values()), rows) if conditions else None
    if episode is None:
        return slice(None), context, Timeline.of(np.array([rows]))
    labels, count = episodes["episode"]
    lost = labels < 0
    if lost.any():
        # Such a row is left out, and holds its place in the episode of the row before it.
        before = np.maximum.accumulate(np.where(lost, 0, np.arange(rows)))
        labels, count = np.maximum(labels[before], 0), max(count, 1)
        context = join([c for c in (context, Codes(-lost.astype(np.int32), 1)) if c], rows)
    if (labels[1:] >= labels[:-1]).all():
        return slice(None), context, Timeline.of(np.bincount(labels))
    order, starts = group(labels, count)
    return order, reorder(context, order) if context else None, Timeline.of(np.diff(starts))


def reorder(codes: Codes, order: Ints | slice) -> Codes:
    return codes if isinstance(order, slice) else compact(codes.values[order], codes.levels)[0]


def pair_of(
    columns: dict[str, Column], given: Given, episode: Column | None, lag: int = 0, history: int = 0
) -> Pair:
    """A Pair from a user's two columns (or one, against itself), named as the user knows them."""
    codes = {name: encode(column, name) for name, column in columns.items()}
    order, context, timeline = line_up({name: len(c.values) for name, c in codes.items()}, given, episode)
    ordered = [reorder(c, order) for c in codes.values()]
    return Pair(ordered[0], ordered[-1], context, timeline, lag, history)


def nothing_left(lag: int = 0, history: int = 0) -> InputError:
    reach = max(lag, history)
    cause = f", or lies within {reach} rows of its episode's start" if reach else ""
    fix = "Pass longer episodes, or a shorter lag and history." if reach else "Pass at least one whole row."
    return InputError(f"No row can be used: each has a missing value{cause}. {fix}")
