"""What happened in each run: the first moves, the winning name, and how long it took."""

import zlib
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from emmy._base.types import Ints
from emmy._logs.log import Log

FEWEST_MOVES = 12  # two agents who toss coins agree on 90% of this many moves once in 150 times
LASTING = 4  # windows; stray moves can spoil the last one, and over this many a little slack is safe


@dataclass(frozen=True, eq=False)
class Run:
    start: int
    """The place of its first move in the log."""
    agents: int
    steps: int
    first: Ints
    """The name in each move that an agent made before it had heard anyone."""
    played: Ints
    """The name in each move that is not missing."""
    winner: int | None
    time: int | None
    """The steps until consensus."""
    digest: int
    """Equal for runs in which the same agents made the same moves."""


def runs_of(log: Log, consensus: float) -> list[Run]:
    edges = np.searchsorted(log._moves.episode, np.arange(log.episodes + 1)).tolist()
    return [_run(log, slice(*ends), consensus) for ends in pairwise(edges)]


def _run(log: Log, rows: slice, consensus: float) -> Run:
    moves = log._moves
    agent, action, tick = moves.agent[rows], moves.action[rows], moves.step[rows]
    step = np.cumsum(np.diff(tick, prepend=tick[0] - 1) > 0)
    # An agent whose first move is missing has heard its partner by its second, and so gives none.
    first = action[np.unique(agent + np.int64(len(log.agents)) * moves.seat[rows], return_index=True)[1]]
    played = action[action >= 0]
    winner, place = _consensus(played, max(len(first), FEWEST_MOVES), consensus)
    return Run(
        start=rows.start,
        agents=len(first),
        steps=int(step[-1]),
        first=first[first >= 0],
        played=played,
        winner=winner,
        time=None if winner is None else int(step[action >= 0][place]),
        digest=zlib.crc32(agent.tobytes()) << 32 | zlib.crc32(action.tobytes()),
    )


def _consensus(played: Ints, window: int, consensus: float) -> tuple[int | None, int]:
    """The name that won, and the move at which it did.

    A name wins when it fills a share `consensus` of a window and never again loses its majority. The run
    must also end on it: a streak that chance threw up, or one that has since faded, settles nothing.

    >>> _consensus(np.array([0, 0, 0, 0, 1, 1, 1, 1, 1]), 4, 0.9)
    (1, 7)
    """
    if len(played) < window:
        return None, 0
    leader = int(np.bincount(played[-window:]).argmax())
    total = np.append(0, np.cumsum(played == leader))
    share = (total[window:] - total[:-window]) / window
    since = int(np.flatnonzero(share <= 0.5).max(initial=-1)) + 1
    reached = np.flatnonzero(share[since:] >= consensus)
    lasting = np.mean(played[-LASTING * window :] == leader) >= consensus - (consensus - 0.5) / LASTING
    if not len(reached) or not (share[-1] >= consensus or lasting):
        return None, 0
    return leader, since + int(reached[0]) + window - 1
