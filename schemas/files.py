"""Output files are written whole or not at all."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mastery.schemas.errors import InputError


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft to write, which replaces `path` only if the block succeeds."""
    target = Path(path)
    if target.is_char_device() or target.is_fifo():
        yield target
        return
    target = target.resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: there is no folder {target.parent}")
    # The draft keeps the name's ending, from which writers take the format and the compression.
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        if target.exists():
            # The file may be closed to others, and then its draft must be too.
            draft.touch(0o600)
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def file_stem(name: str) -> str:
    """Return a file name for users' text: safe anywhere, and different for each text."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60]
    return (
        name
        if plain == name
        else f"{plain or 'x'}.{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    )
