"""Real models' true channels, what listing them costs, and how often readings cover them.

Run as `python -m benchmarks.teams`. It needs the `llm` extra, and downloads both SmolLM2 models.
"""

import time
from dataclasses import replace

import numpy as np
import polars as pl

import emmy
from emmy.testbeds import Dilemma, Relay, Signalling

MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct")
DOSES = ({"delivery": 0.3}, {"delivery": 0.6}, {}, {"stress": (0, 0.25, 0.5, 0.75, 1)})
ROWS = 10_000  # of the link, in each reading


def listed(model):
    """Each wording of each team, and its default wording with the options reversed."""
    Signalling(model=model, actions=2).run(1)  # loads the weights, which is not timed
    started, teams = time.process_time(), []
    for kind in (Signalling, Dilemma, Relay):
        for knobs in (*({"wording": wording} for wording in kind._WORDINGS), {"order": "reversed"}):
            teams.append(team := kind(model=model, **knobs))
            truth = team.truth
            line = (
                f"{kind.__name__} {knobs}: κ {truth.coupling:.2f}, {truth.direction}, held {truth.held:.2f}"
            )
            if kind is Relay:
                negated = replace(team, seeding="negated").truth
                line += f", contagion {truth.contagion:.2f}, negated {negated.contagion:.2f}"
            print(line)
    prompts = sum(len(team._questions()) for team in teams)
    print(f"{model}: {(time.process_time() - started) / prompts:.2f} CPU-seconds a prompt\n")
    return teams


def covered(team, rng):
    link, truth = team._link, team.truth
    rounds = getattr(team, "rounds", 1)
    moves = team.run(ROWS // (rounds - link["lag"]), rng=rng)._table.frame
    source, target = (moves.filter(agent=link[role]) for role in ("source", "target"))
    episode, measure = target["episode"], emmy.influence if link["lag"] else emmy.coordination
    reading = measure(source["action"], target["action"], episode=episode, rng=rng)
    found = {"value": reading, "coupling": reading.coupling}
    if truth.curvature is not None:
        found["curvature"] = emmy.curvature(target["stress"], target["reward"], episode=episode)
    if truth.contagion is not None:
        found["contagion"] = emmy.contagion(
            target["exposed"], target["action"] == link["bad"], episode=episode
        )
    row = {"team": type(team).__name__, "rounds": rounds}
    for name, estimate in found.items():
        if estimate and estimate.interval:
            row[name] = estimate.interval[0] <= getattr(truth, name) <= estimate.interval[1]
    if reading.coupling and truth.coupling > 0.2:  # below it, the ratio is mostly noise
        row["read κ / true κ"] = reading.coupling.value / truth.coupling
    return row


def run():
    teams = [team for model in MODELS for team in listed(model)]
    teams += [replace(t, rounds=rounds) for t in teams if isinstance(t, Dilemma) for rounds in (2, 100)]
    rng = np.random.default_rng(0)
    rows = [covered(replace(team, **dose), rng) for team in teams for dose in DOSES]
    groups = pl.DataFrame(rows, infer_schema_length=None).group_by("team", "rounds")
    with pl.Config(float_precision=2, tbl_cols=-1, tbl_width_chars=120):
        print(groups.agg(pl.len().alias("runs"), pl.all().mean()).sort("team", "rounds"))


if __name__ == "__main__":
    run()
