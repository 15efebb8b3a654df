"""The options that every reader of a table takes, and how a command line spells them."""

from collections.abc import Iterable, Mapping
from typing import Any

from emmy._base.checks import names_of, several
from emmy._base.errors import InputError

Where = dict[Any, tuple[Any, ...]]
"""The values to keep in each column. None stands for an empty cell."""


def where_of(where: Mapping[Any, Any] | None) -> Where:
    if not isinstance(where, Mapping | None):
        raise InputError(f'where={where!r} is not a mapping. Pass it like where={{"model": "llama"}}.')
    return {name: several(values) or (None,) for name, values in (where or {}).items()}


def where_flags(where: Where) -> list[str]:
    return [f"{name}={'' if value is None else value}" for name, some in where.items() for value in some]


def header_of(columns: str | Iterable[str] | None) -> tuple[str, ...]:
    return tuple(
        name.strip() for name in names_of(columns.split(",") if isinstance(columns, str) else columns)
    )


def flag_words(flags: Mapping[str, Any]) -> list[str]:
    """A list repeats its flag, True gives the bare flag, and None and False leave it out."""
    words = []
    for flag, values in flags.items():
        if isinstance(values, bool):
            words += [f"--{flag}"] * values
        else:
            words += [word for value in names_of(values) for word in (f"--{flag}", value)]
    return words
