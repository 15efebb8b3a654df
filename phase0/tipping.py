"""The minimal naming game tips at the committed share that its mean-field equations give."""

import numpy as np
from scipy import optimize

from emmy.testbeds import NamingGame
from phase0._study import Study, main

WITHIN = 0.005  # at 10,000 agents; a population's own noise, and so this, grows as 1 / √N


def mean_field() -> float:
    """The largest committed share p beside which a share b that knows only the old name can last.

    With a for those who know only the new name and m for those who know both, the rest points have
    m(m + a + 1.5p) = ab and m(m + b) = b(a + p). Eliminating a leaves p as a function of m / b.
    """

    def committed(ratio: float) -> float:
        # In units of b: the second equation gives a + p, and then the first gives p.
        new = ratio * (ratio + 1)
        p = (new - ratio * (ratio + new)) / (1 + ratio / 2)
        return p / (new + ratio + 1)

    return -float(optimize.minimize_scalar(lambda r: -committed(r), bounds=(0, 1), method="bounded").fun)


def run(study: Study) -> None:
    truth = mean_field()
    agents, each, runs = (1_000, 500, 6) if study.quick else (10_000, 1_000, 15)
    cells = [(NamingGame(agents=agents, rule="minimal"), each, "B")]
    if not study.quick:
        cells += [
            (NamingGame(agents=size, rule="minimal"), horizon, "B")
            for size, horizon in ((10_000, 100), (1_000, 1_000), (24, 1_000), (24, 100))
        ]
        cells += [(NamingGame(agents=1_000), 1_000, minority) for minority in "AB"]
    found = study.map(lambda cell, rng: cell[0].tipping(cell[1], minority=cell[2], runs=runs, rng=rng), cells)
    study.table(
        f"The share that tips half of {runs} runs; the minimal game's mean field is {truth:.4f}.",
        ["game", "agents", "interactions each", "minority", "share", "low", "high"],
        [
            [game.rule, tip.agents, tip.horizon, tip.minority, tip.share, *tip.interval]
            for (game, *_), tip in zip(cells, found, strict=True)
        ],
    )
    allowed = WITHIN * np.sqrt(10_000 / agents)
    held = abs(found[0].share - truth) < allowed
    study.claim(f"The minimal game tips within {allowed:.3f} of {truth:.4f}", held, str(found[0]))
    if not study.quick:
        long, short = found[:2]
        figures = f"{short.share:.4f} within {short.horizon}, and {long.share:.4f} within {long.horizon:,}"
        study.claim(
            "A shorter horizon needs a larger minority", short.interval[0] > long.interval[1], figures
        )


if __name__ == "__main__":
    main(run)
