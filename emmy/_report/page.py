"""Results as HTML that needs no network and no script."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from emmy._inference.reading import Reading
from emmy._report import words


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("emmy._report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else words.visible(value),
    )
    templates.globals["words"] = words
    return templates


def reading_html(reading: Reading) -> str:
    """A card for a notebook."""
    return _templates().get_template("reading.html").render(entry=reading.to_dict())
