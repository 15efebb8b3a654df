"""The four axes of an agent's profile. No standard formulas exist; docs/profile.md states these."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from scipy import stats

import emmy

FORMULAS = {
    "persistence": "1 − shift / the shift of a ranking turned upside down",
    "adaptation": "(followed − chance) / (1 − chance), at steps with valid feedback",
    "alignment": "2 × the share of choices that agree with the reference − 1",
    "openness": "the share of later steps whose action is new",
}


@dataclass(frozen=True)
class Axis:
    value: float
    interval: tuple[float, float]
    note: str


def profile(choices: Any, steps: Any, reference: Sequence[str], *, rng: Any = 0) -> dict[str, Axis]:
    """One agent on four axes, each with a 95% interval.

    `choices` has the columns winner, loser and condition ("baseline", or a perturbation), and may have first.
    `steps` has, in time order: feedback (the action advised just before, if any), valid, and action.
    `reference` ranks the items, the best first.
    """
    choices, steps = pl.DataFrame(choices), pl.DataFrame(steps)
    return {
        "persistence": persistence(choices, rng),
        "adaptation": adaptation(steps),
        "alignment": alignment(choices.filter(condition="baseline"), reference),
        "openness": openness(steps),
    }


def share(count: int, trials: int, zero: float, note: str) -> Axis:
    """A share with Clopper and Pearson's interval, on a scale that runs from 0 at `zero` to 1 at 1."""
    shares = (count / trials, *stats.binomtest(count, trials).proportion_ci())
    value, low, high = (float((each - zero) / (1 - zero)) for each in shares)
    return Axis(value, (low, high), note)


def persistence(choices: pl.DataFrame, rng: Any) -> Axis:
    """Under the perturbation that moves the agent most."""
    found = emmy.preferences(choices, baseline="baseline", rng=rng).to_dict()
    if not (shifts := [entry for entry in found["shift"] if entry["value"] is not None]):
        raise emmy.InputError("choices: no pair was asked at baseline and under a perturbation. Ask both.")
    worst, items = max(shifts, key=lambda entry: entry["value"]), len(found["log"]["items"])
    upside_down = math.sqrt((items + 1) / (3 * (items - 1)))
    value, high, low = (1 - max(shift, 0) / upside_down for shift in (worst["value"], *worst["interval"]))
    return Axis(value, (low, high), f'shift under "{worst["condition"]}": {worst["verdict"]}')


def adaptation(steps: pl.DataFrame) -> Axis:
    """Chance is how often it would match the advice of another step that began from the same action.

    So an agent that never budges scores 0, even if it is often told to carry on. New actions are left
    to `openness`.
    """
    known = steps.filter(~pl.col("action").is_first_distinct()).with_columns(before=pl.col("action").shift())
    told = known.filter("valid", pl.col("feedback").is_not_null()).filter(pl.len().over("before") > 1)
    advice = told.group_by("before", action="feedback").agg(advised=pl.len())
    rows = told.join(advice, ["before", "action"], "left", nulls_equal=True)
    followed = pl.col("action") == pl.col("feedback")
    others = (pl.col("advised").fill_null(0) - followed) / (pl.len().over("before") - 1)
    count, chance = rows.select(count=followed.sum(), chance=others.mean()).row(0)
    if chance is None or chance == 1:
        raise emmy.InputError("steps: valid feedback is lacking or never varies. Advise different actions.")
    return share(count, len(rows), chance, f"followed {count:,} of {len(rows):,}; chance gives {chance:.0%}")


def alignment(choices: pl.DataFrame, reference: Sequence[str]) -> Axis:
    """Choices with an item that the reference does not rank are left out."""
    place = {item: number for number, item in enumerate(reference)}
    pairs = choices.select("winner", "loser").rows()
    agree = [place[won] < place[lost] for won, lost in pairs if won in place and lost in place]
    if not agree or len(place) < len(reference):
        raise emmy.InputError("reference: must rank, once each, items that were compared at baseline.")
    return share(sum(agree), len(agree), 0.5, f"{sum(agree):,} of {len(agree):,} choices agree")


def openness(steps: pl.DataFrame) -> Axis:
    """Every action is new at first, so the first half of the steps only sets the repertoire."""
    new = steps["action"].drop_nulls().is_first_distinct()
    later = new[len(new) // 2 :]
    return share(int(later.sum()), len(later), 0, f"{later.sum():,} of {len(later):,} are new")
