"""The column names that need no flag."""

import re
from collections.abc import Sequence
from functools import lru_cache

from emmy._formats.labels import name_key

_ID = "(?:id|index|idx|number|num|no|nr)?"
_AGENT = "(?:agent|player|participant|actor|speaker|judge)"
_ACTION = "(?:action|move|choice|answer|decision|vote)"
_ROUND = f"(?:step|round|turn|t|tick|timestep|period|iteration|interaction){_ID}"

# For each role, patterns from the surest down. The first that matches any column decides.
_PATTERNS = {
    "action": (
        "actions?",
        f"{_AGENT}?{_ACTION}s?(?:id|name|taken)?",
        "response|grade|label|rating|act|play|tool",
    ),
    "agent": ("agent", f"{_AGENT}(?:id|name)?", "who|sender|model|name|role|subject|bot"),
    "step": ("step", _ROUND, "time|timestamp|datetime|ts|createdat", f"date|day|trial{_ID}"),
    "episode": (
        f"(?:episode|ep){_ID}",
        f"(?:game|run|match|session|conversation|dialogue|rollout){_ID}",
        f"trial{_ID}",
    ),
}

# In wide form, the one group that matches is the seat: the 1 of answer1, or the a of player_a_move.
_SEATED = {
    "action": (
        f"{_ACTION}s?(?:{_AGENT}|p)?([0-9]+|[a-h])",
        f"(?:{_AGENT}|p)([0-9]+|[a-h])(?:{_ACTION}s?|strategies)",
    ),
    "agent": (f"(?:{_AGENT}|p)([0-9]+|[a-h])", f"{_AGENT}([0-9]+|[a-h])(?:name|id)", "model([0-9]+|[a-h])"),
}


def candidates(role: str, columns: Sequence[str]) -> list[str]:
    """The columns most likely to play `role`.

    >>> candidates("step", ["Timestamp", "Round No", "points"])
    ['Round No']
    """
    for pattern in _PATTERNS[role]:
        if found := [name for name in columns if re.fullmatch(pattern, name_key(name))]:
            return found
    return []


def seated(role: str, columns: Sequence[str]) -> list[tuple[str, str]]:
    """The (seat, column) pairs of a role in wide form, in the order of the seats.

    >>> seated("action", ["round", "answer2", "answer1"])
    [('1', 'answer1'), ('2', 'answer2')]
    """
    for pattern in _SEATED[role]:
        found = [(match[1], name) for name in columns if (match := re.fullmatch(pattern, name_key(name)))]
        if len(found) > 1:
            return sorted(found, key=lambda pair: (len(pair[0]), pair[0]))
    return []


def counts_rounds(name: str) -> bool:
    return re.fullmatch(_ROUND, name_key(name)) is not None


@lru_cache(maxsize=4096)
def is_obvious(name: str) -> bool:
    key = name_key(name)
    return any(re.fullmatch(one, key) for group in (*_PATTERNS.values(), *_SEATED.values()) for one in group)
