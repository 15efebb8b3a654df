"""The control arm: which episodes are in it, and whether they can stand for the others."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emmy._base.checks import names_of
from emmy._base.errors import InputError, Notice
from emmy._base.types import Floats, Ints, Mask
from emmy._base.wording import listed, quoted
from emmy._commands.audit.panel import panel_of
from emmy._link.panel import Panel
from emmy._link.turns import takes_turns
from emmy._link.variables import Variable
from emmy._logs.groups import Group, group_moves
from emmy._logs.log import Log
from emmy._stats.blocks import EPISODES_FOR_INTERVAL

_DIFFER = 0.01  # how often arms that are alike may be set aside by chance
_LABELS = 8  # the commonest labels, whose shares are compared


@dataclass(frozen=True)
class ControlArm:
    values: dict[str, list[str]]
    """For each column, the values that put an episode in the arm."""
    holds: Mask
    """For each episode of the log."""

    @classmethod
    def of(cls, log: Log, asked: Any, taken: list[str]) -> "ControlArm":
        """`taken` are the columns that are already `given` or `by`."""
        if not isinstance(asked, Mapping) or not asked:
            raise InputError(
                f'control_arm: is {asked!r}. Pass a column and its value: {{"condition": "solo"}}.'
            )
        values, holds = {}, np.ones(log.episodes, bool)
        for column, wanted in asked.items():
            name = log.find(str(column))
            values[name] = list(names_of(wanted))
            holds &= _matching(log, name, values[name])
            if name in taken:
                raise InputError(
                    f"--control-arm: {quoted(name)} is also named with --given or --by, which would keep the "
                    "arms apart. Name it only with --control-arm."
                )
        if holds.all() or not holds.any():
            raise InputError(
                f"--control-arm: {'every' if holds.any() else 'no'} episode of {log.table.name} matches. "
                "The log must hold episodes in which the agents saw each other, and some where they did not."
            )
        return cls(values, holds)

    @property
    def flags(self) -> list[str]:
        return [f"{name}={value}" for name, values in self.values.items() for value in values]

    def panel(self, log: Log, group: Group, given: Mapping[str, Ints | Floats]) -> tuple[Panel | None, str]:
        """With both arms; or without the control arm, and why. None if the group has nothing else."""
        control = self.holds[group.episodes]
        if control.all():
            return None, "every episode is in it, so there is nothing to audit"
        panel = panel_of(log, group, given)
        if not (flaw := _flaw(panel, control, takes_turns(panel, log.kind))):
            return replace(panel, control=control), ""
        moves = np.arange(len(log.moves.episode))[group.moves]
        rest = Group(group.labels, moves[~self.holds[log.moves.episode[moves]]], group.episodes[~control])
        return panel_of(
            log, rest, given
        ), f"{flaw}. The other episodes are audited as if there were no such arm"


def notice(where: str, flaw: str) -> Notice:
    return Notice("control-arm", f"The control arm is not used{where}: {flaw}.")


def _matching(log: Log, name: str, wanted: list[str]) -> Mask:
    groups = {
        group.labels[name]: group.episodes
        for group in group_moves(log.table, log.moves.episode, [name], whole_runs=False)
    }
    if sum(map(len, groups.values())) > log.episodes:
        raise InputError(
            f"--control-arm: {quoted(name)} changes within an episode of {log.table.name}. An arm is made of "
            "whole episodes: if the arms number theirs alike, name the column with --episode too."
        )
    holds = np.zeros(log.episodes, bool)
    for value in wanted:
        alike = [value] if value in groups else [own for own in groups if own.lower() == value.lower()]
        if len(alike) != 1:
            raise InputError(
                f"--control-arm {name}={value}: no episode of {log.table.name} has that value. "
                f"The values are {listed(groups)}."
            )
        holds[groups[alike[0]]] = True
    return holds


def _flaw(panel: Panel, control: Mask, turns: bool) -> str:
    """Why the arms cannot be compared, if they cannot. Only what comes before any influence is looked at."""
    from scipy import stats

    sizes = int(control.sum()), int((~control).sum())
    if min(sizes) < EPISODES_FOR_INTERVAL:
        return "the arms have {:,} and {:,} episodes, and each needs {}".format(*sizes, EPISODES_FOR_INTERVAL)
    names, p_values = [], []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SciPy warns of a trait that is constant, which here is no fault
        for name, traits in _traits(panel, turns):
            rounded = np.atleast_2d(traits).astype(float).round(5)
            for trait in rounded[np.ptp(rounded, axis=1) > 0]:
                names.append(name)
                p_values.append(stats.ttest_ind(trait[control], trait[~control], equal_var=False).pvalue)
    differ = [name for name, p_value in zip(names, p_values, strict=True) if p_value * len(names) < _DIFFER]
    return (
        f"the arms are not comparable, as they differ in {' and in '.join(dict.fromkeys(differ))}"
        if differ
        else ""
    )


def _traits(panel: Panel, turns: bool) -> Iterator[tuple[str, Floats | Ints]]:
    """[dimension, episode] for each thing in which the arms should be alike."""
    starts, players = panel.timeline.starts, len(panel.players)
    yield "the number of steps", np.diff(np.append(starts, len(panel.timeline)))
    yield "the number of agents", panel.in_episode.sum(axis=0)
    who, when = np.repeat(np.arange(players), len(starts)), np.tile(starts, players)

    def moments(variable: Variable) -> tuple[Floats, Floats]:
        table, column, *_ = variable.features(_LABELS)
        vectors = table[:, column].reshape(len(table), players, -1)
        there = np.maximum((variable.codes.values >= 0).reshape(players, -1).sum(axis=0), 1)
        mean = vectors.sum(axis=1) / there
        return mean, np.sqrt(np.maximum((vectors**2).sum(axis=(0, 1)) / there - (mean**2).sum(axis=0), 0))

    mean, spread = moments(panel.variable(panel.acts(who, when)))
    yield "the opening acts", mean
    if not turns:
        yield "how far the agents agree at the opening", spread
    for name, column in zip(panel.given, panel.conditions([who], when), strict=True):
        yield quoted(name), moments(column)[0]
