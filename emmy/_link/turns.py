"""Agents who take turns. Time runs by the target's turns, and beside each stands what it could have seen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._estimators.timeline import Timeline
from emmy._kernels.counting import run_starts
from emmy._link.design import Design
from emmy._link.link import Link
from emmy._link.panel import Panel
from emmy._link.peers import Peers
from emmy._link.rounds import Rounds
from emmy._link.variables import Step

_SUSPECTS = 6  # third agents whose acts are offered one by one; the rest count through the group
_SHARED = 0.1  # in a table, agents take turns if no more than this share of the steps has two movers
_IN_STEP = 0.9  # in a trace, they do unless they fill this share of their episodes' steps


def takes_turns(panel: Panel, kind: str) -> bool:
    """Whether the log is a sequence of single acts, rather than of rounds that the agents share."""
    if len(set(panel.agents)) < 2:
        return False
    movers = panel.present.sum(axis=0)
    if kind == "table":
        return bool((movers > 1).sum() <= _SHARED * (movers > 0).sum())
    seats = panel.in_episode.sum(axis=0)[panel.timeline.episode[movers > 0]]
    return bool(movers.sum() < _IN_STEP * seats.sum())


class Speakers:
    """When each player acted. A missing move is no act, and of an agent's copies only the first counts."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self.players = [panel.agents.index(name) for name in dict.fromkeys(panel.agents)]
        self.steps: dict[int, Ints] = {
            player: np.flatnonzero(panel.actions[player] >= 0) for player in self.players
        }
        self._rounds = Rounds(panel)
        self._suspects = lru_cache(maxsize=None)(self._find_suspects)

    def timeline(self, steps: Ints) -> Timeline:
        """One row for each turn. The clock is the log's own, in units of the usual wait between them."""
        whole = self.panel.timeline
        plain = Timeline.of(np.diff(run_starts(whole.episode[steps])))
        clock = whole.clock[steps]
        waits = np.diff(clock)[plain.age[1:] > 0]
        wait = max(round(float(waits.mean())), 1) if len(waits) else 1
        return replace(plain, clock=(clock // wait).astype(np.int32))

    def latest(self, player: int, before: Ints, back: int = 1) -> Ints:
        """The step of its `back`-th latest act before each step, in that episode; -1 if it has none.

        A `back` of 0 gives its first act from that step on.
        """
        return np.append(self.steps[player], -1)[self._row(player, before, back)].astype(np.int32)

    def _row(self, player: int, before: Ints, back: int) -> Ints:
        """The same act, as a place among the player's own."""
        steps, episode = self.steps[player], self.panel.timeline.episode
        at = np.searchsorted(steps, before) - back
        own = np.append(episode[steps], -1)[np.where(at >= 0, at, -1)]
        return np.where((before >= 0) & (own == episode[before]), at, -1).astype(np.int32)

    def together(self, a: int, b: int) -> Ints:
        """The steps at which both act."""
        return np.compress(self.panel.actions[b, self.steps[a]] >= 0, self.steps[a])

    def link(self, source: int, target: int, lag: int, without: Sequence[str] = ()) -> Link:
        """From the source's `lag`-th latest act to the target's turn; at lag 0, between acts made at once."""
        panel, steps = self.panel, self.steps[target]
        steps = (
            steps[panel.in_episode[source, panel.timeline.episode[steps]]]
            if lag
            else self.together(source, target)
        )
        theirs = self.steps[source] if lag else steps
        x, y = panel.variable(panel.acts(source, theirs)), panel.variable(panel.acts(target, steps))
        given = panel.conditions([target, source][: 1 if lag else 2], steps, without)
        link = Link(x, y, self.timeline(steps), lag, min(lag, 1), given, control=panel.in_control(steps))
        link = replace(link, run_of=panel.timeline.episode[steps[link.timeline.starts]])
        if lag:
            link = replace(
                link, turns=(self.timeline(theirs), self._row(source, steps, 1), self._row(source, steps, 0))
            )
        if not (rest := [player for player in self._company(target) if player != source]):
            return link
        suspects = [player for player in self._suspects(target) if player != source][:_SUSPECTS]
        spoke = self.latest(source, steps, lag) if lag else steps
        last, rows = self.latest(target, steps), link.timeline.rows
        summaries = self._group(rest, steps).summaries()
        return replace(
            link,
            group=[Step(variable, rows) for variable in summaries],
            others=[step for third in suspects for step in self._forms(third, steps, last, spoke)],
            beside=[Step(variable, link.timeline.back(rows, -1)) for variable in summaries] * (not lag),
        )

    def around(self, player: int) -> tuple[Timeline, Ints, Peers]:
        """As in rounds. Beside each turn stand the others' latest acts before the player's next one."""
        steps = self.steps[player]
        steps = steps[self.panel.crowded[self.panel.timeline.episode[steps]]]
        timeline = self.timeline(steps)
        following = np.append(steps, -1)[timeline.back(timeline.rows, -1)]
        return timeline, steps, self._group(self._company(player) or [player], following)

    def _company(self, player: int) -> list[int]:
        there = self.panel.in_episode
        met = np.asarray(there[:, there[player]].any(axis=1))
        return [other for other in self.players if met[other] and other != player]

    def _group(self, players: Sequence[int], before: Ints) -> Peers:
        return self.panel.peers_of(self.panel.acts(player, self.latest(player, before)) for player in players)

    def _forms(self, third: int, steps: Ints, last: Ints, spoke: Ints) -> list[Step]:
        """What a third agent did that may bear on the target, which may heed only what is new to it."""
        latest = self.latest(third, steps)
        forms = (
            latest,
            np.where(latest > last, latest, -1),
            np.where(latest == steps - 1, latest, -1),
            self.latest(third, steps, 2),
            self.latest(third, spoke),  # what the source had seen of it
        )
        return [Step(self._rounds.variable(third), form.astype(np.int32)) for form in forms]

    def _find_suspects(self, target: int) -> list[int]:
        """The other players, with those first whose latest acts tell most about the target's."""
        steps = self.steps[target].astype(np.int32)
        timeline = Timeline.of(np.array([len(steps)]))

        def vectors(player: int, at: Ints) -> Floats:
            return Design(timeline, timeline.rows).of([Step(self._rounds.variable(player), at)])

        def shared(player: int) -> float:
            seen = vectors(player, self.latest(player, steps))
            return float(((seen @ own.T) ** 2).sum() / ((seen**2).sum() + 1))

        own = vectors(target, steps)
        return sorted(self._company(target), key=shared, reverse=True)

    def side_by_side(self) -> Panel:
        """The panel in which each agent's k-th act of an episode is at step k."""
        panel, every = self.panel, list(self.steps.values())
        episode = panel.timeline.episode[np.concatenate(every)]
        age = np.concatenate([self.timeline(steps).age for steps in every if len(steps)])
        lengths = np.ones(len(panel.timeline.starts), np.int64)
        np.maximum.at(lengths, episode, age + 1)
        timeline, names = Timeline.of(lengths), tuple(panel.agents[player] for player in self.players)
        agent = np.repeat(np.arange(len(names)), [len(steps) for steps in every])
        acts = np.concatenate([panel.actions[player, steps] for player, steps in self.steps.items()])
        step = timeline.starts[episode] + age
        return Panel(panel.group, names, names, panel.labels, timeline, slice(None), agent, step, acts)
