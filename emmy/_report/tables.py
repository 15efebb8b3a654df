"""A report made of headings, sentences and tables, which reads the same in a terminal and on a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from emmy._report import words
from emmy._report.sheet import STYLES, Sheet, styled

Document = Mapping[str, Any]


@dataclass(frozen=True)
class Section:
    """The first of the `rows` is their header. `notes` follow the table, and `image` is only on the page."""

    title: str
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    image: str = ""


@dataclass(frozen=True)
class Report:
    title: str
    lead: str
    sections: Sequence[Section]

    def lines(self, document: Document, width: int) -> list[Text]:
        sheet = Sheet(width)
        sheet.say(self.title, style="bold")
        sheet.say(self.lead)
        for section in self.sections:
            sheet.heading(section.title)
            _table(sheet, section.rows)
            for note in section.notes:
                sheet.say(note, 2, 4)
        sheet.caveats(document)
        return sheet.lines

    def page(self, document: Document, whole_page: bool) -> str:
        from emmy._report import html

        return html.render(
            "tables.html", f"emmy: {self.title}", whole_page, report=self, document=document, verdicts=STYLES
        )


def percent(value: float | None, interval: Sequence[float] | None = None) -> str:
    """A share and its interval.

    >>> percent(0.1467), percent(0.5, (0.4, 0.625))
    ('14.7%', '50.0% (40.0 to 62.5)')
    """
    if value is None:
        return "n/a"
    return f"{value:z.1%}" + (
        " ({:z.1f} to {:z.1f})".format(*(100 * end for end in interval)) if interval else ""
    )


def _table(sheet: Sheet, rows: Sequence[Sequence[str]]) -> None:
    """Aligned if it fits; if not, each row flows, with the header's word before each cell."""
    columns = zip(*rows, strict=True)
    if sum(max(cell_len(words.visible(cell)) for cell in column) + 2 for column in columns) <= sheet.width:
        sheet.table(rows)
        return
    for first, *cells in rows[1:]:
        named = [f"{name} {cell};".strip() for name, cell in zip(rows[0][1:], cells, strict=True) if cell]
        *others, last = [f"{first}:", *named]
        sheet.flow(styled([*others, last.removesuffix(";")]), 2, 4)
