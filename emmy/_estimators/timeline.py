"""Rows in episodes and in time, and the rows that a lag can use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emmy._base.errors import InputError
from emmy._base.types import Column, Given, Ints
from emmy._estimators.columns import Codes, common_length, compact, encode, encode_given, join, take
from emmy._kernels.counting import group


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

    def __getitem__(self, rows: Ints | slice) -> "Timeline":
        return Timeline(self.episode[rows], self.age[rows], self.clock[rows])

    def past(self, codes: Codes, lag: int) -> Codes:
        """Each row's value `lag` rows earlier; missing where that lies before its episode."""
        if lag == 0:
            return codes
        values = np.full(len(self), -1, np.int32)
        if lag < len(self):
            values[lag:] = codes.values[:-lag]
            values[self.age < lag] = -1
        return Codes(values, codes.levels)


@dataclass(frozen=True)
class Pair:
    """The question whether source[t - lag] tells about target[t]. Lag 0 is the same step."""

    source: Codes
    target: Codes
    given: Codes | None
    timeline: Timeline
    lag: int = 0
    history: int = 0
    others: Sequence[tuple[Codes, int]] = ()
    """Third agents to allow for, each with its lag."""

    def usable(self, first_age: int = 0) -> tuple[Ints, Codes, Codes, Codes]:
        """The rows with nothing missing, and their source, target and stratum."""
        parts = [] if self.given is None else [self.given]
        depth = min(self.history, len(self.timeline))
        parts += [self.timeline.past(self.target, back) for back in range(1, depth + 1)]
        stratum = join(parts, len(self.timeline))
        source = self.timeline.past(self.source, self.lag)
        known = (source.values | self.target.values | stratum.values) >= 0
        rows = np.flatnonzero(known & (self.timeline.age >= first_age) if first_age else known)
        return rows, take(source, rows), take(self.target, rows), take(stratum, rows)


def line_up(
    lengths: dict[str, int], given: Given, episode: Column | None
) -> tuple[Ints | slice, Codes | None, Timeline]:
    """The order that puts rows episode by episode; and `given` and the timeline in that order."""
    conditions = encode_given(given)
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
