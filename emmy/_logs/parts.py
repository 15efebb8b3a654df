"""Some of a log's moves, as a log."""

from dataclasses import replace

import numpy as np

from emmy._base.types import Ints
from emmy._logs.log import Log, Moves


def part(log: Log, rows: Ints) -> Log:
    """The moves at these places, which are in order. Agents who make none of them are left out."""
    moves, table = log._moves, log._table.take(rows)
    agents, agent = np.unique(moves.agent[rows], return_inverse=True)
    episode = np.unique(moves.episode[rows], return_inverse=True)[1]
    return replace(
        log,
        rows=len(np.unique(table.source_rows())),
        agents=tuple(log.agents[index] for index in agents),
        _moves=Moves(
            episode.astype(moves.episode.dtype),
            moves.step[rows],
            agent.astype(moves.agent.dtype),
            moves.seat[rows],
            moves.action[rows],
            moves.actions,
        ),
        _table=table,
        _arguments=(),
    )
