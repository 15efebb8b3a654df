"""Coordination reads a planted coupling with a known bias, floor and resolution.

A bias of 0.0005 bits is a fiftieth of one reading's resolution, so it takes about 10,000 trials to see.
Those use `emmy.mutual_information`, which is a Reading's value without the cost of its tests.
"""

from functools import partial
from typing import Any

import numpy as np

import emmy
from emmy.phantoms import Coupling
from phase0._study import BIAS_BITS, Study, Trials, main, reach

ROWS = 10_000
COUPLINGS = (0.0, 0.3, 0.6, 0.9)
ESTIMATORS = {"auto": "emmy's default", "plugin": "plug-in"}


def planted(coupling: float) -> Coupling:
    return Coupling(coupling, actions=4, contexts=2)


def errors(count: int, phantom: Coupling, rng: np.random.Generator) -> Any:
    """Estimate minus truth, as [estimator, trial]."""
    samples = (phantom.sample(ROWS, rng=rng) for _ in range(count))
    bits = [[emmy.mutual_information(**sample, estimator=name) for name in ESTIMATORS] for sample in samples]
    return np.transpose(bits) - phantom.truth.value


def run(study: Study) -> None:
    many, few = (600, 60) if study.quick else (10_000, 400)
    phantoms = [planted(coupling) for coupling in COUPLINGS]
    missed = np.array(study.map(partial(errors, many), phantoms))
    found = study.trials(phantoms, ROWS, few)
    study.table(
        f"Bits at {ROWS:,} rows, 4 actions and 2 contexts. Estimate and bias are from {many:,} trials; "
        f"floor, resolution and verdicts from {few}.",
        ["coupling", *Trials.COLUMNS, "bias s.e.", "plug-in bias"],
        [
            [f"{k:g}", t.truth, t.truth + e.mean(), f"{e.mean():+.5f}", *t.row()[3:], *_extras(e, plugin)]
            for k, t, (e, plugin) in zip(COUPLINGS, found, missed, strict=True)
        ],
    )

    for coupling, (error, _) in zip(COUPLINGS, missed, strict=True):
        limit = BIAS_BITS + (reach(error) if study.quick else 0)
        statement = f"The bias at coupling {coupling:g} is at most {BIAS_BITS} bits"
        study.claim(statement, abs(error.mean()) <= limit, f"{error.mean():+.5f}, limit {limit:.5f}")
    widths = found[COUPLINGS.index(0.6)].each("resolution")
    limit = 0.001 + (reach(widths) if study.quick else 0)
    figures = f"mean {widths.mean():.4f}, median {np.median(widths):.4f}, limit on the mean ± {limit:.4f}"
    statement = "The resolution at coupling 0.6 is about 0.025 bits"
    study.claim(statement, abs(widths.mean() - 0.025) <= limit, figures)
    study.claim_nothing("With no coupling, the reading", found[0])
    study.claim_detected("Every coupling is detected", *found[1:])
    draw(study, found, missed)


def _extras(error: Any, plugin: Any) -> list[str]:
    return [f"{error.std(ddof=1) / np.sqrt(len(error)):.5f}", f"{plugin.mean():+.5f}"]


def draw(study: Study, found: list[Trials], missed: Any) -> None:
    grid = np.linspace(0, 1, 101)
    with study.figure(2) as (curve, bias):
        curve.plot(grid, [planted(k).truth.value for k in grid], color="0.4", label="closed form")
        curve.plot(COUPLINGS, [trials.estimate for trials in found], "o", label="mean reading")
        curve.set(xlabel="coupling κ", ylabel="coordination (bits)", title=f"{ROWS:,} rows, 4 actions")
        curve.legend()
        bias.axhspan(-BIAS_BITS, BIAS_BITS, color="0.92", label=f"± {BIAS_BITS} bits")
        for label, error, marker in zip(ESTIMATORS.values(), missed.swapaxes(0, 1), "os", strict=True):
            half = 1.96 * error.std(axis=1, ddof=1) / np.sqrt(error.shape[1])
            bias.errorbar(COUPLINGS, error.mean(axis=1), half, fmt=marker, label=label)
        bias.set(xlabel="coupling κ", ylabel="bias (bits)", title="Bias, with 95% intervals")
        bias.figure.legend(*bias.get_legend_handles_labels(), loc="outside lower right", ncols=3)


if __name__ == "__main__":
    main(run)
