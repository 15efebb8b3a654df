"""Readings whose chance level is simulated: how many draws, what they show, and the verdict."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emmy._base.types import Floats, Verdict
from emmy._stats.reading import Reading, Rival
from emmy._stats.tails import skewed_p
from emmy._stats.verdict import decide

_USUAL_DRAWS, _FEWEST_DRAWS = 999, 199
_BEYOND = 4  # draws expected beyond the smallest p-value that a verdict may need
_CLEAR = (
    100  # a p-value from a fitted tail is taken on trust only if it is smaller than needed by this factor
)
_MOST_CELLS = 20_000_000  # in all the draws of one test: a second or two
_BATCH_CELLS = 100_000  # so that a batch stays in the processor's cache
_TIE = 1e-9


@dataclass(frozen=True)
class MonteCarlo:
    """A source of draws for one of so many `tests`."""

    alpha: float
    rng: np.random.Generator
    tests: int = 1

    def needed(self, tests: int) -> int:
        """The draws that show a p-value small enough to survive the correction for so many tests."""
        return max(_USUAL_DRAWS, math.ceil(_BEYOND * tests / self.alpha))

    def test(self, value: float, draw: Callable[[int], Floats], cells: int) -> tuple[float, float]:
        """The p-value and the floor. The far tail is drawn only if a corrected verdict may turn on it."""
        null = self.draws(draw, cells, self.needed(1))
        p_value, floor = self.against(value, null)
        more = self.needed(self.tests) - len(null)
        if more and len(null) == self.needed(1) and self.alpha / self.tests / _CLEAR < p_value <= self.alpha:
            return self.against(value, np.append(null, self.draws(draw, cells, more)))
        return p_value, floor

    def draws(self, draw: Callable[[int], Any], cells: int, wanted: int = 0) -> Any:
        """The results of `draw(count)`, called in batches that fit in memory. One draw has `cells` cells.

        They are as many as are `wanted`, if that is affordable, and always enough to show their spread.
        """
        count = max(min(wanted, _MOST_CELLS // cells), _FEWEST_DRAWS)
        batch = max(_BATCH_CELLS // cells, 1)
        return np.concatenate([draw(min(batch, count - done)) for done in range(0, count, batch)])

    def against(self, value: float, null: Floats) -> tuple[float, float]:
        """The p-value and the floor. Beyond every draw, the p-value is read from their fitted tail."""
        beyond = int((null >= value - _TIE).sum())
        p_value = (beyond + 1) / (len(null) + 1)
        if not beyond:
            spread = null - null.mean()
            p_value = min(
                p_value, skewed_p(value - null.mean(), np.mean(spread**2), np.mean(spread**2 * spread))
            )
        allowed = max(int(self.alpha * (len(null) + 1)), 1)
        return p_value, float(np.partition(null, -allowed)[-allowed])


@dataclass(frozen=True)
class Claim:
    """What a metric says, in the words of its reasons."""

    metric: str
    unit: str
    strong: float
    """The value that a log must have been able to show, and must rule out, for "not detected"."""
    found: str
    lacking: str
    method: str


@dataclass(frozen=True)
class Control:
    """A rival that must be beaten before there is any verdict."""

    rival: Rival
    failure: str


@dataclass(frozen=True)
class Finding:
    """A Reading before its verdict, which may have to allow for other tests."""

    claim: Claim
    n: int
    alpha: float
    value: float | None = None
    interval: tuple[float, float] | None = None
    floor: float | None = None
    rivals: tuple[Rival, ...] = ()
    obstacle: str = ""
    """Why there can be no verdict."""
    aside: str = ""
    """Ends the reason."""

    @property
    def p_value(self) -> float:
        return max((rival.p_value for rival in self.rivals), default=1.0)

    def under(self, *controls: Control) -> "Finding":
        failures = [control.failure for control in controls if control.rival.p_value > self.alpha]
        rivals = (*self.rivals, *(control.rival for control in controls))
        return replace(self, rivals=rivals, obstacle="; and ".join(failures) or self.obstacle)

    def reading(self, p_adjusted: float | None = None) -> Reading:
        verdict, reason = self._verdict(self.p_value if p_adjusted is None else p_adjusted)
        return Reading(
            metric=self.claim.metric,
            value=self.value,
            unit=self.claim.unit,
            interval=self.interval,
            floor=self.floor,
            resolution=(self.interval[1] - self.interval[0]) / 2 if self.interval else None,
            p_value=self.p_value,
            verdict=verdict,
            reason=f"{reason}{self.aside}.",
            rivals=self.rivals,
            coupling=None,
            n=self.n,
            alpha=self.alpha,
            method=self.claim.method,
        )

    def _verdict(self, p_value: float) -> tuple[Verdict, str]:
        claim = self.claim
        if self.obstacle or self.interval is None or self.floor is None:
            return "cannot tell", f"There is no verdict, because {self.obstacle}"
        verdict = decide(p_value, self.alpha, largest=max(self.interval[1], self.floor), strong=claim.strong)
        names = ", ".join(rival.name for rival in self.rivals)
        strongest = max(self.rivals, key=lambda rival: rival.p_value).name
        doubt = "It may be due to " + ("the number of tests" if self.p_value <= self.alpha else strongest)
        return verdict, {
            "detected": f"{claim.found}, and no rival explains it ({names})",
            "not detected": f"{doubt}, and is below {claim.strong:g}",
            "cannot tell": f"{doubt}, yet {claim.strong:g} is not ruled out: {claim.lacking}",
        }[verdict]
