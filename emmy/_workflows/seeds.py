"""The seed that a result records."""

import numpy as np

from emmy._base.checks import generator
from emmy._base.types import Seed


def seed_of(rng: Seed) -> int:
    """The seed that was given, or one drawn from the Generator."""
    draw = generator(rng)
    return int(rng) if isinstance(rng, int | np.integer) else int(draw.integers(2**31))
