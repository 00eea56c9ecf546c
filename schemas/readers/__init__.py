"""Reading and writing logs and Q-matrices, in our own layout and as platforms export them."""

from mastery.schemas.readers.logs import read_log
from mastery.schemas.readers.q_matrix import read_q_matrix
from mastery.schemas.readers.writers import check_ending, write_log, write_q_matrix, write_table

__all__ = [
    "check_ending",
    "read_log",
    "read_q_matrix",
    "write_log",
    "write_q_matrix",
    "write_table",
]
