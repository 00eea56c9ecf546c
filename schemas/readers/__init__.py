"""Reading and writing logs and Q-matrices, in our own layout and as platforms export them."""

from typing import TYPE_CHECKING

from mastery.schemas.lazy import lazy_names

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

# A worker reads xAPI without importing pandas.
__getattr__ = lazy_names(
    __name__,
    check_ending="writers",
    read_log="logs",
    read_q_matrix="q_matrix",
    write_log="writers",
    write_q_matrix="writers",
    write_table="writers",
)
