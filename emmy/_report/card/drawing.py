"""One metric's readings in every set-up."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from emmy._report import figures
from emmy._report.card.sentences import Part

_DASHES = ("-", "--", ":", "-.")
_MOST_LABELS = 30  # set-ups that an axis has room to name
_LONGEST_LABEL = 40


def metric_figure(card: Part, metric: Part) -> Figure:
    views = ["raw", *["coupling"] * bool(metric["coupling"])]
    count = len(views) + bool(metric["transfer"])
    figure, panels = figures.panels(count, 3, (3.2 if count == 3 else 4.2, 2.9))
    for axes, view in zip(panels, views, strict=False):
        unit = "coupling" if view == "coupling" else metric["unit"] or "value"
        rows: list[list[tuple[Any, Part]]] = [[] for _ in card["setups"]]
        places = {setup["name"]: place for place, setup in enumerate(card["setups"])}
        for entry in metric["readings"]:
            if entry["team"] is None:
                rows[places[entry["setup"]]].append(
                    (entry["dose"], entry if view == "raw" else entry["coupling"])
                )
        if card["config"]["dose"]:
            _against_dose(axes, card, rows, metric[view]["factor"] or metric["raw"]["factor"])
            axes.set(xlabel=figures.literal(card["config"]["dose"]["name"]), ylabel=figures.literal(unit))
        else:
            _side_by_side(axes, card, rows)
            axes.set(xlabel=figures.literal(unit))
        axes.set_title(
            f"{'Raw' if view == 'raw' else 'As a coupling'}: {metric[view]['verdict']}",
            loc="left",
            fontsize=10,
        )
    if metric["transfer"]:
        _transfer(figure, panels[-1], metric["transfer"])
    return figure


def _columns(row: list[tuple[Any, Part]]) -> tuple[Any, ...]:
    """Doses, values, error bars and truths, with NaN for what is not known."""
    table = [(dose, f["value"], *(f["interval"] or (None, None)), f["truth"]) for dose, f in row]
    dose, value, low, high, truth = np.array(table, float).reshape(-1, 5).T
    return dose, value, np.abs([value - low, high - value]), truth


def _against_dose(axes: Any, card: Part, rows: list[list[tuple[Any, Part]]], factor: str | None) -> None:
    """A line for each set-up, coloured by the factor that moves the figure most."""
    factor = factor or next(iter(card["config"]["factors"]))
    levels = [str(setup["levels"][factor]) for setup in card["setups"]]
    distinct, lines = list(dict.fromkeys(levels)), {}
    for level, row in zip(levels, rows, strict=True):
        dash, colour = divmod(distinct.index(level), len(figures.COLOURS))
        dose, value, bars, truth = _columns(row)
        style = {"color": figures.COLOURS[colour], "linewidth": 1}
        lines[level] = axes.errorbar(dose, value, bars, linestyle=_DASHES[dash % len(_DASHES)], **style)[0]
        axes.plot(dose, truth, "o", markersize=3.5, markerfacecolor="none", markeredgewidth=0.6, **style)
    if len(lines) <= len(figures.COLOURS):
        labels, title = [_short(level) for level in lines], _short(factor)
        axes.legend(lines.values(), labels, title=title, frameon=False, fontsize=7, title_fontsize=7)


def _side_by_side(axes: Any, card: Part, rows: list[list[tuple[Any, Part]]]) -> None:
    for place, row in enumerate(rows, 1):
        _, value, bars, truth = _columns(row)
        at = np.full(len(value), place)
        axes.errorbar(value, at, xerr=bars, fmt="o", color=figures.COLOURS[0], markersize=3, capsize=2)
        axes.plot(truth, at, "o", color="0.15", markerfacecolor="none")
    axes.invert_yaxis()
    if len(rows) <= _MOST_LABELS:
        axes.set_yticks(
            range(1, len(rows) + 1), [_short(setup["name"]) for setup in card["setups"]], fontsize=8
        )
    else:
        axes.set_ylabel("set-up")


def _transfer(figure: Figure, axes: Any, transfer: Part) -> None:
    errors = np.array(transfer["errors"], float)
    edge = len(errors) + 0.5
    image = axes.imshow(
        errors, cmap="OrRd", vmin=0, vmax=4 * transfer["tolerance"], extent=(0.5, edge, edge, 0.5)
    )
    figure.colorbar(image, ax=axes, extend="max", label="mean error in the dose")
    axes.set(xlabel="set-up inverted", ylabel="set-up fitted", facecolor="0.75")
    axes.set_title("Transfer", loc="left", fontsize=10)
    axes.grid(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))


def _short(text: str) -> str:
    return figures.literal(text if len(text) <= _LONGEST_LABEL else f"…{text[-_LONGEST_LABEL:]}")
