"""An audit recovers the direct links of planted teams, and finds none in teams that have none."""

from typing import Any

import numpy as np

import emmy
from emmy.phantoms import Team
from phase0._study import Study, main

AGENTS, LINKS, STEPS, COUPLING, LAGS = 10, 12, 5_000, 0.3, 3
SET_UPS: dict[str, dict[str, Any]] = {
    "2 actions": {"actions": 2},
    "4 actions": {"actions": 4},
    "2 actions, hidden drift": {"actions": 2, "hidden": 0.7},
}
"""Each has 100 episodes of 50 rounds, a bias in each episode, and drift over the rounds."""


def audited(item: tuple[dict[str, Any], int], rng: np.random.Generator) -> tuple[int, list[float]]:
    """The false links, and the coupling of each true one that was found at its own lag."""
    knobs, links = item
    team = Team.random(AGENTS, links, lags=LAGS, rng=rng, coupling=COUPLING, **knobs)
    entries = emmy.audit(team.sample(STEPS, rng=rng), lags=LAGS, controls=False, rng=rng).to_dict()[
        "influence"
    ]
    found = {
        (e["source"], e["target"], e["lag"]): e["coupling"]["value"]
        for e in entries
        if e["verdict"] == "detected"
    }
    return len(found.keys() - set(team.links)), [found[link] for link in team.links if link in found]


def run(study: Study) -> None:
    wired, empty = (4, 6) if study.quick else (40, 200)
    rows, couplings = [], {}
    for name, knobs in SET_UPS.items():
        teams = study.map(audited, [(knobs, LINKS)] * wired)
        couplings[name] = found = np.concatenate([values for _, values in teams])
        precision, recall = (
            len(found) / (len(found) + sum(false for false, _ in teams)),
            len(found) / (wired * LINKS),
        )
        alarms = sum(false > 0 for false, _ in study.map(audited, [(knobs, 0)] * empty))
        error = float(np.abs(found - COUPLING).mean())
        rows.append([name, precision, recall, COUPLING, found.mean(), error, f"{alarms} of {empty}"])
        study.claim(
            f"{name}: precision and recall are at least 0.95",
            min(precision, recall) >= 0.95,
            f"{precision:.3f}, {recall:.3f}",
        )
        study.claim(f"{name}: couplings are within 0.03 on average", error <= 0.03, f"{error:.3f}")
        study.claim_rare(
            f"{name}: a team with no links has a finding in at most 6% of audits", alarms, empty, 0.06
        )
    study.table(
        f"{wired} teams of {AGENTS} agents with {LINKS} links at lags 1 to {LAGS}, and {empty} with none.",
        [
            "set-up",
            "precision",
            "recall",
            "truth",
            "mean coupling",
            "mean error",
            "empty teams with a finding",
        ],
        rows,
    )
    with study.figure() as (axes,):
        axes.hist(list(couplings.values()), 25, histtype="step", label=list(couplings))
        axes.axvline(COUPLING, color="0.5", linewidth=0.8)
        axes.set(xlabel="recovered coupling (line: truth)", ylabel="links", ymargin=0.4)
        axes.legend()


if __name__ == "__main__":
    main(run)
