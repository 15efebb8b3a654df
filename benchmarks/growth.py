"""What ten times the rows costs."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import emmy
from benchmarks._timing import Work, against, linked, peak_bytes, seconds, table

SIZES = (10_000, 100_000, 1_000_000, 10_000_000)
FIGURE = Path("out/growth.png")


def _works(n: int) -> dict[str, Work]:
    source, target = linked(4, n)
    words = np.array(["north", "east", "south", "west"], object)
    named = words[source].tolist(), words[target].tolist()
    short = np.arange(n) // 10
    distinct = np.random.default_rng(0).integers(n // 10, size=(2, n)) * 10**9
    works: dict[str, Work] = {}
    for name, metric in (
        ("transfer_entropy", emmy.transfer_entropy),
        ("influence", partial(emmy.influence, rng=0)),
    ):
        works[f"{name}, integers"] = partial(metric, source, target)
        works[f"{name}, strings"] = partial(metric, *named)
        works[f"{name}, episodes of 10"] = partial(metric, source, target, episode=short)
        if name == "transfer_entropy" or n <= 1_000_000:
            works[f"{name}, rows / 10 labels"] = partial(metric, *distinct)
    return works


def run() -> None:
    found: dict[str, list[tuple[float, int]]] = {}
    for n in SIZES:
        for name, work in _works(n).items():
            found.setdefault(name, []).append(
                (seconds(work, rounds=1 if n >= 1_000_000 else 3)[0], peak_bytes(work))
            )
    rows = []
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    panels = figure.subplots(1, 2)
    for name, costs in found.items():
        time, memory = np.array(costs[1:]).T / np.array(costs[:-1]).T
        steps = [", ".join(f"{ratio:.1f}" for ratio in ratios) for ratios in (time, memory)]
        rows.append([name, *steps, against(max(*time, *memory), 12, most=True)])
        for axes, values in zip(panels, np.array(costs).T / [[1], [2**20]], strict=True):
            axes.loglog(
                SIZES[: len(values)], values, "o-" if "influence" in name else "s--", markersize=3, label=name
            )
    for axes, label in zip(panels, ("seconds", "peak memory (MiB)"), strict=True):
        axes.set(xlabel="rows", ylabel=label)
        axes.grid(color="0.9")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, fontsize=8, frameon=False
    )
    FIGURE.parent.mkdir(exist_ok=True)
    figure.savefig(FIGURE, dpi=110)
    table("Growth at each tenfold step from 10,000 rows", ["work", "time", "memory", "target"], rows)
    print(f"\nThe plot is {FIGURE}.")
