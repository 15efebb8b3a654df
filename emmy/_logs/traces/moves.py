"""From the rows of a trace to moves. A trace is a sequence of acts, in which any node may act at any time."""

from dataclasses import replace

import numpy as np

from emmy._base.errors import InputError
from emmy._base.types import Ints
from emmy._logs.codes import Coded, combine, positions
from emmy._logs.episodes import episodes_of
from emmy._logs.labels import counted, name_key
from emmy._logs.log import Moves
from emmy._logs.measures import measured, unknown_tokens
from emmy._logs.moves import agents_of, recoded
from emmy._logs.numbers import numbers
from emmy._logs.roles import Roles
from emmy._logs.steps import steps_from, steps_in_order
from emmy._logs.table import Remarks, Table

_COLUMNS = {"episode": "run_id", "step": "seq", "agent": "node"}


def trace_roles(table: Table, asked: Roles) -> Roles:
    """The columns asked for, and the trace's own for the rest."""
    named = {
        role: tuple(table.find(name, f"--{role}") for name in names) for role, names in vars(asked).items()
    }
    if len(asked.agent) > 1:
        raise InputError(f"{table.name}: is a trace, with one agent in each row. Pass --agent once.")
    present = set(map(name_key, table.columns))
    own = {
        role: (table.find(name),)
        for role, name in _COLUMNS.items()
        if not named[role] and (name_key(name) in present or role == "agent")
    }
    return replace(Roles(**named), **own)


def trace_moves(
    table: Table, roles: Roles, action: Coded, recode: bool, remarks: Remarks
) -> tuple[Moves, tuple[str, ...], Ints]:
    """The sorted moves, the agents' names, and the row of `table` that holds each move."""
    agent = agents_of(table, roles, remarks)
    episode = episodes_of(table, roles, remarks)
    step = _steps(table, roles, episode, remarks)
    key = combine([episode, step, agent.codes], len(table))
    rows = np.argsort(key, kind="stable").astype(np.int32)
    # Copies of one node that run side by side take further seats.
    seat = positions(np.bincount(key)).astype(np.int32)
    action = Coded(action.codes[rows], action.values)
    if recode and len(action.values):
        action = recoded(episode[rows], action)
    moves = Moves(episode[rows], step[rows], agent.codes[rows], seat, action.codes, tuple(action.values))
    _warn_of_unknown_tokens(table, remarks)
    return moves, tuple(agent.values), rows


def _steps(table: Table, roles: Roles, episode: Ints, remarks: Remarks) -> Ints:
    if not roles.step:
        return steps_in_order(episode)
    if [name_key(name) for name in roles.step] != ["seq"]:
        return steps_from(table, roles.step, episode, remarks)
    # Only the order of `seq` counts: writers number from 0 or 1, within a run or across runs.
    rank = np.unique(numbers(table, roles.step[0]), return_inverse=True)[1]
    moment = combine([episode, rank], len(table))
    first = np.full(int(episode.max()) + 1, len(table))
    np.minimum.at(first, episode, moment)
    return np.asarray(moment - first[episode])


def _warn_of_unknown_tokens(table: Table, remarks: Remarks) -> None:
    tokens = measured(table, "tokens")
    if tokens is None or tokens.null_count() == len(tokens):
        return
    if (unknown := unknown_tokens(table, tokens)).any():
        remarks.warn(
            "unknown-tokens",
            f"The tokens of {counted(int(unknown.sum()), 'row')} are unknown (first: "
            f"{table.place(int(unknown.argmax()))}), so totals are lower bounds.",
        )
