"""Synergy reads XOR and not a copy, and is not detected in agents that only repeat themselves."""

import math

from emmy.phantoms import SelfRepeating, Synergy
from phase0._study import BIAS_BITS, Study, Trials, draw_trials, main

ROWS = 10_000
STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0)
REPEATS = (0.6, 0.75, 0.9)


def shortfall(repeat: float) -> float:
    """How far the reading of two self-repeating agents falls below the truth, on average.

    It is the lesser of two independent estimates of 1 − H(repeat), whose mean lies σ / √π below theirs.
    """
    sigma = math.log2(repeat / (1 - repeat)) * math.sqrt(repeat * (1 - repeat) / ROWS)
    return sigma / math.sqrt(math.pi)


def run(study: Study) -> None:
    count = 20 if study.quick else 200
    xor, copy = (study.trials([Synergy(s, copy=c) for s in STRENGTHS], ROWS, count) for c in (False, True))
    habit = study.trials([SelfRepeating(repeat) for repeat in REPEATS], ROWS, count)
    series = {"XOR": (STRENGTHS, xor), "copy": (STRENGTHS, copy), "self-repeating": (REPEATS, habit)}
    study.table(
        f"Bits at {ROWS:,} rows, {count} trials. The knob is how often the rule is followed.",
        ["rule", "knob", *Trials.COLUMNS],
        [[name, f"{k:g}", *t.row()] for name in series for k, t in zip(*series[name], strict=True)],
    )

    study.claim_truth("XOR reads 1 bit", xor[-1], bias=BIAS_BITS)
    study.claim_truth("A noisy XOR reads its true bits", *xor[:-1], bias=BIAS_BITS)
    study.claim_detected("XOR is detected", *xor[1:])
    study.claim_truth("A copy reads 0 bits", *copy, bias=BIAS_BITS)
    study.claim_rare("A copy is detected only by chance", sum(t.detected for t in copy), count * len(copy))
    statement = "Two agents that repeat themselves with probability 0.9 read 0.53 bits"
    study.claim_truth(statement, habit[-1], bias=BIAS_BITS + shortfall(REPEATS[-1]))
    alarms = sum(trials.detected for trials in habit)
    study.claim_rare("Self-repeating agents are detected only by chance", alarms, count * len(habit))
    print(f"reason  {habit[-1].readings[0].reason}")

    with study.figure(2) as (rules, trap):
        draw_trials(rules, STRENGTHS, {"XOR": xor, "copy": copy})
        rules.set(xlabel="probability that the target follows the rule", ylabel="synergy (bits)")
        draw_trials(trap, REPEATS, {f"independent agents: {alarms} of {count * len(habit)} detected": habit})
        trap.set(xlabel="probability that each agent repeats itself", ylabel="synergy (bits)")
        trap.set_ylim(rules.get_ylim())


if __name__ == "__main__":
    main(run)
