"""The sweeps of demo/sweeps on both SmolLM2 models, judged against the models' exact probabilities.

It needs the `llm` extra. Finished cells are kept in the output folder, so a second run resumes.
"""

from pathlib import Path
from typing import Any

import numpy as np

import emmy
from phase0._study import Study, main

SWEEPS = ("signalling", "stress", "dilemma", "relay", "controls")
READINGS = ("coordination", "influence", "curvature", "contagion")
STRONG = 0.5


def coverage(study: Study, name: str, card: dict[str, Any]) -> None:
    for metric in card["metrics"]:
        for view in ("raw", "coupling"):
            if metric["name"] in READINGS and (found := (metric[view] or {}).get("coverage")):
                covered, cells = found["covered"], found["cells"]
                statement = f"{name}: intervals of {metric['name']} ({view}) hold the truth in 90% of cells"
                study.claim(
                    statement, covered >= 0.9 * cells, f"{covered:,} of {cells:,}, {covered / cells:.1%}"
                )


def recovery(study: Study, name: str, card: dict[str, Any]) -> None:
    couplings = {setup["name"]: setup["truth"]["coupling"] for setup in card["setups"]}
    rows = []
    for strong in (True, False):
        found = [
            e
            for e in card["metrics"][0]["own_curve"]["recoveries"]
            if (couplings[e["setup"]] >= STRONG) == strong
        ]
        near = np.array([e["value"] is not None and abs(e["value"] - e["dose"]) <= 0.05 for e in found], bool)
        told = np.array([e["verdict"] == "recovered" for e in found], bool)
        rows.append(
            [
                f"{'at least' if strong else 'under'} {STRONG}",
                len(found),
                near.sum(),
                told.sum(),
                (told & ~near).sum(),
            ]
        )
        if strong:
            study.claim(
                f"{name}: 95% of held-out doses are read within 0.05",
                near.mean() >= 0.95,
                f"{near.sum()} of {len(near)}",
            )
    study.table("Held-out doses", ["true κ", "doses", "within 0.05", "recovered", "recovered wrongly"], rows)


def run(study: Study) -> None:
    for name in SWEEPS:
        card = emmy.sweep(
            Path(__file__).parent / "sweeps" / f"{name}.toml", folder=study.out / name, jobs=study.jobs
        )
        print(f"\n{card}\n")
        for ending in ("html", "json"):
            card.save(study.out / f"{name}.{ending}")
        coverage(study, name, card.to_dict())
        if name in ("signalling", "relay"):  # those with 20,000 episodes a dose
            recovery(study, name, card.to_dict())
        if name == "controls":
            table = card.to_frame().select("setup", "value", "low", "high", "truth")
            study.table("Contagion of an order, and of its controls", table.columns, table.rows())


if __name__ == "__main__":
    main(run, out="out/models")
