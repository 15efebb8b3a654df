"""Intervals hold the truth as often as they say, and false alarms are rare, over a grid of set-ups."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import stats

from emmy.phantoms import Contagion, Coupling, Curvature, LaggedCoupling
from phase0._study import CHANCE, Study, Trials, main

LEAST, LEAST_IF_ROUGH, MOST, FALSE_ALARMS = 0.92, 0.87, 0.99, 0.06


@dataclass(frozen=True)
class Covered:
    quantity: str
    set_up: str
    rows: int
    effect: float
    share: float
    rough: bool

    @property
    def band(self) -> tuple[float, float]:
        return LEAST_IF_ROUGH if self.rough else LEAST, MOST if self.effect else 1.0


def grid(quick: bool) -> Iterator[tuple[str, Any, int]]:
    sizes = (300,) if quick else (300, 2_000, 10_000)
    couplings = (0, 0.5) if quick else (0, 0.15, 0.5, 0.9)
    for actions, skewed, n, coupling in product(
        (2, 8) if quick else (2, 4, 8), (False, True), sizes, couplings
    ):
        weights = (0.6 if actions > 2 else 0.18) ** (np.arange(actions) * skewed)
        margins = tuple(weights / weights.sum())
        name = f"{actions} actions, {'skewed' if skewed else 'even'}"
        yield name, Coupling(coupling, actions, contexts=2, margins=margins), n
        yield name, LaggedCoupling(coupling, actions, margins, rounds=20 if skewed else None), n
    for n in sizes:
        yield from (("9 levels", Curvature(bend), n) for bend in (0, -1))
        for exposed, slope in product((0.5, 0.1), (0, 0.1, 0.5)):
            yield f"{exposed:.0%} exposed", Contagion(slope, exposed=exposed), n


def _holds(interval: tuple[float, float] | None, truth: float) -> bool:
    return interval is not None and interval[0] <= truth <= interval[1]


def run(study: Study) -> None:
    count = 60 if study.quick else 500

    def cell(item: tuple[str, Any, int], rng: np.random.Generator) -> tuple[list[Covered], int]:
        name, phantom, n = item
        found = Trials.of(phantom, n, count, rng)
        effect = getattr(phantom, phantom.knob)
        rough = bool(np.mean(["rough" in reading.reason for reading in found.readings]) > 0.5)
        held = {phantom.metric: [_holds(reading.interval, found.truth) for reading in found.readings]}
        if phantom.knob == "coupling":
            couplings = [reading.coupling and reading.coupling.interval for reading in found.readings]
            held[f"{phantom.metric}'s coupling"] = [_holds(interval, effect) for interval in couplings]
        return [
            Covered(q, name, n, effect, float(np.mean(h)), rough) for q, h in held.items()
        ], found.detected

    results = study.map(cell, grid(study.quick))
    study.table(
        f"Coverage of 95% intervals, {count} trials each. With no effect, a detection is a false alarm.",
        ["metric", "set-up", "rows", "effect", "value", "coupling", "rough", "detected"],
        (
            [
                c.quantity,
                c.set_up,
                c.rows,
                f"{c.effect:g}",
                f"{c.share:.1%}",
                *([f"{r.share:.1%}" for r in rest] or [None]),
                "rough" * c.rough,
                f"{hits / count:.1%}",
            ]
            for (c, *rest), hits in sorted(results, key=lambda result: result[0][0].quantity)
        ),
    )
    cells = [covered for found, _ in results for covered in found]
    quantities = list(dict.fromkeys(covered.quantity for covered in cells))
    for quantity in quantities:
        own = [covered for covered in cells if covered.quantity == quantity]
        low, high = np.array([covered.band for covered in own]).T
        shares = np.array([covered.share for covered in own])
        hits = (shares * count).round()
        held = (hits >= stats.binom.ppf(CHANCE, count, low)) & (hits <= stats.binom.isf(CHANCE, count, high))
        outside = int(((shares < low) | (shares > high)).sum())
        figures = f"mean {shares.mean():.1%}, from {shares.min():.1%} to {shares.max():.1%}"
        figures += f"; {outside} of {len(own)} cells outside"
        study.claim(f"{quantity}: coverage is in its band, to within the sampling error", held.all(), figures)
    worst = max(hits for found, hits in results if not found[0].effect)
    study.claim_rare("False alarms in the worst cell are at most 6%", worst, count, FALSE_ALARMS)

    with study.figure(2) as panels:
        for axes, rough in zip(panels, (False, True), strict=True):
            axes.axvspan(LEAST_IF_ROUGH if rough else LEAST, MOST, color="0.9")
            for row, quantity in enumerate(quantities):
                shares = [c.share for c in cells if c.quantity == quantity and c.rough == rough and c.effect]
                axes.plot(shares, row + np.linspace(-0.25, 0.25, len(shares)), "o", markersize=2.5)
            title = "Intervals marked rough" if rough else "Cells with an effect; the band is the target"
            axes.set(
                xlabel="coverage of the 95% interval",
                xlim=(0.82, 1.005),
                ylim=(len(quantities) - 0.5, -0.5),
                title=title,
            )
            axes.set_yticks(range(len(quantities)), [""] * len(quantities) if rough else quantities)


if __name__ == "__main__":
    main(run)
