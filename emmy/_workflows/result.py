"""What an audit found."""

import copy
import os
from dataclasses import dataclass
from typing import Any

from emmy._inference.reading import flat

FORMAT = "emmy.audit/1"
LISTS = ("influence", "responsiveness", "coordination", "contagion", "curvature")
"""The lists whose entries are Readings."""


@dataclass(frozen=True, repr=False)
class Audit:
    """Prints as a table, and shows as a report in a notebook."""

    _document: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """What `emmy audit --json` prints."""
        return copy.deepcopy(self._document)

    def to_frame(self) -> Any:
        """A polars data frame with a row for each Reading. A `by` column is named `by:` and its name."""
        import polars as pl

        rows = []
        for name in LISTS:
            for entry in self._document[name]:
                source, target = entry.get("agents") or (
                    entry.get("source"),
                    entry.get("target", entry.get("agent")),
                )
                keys = {f"by:{column}": value for column, value in entry["group"].items()}
                keys |= {"list": name, "source": source, "target": target, "lag": None, "history": None}
                rows.append(keys | {key: value for key, value in flat(entry).items() if key != "agent"})
        return pl.DataFrame(rows, infer_schema_length=None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a report (.html), the JSON (.json) or the table (.csv), whole or not at all."""
        from emmy._report.files import save_audit

        save_audit(self, path)

    def __repr__(self) -> str:
        from emmy._report.terminal import audit_text

        return audit_text(self._document)

    def _repr_html_(self) -> str:
        from emmy._report.page import audit_html

        return audit_html(self._document, whole_page=False)
