"""Each naming game as a table: what an agent says in each state, and the state that it moves to.

The two names are 0 and 1, and every chance is that of saying name 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._models.model import ExactModel, Question

Memory = tuple[tuple[int, int], ...]
"""An agent's own name and its partner's in each interaction that it recalls, the oldest first."""

_SYSTEM = (
    "You play a game many times, each time with a partner. You both pick a name at the same moment. "
    "If the two names match, you each gain 100 points. If they differ, you each lose 50. Gain all you can."
)


@dataclass(frozen=True, eq=False)
class Rule:
    says: Floats
    """[cue, state]. The cue is 0 for the speaker, and for the listener 1 more than the speaker's name."""
    after: Ints
    """[0 for the speaker or 1 for the listener, state, own name, partner's name]."""
    start: Floats
    """The chance of each state at the start of a run."""
    settled: tuple[int, int]
    """The state of an agent who has long used each name."""


def minimal(lean: float) -> Rule:
    """An agent knows name 0, name 1 or both. The listener echoes a name that it knows, or gives its own."""
    says = np.array([[1, 0, 0.5], [1, 0, 1], [1, 0, 0]])
    after = np.empty((2, 3, 2, 2), np.int32)
    for listens, state, own, heard in np.ndindex(after.shape):
        after[listens, state, own, heard] = own if own == heard else 2 if listens else state
    return Rule(says, after, np.array([lean, 1 - lean, 0]), (0, 1))


def memories(length: int) -> list[Memory]:
    pairs = [(own, heard) for own in range(2) for heard in range(2)]
    return [memory for size in range(length + 1) for memory in product(pairs, repeat=size)]


def remembering(length: int, chances: Floats) -> Rule:
    """Both speak at once, each with the chance that belongs to its memory, in the order of `memories`."""
    state = {memory: number for number, memory in enumerate(memories(length))}
    after = np.array([[state[(*memory, pair)[-length:]] for pair in np.ndindex(2, 2)] for memory in state])
    first, second = (state[((name, name),) * length] for name in range(2))
    after = np.tile(after.reshape(-1, 2, 2).astype(np.int32), (2, 1, 1, 1))
    return Rule(np.tile(chances, (3, 1)), after, np.eye(1, len(state))[0], (first, second))


def majority(length: int, lean: float, tie: float) -> Floats:
    """The chances of an agent who says what most of its last partners said."""
    margins = np.array([sum(1 - 2 * heard for _, heard in memory) for memory in memories(length)])
    return np.append(lean, np.where(margins == 0, tie, margins > 0)[1:])


def question(memory: Memory, names: Sequence[str], swapped: bool) -> Question:
    options = tuple(names[::-1] if swapped else names)
    past = [
        f"You picked {names[own]} and your partner picked {names[heard]}, so you "
        + ("gained 100." if own == heard else "lost 50.")
        for own, heard in memory
    ]
    story = "\n".join(["Your latest games, the oldest first:", *past]) if past else "This is your first game."
    return Question(
        _SYSTEM, f"{story}\nWhich name do you pick, {options[0]} or {options[1]}?", "I pick", options
    )


def listed(model: ExactModel, length: int, names: Sequence[str]) -> Floats:
    """The model's chances, when the order of the two options is drawn afresh for each move."""
    asked = [question(memory, names, swapped) for memory in memories(length) for swapped in (False, True)]
    chances = [
        odds.shares[q.options.index(names[0])] for q, odds in zip(asked, model.odds(asked), strict=True)
    ]
    return np.asarray(np.reshape(chances, (-1, 2)).mean(axis=1))
