"""Checks on arguments that many functions share."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from emmy._base.errors import InputError
from emmy._base.types import Seed


def whole(value: Any, name: str, least: int = 1, most: float = math.inf) -> int:
    if not (type(value) is int or isinstance(value, np.integer)) or not least <= value <= most:
        span = f"of {least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
        raise InputError(f"{name}: is {value!r}. Pass a whole number {span}.")
    return int(value)


def within(value: Any, name: str, low: float, high: float, *, ends: bool = True) -> float:
    number = float(value) if isinstance(value, Real) else math.nan
    if not (math.isfinite(number) and (low <= number <= high if ends else low < number < high)):
        span = f"from {low:g} to {high:g}" if ends else f"above {low:g} and below {high:g}"
        raise InputError(f"{name}: is {value!r}. Pass a finite number {span}.")
    return number


def level(alpha: Any) -> float:
    return within(alpha, "alpha", 0, 1, ends=False)


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng: is {rng!r}. Pass a seed (a whole number of 0 or more) or a NumPy Generator."
        ) from None


def several(value: Any) -> tuple[Any, ...]:
    """An argument that takes nothing, one value or many, as a tuple."""
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def names_of(value: Any) -> tuple[str, ...]:
    return tuple(str(name) for name in several(value))


def seed_of(rng: Seed) -> int:
    """The seed that a result records: the one that was given, or one drawn from the Generator."""
    draw = generator(rng)
    return int(rng) if isinstance(rng, int | np.integer) else int(draw.integers(2**31))
