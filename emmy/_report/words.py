"""Numbers and names as a person reads them, the same in the terminal and on the page."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

Entry = Mapping[str, Any]
"""A Reading's `to_dict()`, perhaps with the keys that an audit adds."""

# Controls, line separators, marks that reorder text, and halves of characters that no encoding takes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: object) -> str:
    r"""The text, with anything that a terminal or a browser would act on spelled out.

    >>> print(visible("red\x1b[31m"))
    red\x1b[31m
    """
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def unbroken(sentence: str) -> list[str]:
    """Its words, with a quoted name, or a flag and its value, kept as one.

    >>> unbroken('Pass --given "my column" to it')
    ['Pass', '--given "my column"', 'to', 'it']
    """
    return re.findall(r'(?:--[a-z-]+ )?(?:"[^"]*"|[^ ])+', sentence)


def number(value: float | None, digits: int = 2) -> str:
    """To so many significant digits, with no exponent at everyday sizes.

    >>> number(0.000123), number(1234.5), number(3e-12), number(None)
    ('0.00012', '1,234', '3e-12', 'n/a')
    """
    if value is None:
        return "n/a"
    if not 1e-5 <= abs(value) < 1e9:
        return f"{value + 0.0:.{digits}g}"
    size = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(digits - 1 - size, 0)}f}"


def ranged(value: float | None, interval: Sequence[float] | None, unit: str = "") -> str:
    """A value and its interval, to the digits that the interval's width supports.

    >>> ranged(0.91234, (0.8871, 0.9376), "bits")
    '0.912 bits (0.887 to 0.938)'
    """
    if value is None:
        return "no value"
    unit = unit and f" {unit}"
    if not interval or None in interval:
        return number(value, 3) + unit
    low, high = interval
    if not 1e-6 < high - low < 1e9:
        return f"{number(value, 3)}{unit} ({number(low, 3)} to {number(high, 3)})"
    places = max(1 - math.floor(math.log10(high - low)), 0)
    return f"{value:z,.{places}f}{unit} ({low:z,.{places}f} to {high:z,.{places}f})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def coupling(entry: Entry) -> str:
    """Empty where the reading has none."""
    if not (found := entry.get("coupling")) or found["value"] is None or None in found["interval"]:
        return ""
    return "coupling {:z.2f} ({:z.2f} to {:z.2f})".format(found["value"], *found["interval"])


def amount(entry: Entry) -> str:
    return ranged(entry["value"], entry["interval"], entry["unit"])


def p_value(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:.2g}" if value >= 0.001 else f"{value:.0e}"


def figures(entry: Entry, *, tested: bool = True) -> list[str]:
    """A reading's size and errors, apart from the coupling; if `tested`, its p-value and rows too."""
    rows = counted(entry["n"], "row")
    if entry["value"] is None:
        return [rows]
    parts = [amount(entry)]
    parts += [f"{name} {number(entry[name])}" for name in ("floor", "resolution") if entry[name] is not None]
    key, name = ("p_adjusted", "adjusted p") if "p_adjusted" in entry else ("p_value", "p")
    return [*parts, f"{name} {p_value(entry[key])}", rows] if tested else parts
