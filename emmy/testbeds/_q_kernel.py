"""The learning loop of two tabular Q-learners, each with two actions."""

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._kernels.jit import kernel


@kernel
def learn(
    draws: Floats, payoffs: Floats, memory: int, exploration: float, learning_rate: float, discount: float
) -> Ints:
    """The actions [round, agent], from one uniform draw for each and the payoffs [own action, other's].

    Q starts at zero and is linear in the payoffs, with no constant and no tolerance. A power of two
    changes only a float's exponent, so scaling the payoffs by one scales Q exactly, however the
    compiler fuses or orders the arithmetic, and changes no action.
    """
    states = 4**memory  # two bits for each remembered round; at the start, all recall action 0
    q = np.zeros((2, states, 2))
    actions = np.empty(draws.shape, np.int8)
    state = 0
    for t in range(len(draws)):
        for agent in range(2):
            draw, first, second = draws[t, agent], q[agent, state, 0], q[agent, state, 1]
            if draw < exploration:
                actions[t, agent] = draw < exploration / 2
            elif first == second:  # a draw that did not explore is still uniform, so it can break the tie
                actions[t, agent] = draw < (1 + exploration) / 2
            else:
                actions[t, agent] = second > first
        after = (4 * state + 2 * int(actions[t, 0]) + int(actions[t, 1])) % states
        for agent in range(2):
            own, other = actions[t, agent], actions[t, 1 - agent]
            target = payoffs[own, other] + discount * max(q[agent, after, 0], q[agent, after, 1])
            q[agent, state, own] += learning_rate * (target - q[agent, state, own])
        state = after
    return actions
