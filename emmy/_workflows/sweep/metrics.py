"""What is measured on each cell: emmy's Readings, the figures that people publish, and the user's own."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from numbers import Real
from typing import Any

import numpy as np

from emmy._base.errors import InputError
from emmy._base.types import Floats, Ints, Mask
from emmy._estimators.timeline import Pair
from emmy._inference.blocks import EPISODES_FOR_INTERVAL, EPISODES_FOR_TEST, Blocks, run_starts
from emmy._inference.link import measure
from emmy._inference.reading import Reading
from emmy._inference.tails import chi2_p, critical
from emmy._inference.verdict import judge
from emmy._logs.checks import check_counts
from emmy._logs.labels import listed
from emmy._logs.log import Log
from emmy._metrics.contagion import contagion
from emmy._metrics.curvature import curvature
from emmy._workflows.findings import Settings
from emmy._workflows.panel import Panel, column_codes, panels
from emmy._workflows.turn_pairs import TurnPairs
from emmy._workflows.turns import takes_turns

Figure = dict[str, Any]
"""`value`, `unit` and, unless it is a bare number, `interval`. A Reading adds `verdict` and `coupling`."""


@dataclass(frozen=True)
class Specimen:
    """One cell's log, and what to measure on it."""

    log: Log
    link: dict[str, Any]
    alpha: float
    rng: np.random.Generator

    @cached_property
    def panel(self) -> Panel:
        check_counts(self.log._table, agents=len(self.log.agents), paired=True)
        given = {name: column_codes(self.log, name)[1] for name in self.link.get("given", ())}
        return next(panels(self.log, [], given))

    @cached_property
    def ends(self) -> tuple[int, int]:
        """The source and the target: the first two players, unless others are named."""
        players = self.panel.players
        names = [self.link.get(end) for end in ("source", "target")]
        spare = iter(player for player in players if player not in names)
        source, target = (name or next(spare, None) for name in names)
        if source not in players or target not in players or source == target:
            raise InputError(
                f"measure: the source and the target must be two of the log's agents, {listed(players)}."
            )
        return players.index(source), players.index(target)

    @cached_property
    def turns(self) -> TurnPairs | None:
        taken = takes_turns(self.panel, self.log._kind)
        return TurnPairs(self.panel, Settings(1, self.alpha, 0, 1, None)) if taken else None

    @property
    def lag(self) -> int:
        """Agents who take turns share no step, so their lag is at least one act."""
        return max(int(self.link.get("lag", 0)), int(self.turns is not None))

    def pair(self, lag: int, ends: Sequence[int] = (), without: Sequence[str] = ()) -> Pair:
        source, target = ends or self.ends
        if self.turns is None or not lag:
            return self.panel.pair(source, target, lag, without=without)
        source, target = (self.turns.speakers.names.index(self.panel.agents[end]) for end in (source, target))
        return self.turns.pair(source, target, lag, without)

    @cached_property
    def aligned(self) -> tuple[Ints, Ints, Ints]:
        """The source's action, the target's after the lag, and the episode, where both are known."""
        pair = self.pair(self.lag)
        x, y = pair.timeline.past(pair.source, pair.lag).values, pair.target.values
        known = (x >= 0) & (y >= 0)
        return x[known], y[known], pair.timeline.episode[known]

    @cached_property
    def targets_moves(self) -> Mask:
        return np.asarray(self.log._moves.agent == self.log.agents.index(self.panel.agents[self.ends[1]]))

    def numbers(self, role: str) -> Floats:
        """A column, over the target's moves."""
        return self.log._numbers(self.link[role])[self.targets_moves]

    @property
    def episodes(self) -> Ints:
        """Of the target's moves."""
        return self.log._moves.episode[self.targets_moves]

    def plays(self, role: str) -> Floats:
        """For each move, whether it is the action named for this role; NaN where it is missing."""
        moves = self.log._moves
        code = moves.actions.index(self.link[role]) if self.link[role] in moves.actions else -1
        return np.where(moves.action < 0, np.nan, moves.action == code)


def figure_of(found: Any) -> Figure:
    """From a Reading, a number, or a number with its interval."""
    if isinstance(found, Reading):
        fields = found.to_dict()
        linked = found.metric in ("coordination", "influence")
        return {key: fields[key] for key in ("value", "interval", "unit", "verdict", *["coupling"] * linked)}
    if found is None or isinstance(found, Real):
        return {"value": None if found is None else float(found), "unit": ""}
    match found:
        case (Real() as value, (Real() as low, Real() as high)) if float(low) <= float(value) <= float(high):
            return {"value": float(value), "interval": [float(low), float(high)], "unit": ""}
    raise InputError(
        f"The metric returned a {type(found).__name__}. Return a Reading, a number, or (value, (low, high))."
    )


def _mean(scores: Floats, episode: Ints, alpha: float, unit: str) -> Figure:
    """A mean, with an interval over episodes."""
    known = ~np.isnan(scores)
    scores, count = scores[known], int(known.sum())
    if count < 2:
        return {"value": float(scores[0]) if count else None, "interval": None, "unit": unit}
    mean, z = float(scores.mean()), critical(alpha)
    starts = run_starts(episode[known])
    # Whole episodes where there are enough: a log sorted by task would make runs of them look dependent.
    many = len(starts) > EPISODES_FOR_TEST and np.diff(starts).max() * EPISODES_FOR_INTERVAL <= count
    blocks = Blocks(starts, whole=True) if many else Blocks.of(starts, EPISODES_FOR_INTERVAL)
    inflation = blocks.inflation(scores - mean, alpha)
    low = high = critical(alpha, count - 1) * float(scores.std(ddof=1)) * math.sqrt(inflation / count)
    if unit == "share":  # Wilson's, which stays open where every score is 0 or every one is 1
        pull = z**2 * inflation / count
        half = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
        shift = pull * (0.5 - mean) / (1 + pull)
        low, high = max(half - shift, 0.0), max(half + shift, 0.0)
    return {"value": mean, "interval": [mean - low, mean + high], "unit": unit}


def _coordination(cell: Specimen) -> Figure:
    return figure_of(judge(measure(cell.pair(0), cell.alpha, cell.rng)))


def _influence(cell: Specimen) -> Figure:
    return figure_of(judge(measure(cell.pair(cell.lag or 1), cell.alpha, cell.rng)))


def _curvature(cell: Specimen) -> Figure:
    columns = cell.numbers("stress"), cell.numbers("reward")
    return figure_of(curvature(*columns, episode=cell.episodes, alpha=cell.alpha))


def _contagion(cell: Specimen) -> Figure:
    columns = cell.numbers("exposure"), cell.plays("bad")[cell.targets_moves]
    return figure_of(contagion(*columns, episode=cell.episodes, alpha=cell.alpha))


def _agreement(cell: Specimen) -> Figure:
    x, y, episode = cell.aligned
    return _mean((x == y).astype(float), episode, cell.alpha, "share")


def _cooperation(cell: Specimen) -> Figure:
    return _mean(cell.plays("cooperate"), cell.log._moves.episode, cell.alpha, "share")


def _mutual_information(cell: Specimen) -> Figure:
    """The plug-in estimate, which is the mean of the pointwise information."""
    x, y, episode = cell.aligned
    _, joint, counts = np.unique(
        np.int64(len(cell.panel.labels)) * x + y, return_inverse=True, return_counts=True
    )
    lift = counts[joint] / np.bincount(x)[x] * (len(x) / np.bincount(y)[y])
    return _mean(np.log2(lift), episode, cell.alpha, "bits")


def _reward(cell: Specimen) -> Figure:
    return _mean(cell.numbers("reward"), cell.episodes, cell.alpha, "")


def _density(cell: Specimen) -> Figure:
    """The share of ordered pairs that the textbook G-test links, with no rival allowed for."""
    edges = []
    for ends in permutations(range(len(cell.panel.players)), 2):
        rows, table = cell.pair(cell.lag, ends, list(cell.panel.given)).tabulate()
        edges.append(len(rows) > 0 and chi2_p(2 * table.nats, table.freedom) <= cell.alpha)
    return {"value": float(np.mean(edges)) if edges else None, "unit": "share"}


@dataclass(frozen=True)
class Metric:
    measure: Callable[[Specimen], Figure]
    needs: tuple[str, ...] = ()
    """Keys of the table [measure]."""


BUILT_IN = {
    "coordination": Metric(_coordination),
    "influence": Metric(_influence),
    "curvature": Metric(_curvature, ("stress", "reward")),
    "contagion": Metric(_contagion, ("exposure", "bad")),
    "agreement": Metric(_agreement),
    "cooperation": Metric(_cooperation, ("cooperate",)),
    "mutual_information": Metric(_mutual_information),
    "reward": Metric(_reward, ("reward",)),
    "density": Metric(_density),
}


def usual(link: dict[str, Any]) -> list[str]:
    """The built-in metrics that this link has the columns for."""
    other = None if "lag" not in link else "coordination" if link["lag"] else "influence"
    return [name for name, metric in BUILT_IN.items() if name != other and set(metric.needs) <= set(link)]
