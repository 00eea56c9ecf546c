"""Kafka's jars: pinned by checksum, and fetched once from a Maven repository."""

import fcntl
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from http.client import HTTPException
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from mastery.schemas.errors import MasteryError
from mastery.schemas.files import whole_file

Progress = Callable[[int, int], None]

_MAVEN_CENTRAL = "https://repo.maven.apache.org/maven2"
_TIMEOUT_SECONDS = 20
_CHUNK_BYTES = 256 * 1024


class NoLocalKafkaError(MasteryError):
    """Java or Kafka's jars cannot be had on this machine."""


class Jar(NamedTuple):
    """One pinned artifact. `path` is its place in a Maven repository."""

    path: str
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def maven_mirror() -> str:
    """Return the address of the Maven repository to fetch jars from."""
    return os.environ.get("MASTERY_MAVEN_MIRROR") or _MAVEN_CENTRAL


def pinned_jars() -> list[Jar]:
    """Read the list of jars that ships with the package."""
    jars = []
    for line in files(__package__).joinpath("jars.txt").read_text().splitlines():
        if not line.startswith("#"):
            coordinates, size, sha256 = line.split()
            group, artifact, version = coordinates.split(":")
            path = f"{group.replace('.', '/')}/{artifact}/{version}/{artifact}-{version}.jar"
            jars.append(Jar(path, int(size), sha256))
    return jars


def fetch(
    jars: list[Jar], folder: Path, mirror: str, progress: Progress | None = None
) -> list[Path]:
    """Make sure that `folder` holds each jar with its pinned checksum, and return their paths."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".lock").open("w")
    except OSError as error:
        raise NoLocalKafkaError(
            f"cannot keep Kafka's jars in {folder}: {error.strerror}; set MASTERY_CACHE_DIR"
        ) from None
    with lock:
        # A second process waits here, and then finds nothing left to fetch.
        fcntl.flock(lock, fcntl.LOCK_EX)
        missing = [jar for jar in jars if not _is_intact(folder / jar.name, jar)]
        done, total = 0, sum(jar.size for jar in missing)
        for jar in missing:
            for received in _download(jar, folder, mirror):
                done += received
                if progress:
                    progress(done, total)
    return [folder.absolute() / jar.name for jar in jars]


def _is_intact(path: Path, jar: Jar) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == jar.sha256


def _download(jar: Jar, folder: Path, mirror: str) -> Iterator[int]:
    # A mirror's address may hold a password.
    source = re.sub(r"//[^/]*@", "//", mirror)
    with whole_file(folder / jar.name) as draft:
        try:
            url = f"{mirror.rstrip('/')}/{jar.path}"
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as response, draft.open("wb") as file:
                while file.tell() <= jar.size and (chunk := response.read(_CHUNK_BYTES)):
                    yield file.write(chunk)
        except (OSError, ValueError, HTTPException) as error:
            cause = getattr(error, "reason", error) if source == mirror else type(error).__name__
            raise NoLocalKafkaError(
                f"cannot fetch {jar.name} from {source}: {cause}; "
                "MASTERY_MAVEN_MIRROR names another Maven repository"
            ) from None
        if not _is_intact(draft, jar):
            raise NoLocalKafkaError(f"{jar.name} from {source} does not have its pinned SHA-256")
