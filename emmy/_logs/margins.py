"""What a spreadsheet or a data frame puts around a table: rows of totals, and a column of row numbers."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from emmy._base.types import Mask
from emmy._base.wording import counted
from emmy._formats.columns import Sheet
from emmy._formats.labels import trimmed
from emmy._formats.remarks import Remarks

# What pandas, R and emmy's own readers call a column that was saved with no name.
_INDEX = re.compile(r"column 1|unnamed: \d+(?:\.\d+)*|level_\d|__index_level_\d+__|\.\.\.1", re.IGNORECASE)
_TOTAL = "(?:sub-?)?tota(?:ls?|le|al)|summe|gesamt(?:ergebnis)?|somme|suma|итого|[合总總][計计]|합계"
_STATISTIC = "sum|σ|average|avg|mean|median|overall|all|count|std|stdev|sd|min|max|mittelwert|moyenne"
_LABEL = rf"(?i)^\W*(?:(?:.* )?(?:{_TOTAL})|{_STATISTIC})(?:\W*|\s*[(/].*)$"
_LABELLED = 3  # the first columns, in one of which a row of totals has its label


def index_columns(frame: pl.DataFrame) -> frozenset[str]:
    """The columns with no name that hold only whole numbers."""
    unnamed = (frame[name] for name in frame.columns if _INDEX.fullmatch(name))
    return frozenset(one.name for one in unnamed if trimmed(one.unique()).str.contains(r"^\d+$").all())


def without_totals(sheets: list[Sheet], remarks: Remarks) -> list[Sheet]:
    """An arm or an agent may be called "mean" or "total", so the label alone does not make a row of totals.

    Such a row opens with the label, and goes on with only numbers. It also closes the table with a label that
    no other row has, or leaves empty a column that every other row fills.
    """
    by_type = defaultdict(list)
    for column in (column for sheet in sheets for column in _named(sheet)):
        by_type[column.dtype].append(column)
    labels = [pl.concat(some, rechunk=False).unique().cast(pl.String) for some in by_type.values()]
    found = [label for some in labels for label in some.filter(some.str.contains(_LABEL))]
    return [_without(sheet, found, remarks) for sheet in sheets] if found else sheets


def _named(sheet: Sheet) -> list[pl.Series]:
    first = sheet.frame.get_columns()[:_LABELLED] if sheet.kind == "table" else []
    return [column.alias("") for column in first if column.dtype in (pl.String, pl.Categorical)]


def _without(sheet: Sheet, labels: list[str], remarks: Remarks) -> Sheet:
    frame, labelled = sheet.frame, np.zeros(sheet.frame.height, bool)
    for column in _named(sheet):
        labelled |= column.cast(pl.String).is_in(labels).fill_null(False).to_numpy()
    if not labelled.any():
        return sheet
    totals = _totals(frame, labelled)
    if not totals.any() or totals.all():
        return sheet
    numbers = np.arange(1, frame.height + 1) if sheet.numbers is None else sheet.numbers
    remarks.assume(
        f"{sheet.name}: skipped {counted(int(totals.sum()), sheet.unit)} of totals "
        f"(first: {sheet.unit} {numbers[totals][0]})."
    )
    return replace(sheet, frame=frame.filter(~totals), numbers=numbers[~totals])


def _totals(frame: pl.DataFrame, labelled: Mask) -> Mask:
    index = index_columns(frame)
    columns = (column for column in frame if column.name not in index)
    cells = pl.DataFrame({str(at): trimmed(column.alias("")) for at, column in enumerate(columns)})
    cells = cells.select(pl.all().replace(["-", "–", "—"], None))
    label, every = pl.coalesce(pl.all()), pl.all().str
    words = pl.any_horizontal(every.contains(r"^\D*\p{L}\D*$") & ~every.contains(_LABEL)).fill_null(False)
    found = cells.select(
        fits=label.str.contains(_LABEL) & pl.any_horizontal(every.contains(r"\d")) & ~words,
        alone=label.is_unique(),
        total=label.str.contains(f"(?i){_TOTAL}"),
    ).fill_null(False)
    fits, alone, total = found.to_numpy().T
    fits = fits & labelled
    closing = np.logical_and.accumulate((fits & alone)[::-1])[::-1]
    empty = cells.select(pl.all().is_null()).to_numpy()
    gaps = empty[:, ~empty[~fits].any(axis=0)].any(axis=1)
    return np.asarray(closing | (fits & gaps & (alone | total)))
