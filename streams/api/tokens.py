"""Who may read and who may write. No message here ever shows a token."""

import hashlib
import os
import re
import tomllib
from base64 import b64decode
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec import Struct

from mastery.models.model import Name
from mastery.schemas import InputError
from mastery.streams.api.errors import RequestError

Access = Literal["read", "write"]

SHORTEST_TOKEN = 16

_VARIABLES: dict[Access, str] = {"read": "MASTERY_READ_TOKEN", "write": "MASTERY_WRITE_TOKEN"}
_TOKEN = re.compile(rf"[!-~]{{{SHORTEST_TOKEN},512}}")


class Scope(Struct, frozen=True):
    """The course and the class that a caller is limited to, if any."""

    course: str | None = None
    group: str | None = None

    def check_course(self, course: str | None) -> None:
        """Refuse another course, or every course, which is None."""
        if self.course not in (None, course):
            limit = f"course: this token is limited to {self.course!r}"
            raise RequestError(HTTPStatus.FORBIDDEN, limit)

    def narrowed(self, group: str | None) -> str | None:
        """Return the class to show when this one, or none, is asked for."""
        if group and self.group not in (None, group):
            limit = f"group: this token is limited to {self.group!r}"
            raise RequestError(HTTPStatus.FORBIDDEN, limit)
        return group or self.group


# A misspelt `course` must not leave a token unlimited.
class _Entry(Struct, forbid_unknown_fields=True):
    secret: str
    access: Access
    course: Name | None = None
    group: Name | None = None


class _File(Struct, forbid_unknown_fields=True):
    token: list[_Entry]


class Tokens:
    """The tokens that a worker accepts. With none, anyone who can reach it may do anything."""

    def __init__(self) -> None:
        # By digest, so that the time of a look-up says nothing of a secret.
        self._grants: dict[bytes, tuple[Access, Scope]] = {}

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Read the two variables, and the file if there is one."""
        tokens = cls()
        for access, variable in _VARIABLES.items():
            if secret := os.environ.get(variable, "").strip():
                tokens._add(variable, _Entry(secret, access))
        for where, entry in _entries(path) if path else ():
            tokens._add(where, entry)
        return tokens

    def __bool__(self) -> bool:
        return bool(self._grants)

    def scope(self, authorization: str, needed: Access, *, scheme: str = "Bearer") -> Scope:
        """Check an Authorization header. `scheme` is what a caller with no token is asked for."""
        if not self._grants:
            return Scope()
        grant = self._grants.get(_digest(_secret(authorization)))
        if grant is None:
            raise RequestError(
                HTTPStatus.UNAUTHORIZED,
                "the token is not known" if authorization else f"this needs a {needed} token",
                headers={"WWW-Authenticate": f'{scheme} realm="mastery"'},
            )
        access, scope = grant
        if access != needed:
            wrong = f"this needs a {needed} token, and was given a {access} token"
            raise RequestError(HTTPStatus.FORBIDDEN, wrong)
        return scope

    def _add(self, where: str, entry: _Entry) -> None:
        if not _TOKEN.fullmatch(entry.secret):
            raise InputError(
                f"{where}: a token is {SHORTEST_TOKEN} to 512 ASCII characters with no spaces; "
                "`openssl rand -hex 24` makes one"
            )
        if entry.group and (entry.access == "write" or not entry.course):
            raise InputError(f"{where}: only a read token with a course can be limited to a group")
        digest = _digest(entry.secret.encode())
        if digest in self._grants:
            raise InputError(f"{where}: is the same as another token; each needs its own secret")
        self._grants[digest] = (entry.access, Scope(entry.course, entry.group))


def _entries(path: Path) -> Iterator[tuple[str, _Entry]]:
    # The libraries' own messages quote what they could not read, which may be a secret.
    try:
        entries = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _File).token
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not TOML ({str(error).rpartition('(')[2]}") from None
    except msgspec.ValidationError as error:
        place = re.search(r"\$\.token\[(\d+)\](?:\.(\w+))?`$", str(error))
        where = f"token {int(place[1]) + 1}: {place[2] or 'keys'}: " if place else ""
        raise InputError(
            f'{path}: {where}expected [[token]] tables with a secret, access = "read" or "write", '
            "and optionally a course and a group, all in quotes"
        ) from None
    if not entries:
        raise InputError(f"{path}: holds no tokens")
    for number, entry in enumerate(entries, 1):
        yield f"{path}: token {number}", entry


def _secret(authorization: str) -> bytes:
    """A learning record store may know only Basic, where the token is the password."""
    scheme, _, given = authorization.strip().partition(" ")
    try:
        if scheme.lower() == "basic":
            return b64decode(given).partition(b":")[2]
        return given.strip().encode() if scheme.lower() == "bearer" else b""
    except ValueError:
        return b""


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()
