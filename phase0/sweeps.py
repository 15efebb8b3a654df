"""The validity card on phantoms, its error rate at the margin, and measured curves on unseen doses."""

import numpy as np

import emmy
from emmy.phantoms import Coupling
from phase0._study import Study, main

MARGIN = 0.05
ROWS = 20_000
DOSES = np.linspace(0, 1, 6)
STRENGTHS = (0.2, 0.5, 1.0)  # the coupling at the full dose


def settings(setups: dict[str, list[float]], rng: np.random.Generator, **more: object) -> dict[str, object]:
    usual = {"testbed": "coupling", "metrics": ["coordination"], "margin": MARGIN, "repeats": 2}
    return usual | {"episodes": ROWS, "setups": setups, "seed": int(rng.integers(2**31))} | more


def verdicts(config: dict[str, object]) -> tuple[str, str]:
    (metric,) = emmy.sweep(config, jobs=1).to_dict()["metrics"]
    return metric["raw"]["verdict"], metric["coupling"]["verdict"]


def at_margin(low: float, rng: np.random.Generator) -> str:
    return verdicts(settings({"coupling": [low, low + MARGIN]}, rng, fixed={"actions": 2}))[1]


def recover(strength: float, rng: np.random.Generator) -> list[tuple[float, bool, bool]]:
    """For unseen doses: the error, whether the interval held the dose, and whether it was told."""

    def reading(dose: float) -> emmy.Reading:
        return emmy.coordination(**Coupling(strength * dose, actions=2).sample(ROWS, rng=rng), rng=rng)

    curve = emmy.dose_response(DOSES, [reading(dose) for dose in DOSES])
    found = [(dose, curve.invert(reading(dose))) for dose in rng.random(5)]
    return [
        (abs(f.value - dose), f.interval[0] <= dose <= f.interval[1], f.verdict == "recovered")
        if f.interval
        else (np.inf, False, False)
        for dose, f in found
    ]


def run(study: Study) -> None:
    count = 2 if study.quick else 100
    found = verdicts(settings({"actions": [2, 4, 8]}, study.rng(), fixed={"coupling": 0.6}))
    study.claim(
        "Raw bits do not travel, and the coupling does", found == ("not invariant", "invariant"), str(found)
    )

    edge = study.map(at_margin, [0.0, 0.3, 0.6] * count)
    for verdict in ("invariant", "not invariant"):
        study.claim_rare(f'At a true gap of the margin, "{verdict}" is rare', edge.count(verdict), len(edge))

    sized = settings({"actions": [2, 3]}, study.rng(), fixed={"coupling": 0.1})
    sized["episodes"] = needed = emmy.sweep(sized, dry_run=True).to_dict()["episodes_needed"]
    said = study.map(lambda seed, _: verdicts(sized | {"seed": seed})[1], range(count))
    study.claim_rare(
        f"The dry run's {needed:,} episodes seldom fall short", count - said.count("invariant"), count, 0.2
    )

    rows = []
    for strength in STRENGTHS:
        errors, covered, told = np.concatenate(study.map(recover, [strength] * count)).T
        rows.append(
            [f"{strength:g}", *(f"{share.mean():.1%}" for share in (errors <= MARGIN, covered, told))]
        )
        study.claim_rare(
            f"At κ = {strength:g}, intervals miss the dose rarely", int((1 - covered).sum()), len(told)
        )
        wrong = int(((errors > MARGIN) & (told > 0)).sum())
        study.claim_rare(
            f'At κ = {strength:g}, a "recovered" dose is rarely off by {MARGIN}', wrong, len(told)
        )
        if strength >= 0.5:
            study.claim_rare(
                f"At κ = {strength:g}, doses are read within {MARGIN}",
                int((errors > MARGIN).sum()),
                len(told),
            )
    study.table(
        f"{len(told):,} unseen doses each, through curves fitted to {len(DOSES)} doses of {ROWS:,} rows.",
        ["κ at the full dose", f"within {MARGIN}", "interval holds it", "recovered"],
        rows,
    )


if __name__ == "__main__":
    main(run)
