"""Random pairs who name a thing, by a rule given as tables."""

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._kernels.jit import kernel


@kernel
def interact(states: Ints, committed: int, word: int, says: Floats, after: Ints, draws: Floats) -> Ints:
    """[interaction, (speaker, listener, speaker's name, listener's name)], from four uniform draws for each.

    `states` is updated in place. The first `committed` agents always say `word`.
    """
    moves = np.empty((len(draws), 4), np.int16)
    size = len(states)
    for t in range(len(draws)):
        speaker, listener = int(draws[t, 0] * size), int(draws[t, 1] * (size - 1))
        listener += listener >= speaker
        own, other = states[speaker], states[listener]
        said = word if speaker < committed else int(draws[t, 2] >= says[0, own])
        reply = word if listener < committed else int(draws[t, 3] >= says[1 + said, other])
        states[speaker], states[listener] = after[0, own, said, reply], after[1, other, reply, said]
        moves[t, 0], moves[t, 1], moves[t, 2], moves[t, 3] = speaker, listener, said, reply
    return moves
