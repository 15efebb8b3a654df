"""The question that the test answers, however the agents' acts were lined up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from emmy._base.types import Column, Given, Ints, Mask
from emmy._estimators.columns import Codes, Numbers, encode, encode_alike, given_columns, join
from emmy._estimators.scores import common_scores
from emmy._estimators.timeline import Pair, Timeline, line_up
from emmy._kernels.counting import tally
from emmy._link.runs import DistinctRuns
from emmy._link.variables import Step, Variable


@dataclass(frozen=True, eq=False)
class Link:
    """Does the source's `lag`-th latest act tell about the target's? Lag 0 is the act at the same step."""

    source: Variable
    target: Variable
    timeline: Timeline
    """The target's. Every Step has one entry for each of its rows."""
    lag: int = 0
    history: int = 0
    given: Sequence[Variable] = ()
    group: Sequence[Step] = ()
    """What the rest of the team last did, taken together. It is always allowed for."""
    others: Sequence[Step] = ()
    """Third agents' acts, which are allowed for if they bear on either of the two."""
    beside: Sequence[Step] = ()
    """At lag 0, the rest of the team at that step."""
    votes: Sequence[Step] = ()
    """At lag 0, the majority of all at that step, which either may follow at the next."""
    turns: tuple[Timeline, Ints, Ints] | None = None
    """Unless the two share their rounds: the source's timeline, and its last seen and first unseen acts."""
    run_of: Ints | None = None
    """For each episode, the run that it is part of, if several follow different agents through one run."""
    control: Mask | None = None
    """The rows of a control arm, in which the two could not see each other; None if there are none."""
    sharp: bool = False
    """Whether, if this link is absent, nobody follows anyone: the arms are then alike in every way."""
    within: Mask | None = None
    """The rows that are asked about, if not all. The others still serve as their past."""
    curved: bool = False
    """Whether the source, and the third agents, stand for any curve in their numbers."""
    _steps: dict[tuple[str, int], Step] = field(default_factory=dict, init=False)

    @property
    def metric(self) -> str:
        return "influence" if self.lag else "coordination"

    @property
    def source_timeline(self) -> Timeline:
        return self.turns[0] if self.turns else self.timeline

    @cached_property
    def has_time(self) -> bool:
        """False where most rows are episodes of their own, so that no rival of time applies."""
        alone = len(self.timeline.starts) - int((self.timeline.age == 1).sum())
        return bool(self.lag) or 2 * alone <= len(self.timeline)

    @cached_property
    def has_episodes(self) -> bool:
        """Whether there are several runs of several rows."""
        second = self.timeline.age == 1
        runs = (
            np.flatnonzero(second)
            if self.run_of is None
            else self.run_of[np.cumsum(self.timeline.age == 0)[second] - 1]
        )
        return bool(len(runs) and np.ptp(runs))

    @cached_property
    def runs(self) -> DistinctRuns:
        runs = DistinctRuns.of(self.timeline, [self.target.codes, self.act(0).codes], self.run_of)
        return runs if self.within is None else replace(runs, within=self.within)

    def act(self, back: int) -> Step:
        """The source's `back`-th latest act. 0 is the first that the target could not see."""
        if ("act", back) not in self._steps:
            timeline, latest, unseen = self.turns or (self.timeline, None, self.timeline.rows)
            start, steps = (unseen, back) if latest is None or back <= 0 else (latest, back - 1)
            self._steps["act", back] = Step(self.source, start, (timeline, steps))
        return self._steps["act", back]

    def own(self, back: int) -> Step:
        """The target's act `back` steps earlier."""
        if ("own", back) not in self._steps:
            self._steps["own", back] = Step(self.target, self.timeline.rows, (self.timeline, back))
        return self._steps["own", back]

    @cached_property
    def bends(self) -> Callable[[Variable], Variable | None]:
        """A variable's bends, which all its steps share. They are too large to keep for a whole team."""
        return cache(Variable.bends)

    @cached_property
    def context(self) -> Codes | None:
        return join([column.codes for column in self.given], len(self.timeline)) if self.given else None

    @property
    def pair(self) -> Pair:
        """The same question about labels or bins, with the source's act beside the target's."""
        return Pair(self.exposure, self.target.codes, self.context, self.timeline, 0, self.history)

    @property
    def exposure(self) -> Codes:
        """The source's act in question, where the target could see it."""
        values, levels = self.act(self.lag).codes
        values = values if self.within is None else np.where(self.within, values, np.int32(-1))
        return Codes(values if self.control is None else np.where(self.control, np.int32(-1), values), levels)


def link_of(
    columns: Mapping[str, Column], given: Given, episode: Column | None, lag: int = 0, history: int = 0
) -> Link:
    """A Link from a user's source and target, named as the user knows them."""
    agents = _agents(columns)
    order, conditions, timeline = lined_up({name: len(v) for name, v in agents.items()}, given, episode)
    source, target = (agents[name].take(order) for name in columns)
    return Link(source, target, timeline, lag, history, conditions)


def lined_up(
    lengths: dict[str, int], given: Given, episode: Column | None
) -> tuple[Ints | slice, list[Variable], Timeline]:
    """As `line_up`, for a `given` that may hold numbers."""
    columns = given_columns(given)
    measured = {name: column for name, column in columns.items() if isinstance(column, Numbers)}
    found = {
        name: Variable.of_numbers(column.values, columns=len(measured))
        if name in measured
        else Variable(encode(column, name))
        for name, column in columns.items()
    }
    order, placed, timeline = line_up(lengths | {name: len(v) for name, v in found.items()}, None, episode)
    return order, [v.take(order) for v in found.values()] + ([Variable(placed)] if placed else []), timeline


def _agents(columns: Mapping[str, Column]) -> dict[str, Variable]:
    """Labels share their codes, and numbers their scale."""
    numbers = {name: column.values for name, column in columns.items() if isinstance(column, Numbers)}
    labels = {name: column for name, column in columns.items() if name not in numbers}
    coded = encode_alike(labels)
    counts = np.sum([tally(*codes)[:-1] for codes in coded], axis=0)
    found = {name: replace(Variable(codes), counts=counts) for name, codes in zip(labels, coded, strict=True)}
    if len(numbers) == 2 and len({values.shape for values in numbers.values()}) == 1:
        both = np.stack(list(numbers.values()))
        common = np.stack([common_scores(both[..., i]) for i in range(both.shape[2])], axis=-1)
        return dict(zip(numbers, map(Variable.of_numbers, both, common), strict=True))
    found |= {name: Variable.of_numbers(values) for name, values in numbers.items()}
    return {name: found[name] for name in columns}
