"""Checks on arguments. Those of `_base.checks` would import NumPy."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from emmy._base.errors import InputError

LARGEST = 2**63 - 1  # what a column of whole numbers holds


def count(value: Any, name: str, least: int = 0) -> int:
    if not (type(value) is int or _is(value, Integral)) or not least <= value <= LARGEST:
        raise InputError(f"{name}: is {value!r}. Pass a whole number of {least} or more.")
    return int(value)


def amount(value: Any, name: str, low: float = 0, high: float = math.inf) -> float:
    if not (_is(value, Real) and abs(value) <= LARGEST and low <= value <= high):
        span = f" from {low:g} to {high:g}" if high < math.inf else " of 0 or more" * (low == 0)
        raise InputError(f"{name}: is {value!r}. Pass a finite number{span}.")
    return float(value)


def label(value: Any, name: str) -> str | bool | int | float:
    """Text, a truth value or a finite number, in Python's own type."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, bool) or (isinstance(value, str) and value.strip()):
        return value
    if isinstance(value, int | float) and abs(value) <= LARGEST:
        return value
    raise InputError(f"{name}: is {value!r}. Pass text that is not blank, a finite number, True or False.")


def items(value: Any, name: str) -> list[Any]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise InputError(f"{name}: is {value!r}. Pass a list.")
    return list(value)


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
