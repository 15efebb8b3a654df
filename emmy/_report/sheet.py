"""Lines of text for a terminal. They break only between whole names and numbers, and nothing is cut."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from emmy._report import outline, words
from emmy._report.words import visible

WIDTH = 80
STYLES = {
    "detected": "bold red",
    "not detected": "green",
    "cannot tell": "yellow",
    "not invariant": "bold red",
    "invariant": "green",
}


class Sheet:
    def __init__(self, width: int) -> None:
        self.width = width
        self.lines: list[Text] = []

    def heading(self, title: str) -> None:
        self.lines.append(Text())
        self.say(title, 0, 2, "bold")

    def say(self, sentence: str, indent: int = 0, hanging: int | None = None, style: str = "") -> None:
        self.flow(styled(words.unbroken(sentence), style), indent, indent if hanging is None else hanging)

    def section(self, title: str, sentences: Sequence[str], style: str = "") -> None:
        """Nothing, if there are no sentences."""
        if sentences:
            self.heading(title)
        for sentence in sentences:
            self.say(sentence, 2, 4, style)

    def caveats(self, document: outline.Document, *scope: str) -> None:
        """What was assumed, with the `scope` of the result, and the warnings."""
        self.section("Assumed", [*document["assumed"], *scope])
        self.section("Warnings", [f"{code}: {text}" for code, text in outline.warnings(document)], "yellow")

    def flow(self, pieces: Iterable[Text], indent: int, hanging: int) -> None:
        """As many whole pieces on each line as fit."""
        first, line = len(self.lines), None
        for piece in pieces:
            if line is not None and line.cell_len + 1 + cell_len(piece.plain.rstrip()) <= self.width:
                line.append(" ")
            else:
                line = Text(" " * (indent if line is None else hanging))
                self.lines.append(line)
            line.append(piece)
        for written in self.lines[first:]:
            written.rstrip()

    def table(self, rows: Sequence[Sequence[str]], indent: int = 2) -> None:
        """Aligned columns under a header, with any verdict in its colour."""
        cells = [[visible(cell) for cell in row] for row in rows]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        for number, row in enumerate(cells):
            line = Text(" " * indent)
            for cell, width in zip(row, widths, strict=True):
                line.append(cell, STYLES.get(cell, "") if number else "bold")
                line.append(" " * (width - cell_len(cell) + 2))
            line.rstrip()
            self.lines.append(line)


def styled(pieces: Iterable[str], style: str = "") -> Iterator[Text]:
    return (Text(visible(piece), style) for piece in pieces if piece)
