"""Finding the table in a grid of cells, as a CSV file or a worksheet holds it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Any

import numpy as np
import polars as pl

from emmy._base.errors import InputError
from emmy._base.wording import counted
from emmy._formats.columns import Sheet, column_names
from emmy._formats.labels import name_key
from emmy._formats.names import is_obvious
from emmy._formats.remarks import Remarks

SAMPLE = 200  # rows that show the shape of a file
PREAMBLE = 40  # rows in which the header is looked for
NUMBER = "number"  # the column of a grid that holds line or row numbers


@dataclass(frozen=True)
class Header:
    """What the user said: the names of all columns of a file with no header, and those asked for."""

    given: tuple[str, ...] = ()
    wanted: frozenset[str] = frozenset()
    actions: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    coded: bool = False
    """Whether the actions are texts, to be coded."""
    records: str | None = None
    """The key of the list that holds the records, in JSON that has several."""
    is_table: Callable[[Sequence[Mapping[Any, Any]]], bool] | None = None
    """Asked of a lone source that looks like one conversation: are its messages the rows of a table?"""

    def only_actions(self, names: Sequence[str]) -> bool:
        """Whether a row of empty cells is a step of missing moves, with nothing else to hold its place."""
        return len(names) == 1 or set(map(name_key, names)) <= set(map(name_key, self.actions))

    def score(self, cells: Sequence[str]) -> int:
        """How much a row looks like the header. A name that was asked for outweighs any guess."""
        keys = {name_key(cell) for cell in cells if 0 < len(cell) < 200}
        asked = keys & {name_key(name) for name in self.wanted}
        numeric = any(re.fullmatch(r"\d+|\d{8}t\d+z?", key) for key in keys - asked)  # or a time
        if len(keys) < 2 or (numeric and len(asked) < 2):
            return 0
        return 10 * len(asked) + sum(map(is_obvious, keys))

    def locate(self, rows: Sequence[Sequence[str]]) -> tuple[int, list[str]]:
        """The index of the first row of data, and the names of the columns."""
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        usual = median_low([count for count in filled if count] or [0])
        if self.given:
            first = next((at for at, count in enumerate(filled) if count >= min(usual, 2)), 0)
            return first, column_names(self.given)
        scores = [self.score(row) for row in rows[:PREAMBLE]]
        if max(scores) >= 2:
            at = scores.index(max(scores))
        else:
            # A frame saved with its index has no name for the first column.
            at = next(at for at, count in enumerate(filled) if count >= min(usual, max(usual - 1, 2)))
            at -= at > 0 and used_width(rows[at - 1]) == usual == 2 and rows[at][0].strip().isdigit()
        return at + 1, column_names(rows[at][: used_width(rows[at])])


def used_width(row: Sequence[str]) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def note_preamble(rows: Sequence[Sequence[str]], name: str, remarks: Remarks) -> None:
    if skipped := sum(used_width(row) > 0 for row in rows):
        remarks.assume(f"{name}: skipped {counted(skipped, 'line')} of text above the table.")


def tidy(
    grid: pl.DataFrame, names: list[str], header: Header, name: str, unit: str, remarks: Remarks
) -> Sheet:
    """The rows of data in `grid`, which holds NUMBER, a column for each name, and any cells beyond.

    A cell that is absent, because its row ended early, is null.
    """
    if not names:
        return Sheet(pl.DataFrame(), unit, np.zeros(0, np.int32))
    places = [column for column in grid.columns if column != NUMBER]
    # Most rows are plainly data, which their ends show at a fraction of the cost.
    first, last, *beyond = map(grid.get_column, [places[0], *places[len(names) - 1 :]])
    odd = first.str.contains(rf"^\s*(?:[-=_*:+#]|{pl.escape_regex(names[0])}|$)")
    for column in filter(pl.Series.has_nulls, (first, last)):
        odd |= column.is_null()
    for column in (column for column in beyond if column.null_count() < grid.height):
        odd |= column.is_not_null()
    if odd.any():
        dropped = _not_data(grid.filter(odd), names, header, name, unit, remarks)
        grid = grid.filter(~np.isin(grid[NUMBER].to_numpy(), dropped.to_numpy()))
    frame = pl.DataFrame([grid[place].alias(label) for place, label in zip(places, names, strict=False)])
    return Sheet(frame, unit, grid[NUMBER].to_numpy())


def _not_data(
    grid: pl.DataFrame, names: list[str], header: Header, name: str, unit: str, remarks: Remarks
) -> pl.Series:
    """The numbers of the rows to leave out. Any other that is too long is refused."""
    places = [column for column in grid.columns if column != NUMBER]
    cells = [pl.col(column).str.strip_chars().fill_null("") for column in places]
    inside, beyond = cells[: len(names)], cells[len(names) :]
    blank = pl.all_horizontal(cell == "" for cell in cells)
    rule = pl.all_horizontal(cell.str.contains(r"^([-=_*:+]{3,})?$") for cell in cells)
    short = pl.col(places[len(names) - 1]).is_null()
    alone = pl.all_horizontal(pl.lit(True), *(cell == "" for cell in cells[1:]))
    comment = cells[0].str.contains(r"^#(\s|$)") | (cells[0].str.starts_with("#") & (short | alone))
    again = pl.all_horizontal(
        (cell == label) | (cell == "") & label.startswith("column ")
        for cell, label in zip(inside, names, strict=True)
    )
    if len(names) > 1 and header.only_actions(names):
        again = pl.lit(False)  # agents may well vote for agents
    found = grid.select(
        NUMBER,
        blank=blank & short if header.only_actions(names) else blank,
        skip=(rule | comment | again) & ~blank,
        short=short,
        long=pl.any_horizontal(pl.lit(False), *(cell != "" for cell in beyond)),
    )
    if len(skipped := found.filter("skip")[NUMBER]):
        remarks.assume(
            f"{name}: skipped {counted(len(skipped), unit)} holding a comment, a rule or the header again "
            f"(first: {unit} {skipped[0]})."
        )
    keep = ~(found["blank"] | found["skip"])
    found = found.filter(keep)
    if len(long := found.filter("long")[NUMBER]):
        raise InputError(
            f"{name}, {unit} {long[0]}: has more cells than the {counted(len(names), 'named column')}. "
            "Put quotes around a cell that holds the separator, or give every column a name "
            "(with --columns, if there is no header)."
        )
    if len(cut := found.filter("short")[NUMBER]):
        remarks.warn(
            "short-rows",
            f"{name}, {unit} {cut[0]}: has fewer cells than the {len(names)} columns "
            f"({counted(len(cut), unit)} like it). The last cells were taken as empty.",
        )
    return grid[NUMBER].filter(~keep)
