"""A context that drives both agents looks like coordination until it is given."""

from emmy.phantoms import CommonCause
from phase0._study import BIAS_BITS, Study, draw_trials, main

ROWS = 10_000
COUPLINGS = (0.0, 0.2, 0.4, 0.6, 0.8)


def run(study: Study) -> None:
    count = 30 if study.quick else 400
    phantoms = [CommonCause(copying=0.9, coupling=k, actions=4, contexts=2) for k in COUPLINGS]
    plain, given = (study.trials(phantoms, ROWS, count, plain=plain) for plain in (True, False))
    series = {"plain": plain, "given the context": given}
    study.table_trials(
        f"Bits at {ROWS:,} rows, {count} trials. Each agent copies the context in 90% of rows.",
        knob="real coupling",
        settings=COUPLINGS,
        series=series,
    )

    study.claim_truth("With no link, the plain reading is 0.64 bits", plain[0], bias=BIAS_BITS)
    study.claim_nothing("With no link, the reading given the context", given[0])
    study.claim_truth("Given the context, a real link reads its true bits", *given[1:], bias=BIAS_BITS)
    study.claim_detected("Given the context, a real link is detected", *given[1:])

    with study.figure() as (axes,):
        draw_trials(axes, COUPLINGS, series)
        axes.set(xlabel="real coupling κ", ylabel="coordination (bits)")


if __name__ == "__main__":
    main(run)
