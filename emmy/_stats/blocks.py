"""Blocks of rows that can be taken as independent of each other."""

import math
from dataclasses import dataclass

import numpy as np

from emmy._base.types import Floats, Ints
from emmy._kernels.counting import look_up, run_totals
from emmy._stats.tails import critical

_BLOCKS = 50  # enough for a stable variance and p-values down to 1e-12, few enough to be cheap
_DEPENDENT = 1.28  # the normal score, one-sided at 10%, at which stretches count as showing dependence

EPISODES_FOR_TEST = 24
"""With fewer episodes, whole ones would cap a test's evidence too low, so they are cut into stretches."""
EPISODES_FOR_INTERVAL = 6
"""An interval can use fewer, as Student's t pays for them."""


@dataclass(frozen=True, eq=False)
class Blocks:
    of_row: Ints
    count: int
    whole: bool
    """Whether no episode was cut."""

    @classmethod
    def between(cls, starts: Ints, whole: bool) -> "Blocks":
        """From the first row of each block, and then the number of rows."""
        count = len(starts) - 1
        return cls(
            np.repeat(np.arange(count, dtype=np.min_scalar_type(-count)), np.diff(starts)), count, whole
        )

    @classmethod
    def of(cls, episode_starts: Ints, fewest: int) -> "Blocks":
        """Cut at even distances; move each cut to an episode's start, unless that episode is a long one."""
        rows = int(episode_starts[-1])
        cuts = np.arange(_BLOCKS) * rows // _BLOCKS
        inside = np.searchsorted(episode_starts, cuts, side="right") - 1
        short = (episode_starts[inside + 1] - episode_starts[inside]) * fewest <= rows
        cuts = np.append(np.where(short, episode_starts[inside], cuts), rows)
        return cls.between(cuts[np.append(True, cuts[1:] > cuts[:-1])], bool(short.all()))

    @property
    def unit(self) -> str:
        return "episodes" if self.whole else "stretches of rows"

    def take(self, rows: Ints) -> "Blocks":
        return Blocks(look_up(self.of_row, rows), self.count, self.whole)

    def inflation(self, scores: Floats, alpha: float) -> float:
        """How much wider, squared, the interval for a sum of centred scores is by blocks than by rows.

        It is never under 1, so a lucky set of blocks cannot narrow an interval.
        """
        rows, sums, squares = run_totals(self.of_row, scores, self.count)
        by_rows, shares = float(squares.sum()), rows / len(scores)
        if shares.max() == 1 or by_rows <= 1e-9:
            return 1.0
        count = 1 / float((shares**2).sum())  # how many equal blocks they are worth
        by_blocks = float((sums**2 / (1 - shares)).sum())
        if not self.whole and by_blocks < by_rows * (1 + _DEPENDENT * math.sqrt(2 / count)):
            return 1.0  # stretches are not units by design, so they count only where they show dependence
        return max(1.0, by_blocks / by_rows * math.pow(critical(alpha, count - 1) / critical(alpha), 2))
