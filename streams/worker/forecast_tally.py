"""One model's forecasts against their outcomes, as sums that can be added across workers."""

import numpy as np

from mastery.models.model import Model

# With these, AUC comes out within about 0.003 of its exact value.
BINS = 20
# The same as in the scores that training records, which these are compared with.
CALIBRATION_BINS = 10
CERTAINTY = 1e-6

_FOLDED_AT = 4096


class Sums:
    """Sums over responses. They only ever grow, as Prometheus's counters must."""

    def __init__(self) -> None:
        # The forecasts of wrong responses and of right ones, until `fold` adds them up.
        self.waiting: tuple[list[float], list[float]] = ([], [])
        self.responses = np.zeros((2, BINS), np.int64)
        self.forecast = np.zeros(CALIBRATION_BINS)
        self.log_loss = 0.0

    def fold(self) -> None:
        """Add the waiting forecasts to the sums."""
        for right, waiting in enumerate(self.waiting):
            if not waiting:
                continue
            chances = np.array(waiting)
            waiting.clear()
            bins = np.minimum((chances * BINS).astype(np.intp), BINS - 1)
            self.responses[right] += np.bincount(bins, minlength=BINS)
            tenths = bins // (BINS // CALIBRATION_BINS)
            self.forecast += np.bincount(tenths, chances, CALIBRATION_BINS)
            given = np.clip(chances if right else 1 - chances, CERTAINTY, 1 - CERTAINTY)
            self.log_loss -= float(np.log(given).sum())


class Tally:
    """What one version of a course's model has forecast on this worker.

    Under the `average` rule a retry can change a response that has been counted. It is then
    withdrawn, and counted again with its new outcome.
    """

    def __init__(self, model: Model, version: int) -> None:
        self.version = version
        self.questions = model.q_matrix
        self.revisable = model.policy.rule == "average"
        self.counted, self.withdrawn = Sums(), Sums()
        self.unknown = 0

    def fold_if_long(self) -> None:
        """Bound the memory of a worker that nobody scrapes."""
        if sum(map(len, self.counted.waiting)) > _FOLDED_AT:
            self.counted.fold()
            self.withdrawn.fold()
