"""One coupling reads very different bits in two environments, and inverts to the same number.

It is recovered twice: through each environment's own calibration curve, and by `Reading.coupling`,
which is told nothing about the environment.
"""

from dataclasses import replace
from typing import Any

import numpy as np

import emmy
from emmy.phantoms import Coupling
from phase0._study import COLOURS, Study, Trials, main, reach

ENVIRONMENTS = {
    "2 actions": Coupling(actions=2, contexts=(0.5, 0.5)),
    "8 actions": Coupling(actions=8, contexts=(0.5, 0.3, 0.2)),
}
ROUTES = ("Curve.invert", "Reading.coupling")
AGREEMENT = 0.002


def recover(curve: emmy.Curve, trials: Trials) -> Any:
    """The coupling by each route, as [route, repeat], with NaN where a route gives none."""
    both = [(curve.invert(r).value, r.coupling.value if r.coupling else None) for r in trials.readings]
    return np.array(both, float).T


def run(study: Study) -> None:
    sizes, repeats = ((1_000, 10_000), 20) if study.quick else ((1_000, 10_000, 100_000), 50)
    couplings = (0.15, 0.6, 0.9) if study.quick else (0.15, 0.3, 0.45, 0.6, 0.75, 0.9)
    found, recovered = {}, {}
    for name, phantom in ENVIRONMENTS.items():
        effort = 5 if study.quick else 100
        curve = emmy.calibrate(phantom, sizes=sizes[:2], trials=effort, rng=study.rng(), jobs=study.jobs)
        found[name] = [
            study.trials([replace(phantom, coupling=k) for k in couplings], n, repeats) for n in sizes
        ]
        recovered[name] = [[recover(curve, trials) for trials in row] for row in found[name]]
    raw = {name: rows[-1] for name, rows in found.items()}
    # [route, environment, size, coupling, repeat]
    errors = np.moveaxis(np.array(list(recovered.values())), 3, 0) - np.array(couplings)[:, None]

    study.table(
        f"Raw bits at {sizes[-1]:,} rows, {repeats} repeats.",
        ["environment", "coupling", *Trials.COLUMNS],
        [[name, f"{k:g}", *t.row()] for name in raw for k, t in zip(couplings, raw[name], strict=True)],
    )
    for route, error in zip(ROUTES, errors, strict=True):
        tabulate(study, route, error, sizes, couplings)

    claim_ratio(study, *(row[0] for row in raw.values()))
    for route, (two, eight) in zip(ROUTES, errors[:, :, -1], strict=True):
        claim_small(study, f"By {route}, the mean couplings agree within {AGREEMENT}", two - eight)
        claim_small(study, f"By {route}, each is within {AGREEMENT} of the truth", np.vstack([two, eight]))
    draw(study, raw, errors, sizes, couplings)


def gaps(error: Any) -> Any:
    """How far apart the two environments' mean couplings are, as [size, coupling]."""
    return np.ptp(np.nanmean(error, axis=-1), axis=0)


def tabulate(
    study: Study, route: str, error: Any, sizes: tuple[int, ...], couplings: tuple[float, ...]
) -> None:
    means, spreads = np.nanmean(error, axis=-1), np.nanstd(error, axis=-1, ddof=1)
    lost = np.isnan(error).sum(axis=(0, -1))
    study.table(
        f"The coupling by {route}: the mean, and the standard deviation of single runs.",
        ["rows", "truth", *ENVIRONMENTS, "gap", *(f"sd, {name}" for name in ENVIRONMENTS), "no value"],
        [
            [n, f"{k:g}", *(k + means[:, i, j]), gaps(error)[i, j], *spreads[:, i, j], lost[i, j]]
            for i, n in enumerate(sizes)
            for j, k in enumerate(couplings)
        ],
    )


def claim_ratio(study: Study, two: Trials, eight: Trials) -> None:
    ratio, truth = eight.estimate / two.estimate, eight.truth / two.truth
    limit = reach(eight.each("value") - truth * two.each("value")) / two.estimate  # Fieller's interval
    study.claim(
        "At coupling 0.15, the raw readings are 5.6 times apart",
        round(truth, 1) == 5.6 and abs(ratio - truth) <= limit,
        f"{ratio:.2f} for a true {truth:.2f} ± {limit:.2f}",
    )


def claim_small(study: Study, statement: str, differences: Any) -> None:
    """Each row's mean is within `AGREEMENT` of 0. A quick run adds its own sampling error to that."""
    sizes = abs(differences.mean(axis=1))
    limits = np.array([AGREEMENT + (reach(row) if study.quick else 0) for row in differences])
    worst = np.argmax(sizes / limits)
    study.claim(statement, (sizes <= limits).all(), f"at worst {sizes[worst]:.4f}, limit {limits[worst]:.4f}")


def draw(
    study: Study,
    raw: dict[str, list[Trials]],
    errors: Any,
    sizes: tuple[int, ...],
    couplings: tuple[float, ...],
) -> None:
    grid = np.linspace(0, 1, 101)
    with study.figure(3) as (bits, back, gap):
        for i, (name, phantom) in enumerate(ENVIRONMENTS.items()):
            style = {"marker": "os"[i], "linestyle": "", "color": COLOURS[i], "label": name}
            bits.plot(grid, [replace(phantom, coupling=k).truth.value for k in grid], color=COLOURS[i])
            bits.plot(couplings, [trials.estimate for trials in raw[name]], **style)
            error = errors[0, i, -1]
            back.errorbar(np.add(couplings, 0.02 * i - 0.01), error.mean(1), error.std(1, ddof=1), **style)
        bits.set(xlabel="planted coupling κ", ylabel="coordination (bits)", title="Raw readings")
        back.axhline(0, color="0.4", linewidth=0.8)
        back.set(xlabel="planted coupling κ", ylabel="recovered − planted κ", ymargin=0.25)
        back.set_title(f"Inverted at {sizes[-1]:,} rows: mean ± single-run sd")
        for route, error, colour, marker in zip(ROUTES, errors, COLOURS[2:], "^D", strict=False):
            gap.semilogx(sizes, gaps(error).max(axis=1), marker=marker, color=colour, label=route)
        gap.axhline(AGREEMENT, color="0.4", linestyle="--", label=f"{AGREEMENT}")
        gap.set(xlabel="rows", ylabel="largest gap in mean κ", title="Gap between the environments")
        gap.set_ylim(bottom=0)
        for axes in (bits, back, gap):
            axes.legend()


if __name__ == "__main__":
    main(run)
