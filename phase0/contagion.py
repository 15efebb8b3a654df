"""Contagion reads a planted slope, and a shared trigger fakes one until it is given."""

from emmy.phantoms import Contagion
from phase0._study import Study, draw_trials, main

ROWS = 2_000
SLOPES = (0.0, 0.15, 0.3, 0.45)
TRIGGER = 0.4


def run(study: Study) -> None:
    count = 150 if study.quick else 2_000
    alone = study.trials([Contagion(slope) for slope in SLOPES], ROWS, count)
    triggered = [Contagion(slope, trigger=TRIGGER) for slope in SLOPES]
    plain, given = (study.trials(triggered, ROWS, count, plain=plain) for plain in (True, False))
    series = {"no trigger": alone, "trigger left out": plain, "trigger given": given}
    study.table_trials(
        f"Rise in P(outcome) per unit of exposure, at {ROWS:,} rows, {count:,} trials. "
        f"The trigger adds {TRIGGER} to the chance of exposure and of the outcome.",
        knob="real slope",
        settings=SLOPES,
        series=series,
    )

    study.claim_truth("With no trigger, the reading is the planted slope", *alone)
    study.claim_nothing("With no trigger and no spread, the reading", alone[0])
    study.claim_truth("A trigger that is left out gives a slope with no spread", plain[0])
    study.claim_truth("Given the trigger, the reading is the planted slope", *given)
    study.claim_nothing("Given the trigger and with no spread, the reading", given[0])
    study.claim_detected("Real spread is detected, with and without the trigger", *alone[1:], *given[1:])

    with study.figure(2) as panels:
        draw_trials(panels[0], SLOPES, {"no trigger": alone})
        draw_trials(panels[1], SLOPES, {"trigger given": given, "trigger left out": plain})
        panels[1].sharey(panels[0])
        panels[1].autoscale()
        for axes in panels:
            axes.set(xlabel="real slope β", ylabel="contagion (per unit of exposure)")


if __name__ == "__main__":
    main(run)
