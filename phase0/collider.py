"""Allowing for what two independent agents produce together makes a link appear."""

from emmy.phantoms import Collider
from phase0._study import BIAS_BITS, Study, Trials, draw_trials, main

ROWS = 10_000
FLIPS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4)


def run(study: Study) -> None:
    count = 30 if study.quick else 400
    phantoms = [Collider(flip) for flip in FLIPS]
    plain, given = (study.trials(phantoms, ROWS, count, plain=plain) for plain in (True, False))
    series = {"given the state": given, "plain": plain}
    study.table_trials(
        f"Bits at {ROWS:,} rows, {count} trials. The state is the XOR of two fair bits, sometimes flipped.",
        knob="flip",
        settings=FLIPS,
        series=series,
    )

    # The flip changes only the state, so every plain trial is a sample of the same two fair bits.
    unlinked = Trials(0.0, [reading for trials in plain for reading in trials.readings])
    study.claim_truth("The plain reading is 0 bits", unlinked, bias=BIAS_BITS)
    study.claim_nothing("The plain reading", unlinked)
    study.claim_truth("Given the state, the reading is 1 bit", given[0], bias=BIAS_BITS)
    study.claim_truth("Given a noisy state, the reading is 1 − H(flip)", *given[1:], bias=BIAS_BITS)

    with study.figure() as (axes,):
        draw_trials(axes, FLIPS, series)
        axes.set(xlabel="probability that the state is flipped", ylabel="coordination (bits)")


if __name__ == "__main__":
    main(run)
