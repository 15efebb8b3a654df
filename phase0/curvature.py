"""Curvature reads a planted bend, and warns of a collapse that looks antifragile."""

from typing import Any

import numpy as np
from scipy import stats

import emmy
from emmy.phantoms import Curvature
from phase0._study import Study, Trials, draw_trials, main, reach

CURVATURES = (-2.0, -1.0, 0.0, 1.0, 2.0)
SIZES = (9, 90, 900)
RESOLUTIONS = {9: "0.89", 900: "0.072"}
LEVELS = np.linspace(0, 1, 9)
NOISE = 0.05


def collapse(stress: Any) -> Any:
    """Performance that falls, and then can fall no further."""
    return np.maximum(0.9 - 2 * stress, 0.1)


def exact_resolution(n: int) -> float:
    """Student's half-width for the coefficient of stress² / 2, with the true noise."""
    regressor = np.resize((LEVELS - 0.5) ** 2 / 2, n)
    return float(stats.t.isf(0.025, n - 3) * NOISE / (regressor.std() * np.sqrt(n)))


def collapse_trials(n: int, count: int, rng: np.random.Generator) -> Trials:
    stress = np.resize(LEVELS, n)
    readings = [emmy.curvature(stress, rng.normal(collapse(stress), NOISE)) for _ in range(count)]
    return Trials(2 * np.polyfit(LEVELS, collapse(LEVELS), 2)[0], readings)


def run(study: Study) -> None:
    count = 150 if study.quick else 2_000
    found = {n: study.trials([Curvature(c, NOISE, len(LEVELS)) for c in CURVATURES], n, count) for n in SIZES}
    trap = collapse_trials(SIZES[-1], count, study.rng())
    study.table(
        f"Performance per stress², with noise of sd {NOISE} at 9 levels of stress, {count:,} trials.",
        ["shape", "rows", *Trials.COLUMNS],
        [["parabola", n, *t.row()] for n in SIZES for t in found[n]] + [["collapse", SIZES[-1], *trap.row()]],
    )

    for n in SIZES:
        study.claim_truth(f"At {n} rows, the reading is the planted curvature", *found[n])
        study.claim_nothing(f"At {n} rows, a straight line", found[n][CURVATURES.index(0)])
    for n, quoted in RESOLUTIONS.items():
        # A sample's variance is unbiased and its root is not, so the squares are what is averaged.
        squares = np.concatenate([trials.each("resolution") for trials in found[n]]) ** 2
        typical = np.sqrt(squares.mean())
        limit = 0.02 * float(quoted) + reach(squares) / (2 * typical)  # "about" is within 2%
        study.claim(
            f"The resolution at {n} rows is about {quoted}",
            abs(typical - float(quoted)) <= limit,
            f"root mean square {typical:.4f}, closed form {exact_resolution(n):.4f}, limit ± {limit:.4f}",
        )
    study.claim_truth("A collapse that flattens reads as convex", trap)
    warned = warnings(trap)
    study.claim("Its Reading warns of the collapse", warned == count, f"{warned:,} of {count:,} trials")
    study.claim_rare("A true upward bend draws the warning only by chance", warnings(found[900][-1]), count)
    print(f"reason  {trap.readings[0].reason}")
    draw(study, found)


def warnings(trials: Trials) -> int:
    return sum("collapse" in reading.reason for reading in trials.readings)


def draw(study: Study, found: dict[int, list[Trials]]) -> None:
    with study.figure(3) as (read, resolution, trap):
        draw_trials(read, CURVATURES, {f"{n} rows": found[n] for n in RESOLUTIONS})
        read.set(xlabel="planted curvature (per stress²)", ylabel="curvature (per stress²)")

        sizes = 9 * np.arange(1, 101)
        resolution.loglog(sizes, [exact_resolution(n) for n in sizes], color="0.4", label="closed form")
        means = [np.mean([trials.each("resolution") for trials in found[n]]) for n in SIZES]
        resolution.loglog(SIZES, means, "o", label="mean of the Readings")
        resolution.set(xlabel="rows", ylabel="resolution (per stress²)", title="Half-width of the interval")
        resolution.legend()

        stress = np.linspace(0, 1, 101)
        parabola = np.polyfit(LEVELS, collapse(LEVELS), 2)
        trap.plot(stress, collapse(stress), label="collapse")
        trap.plot(stress, np.polyval(parabola, stress), "--", label=f"parabola, {2 * parabola[0]:+.2f}")
        trap.set(xlabel="stress", ylabel="performance", title="Convex, but not antifragile")
        trap.legend()


if __name__ == "__main__":
    main(run)
