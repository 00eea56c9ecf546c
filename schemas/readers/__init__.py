"""Reading and writing logs and Q-matrices, in our own layout and as platforms export them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mastery.schemas.readers.logs import read_log
    from mastery.schemas.readers.q_matrix import read_q_matrix
    from mastery.schemas.readers.writers import (
        check_ending,
        write_log,
        write_q_matrix,
        write_table,
    )

__all__ = [
    "check_ending",
    "read_log",
    "read_q_matrix",
    "write_log",
    "write_q_matrix",
    "write_table",
]


def __getattr__(name: str) -> object:
    """Load these on first use, so that a worker can read xAPI without importing pandas."""
    if name not in __all__:
        raise AttributeError(name)
    module = {"read_log": "logs", "read_q_matrix": "q_matrix"}.get(name, "writers")
    return resolve_name(f"{__name__}.{module}:{name}")
