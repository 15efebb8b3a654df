"""Three ways to hand out tasks, whose queues have a closed form that `emmy.compare` must recover."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

import emmy
from phase0._study import CHANCE, COLOURS, Study, main

TASK_S = 4.0
TASK_SHAPE = 4  # of the gamma distribution; the closed form holds for any
DECISION_S = 0.12
PICK_S = 1.0  # what a worker takes to find a task for itself
TEAMS = (12, 60, 180)
WEIGHTS = {"success": 0.5, "latency": 0.5}
WARM_UP = 8  # tasks for each worker before the one that is logged, by when the queue has settled


@dataclass(frozen=True)
class Allocation:
    coordinators: int
    """Each has its own queue and an equal share of the workers. With none, workers pick for themselves."""
    duplicated: float
    """The share of tasks that turn out to have been done by someone else, and so fail."""

    def latency(self, workers: int) -> float:
        """The mean time from asking for a task to finishing it.

        This is the machine-repair queue M/M/1//N. The coordinator is idle for a share of the time given by
        Erlang's loss formula, and otherwise hands out 1 / DECISION_S tasks a second. Then Little's law.
        """
        if not self.coordinators:
            return PICK_S + TASK_S
        own, load = workers // self.coordinators, stats.poisson(TASK_S / DECISION_S)
        return float(own * DECISION_S / (1 - load.pmf(own) / load.cdf(own)))

    def waits(self, workers: int, copies: int, rng: np.random.Generator) -> Any:
        """The wait in the queue of one task, in each of many independent copies of the team."""
        own, each = workers // self.coordinators, np.arange(copies)
        asks, free = rng.uniform(0, TASK_S, (copies, own)), np.zeros(copies)
        for _ in range(WARM_UP * own):
            first = asks.argmin(axis=1)
            free = np.maximum(free, asks[each, first]) + rng.exponential(DECISION_S, copies)
            asks[each, first] = free + lengths(copies, rng)
        return np.maximum(free - asks.min(axis=1), 0)

    def log(self, workers: int, tasks: Any, rng: np.random.Generator) -> dict[str, Any]:
        """A transition log with a run for each task: it is asked for, allocated, and done."""
        count = len(tasks)
        waits = self.waits(workers, count, rng) if self.coordinators else 0
        choosing = rng.exponential(DECISION_S if self.coordinators else PICK_S, count)
        asked = 600.0 * np.arange(count)  # each arm runs each task at the same hour
        done = rng.random(count) >= self.duplicated
        return {
            "run_id": np.tile(np.arange(count), 3),
            "task": np.tile(np.arange(count), 3),
            "seq": np.repeat([0, 1, 2], count),
            "node": np.repeat(["request", "coordinator" if self.coordinators else "picker", "worker"], count),
            "elapsed_s": np.concatenate([np.zeros(count), choosing, tasks]),
            "ts": np.concatenate([asked, asked + waits + choosing, asked + waits + choosing + tasks]),
            "success": [None] * 2 * count + done.tolist(),
        }


ARMS = {"centralised": Allocation(1, 0.0), "hybrid": Allocation(3, 0.1), "decentralised": Allocation(0, 0.2)}


def lengths(count: int, rng: np.random.Generator) -> Any:
    return rng.gamma(TASK_SHAPE, TASK_S / TASK_SHAPE, count)


def true_scores(workers: int) -> dict[str, float]:
    fastest = min(arm.latency(workers) for arm in ARMS.values())
    return {
        name: WEIGHTS["success"] * (1 - arm.duplicated) + WEIGHTS["latency"] * fastest / arm.latency(workers)
        for name, arm in ARMS.items()
    }


def compared(cell: tuple[int, int], rng: np.random.Generator) -> tuple[dict[str, Any], dict[str, Any]]:
    """As a user would see it; and with intervals so wide that the truth must lie in them."""
    workers, count = cell
    tasks = lengths(count, rng)
    logs = {name: emmy.read(arm.log(workers, tasks, rng)) for name, arm in ARMS.items()}
    usual, wide = (emmy.compare(logs, weights=WEIGHTS, alpha=alpha).to_dict() for alpha in (0.05, CHANCE))
    return usual, wide


def claim_inside(study: Study, statement: str, truth: float, found: dict[str, Any]) -> None:
    low, high = found["interval"]
    study.claim(statement, low <= truth <= high, f"{found['value']:.2f} for a true {truth:.2f}")


def check(study: Study, workers: int, usual: dict[str, Any], wide: dict[str, Any]) -> None:
    scores = true_scores(workers)
    best = max(scores, key=scores.__getitem__)
    study.claim(f"With {workers} workers, {best} wins", usual["winner"] == best, usual["reason"])
    for found in wide["arms"]:
        arm, where = ARMS[found["name"]], f"With {workers} workers, {found['name']}"
        claim_inside(
            study, f"{where} has the queue's latency", arm.latency(workers), found["measures"]["latency"]
        )
        if arm.coordinators:
            claim_inside(
                study, f"{where} saturates at task / decision", TASK_S / DECISION_S, found["saturation"]
            )


def draw(study: Study, results: dict[int, dict[str, Any]]) -> None:
    sizes = np.arange(3, max(TEAMS) + 21, 3)
    with study.figure(2) as (left, right):
        for place, ((name, arm), colour) in enumerate(zip(ARMS.items(), COLOURS, strict=False)):
            found = [result["arms"][place] for result in results.values()]
            left.plot(sizes, [arm.latency(size) for size in sizes], color=colour, label=name)
            left.plot(TEAMS, [one["measures"]["latency"]["value"] for one in found], "o", color=colour)
            right.plot(sizes, [true_scores(size)[name] for size in sizes], color=colour)
            right.plot(TEAMS, [one["score"] for one in found], "o", color=colour)
            if arm.coordinators:
                left.axvline(arm.coordinators * found[0]["saturation"]["value"], color=colour, linestyle=":")
        left.set(xlabel="workers", ylabel="mean latency (s)", title="Dotted: saturation, read from the log")
        right.set(xlabel="workers", ylabel="weighted score", title="Lines: closed form. Dots: emmy.compare")
        left.legend(frameon=True)


def run(study: Study) -> None:
    # The closest race, with 12 workers, is won by 0.04, and 1,500 tasks give that to ± 0.004.
    count = 1_500 if study.quick else 10_000
    results = dict(zip(TEAMS, study.map(compared, [(workers, count) for workers in TEAMS]), strict=True))
    rows = [
        [
            f"{workers}, {found['name']}",
            ARMS[found["name"]].latency(workers),
            "{:.2f} ({:.2f} to {:.2f})".format(latency["value"], *latency["interval"]),
            true_scores(workers)[found["name"]],
            found["score"],
            found["saturation"]["workers"],
        ]
        for workers, (usual, _) in results.items()
        for found in usual["arms"]
        for latency in [found["measures"]["latency"]]
    ]
    columns = ["workers, arm", "true latency", "latency", "true score", "score", "saturates at"]
    study.table(f"{count:,} tasks, each run in every arm.", columns, rows)
    for workers, (usual, wide) in results.items():
        check(study, workers, usual, wide)
    draw(study, {workers: usual for workers, (usual, _) in results.items()})


if __name__ == "__main__":
    main(run, out="out/demo")
