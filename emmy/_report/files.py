"""Saving an audit, whole or not at all."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from emmy._base.errors import InputError
from emmy._base.files import to_json, whole_file, write_text

if TYPE_CHECKING:
    from emmy._workflows.result import Audit

AUDIT_ENDINGS = (".html", ".json", ".csv")
FIGURE_ENDINGS = (".png", ".pdf", ".svg")

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"  # how a cell starts that a spreadsheet would run
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def ending(path: str | os.PathLike[str], known: Sequence[str]) -> str:
    """The path's ending, in lower case, if it is one of those `known`."""
    found = Path(path).suffix.lower()
    if found not in known:
        raise InputError(
            f"{path}: has no ending that emmy writes here. End the name in {' or '.join(known)}."
        )
    return found


def save_audit(audit: "Audit", path: str | os.PathLike[str]) -> None:
    kind = ending(path, AUDIT_ENDINGS)
    if kind == ".json":
        write_text(path, to_json(audit._document))
    elif kind == ".html":
        from emmy._report.page import audit_html

        write_text(path, audit_html(audit._document))
    else:
        _save_table(audit, path)


def _save_table(audit: "Audit", path: str | os.PathLike[str]) -> None:
    import polars as pl

    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    table = audit.to_frame().with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep())
    with whole_file(path) as scratch:
        # Without the byte-order mark, Excel reads names in the machine's own code page.
        table.write_csv(scratch, include_bom=True)
