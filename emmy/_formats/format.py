"""What a format is: a way to recognise a file, or the records in one, and to read it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeGuard, TypeVar

from emmy._base.types import Ints
from emmy._formats.columns import Sheet
from emmy._formats.grid import SAMPLE, Header
from emmy._formats.remarks import Remarks
from emmy._formats.text import read_text

HEAD = 1 << 20  # bytes by which a file is recognised

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)
"""What reading raises where JSON lacks a field that its format has, or holds another type in it."""

Record: TypeAlias = Mapping[Any, Any]
_RECORD = (dict, Mapping)  # the first is several times as quick to check


@dataclass(eq=False)
class Source:
    """Something to read, what the user asked of it, and what they are told."""

    name: str
    header: Header
    remarks: Remarks


@dataclass(eq=False)
class File(Source):
    """A file that has not been parsed yet."""

    @cached_property
    def path(self) -> Path:
        return Path(self.name)

    @cached_property
    def ending(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(HEAD)

    @cached_property
    def text(self) -> str:
        return read_text(self.path, self.remarks)


@dataclass(eq=False)
class Records(Source):
    """The values of a JSON file or the rows of a table. Only `sample` is parsed until a format wants more."""

    sample: Sequence[Any]
    load: Callable[[], tuple[Sequence[Any], Ints | None]]
    """All of them, and the number of the `unit` that holds each, unless they are counted from 1."""
    table: Callable[[], Sheet]
    """The same as a plain table. Of numbered lines, a format calls either this or `load`, once."""
    unit: str = "record"
    flat: bool = False
    """Whether they are the rows of a table already."""
    torn: list[tuple[int, Exception]] = field(default_factory=list)
    """Once all are read: the last line and its fault, if it was cut short."""

    def numbered(self) -> Iterator[tuple[int, Any]]:
        values, numbers = self.load()
        return zip(range(1, len(values) + 1) if numbers is None else numbers.tolist(), values, strict=True)

    def any_has(self, *keys: str) -> bool:
        return any(has(record, *keys) for record in self.sample)


Takes = TypeVar("Takes", File, Records)


@dataclass(frozen=True)
class Format(Generic[Takes]):
    """A format reads a File or Records. If it gives Records, the formats are asked again about those."""

    name: str
    """What a message calls it: "a Jaeger trace"."""
    takes: type[Takes]
    recognises: Callable[[Takes], object]
    read: Callable[[Takes], Records | Sheet]
    endings: tuple[str, ...] = ()
    """Of the files that are read from a folder."""
    companions: tuple[str, ...] = ()
    """Patterns of the files that its writer leaves beside those, and that are no logs."""
    join: Callable[[list[Sheet], Remarks], list[Sheet]] | None = None
    """Where files depend on one another, this turns the `rows` of all their sheets into frames."""
    grows: bool = False
    """Whether it is written a line at a time, so that the last one may be cut short."""


def rows_of(source: Source, sheet: Sheet) -> Records:
    """The rows of a table, which may yet turn out to be messages or spans."""
    return Records(
        source.name,
        source.header,
        source.remarks,
        sheet.frame.head(SAMPLE).to_dicts(),
        lambda: (sheet.frame.to_dicts(), sheet.numbers),
        lambda: sheet,
        sheet.unit,
        flat=True,
    )


def cause_of(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deep"
    return f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200]


def has(record: Any, *keys: str) -> TypeGuard[Record]:
    return isinstance(record, _RECORD) and all(map(record.__contains__, keys))


def first_of(record: Any, keys: Iterable[Any]) -> Any:
    """The first of these fields that is not empty."""
    for key in keys if isinstance(record, _RECORD) else ():
        if (value := record.get(key)) is not None and not (isinstance(value, str) and not value):
            return value
    return None


def records_in(value: Any) -> list[Record]:
    return [part for part in value if isinstance(part, _RECORD)] if isinstance(value, list) else []


def unpacked(records: Sequence[Any], wanted: Callable[[Any], object]) -> Iterator[Any]:
    """The records, with each page of an API, such as {"data": [...]}, replaced by the `wanted` ones in it."""
    for record in records:
        inside = record.values() if isinstance(record, _RECORD) else [record]
        lists = [value for value in inside if isinstance(value, list) and value and wanted(value[0])]
        is_page = len(lists) == 1 and (lists[0] is record or not wanted(record))
        yield from lists[0] if is_page else [record]
