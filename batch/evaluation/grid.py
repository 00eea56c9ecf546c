"""The settings of EMA and N-CCR that are tried side by side."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Grid(NamedTuple):
    """The columns of a set of forecasts: EMA at each weight, N-CCR at each streak, then BKT."""

    weights: NDArray[np.float64]
    streaks: NDArray[np.int64]

    def columns(self) -> dict[str, range]:
        ema, bkt = len(self.weights), len(self.weights) + len(self.streaks)
        return {"ema": range(ema), "nccr": range(ema, bkt), "bkt": range(bkt, bkt + 1)}

    def settings(self) -> list[float]:
        """Each column's λ or N. BKT's, the last, has none."""
        return [*self.weights.tolist(), *self.streaks.tolist()]


PAPERS_GRID = Grid(np.arange(1, 10) / 10, np.arange(1, 11))
ONLY_BKT = Grid(np.empty(0), np.empty(0, np.int64))
