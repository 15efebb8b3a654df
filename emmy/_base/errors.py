"""What emmy says when the input is wrong, or merely suspect."""

from dataclasses import dataclass


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the fix."""


@dataclass(frozen=True)
class Notice:
    """A warning that travels with a result. Programs match on `code`; people read `message`."""

    code: str
    message: str
