"""An agent's profile on one page; each axis moves with its own knob alone, and a chord must beat chance."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from demo.profile_axes import FORMULAS, Axis, profile
from demo.profile_chord import Chord, chord
from demo.profile_phantoms import REFERENCE, Agent, Components
from phase0._study import COLOURS, Study, main, reach

SETTINGS = {
    "persistence": (0.2, 0.9),
    "adaptation": (0.1, 0.8),
    "alignment": (-0.5, 1),
    "openness": (0.02, 0.4),
}
WINDOW = 10
UNLINKED = {
    "quiet": Components(busy=0.1),
    "busy": Components(busy=0.6),
    "bursty": Components(busy=0.3, burst=8),
    "under one load": Components(busy=0.3, tide=500),
    "bursty, under one load": Components(busy=0.3, burst=8, tide=500),
}
LINKED = {"chords at 3% of steps": Components(busy=0.15, chords=0.03)}


def page(name: str, axes: dict[str, Axis], struck: Chord | None = None) -> Figure:
    """The profile as one page, to save with `savefig`."""
    rows = {axis: (found, FORMULAS[axis], found.note) for axis, found in axes.items()}
    if struck:
        verdict = "beyond chance" if struck.detected else "within chance"
        note = f"{struck.windows:,} windows; chance {struck.chance:.2f}, floor {struck.floor:.2f}: {verdict}"
        rows["chord"] = (struck, "of windows with every component active, those with all at one step", note)
    figure = Figure(figsize=(7, 0.7 + 1.3 * len(rows)), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.14, w_pad=0.2)
    figure.suptitle(f"Profile of {name}, with 95% intervals", fontweight="bold", parse_math=False)
    for panel, (axis, (found, formula, note)) in zip(figure.subplots(len(rows)), rows.items(), strict=True):
        low, high = found.interval
        panel.hlines(0, low, high, color=COLOURS[0], linewidth=3)
        panel.plot(found.value, 0, "o", color=COLOURS[0], markerfacecolor="white", clip_on=False)
        if isinstance(found, Chord):
            panel.axvspan(0, found.floor, color="0.88")
        panel.set_title(f"{axis}  {found.value:z.2f} ({low:z.2f} to {high:z.2f})", loc="left", fontsize=11)
        panel.set_title(note, loc="right", fontsize=8, parse_math=False)
        panel.set_xlabel(formula, fontsize=8, color="0.35")
        panel.set(xlim=(min(low, -1 if axis == "alignment" else 0), 1), yticks=[])
        panel.tick_params(labelsize=8)
        panel.spines[["left", "top", "right"]].set_visible(False)
    return figure


def measured(agent: Agent, rng: np.random.Generator) -> dict[str, Axis]:
    return profile(agent.choices(rng), agent.steps(rng), REFERENCE, rng=rng)


def knobs(study: Study) -> None:
    count = 1 if study.quick else 100
    agents = {(knob, at): replace(Agent(), **{knob: at}) for knob in SETTINGS for at in SETTINGS[knob]}
    trials = study.map(lambda agent, rng: [measured(agent, rng) for _ in range(count)], agents.values())
    # [knob, setting, trial, axis]
    value, low, high = np.moveaxis(
        np.reshape(
            [[(p[a].value, *p[a].interval) for a in SETTINGS] for t in trials for p in t], (4, 2, count, 4, 3)
        ),
        -1,
        0,
    )
    truth = np.reshape([[agent.truth[axis] for axis in SETTINGS] for agent in agents.values()], (4, 2, 1, 4))
    moves, own = value[:, 1] - value[:, 0], np.eye(4, dtype=bool)
    rows = [
        [f"{knob}, {SETTINGS[knob][0]} to {SETTINGS[knob][1]}", *row]
        for knob, row in zip(SETTINGS, moves.mean(axis=1), strict=True)
    ]
    missed = (truth < low) | (truth > high)
    rows.append(["(truth covered)", *(f"{1 - share:.1%}" for share in missed.mean(axis=(0, 1, 2)))])
    study.table(
        f"How far each axis moves when one knob is turned; trials: {count}.", ["knob", *SETTINGS], rows
    )

    apart = ((low[:, 1] > high[:, 0]) | (high[:, 1] < low[:, 0])).sum(axis=1)
    figures = f"the intervals part in {apart[own].sum():,} of {4 * count:,} trials"
    study.claim("Each knob moves its own axis", apart[own].sum() == 4 * count, figures)
    study.claim_rare("The other axes' intervals part only by chance", apart[~own].sum(), 12 * count)
    study.claim_rare("The intervals miss the truth only by chance", missed.sum(), missed.size)
    if count > 1:
        others = np.moveaxis(moves, 1, 2)[~own]
        still = all(abs(each.mean()) <= reach(each) for each in others)
        study.claim("No other axis moves on average", still, f"at most {abs(others.mean(axis=1)).max():.4f}")
    if not study.quick:
        draw_knobs(study, value.mean(axis=2), truth[:, :, 0])


def draw_knobs(study: Study, means: Any, truths: Any) -> None:
    with study.figure(2, rows=2, name="profile_knobs") as panels:
        for axes, knob, mean, truth in zip(panels, SETTINGS, means, truths, strict=True):
            for place, axis in enumerate(SETTINGS):
                axes.plot(SETTINGS[knob], truth[:, place], color=COLOURS[place])
                axes.plot(SETTINGS[knob], mean[:, place], "os^D"[place], color=COLOURS[place], label=axis)
            axes.set(xlabel=f"{knob} knob", ylabel="axis", ylim=(-0.55, 1), title="Lines: truth. Marks: mean")
        panels[0].legend(ncols=2, loc="lower center")


def chords(study: Study) -> None:
    count, steps = (5, 3_000) if study.quick else (400, 5_000)
    kinds = UNLINKED | LINKED
    trials = study.map(
        lambda kind, rng: [chord(kind.sample(steps, rng), WINDOW, draws=199, rng=rng) for _ in range(count)],
        kinds.values(),
    )
    means = [np.mean([(c.value, c.chance, c.detected) for c in some], axis=0) for some in trials]
    rows = [
        [name, value, chance, f"{rate:.1%}"] for name, (value, chance, rate) in zip(kinds, means, strict=True)
    ]
    title = f"Three components, {steps:,} steps in windows of {WINDOW}; {count} trials."
    study.table(title, ["components", "chord", "chance", "detected"], rows)
    *alarms, hits = (sum(found.detected for found in some) for some in trials)
    study.claim_rare("At worst, unlinked components strike a chord only by chance", max(alarms), count)
    study.claim_rare("Planted chords are seldom missed", count - hits, count)


def example(study: Study) -> None:
    rng = study.rng()
    struck = chord(Components(busy=0.15, chords=0.03).sample(5_000, rng), WINDOW, rng=rng)
    study.out.mkdir(parents=True, exist_ok=True)
    page("a phantom", measured(Agent(), rng), struck).savefig(path := study.out / "profile.png", dpi=150)
    print(f"figure  {path}")


def run(study: Study) -> None:
    knobs(study)
    chords(study)
    example(study)


if __name__ == "__main__":
    main(run, out="out/demo")
