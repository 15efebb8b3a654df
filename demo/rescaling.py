"""Rescaling the rewards of two Q-learners moves their rewards and leaves their behaviour the same."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import emmy
from emmy.testbeds import QLearners
from phase0._study import COLOURS, Study, main

ROUNDS = 50_000
DILEMMA = np.array([5, 3, 1, 0])
DEADLOCK = np.array([5, 1, 3, 0])  # the same four numbers, but defecting together beats cooperating
EXACT_SCALES = (1, 0.25, 4, 1024)
CONTROL = "deadlock"
CONTROL_SEEDS = 20  # its runs hardly differ

# The largest spread between set-ups that still counts as the same, in each quantity's own unit.
BEHAVIOUR = {"coordination": 0.15, "autocorrelation": 0.15}
REWARDS = {"mean reward": 0.5, "reward sd": 0.5}
MARGINS = BEHAVIOUR | REWARDS
UNITS = {"coordination": "bits", "autocorrelation": "lag 1", "mean reward": "points per round"}


@dataclass(frozen=True)
class Run:
    """One pair of learners, trained and then measured."""

    defects: Any
    """[round, agent]."""
    coordination: emmy.Reading
    values: dict[str, float]


def play(payoffs: Any, rng: int | np.random.Generator) -> Run:
    learners = QLearners(payoffs=payoffs)
    log = learners.run(ROUNDS, rng=rng)
    defects = (log.to_frame()["action"] == "defect").to_numpy().reshape(ROUNDS, 2)
    rewards = learners.rewards(log)
    reading = emmy.coordination(*defects.T, rng=rng)
    values = {
        "coordination": reading.value,
        "autocorrelation": np.mean([np.corrcoef(own[:-1], own[1:])[0, 1] for own in defects.T]),
        "mean reward": rewards.mean(),
        "reward sd": rewards.std(),
    }
    return Run(defects, reading, values)


def mean(runs: list[Run], quantity: str) -> float:
    return float(np.mean([run.values[quantity] for run in runs]))


def tabulate(study: Study, title: str, set_ups: dict[str, list[Run]]) -> None:
    rows = [
        [name, 1 - np.mean([run.defects for run in runs]), *(mean(runs, quantity) for quantity in MARGINS)]
        for name, runs in set_ups.items()
    ]
    study.table(title, ["payoffs", "cooperation", *MARGINS], rows)


def shared_seed(study: Study) -> None:
    runs = [play(DILEMMA * scale, study.seed) for scale in EXACT_SCALES]
    set_ups = {f"× {scale:g}": [run] for scale, run in zip(EXACT_SCALES, runs, strict=True)}
    tabulate(study, f"One seed, shared by every scale; {ROUNDS:,} rounds.", set_ups)
    first = runs[0]
    differing = sum(int((run.defects != first.defects).sum()) for run in runs[1:])
    figures = f"{differing:,} of {first.defects.size * len(runs[1:]):,} differ"
    study.claim("With a shared seed, the actions are identical", differing == 0, figures)
    for quantity in MARGINS:
        ratios = tuple(run.values[quantity] / first.values[quantity] for run in runs)
        how, expected = ("follows the scale", EXACT_SCALES) if quantity in REWARDS else ("stays", (1,) * 4)
        figures = "ratios " + ", ".join(f"{ratio:g}" for ratio in ratios)
        study.claim(f"With a shared seed, {quantity} {how} exactly", ratios == expected, figures)


def compare(set_ups: dict[str, list[Run]], quantity: str) -> Any:
    """`emmy.invariance`, on the bits that the agents share, not on the coupling left beyond the rivals."""
    readings = {
        name: [run.coordination if quantity == "coordination" else run.values[quantity] for run in runs]
        for name, runs in set_ups.items()
    }
    return emmy.invariance(readings, margin=MARGINS[quantity], on="value")


def independent_seeds(study: Study) -> None:
    # One pair's autocorrelation scatters by 0.16, so fewer seeds would too often give "cannot tell".
    scales, seeds = ((1, 10), 80) if study.quick else ((1, 0.1, 3, 10), 100)
    scaled = {f"× {scale:g}": study.map(play, [DILEMMA * scale] * seeds) for scale in scales}
    original, control = scaled["× 1"], study.map(play, [DEADLOCK] * CONTROL_SEEDS)
    set_ups = scaled | {CONTROL: control}
    title = f"Means over independent seeds, {seeds} for each scale and {CONTROL_SEEDS} for the control"
    tabulate(study, f"{title}; {ROUNDS:,} rounds.", set_ups)

    floors = {
        "coordination": float(np.mean([run.coordination.floor for run in original])),
        "autocorrelation": 1.96 / np.sqrt(ROUNDS),
    }
    for quantity, margin in BEHAVIOUR.items():
        least, floor = min(mean(runs, quantity) for runs in scaled.values()), floors[quantity]
        study.claim(
            f"At every scale, {quantity} is over 10 floors and over twice the margin",
            least > max(10 * floor, 2 * margin),
            f"lowest mean {least:.3f}, floor {floor:.2g}, margin {margin}",
        )
    expectations = [
        ("Under rescaling", scaled, BEHAVIOUR, "invariant"),
        ("Under rescaling", scaled, REWARDS, "not invariant"),
        ("In another game", {"× 1": original, CONTROL: control}, BEHAVIOUR, "not invariant"),
    ]
    for change, compared, quantities, verdict in expectations:
        for quantity in quantities:
            result = compare(compared, quantity)
            study.claim(f'{change}, {quantity} is "{verdict}"', result.verdict == verdict, result.reason)
    draw(study, set_ups)


def draw(study: Study, set_ups: dict[str, list[Run]]) -> None:
    with study.figure(len(UNITS)) as panels:
        for axes, (quantity, unit) in zip(panels, UNITS.items(), strict=True):
            for i, (name, runs) in enumerate(set_ups.items()):
                values = [run.values[quantity] for run in runs]
                places = i + np.linspace(-0.2, 0.2, len(runs))
                axes.plot(places, values, ".", color=COLOURS[name == CONTROL], alpha=0.5)
                axes.hlines(np.mean(values), i - 0.3, i + 0.3, color="black")
            axes.set_xticks(range(len(set_ups)), list(set_ups))
            axes.set(xlabel="payoffs", ylabel=f"{quantity} ({unit})", title="Dots: seeds. Bars: means")
        panels[-1].set_yscale("log")


def run(study: Study) -> None:
    shared_seed(study)
    independent_seeds(study)


if __name__ == "__main__":
    main(run, out="out/demo")
