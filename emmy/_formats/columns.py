"""What every reader returns, and the steps that readers share to build it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from emmy._base.types import Ints
from emmy._formats import limits
from emmy._formats.fields import measure_named
from emmy._formats.labels import spelled, text_of

BATCH = 200_000  # rows held as Python objects at one time


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of one file. Without `numbers`, they are the `unit`s counted from 1."""

    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    unit: str = "row"
    numbers: Ints | None = None
    kind: str = "table"
    """Or a kind of trace: "chat", "otel" (spans, from any tracer) or "inspect"."""
    name: str = ""
    """The file's path, or what messages call an object in memory."""
    digest: str | None = None
    """The file's SHA-256; None in memory."""
    turn: int = 0
    """Its place among the files, in the order in which they were likely written."""
    numeric: tuple[str, ...] = ()
    """The columns that `emmy.numbers` marked."""
    shared: tuple[str, ...] = ()
    """The columns that were copied onto each row from its conversation, or from the object around it."""
    rows: Sequence[Any] = ()
    """What a format keeps of the file in place of a frame, until it has seen the other files."""


def column_names(cells: Iterable[Any]) -> list[str]:
    """Names that are trimmed, never empty and never repeated.

    >>> column_names([" move", "", "move"])
    ['move', 'column 2', 'move (2)']
    """
    names: dict[str, None] = {}
    for place, cell in enumerate(cells, 1):
        name = stem = ("" if cell is None else str(cell).strip()) or f"column {place}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem} ({copy})"
        names[name] = None
    return list(names)


def series_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values as a column: numbers if they are all of one kind, and text otherwise."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {float}:
        return pl.Series(name, values, pl.Float64)
    if kinds == {int} and all(value is None or abs(value) < 2**63 for value in values):
        return pl.Series(name, values, pl.Int64)
    text = values if kinds == {str} else [text_of(value) for value in values]
    try:
        return pl.Series(name, text, pl.String)
    except UnicodeError:  # half of an emoji, as in a message that was cut short
        return pl.Series(name, [cell and cell.encode(errors="replace").decode() for cell in text], pl.String)


def repetitive(sample: pl.DataFrame) -> list[str]:
    """The text columns that are worth storing as categories."""
    return [
        column.name for column in sample if column.dtype == pl.String and 2 * column.n_unique() <= len(column)
    ]


def as_categories(frame: pl.DataFrame, names: Collection[str]) -> pl.DataFrame:
    """Column by column, as `frame.cast` would wake polars' threads for every small file."""
    return pl.DataFrame([one.cast(pl.Categorical) if one.name in names else one for one in frame])


def rare_keys(counts: Mapping[Any, int], height: int) -> set[Any]:
    """Those that under one row in 20 has. A measure is never too rare."""
    return {key for key, count in counts.items() if 20 * count < height and not measure_named(str(key))}


def without_rare(frames: Sequence[pl.DataFrame]) -> Sequence[pl.DataFrame]:
    """The frames without their nested keys that few of them have, if there are too many of those."""
    counts = Counter(name for frame in frames for name in frame.columns if "." in name)
    rare = rare_keys(counts, len(frames))
    if len(rare) <= limits.RARE_KEYS:
        return frames
    return [frame.drop(rare.intersection(frame.columns)) for frame in frames]


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames one under another. A column whose type differs between them becomes text."""
    if len(frames) == 1:
        return frames[0]
    frames = without_rare(frames)
    kinds: dict[str, set[pl.DataType]] = {}
    for frame in frames:
        for name, kind in frame.schema.items():
            kinds.setdefault(name, set()).add(kind)
    mixed = {name for name, found in kinds.items() if len(found) > 1}
    alike = [
        frame.with_columns(spelled(frame[name]) for name in mixed.intersection(frame.columns))
        if mixed.intersection(frame.columns)
        else frame
        for frame in frames
    ]
    return pl.concat(alike, how="diagonal", rechunk=False)
