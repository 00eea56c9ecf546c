"""Finding out before the work, and not after it, that its file cannot be written."""

from pathlib import Path

from mastery.schemas.errors import InputError


def check_out(option: str, out: Path, *inputs: Path | None) -> None:
    """Refuse a path that is a folder, is in none, or is one of the command's inputs."""
    if out.is_dir() or not out.resolve().parent.is_dir():
        raise InputError(f"{option}: {out} is not a file in a folder that exists")
    if out.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"{option}: it would overwrite {out}, which is an input")
