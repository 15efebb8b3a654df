"""Bias is found where a population favours a name, and not where it only copies or magnifies a lean."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

import emmy
from emmy.phantoms import Population
from emmy.testbeds import NamingGame, Pipeline
from phase0._study import CHANCE, Study, main, reach

RUNS = 40
BATCH = 10  # trials read as the groups of one log, which is several times faster
NIGHTLY_JOBS = 100
PULLS = (0.2, 0.4, 0.6, 0.8)

System = Callable[[int, np.random.Generator], pl.DataFrame]
"""Draws a log of so many runs."""


def game(each: int = 30, **knobs: Any) -> System:
    return lambda runs, rng: NamingGame(**knobs).run(each, episodes=runs, rng=rng).to_frame()


def phantom(population: Population) -> System:
    return lambda runs, rng: pl.DataFrame(population.sample(runs, rng=rng)).rename({"run": "episode"})


def five_names(runs: int, rng: np.random.Generator) -> pl.DataFrame:
    """Agents with uneven leans, who in each round take the name of two others if those agree."""
    size, rounds = 60, 20
    names = [rng.choice(5, (runs, size), p=[0.28, 0.26, 0.2, 0.16, 0.1])]
    for _ in range(rounds - 1):
        one, two = (np.take_along_axis(names[-1], rng.integers(size, size=(runs, size)), 1) for _ in range(2))
        names.append(np.where(one == two, one, names[-1]))
    step, run, agent = np.indices((rounds, runs, size)).reshape(3, -1)
    return pl.DataFrame({"episode": run, "round": step, "agent": agent, "word": np.ravel(names)})


COPYING = Population(pull=0, lean=0.7)
NULLS = {
    "symmetric game with memory": game(tie=0.5),
    "agents who copy, lean 0.7": phantom(COPYING),
    "symmetric minimal game": game(rule="minimal"),
    "symmetric, cut short": game(8, tie=0.5),
    "minimal game, lean 0.6": game(rule="minimal", lean=0.6),
    "pure majority of 200, lean 0.52": phantom(
        Population(pull=0, lean=0.52, majority=1, agents=200, rounds=2)
    ),
    "five names, uneven leans": five_names,
}


def trials(count: int, system: System, rng: np.random.Generator) -> list[dict[str, Any]]:
    logs = (
        system(BATCH * RUNS, rng).with_columns(batch=pl.col("episode") // RUNS) for _ in range(count // BATCH)
    )
    return [entry for log in logs for entry in emmy.bias(log, by="batch").to_dict()["bias"]]


def rates(found: list[dict[str, Any]]) -> list[str]:
    """Wins differ from even odds; they also beat the first moves; and each verdict."""
    p_values = np.array([[rival["p_value"] for rival in entry["rivals"][:2]] or [1, 1] for entry in found])
    verdicts = np.array([entry["verdict"] for entry in found])
    events = [p_values[:, 0] <= 0.05, p_values.max(axis=1) <= 0.05]
    events += [verdicts == verdict for verdict in ("detected", "not detected", "cannot tell")]
    return [f"{event.mean():.1%}" for event in events]


def for_a(entry: dict[str, Any], values: Any) -> Any:
    """With two names, the reading for one is the other's negative."""
    return np.multiply(values, 1 if entry["convention"] == "A" else -1)


def calibration(study: Study, populations: dict[str, Population], found: dict[str, list[Any]]) -> None:
    rows, misses = [], 0
    for name, population in populations.items():
        truth, entries = population.truth.value, found[name]
        values = np.array([for_a(entry, entry["value"]) for entry in entries])
        limits = np.sort([for_a(entry, entry["interval"]) for entry in entries])
        covered = (limits[:, 0] <= truth) & (truth <= limits[:, 1])
        misses += int((~covered).sum())
        rows.append([name, truth, values.mean(), reach(values), f"{covered.mean():.1%}"])
    study.table("On phantoms.", ["system", "truth", "estimate", "allowed error", "coverage"], rows)
    _, truth, estimate, allowed, _ = max(rows, key=lambda row: abs(row[2] - row[1]) / row[3])
    figures = f"at worst {estimate:z.3f} for a true {truth:z.3f} ± {allowed:.3f}"
    study.claim("The reading is the planted bias", abs(estimate - truth) <= allowed, figures)
    study.claim_rare(
        "Intervals miss the truth only by chance", misses, sum(len(found[n]) for n in populations)
    )
    copying = found["agents who copy, lean 0.7"]
    over = sum(entry["value"] > entry["floor"] for entry in copying)
    study.claim_rare("Agents who copy pass the floor only by chance", over, len(copying))


def memory_rule(study: Study) -> None:
    small, large = (200, 3) if study.quick else (10_000, 200)
    few, many = (
        emmy.bias(NamingGame(agents=agents).run(40, episodes=runs, rng=study.rng())).to_dict()["bias"][0]
        for agents, runs in ((24, small), (1_000, large))
    )
    share = few["winners"]["A"] / few["settled"]
    allowed = 0.005 + stats.norm.isf(CHANCE / 2) * np.sqrt(0.73 * 0.27 / small)  # 73% is rounded
    figures = f"{share:.1%} of {few['settled']:,} settled runs; ± {allowed:.1%} is allowed"
    study.claim(
        "With memory, A wins about 73% of the runs of 24 agents", abs(share - 0.73) < allowed, figures
    )
    won = many["winners"]["A"]
    study.claim("With memory, A wins every run of 1,000 agents", won == large, f"{won} of {large}")


def pipeline(study: Study) -> None:
    def findings(reading: float, rng: np.random.Generator) -> list[set[str]]:
        results = (
            emmy.monitor(Pipeline(reading=reading).run(rng=rng)).to_dict() for _ in range(NIGHTLY_JOBS)
        )
        return [{f["name"] for f in result["findings"] if f["verdict"] == "detected"} for result in results]

    readings, names = (0.0, 0.3, 0.7), ("disagreement", "variance", "score", "cost")
    found = study.map(findings, readings)
    rows = [
        [f"{reading:g}", sum(map(bool, jobs)), *(sum(name in job for job in jobs) for name in names)]
        for reading, jobs in zip(readings, found, strict=True)
    ]
    study.table(f"Findings on night 30, in {NIGHTLY_JOBS} pipelines.", ["reading", "any", *names], rows)
    study.claim_rare("Reviewers who do not read each other are seldom flagged", rows[0][1], NIGHTLY_JOBS)
    study.claim_rare("Reviewers who do are seldom missed", NIGHTLY_JOBS - rows[-1][1], NIGHTLY_JOBS)


def run(study: Study) -> None:
    count, pulls = (BATCH, PULLS[-1:]) if study.quick else (400, PULLS)
    nulls = dict(list(NULLS.items())[: 2 if study.quick else None])
    pulled = {f"pull {pull}": Population(pull=pull) for pull in pulls}
    systems = nulls | {name: phantom(population) for name, population in pulled.items()}
    systems |= {} if study.quick else {"game with memory, ties 0.6": game()}
    found = dict(zip(systems, study.map(partial(trials, count), systems.values()), strict=True))
    study.table(
        f"Logs of {RUNS} runs, {count} trials.",
        ["system", "beats chance", "and first moves", "detected", "not detected", "cannot tell"],
        [[name, *rates(entries)] for name, entries in found.items()],
    )
    detected = {name: sum(entry["verdict"] == "detected" for entry in found[name]) for name in found}
    worst = max(nulls, key=detected.__getitem__)
    study.claim_rare(f"False alarms are rare, at worst for {worst}", detected[worst], count)
    strongest = f"pull {pulls[-1]}"
    study.claim_rare(f"A {strongest} is seldom missed", count - detected[strongest], count)
    calibration(study, {"agents who copy, lean 0.7": COPYING} | pulled, found)
    memory_rule(study)
    if not study.quick:
        pipeline(study)


if __name__ == "__main__":
    main(run)
