"""The rest of an audit's battery: curvature under stress, and how a fault spreads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np

from emmy._base.errors import InputError
from emmy._base.types import Floats, Ints
from emmy._commands.audit.entries import ContagionReading, CurvatureReading, FaultSpread, InfluenceReading
from emmy._commands.audit.findings import Settings, corrected_slopes
from emmy._estimators.columns import Codes, compact, join
from emmy._estimators.timeline import Timeline
from emmy._link.panel import Panel
from emmy._metrics.contagion import spread
from emmy._metrics.curvature import bend
from emmy._stats.slopes import Line

_LASTING = 1 / 3  # a fault that fills this share of an episode, on average, may just never end


def curvatures(panel: Panel, stress: Floats, score: Floats, settings: Settings) -> list[CurvatureReading]:
    """One Reading for the team where its agents share both columns at each step; else one for each agent."""
    columns = [panel.lay_out(column, np.nan) for column in (stress, score)]
    highs = [np.fmax.reduce(column) for column in columns]
    shared = all(
        np.array_equal(np.fmin.reduce(c), high, equal_nan=True)
        for c, high in zip(columns, highs, strict=True)
    )
    series: list[Any] = [(None, *highs)] if shared else list(zip(panel.players, *columns, strict=True))
    found = [
        ({"agent": agent}, bend(Line.of(x, y, None, panel.timeline), settings.alpha))
        for agent, x, y in series
        if not np.isnan(x + y).all()
    ]
    return corrected_slopes(CurvatureReading, found, panel.group)


def bad_labels(bad: Sequence[str], labels: Sequence[str]) -> list[int]:
    for value in bad:
        if value not in labels:
            near = get_close_matches(value, labels, 1) or [
                label for label in labels if label.lower() == value.lower()
            ]
            fix = f'Did you mean "{near[0]}"?' if near else f"The actions are: {', '.join(labels[:20])}."
            raise InputError(f'--bad "{value}": no agent ever does that. {fix}')
    return [labels.index(value) for value in bad]


@dataclass(frozen=True)
class Exposure:
    """A link's target, and beside each of its actions the source's action that it answers."""

    source: Ints
    target: Ints
    given: list[Codes]
    timeline: Timeline

    @classmethod
    def at_lag(cls, panel: Panel, link: InfluenceReading) -> "Exposure":
        source, target = (panel.players.index(name) for name in (link.source, link.target))
        past = panel.timeline.past(panel.actions[source], link.lag)
        given = [column.codes for column in panel.conditions([target], slice(None))]
        return cls(past, panel.exposed(target, slice(None)), given, panel.timeline)


def contagions(
    exposed: Callable[[InfluenceReading], Exposure],
    bad: list[int],
    influence: Sequence[InfluenceReading],
    group: dict[str, str],
    settings: Settings,
) -> list[ContagionReading]:
    """Along each detected link: how much a fault in the source raises the target's chance of one."""
    links = [link for link in influence if link.verdict == "detected"]
    found = []
    for link in links:
        own = exposed(link)
        beside = [exposed(o).source for o in links if o.target == link.target and o is not link]
        exposure, outcome = _faulty(own.source, bad).astype(float), _faulty(own.target, bad)
        was_sound = own.timeline.past(outcome, 1) == 0
        exposure[(exposure < 0) | ~was_sound | (outcome < 0)] = np.nan
        columns = [compact(np.maximum(_faulty(column, bad), 0).astype(np.int32), 2)[0] for column in beside]
        given = join(columns + own.given, len(outcome)) if columns or own.given else None
        if (~np.isnan(exposure) & (given.values >= 0 if given else True)).any():
            line = Line.of(exposure, outcome.astype(float), given, own.timeline)
            found.append(
                (
                    {"source": link.source, "target": link.target, "lag": link.lag},
                    spread(line, settings.alpha),
                )
            )
    return corrected_slopes(ContagionReading, found, group)


def fault_spread(
    panel: Panel, bad: list[int], found: Sequence[ContagionReading], influence: Sequence[InfluenceReading]
) -> FaultSpread:
    """Whether a fault dies out: the spectral radius of the faults that each one starts in each other agent.

    A fault is a run of bad steps, and each of its steps can start one along each link. The limits put
    every link at its own limit at once, so they are cautious.
    """
    faulty = _faulty(panel.actions, bad) == 1
    runs = (faulty & ~(np.roll(faulty, 1, axis=1) & (panel.timeline.age > 0))).sum(axis=1)
    length = faulty.sum(axis=1) / np.maximum(runs, 1)
    doubt = np.exp(2 * np.sqrt(np.maximum(1 - 1 / np.maximum(length, 1), 0) / np.maximum(runs, 1)))
    matrices = np.zeros((3, len(faulty), len(faulty)))
    for link in found:
        source, target = (panel.players.index(name) for name in (link.source, link.target))
        # What the rivals leave is the value; the interval moves with it, and keeps the plain upper limit.
        left = link.rivals[-1].value
        if left is None or link.interval is None or link.resolution is None:
            rises = (0.0, 0.0, 1.0)
        else:
            low = left - link.resolution if link.verdict == "detected" else 0.0
            rises = (left, low, max(left + link.resolution, link.interval[1]))
        matrices[:, source, target] = (
            np.clip(rises, 0, 1) * length[source] * doubt[source] ** np.array([0, -1, 1])
        )
    value, low, high = np.abs(np.linalg.eigvals(matrices)).max(axis=1).tolist()
    told = f"each fault leads to {value:.2f} more ({low:.2f} to {high:.2f}) in the long run"
    unsure = sum(link.verdict == "cannot tell" and link.n > 0 for link in influence)
    lasting = [
        name
        for name, steps in zip(panel.players, length, strict=True)
        if steps > _LASTING * len(panel.timeline) / len(panel.timeline.starts)
    ]
    verdict: Literal["spreads", "dies out", "cannot tell"]
    if low > 1:
        verdict, reason = "spreads", f"A fault spreads: {told}."
    elif high >= 1:
        verdict, reason = "cannot tell", f"A fault may die out or spread: {told}."
    elif lasting:
        verdict, reason = (
            "cannot tell",
            f"No loop passes a fault on, but {lasting[0]} seldom recovers from one.",
        )
    elif unsure or not any(link.n for link in influence):
        verdict, reason = (
            "cannot tell",
            "The log cannot test every link, so a fault may spread along one that it misses.",
        )
    else:
        verdict, reason = (
            "dies out",
            f"A fault dies out: {told if high else 'no loop of detected links passes it on'}.",
        )
    return FaultSpread(group=panel.group, value=value, interval=(low, high), verdict=verdict, reason=reason)


def _faulty(actions: Ints, bad: list[int]) -> Ints:
    """1 for a bad action, 0 for another, -1 for none."""
    return np.where(actions < 0, np.int8(-1), np.isin(actions, bad))
