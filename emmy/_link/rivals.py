"""The rivals that a regression can allow for. To add one, write its terms and list it in RIVALS."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from emmy._base.types import Ints
from emmy._estimators.columns import Codes, compact, join
from emmy._link.design import Factor, Regressor, RunningMeans, Term
from emmy._link.link import Link
from emmy._link.rhythm import period
from emmy._link.variables import Step

DEPTH = 3
"""An agent's last steps, which always enter one by one."""
LONGEST_MEMORY = 16
"""Steps up to this far back enter if they bear on either agent."""
HALF_LIVES = (2.0, 16.0)  # between them, two running means stand in for any memory that fades smoothly


def conditions(link: Link, rows: Ints) -> list[Term]:
    """What the value itself allows for, and so every rival: `given` and the target's `history`."""
    own = [link.own(back) for back in range(1, link.history + 1)]
    measured = [Step(column, link.timeline.rows) for column in link.given if column.scores is not None]
    # One last step, with nothing to cross it with, costs less as columns than as levels.
    crossed = [Factor(cells(link, rows, own))] if link.given or len(own) > 1 else []
    return [*crossed, *own, *measured, *_bends(link, [*own[:1], *measured])]


def fitted_cells(link: Link, rows: Ints) -> Codes:
    """The cells that always have a level each: `given`, with the history or, at lag 0, both last acts."""
    last = [link.own(back) for back in range(1, link.history + 1)] if link.lag else [link.own(1), link.act(1)]
    return cells(link, rows, last)


def crossings(link: Link, rows: Ints, fitted: Codes) -> list[Iterator[Codes]]:
    """Chains of ever finer cells, for an answer to the past that turns with it, `given` or the round."""

    def chain(by_round: bool) -> Iterator[Codes]:
        steps = (
            [_codes(link, step, rows) for step in [link.own(back), *[link.act(back)] * (not link.lag)]]
            for back in range(min(link.history, DEPTH) + 1 if link.lag else 2, DEPTH + 1)
        )
        clock = link.timeline.clock
        rounds = [[Codes(link.timeline.pick(clock, rows), int(clock.max()) + 1)]] if by_round else []
        codes = fitted
        for more in itertools.chain(rounds, steps):
            coarser, codes = codes.levels, join([codes, *more], len(rows))
            if 2 * codes.levels > len(rows):
                break
            if codes.levels > coarser:
                yield codes

    return [chain(False), chain(True)]


def remembered(link: Link, rhythm: bool) -> list[Step]:
    """The steps beyond DEPTH that an agent may recall, and curves in the numbers of those before its last.

    A rhythm's levels hold each episode's future too, so beside them only steps that are a small part of an
    episode are offered: the others would give away the present one.
    """
    oldest = len(link.timeline) // len(link.timeline.starts) // 8 if rhythm else int(link.timeline.age.max())
    backs = range(DEPTH + 1, min(LONGEST_MEMORY, oldest) + 1)
    bends = _bends(link, [link.own(back) for back in range(2, DEPTH + 1)])
    return bends + [step for back in backs for step in [link.own(back), *[link.act(back)] * (not link.lag)]]


def _habit(link: Link, rows: Ints) -> list[Term]:
    own = [link.own(back) for back in range(1, DEPTH + 1)]
    # The acts that the bound is read from stay out: at a lag, those at 0, 1 and 2 times that lag.
    backs = (
        [back for back in range(1, 2 * link.lag + 2) if back % link.lag or back > 2 * link.lag]
        if link.lag
        else range(1, DEPTH + 1)
    )
    theirs = [link.act(back) for back in backs]
    means: list[Regressor] = [
        RunningMeans(own[0], link.timeline.age, HALF_LIVES),
        RunningMeans(theirs[-1], link.source_timeline.age, HALF_LIVES),
    ]
    if link.lag and link.control is not None:  # the source's older acts serve only to hold a driver back
        theirs, means = [], means[:1]
    last = [own[0]] * (not link.history) + theirs[:1] * (not link.lag)
    joint = [] if link.lag else [Factor(cells(link, rows, last))]
    return [*own[link.history :], *theirs, *means, *_bends(link, last), *joint]


def _episode(link: Link, rows: Ints) -> list[Term]:
    episode = link.timeline.episode
    return [Factor(Codes(link.timeline.pick(episode, rows), int(episode[-1]) + 1))] * link.has_episodes


def _clock(link: Link, rows: Ints) -> list[Term]:
    if not link.has_episodes:
        return []
    clock, age = link.timeline.pick(link.timeline.clock, rows), link.timeline.pick(link.timeline.age, rows)
    # Between turns, an agent may as well change with its own count of them.
    return [Factor.of_rounds(time) for time in [clock, *[age] * bool(link.turns and np.ptp(clock - age))]]


def _rhythm(link: Link, rows: Ints) -> list[Term]:
    if link.control is not None:  # the arm has the rhythm too
        return []
    timeline = link.timeline
    distinct = float(link.runs.starts[-1]) / len(timeline)
    beat = period([(link.source, link.source_timeline), (link.target, timeline)], distinct)
    if beat is None:
        return []
    keys = (
        timeline.episode[rows].astype(np.int64) * beat
        + (timeline.age if link.turns else timeline.clock)[rows] % beat
    )
    return [Factor(compact(keys, (int(timeline.episode[-1]) + 1) * beat)[0])]


def _third_agent(link: Link, rows: Ints) -> list[Term]:
    return [*link.group]


RIVALS: dict[str, Callable[[Link, Ints], list[Term]]] = {
    "episode": _episode,
    "clock": _clock,
    "rhythm": _rhythm,
    "third agent": _third_agent,
    "habit": _habit,
}
"""In the order in which they get the blame: the more specific first. One with no terms does not apply."""


def _bends(link: Link, steps: list[Step]) -> list[Step]:
    return [replace(step, variable=bends) for step in steps if (bends := link.bends(step.variable))]


def _codes(link: Link, step: Step, rows: Ints) -> Codes:
    """With missing as a level of its own."""
    values, levels = step.codes
    return Codes(link.timeline.pick(values, rows) + np.int32(1), levels + 1)


def cells(link: Link, rows: Ints, steps: list[Step], *, given: bool = True) -> Codes:
    """A code for each combination of the steps, and of `given`."""
    parts = [_codes(link, step, rows) for step in steps]
    if given and link.context:
        parts.insert(0, Codes(link.timeline.pick(link.context.values, rows), link.context.levels))
    return compact(*parts[0])[0] if len(parts) == 1 else join(parts, len(rows))
