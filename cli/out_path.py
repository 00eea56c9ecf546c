"""Finding out before the work, and not after it, that its file cannot be written."""

from collections.abc import Mapping
from pathlib import Path

from mastery.schemas.errors import InputError


def check_out(option: str, out: Path, *inputs: Path | None) -> None:
    """Refuse a path that is a folder, is in none, or is one of the command's inputs."""
    if out.is_dir() or not out.resolve().parent.is_dir():
        raise InputError(f"{option}: {out} is not a file in a folder that exists")
    if out.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"{option}: it would overwrite {out}, which is an input")


def check_outs(outs: Mapping[str, Path | None], *inputs: Path | None) -> None:
    """Check the path that each option gives, if it gives one, and that no two give the same."""
    options: dict[Path, str] = {}
    for option, out in outs.items():
        if out:
            check_out(option, out, *inputs)
            if (other := options.setdefault(out.resolve(), option)) != option:
                raise InputError(f"{option}: it would overwrite {out}, which {other} writes")
