"""The views of a validity card."""

from emmy._report.card.views import lines, page

__all__ = ["lines", "page"]
