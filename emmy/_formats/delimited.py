"""CSV and its kin: cells separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from emmy._base.errors import InputError
from emmy._formats import limits
from emmy._formats.columns import BATCH, Sheet, as_categories, repetitive, stack
from emmy._formats.format import File, Format, Records, rows_of
from emmy._formats.grid import NUMBER, PREAMBLE, SAMPLE, Header, note_preamble, tidy, used_width

_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
_CHUNK = 4_000_000  # characters parsed at one time
_SHORT = 10_000  # characters; the csv module splits fewer in less time than a call to polars takes
_END = "\uffff"  # as a cell, the end of a row. Unicode keeps it for such uses
_STRAY = 64  # empty cells that a row may have beyond the widest of the first rows


def _read(file: File) -> Records | Sheet:
    path, text, header, remarks = file.name, file.text, file.header, file.remarks
    # A cell may hold a whole transcript.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    if declared := re.match(r'"?sep=([\t !#-~])"?[,;\t ]*(?=\n)', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() :]
    else:
        present = [mark for mark in _SEPARATORS if mark == "," or text.find(mark, 0, _CHUNK) >= 0]
        separator = max(present, key=lambda mark: _fit(text, mark, header))
    if separator != ",":
        remarks.assume(f"Cells are separated by {_SEPARATORS.get(separator, repr(separator))}.")

    ends, rows = _sample(text, separator)
    start, names = header.locate(rows)
    widest = max(map(len, rows))
    if widest < len(names):
        raise InputError(
            f"{path}: has {widest} columns, and --columns names {len(names)}. Give one name for each column."
        )
    note_preamble(rows[: start - (not header.given)], path, remarks)
    skipped, offset = ends[start - 1] if start else 0, 0
    for _ in range(skipped):
        offset = text.find("\n", offset) + 1 or len(text)

    text = _standard(text[offset:].rstrip("\n"), separator, skipped, path)
    frames: list[pl.DataFrame] = []
    numbers = []
    for grid in _grids(text, separator, widest, skipped):
        sheet = tidy(grid, names, header, path, "line", remarks)
        if not frames:
            compact = repetitive(sheet.frame) if sheet.frame.height > BATCH // 10 else []
        frames.append(as_categories(sheet.frame, compact))
        numbers.append(np.asarray(sheet.numbers, np.int32))
        limits.check_size(sum(map(len, numbers)), path)
    if not frames:
        return Sheet(pl.DataFrame())
    return rows_of(file, Sheet(stack(frames), "line", np.concatenate(numbers)))


def _sample(text: str, separator: str) -> tuple[list[int], list[list[str]]]:
    """The line on which each of the first rows ends, and those rows."""
    reader = csv.reader(io.StringIO(text[:_CHUNK]), delimiter=separator, skipinitialspace=True)
    found = [(reader.line_num, row) for row in islice(reader, SAMPLE)]
    return [end for end, _ in found], [row for _, row in found]


def _fit(text: str, separator: str, header: Header) -> tuple[int, float]:
    """How well a separator does: by the column names that it reveals, and then by how even the rows are."""
    rows = [row for row in _sample(text[: _CHUNK // 10], separator)[1] if used_width(row)]
    widths = Counter(map(used_width if separator == " " else len, rows))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    evenness = widths[width] / len(rows) if width > 1 else 0
    if header.given:
        return width == len(header.given), evenness
    if separator == " ":
        # Prose splits at spaces too, so a title must not pass for the header.
        rows = [row for row in rows if used_width(row) == width and not re.search(r"[,;\t|]", "".join(row))]
    return max(map(header.score, rows[:PREAMBLE]), default=0), evenness


def _standard(text: str, separator: str, line: int, name: str) -> str:
    """The text as RFC 4180 has it. Polars would let a stray quote swallow the rows after it."""
    ends, quoted = rf"\u{ord(separator):04x}\n", r'"[^"]*(?:""[^"]*)*"'

    def mended(cell: re.Match[str]) -> str:
        if not cell[1] and cell[0].lstrip(" ").startswith('"'):
            at = line + 1 + text.count("\n", 0, cell.start())
            raise InputError(
                f"{name}, line {at}: a quote is never closed, or has text after it. "
                'Put quotes around the whole cell, and write a quote inside it twice ("").'
            )
        return cell[1] or '"' + cell[0].replace('"', '""') + '"'

    regular = rf'^(?:(?:{quoted}|[^"{ends}]*)(?:[{ends}]|$))*$'
    if '"' in text and not pl.Series([text]).str.contains(regular).item():
        text = re.sub(rf'(?<![^{ends}])(?: *({quoted}) *?(?![^{ends}])|[^"{ends}]*"[^{ends}]*)', mended, text)
    if separator == " ":
        spaced = pl.Series([text.replace("\t", " ").strip(" ")])
        text = spaced.str.replace_all(r'("[^"]*")| *(\n) *|( ) +', "${1}${2}${3}").item()
    return text


def _grids(text: str, separator: str, width: int, line: int) -> Iterator[pl.DataFrame]:
    """The rows, a chunk at a time, each with the NUMBER of the line on which it begins."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _CHUNK) + 1 or len(text)
        quotes = text.count('"', start, end)
        while quotes % 2:
            after = text.find("\n", end) + 1 or len(text)
            end, quotes = after, quotes + text.count('"', end, after)
        chunk = text[start:end].removesuffix("\n") + "\n"
        cells = _few_cells if len(chunk) < _SHORT else _cells
        grid = cells(chunk, separator, width)
        if grid[:, -1].null_count() < grid.height:
            grid = cells(chunk, separator, width + _STRAY)
            grid = grid.with_columns(pl.last() + _END)  # a row that goes on even here is too long
        lines = np.ones(grid.height, np.int64)
        if quotes:
            lines += grid.select(pl.all().str.count_matches("\n", literal=True)).sum_horizontal().to_numpy()
        yield grid.hstack([pl.Series(NUMBER, line + 1 + lines.cumsum() - lines)])
        start, line = end, line + chunk.count("\n")


def _cells(chunk: str, separator: str, width: int) -> pl.DataFrame:
    """A column more than `width`. An empty cell is "", and one that a row lacks is null.

    Polars makes both null, so each line is given a last cell that marks its end.
    """
    mark = separator + _END
    names = separator.join(f'"{at}"' for at in range(width + 1))
    marked = f"{names}\n" + chunk.replace("\n", f"{mark}\n")
    grid = pl.read_csv(marked.encode(), separator=separator, infer_schema=False, truncate_ragged_lines=True)
    ended = pl.Series(np.zeros(grid.height, bool))
    columns = []
    for column in grid.fill_null(""):
        ended |= column == _END
        columns.append(column.set(ended, None))
    grid = pl.DataFrame(columns)
    return grid.select(pl.all().str.replace_all(mark, "", literal=True)) if '"' in chunk else grid


def _few_cells(chunk: str, separator: str, width: int) -> pl.DataFrame:
    rows = [row or [""] for row in csv.reader(io.StringIO(chunk), delimiter=separator)]
    columns = ([row[at] if at < len(row) else None for row in rows] for at in range(width + 1))
    return pl.DataFrame([pl.Series(str(at), cells, pl.String) for at, cells in enumerate(columns)])


FORMAT = Format("CSV", File, lambda _: True, _read, (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"))
