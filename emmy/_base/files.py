"""Files that are written whole or not at all, and that carry their format version."""

import json
import math
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from emmy._base.errors import InputError


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block ends well."""
    path = Path(path)
    scratch = path.parent / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        scratch.touch()
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Name a file in a folder that exists and that you may write to."
        ) from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with whole_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON: lists for tuples, and None for NaN and infinity."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def to_json(document: dict[str, Any]) -> str:
    return json.dumps(plain(document), indent=1, allow_nan=False) + "\n"


def read_document(path: str | os.PathLike[str], *expected: str) -> dict[str, Any]:
    """A stored JSON object whose `format` is one of those `expected`, such as "emmy.curve/1"."""
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path}: is not JSON ({error}). Name a file that emmy saved.") from None
    found = document.get("format") if isinstance(document, dict) else None
    if not isinstance(document, dict) or found not in expected:
        same_kind = str(found).split("/")[0] in [name.split("/")[0] for name in expected]
        fix = "Upgrade emmy to open it." if same_kind else "Name a file that emmy saved in that format."
        wanted = " or ".join(map(repr, expected))
        raise InputError(f"{path}: has the format {found!r}, where {wanted} is needed. {fix}")
    return dict(document)
