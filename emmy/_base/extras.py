"""Libraries that only an extra installs."""

from importlib import import_module
from typing import Any

from emmy._base.errors import InputError


def needed(module: str, extra: str, purpose: str) -> Any:
    """The module; or an error that gives the command which installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the `{extra}` extra ({error}). In emmy\'s folder, run: pip install ".[{extra}]"'
        ) from None
