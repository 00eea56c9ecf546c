"""Sets of skills as bits. A student's state and a question's row are each one such set."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from mastery.batch.domain.answers import Cells

# Up to this many skills, all 2^k states are listed.
EXACT_SKILLS = 10


def to_bits(cells: Cells) -> NDArray[np.uint32]:
    """Pack each row of a Q-matrix into one number."""
    return np.asarray(cells @ (1 << np.arange(cells.shape[1])), dtype=np.uint32)


def to_cells(rows: NDArray[np.uint32], skills: int) -> Cells:
    """Unpack numbers into the rows of a Q-matrix."""
    return np.asarray(rows[:, None] >> np.arange(skills) & 1, dtype=np.bool_)


@cache
def size_costs(skills: int) -> NDArray[np.float64]:
    """The nats that it takes to name one row of each size. Each size is half as likely as the last.

    A row must explain this much more than a shorter one to replace it. An empty row is forbidden.
    """
    sizes = range(1, skills + 1)
    total = math.log(1 - 0.5**skills)
    costs = [size * math.log(2) + total + math.log(math.comb(skills, size)) for size in sizes]
    return np.array([math.inf, *costs])
