"""The fast approximations to the chance test agree with shuffling the rows one by one."""

from typing import Any

import numpy as np
from scipy import stats

import emmy
from emmy.phantoms import Coupling
from phase0._study import CHANCE, Study, main

TABLES = {
    "listed": (Coupling(0.3, 2), 60),
    "χ²": (Coupling(0.06, 4, contexts=2), 2_000),
    "χ², far tail": (Coupling(0.075, 2, contexts=2), 1_000),
    "drawn": (Coupling(0.1, 8, contexts=2), 300),
    "fitted tail": (Coupling(0.21, 8, contexts=2), 300),
}
RATIO = 1.5  # how far a p-value may be off, beyond the sampling error; fitted tails get its square


def compare(item: tuple[Any, int, int], rng: np.random.Generator) -> list[Any]:
    phantom, n, shuffles = item
    sample = phantom.sample(n, rng=rng)
    reading = emmy.coordination(**sample, rng=rng)
    x, y, given = sample["x"].copy(), sample["y"], sample.get("given")
    observed = emmy.mutual_information(x, y, given=given, estimator="plugin")
    strata = [np.flatnonzero(given == z) for z in np.unique(given)] if given is not None else [np.arange(n)]
    beyond = above = 0
    for _ in range(shuffles):
        for rows in strata:
            x[rows] = rng.permutation(x[rows])
        beyond += emmy.mutual_information(x, y, given=given, estimator="plugin") >= observed - 1e-12
        above += emmy.mutual_information(x, y, given=given) > (reading.floor or 0) + 1e-12
    return [reading.method.split("; ")[1], reading.rivals[0].p_value, int(beyond), above / shuffles]


def run(study: Study) -> None:
    shuffles, repeats = (2_000, 2) if study.quick else (50_000, 8)
    found = study.map(compare, [(*table, shuffles) for table in TABLES.values() for _ in range(repeats)])
    study.table(
        f"Each table against {shuffles:,} shuffles of its rows.",
        ["null", "emmy's p", "shuffled p", "shuffles over the floor"],
        sorted(
            [method, f"{p:.2g}", f"{beyond / shuffles:.2g}", f"{above:.3f}"]
            for method, p, beyond, above in found
        ),
    )
    gaps = []
    for method, p_value, beyond, _ in found:
        low, high = stats.binomtest(beyond, shuffles).proportion_ci(1 - CHANCE)
        if "drawn" in method and "fitted" not in method:  # emmy's own draws have a sampling error too
            draws = int(method.split()[2].replace(",", ""))
            low, high = (
                stats.binom.ppf(CHANCE, draws, low) / draws,
                (stats.binom.isf(CHANCE, draws, high) + 1) / draws,
            )
        allowed = RATIO**2 if "fitted" in method else RATIO
        gaps.append(low / allowed <= p_value <= high * allowed)
    study.claim("Each p-value agrees with the shuffles", all(gaps), f"{sum(gaps)} of {len(gaps)} tables")
    shares = [
        above for method, _, _, above in found if "listing" not in method
    ]  # a discrete null undershoots
    error = float(stats.t.isf(CHANCE, len(shares) - 1) * stats.sem(shares))
    study.claim(
        "Shuffles pass the floor 5% of the time",
        abs(np.mean(shares) - 0.05) <= error,
        f"{np.mean(shares):.3f} ± {error:.3f}",
    )

    with study.figure() as (axes,):
        for word, marker in (("listing", "o"), ("χ²", "s"), ("drawn", "^")):
            points = [(beyond / shuffles, p) for method, p, beyond, _ in found if word in method and beyond]
            axes.loglog(*np.reshape(points, (-1, 2)).T, marker, label=word)
        axes.axline((0.1, 0.1), (1, 1), color="0.6", linewidth=0.8)
        axes.set(xlabel="p-value from shuffled rows", ylabel="emmy's p-value against chance")
        axes.legend(title="null")


if __name__ == "__main__":
    main(run)
