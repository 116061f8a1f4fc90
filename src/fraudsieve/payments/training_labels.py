"""What a model may learn from each payment, now or as things stood at an earlier time.

A fraud of some age has been disputed with the chance F, so the odds of fraud that young payments
show are F times the true ones. Their log-odds are offset by ln F. Giving the undisputed ones the
weight F undoes that, for any method of learning.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.durations import NEVER
from fraudsieve.payments import labels
from fraudsieve.payments.arrival import Arrival, labels_as_of
from fraudsieve.payments.loading import LoadedLog
from fraudsieve.payments.log import BaseLog
from fraudsieve.payments.maturity import has_label_times

_SUSPECT = 0.5  # a block at a lower score was made by a rule, and its score says little
_GUESSED_SHARE = 0.5  # of the weight of would-be blocks, where some of them were let through


class KnownLabels(NamedTuple):
    """The target and the weight of some payments. One that says nothing has no weight."""

    fraud: Flags
    weight: Floats


@dataclass(frozen=True)
class TrainingLabels:
    """The labels of a log, with the young ones, and with a guess for each blocked payment."""

    log: BaseLog
    rows: Ints
    """Every payment that may be learnt from."""
    is_fraud: Flags
    is_guessed: Flags
    """The blocked payments without a label. Left out, they would take their fraud with them."""
    arrival: Arrival | None
    """None where the label delay alone says when a label is known."""
    young: Ints
    as_of: int
    """When the labels were taken."""

    @classmethod
    def of(cls, loaded: LoadedLog[BaseLog], seed: int) -> Self:
        """Take a log's labels. A blocked payment is guessed to be fraud by its recorded score."""
        log = loaded.log
        is_learnable = np.zeros(len(log), np.bool_)
        is_learnable[loaded.usable] = True
        is_learnable[loaded.young] = True
        is_fraud = log.is_fraud
        is_guessed = np.broadcast_to(False, len(log))
        if log.served is not None:
            is_unlabelled = log.served.is_blocked & ~log.is_example
            score = np.nan_to_num(log.served.score, nan=1)
            is_guessed = is_unlabelled & (score >= _SUSPECT)
            draws = np.random.default_rng([seed, 1]).random(len(log))
            is_fraud = is_fraud | (is_guessed & (draws < score))
            is_learnable = (is_learnable & ~is_unlabelled) | is_guessed
        rows = np.flatnonzero(is_learnable)
        is_dated = log.delay > 0 and has_label_times(log, rows)
        return cls(
            log=log,
            rows=rows,
            is_fraud=is_fraud,
            is_guessed=is_guessed,
            arrival=loaded.arrival if is_dated else None,
            young=loaded.young,
            as_of=NEVER if log.time is None else labels_as_of(log),
        )

    def known(self, rows: Ints, moment: int | None = None) -> KnownLabels:
        """Give the labels of these rows as they stood at a moment, or else as they stand."""
        fraud = self.is_fraud[rows]
        is_settled = self.is_settled(rows)
        if moment is not None:
            has_come = self.verdict_times(rows) <= moment
            fraud = fraud & has_come
            is_settled &= has_come
        maturity = np.where(fraud | is_settled, 1, self.maturity(rows, moment))
        return KnownLabels(fraud, maturity * self.sampling_weight(rows))

    def is_settled(self, rows: Ints) -> Flags:
        """Mark the rows that wait for no dispute, since they were reviewed or are guessed."""
        return np.asarray(self.is_guessed[rows] | self.log.has_review[rows])

    def verdict_times(self, rows: Ints) -> Ints:
        """Find when each row's label came. A guess is there at once."""
        log = self.log
        assert log.time is not None
        time = log.time[rows]
        known_at = labels.verdict_times(time, log.label_time[rows], log.delay)
        return np.where(self.is_guessed[rows], time, known_at)

    def sampling_weight(self, rows: Ints) -> Floats:
        """Weigh the would-be blocks, of which only those that were let through have labels.

        Those are few, and slow to be disputed. So they share the weight with the guesses.
        """
        served = self.log.served
        if served is None:
            return np.ones(len(rows))
        was_drawn = (served.chance[rows] > 0) & (served.chance[rows] < 1)
        shared = _GUESSED_SHARE + (1 - _GUESSED_SHARE) * self.log.weight[rows]
        return np.where(was_drawn, shared, 1)

    def maturity(self, rows: Ints, moment: int | None = None) -> Floats:
        """Give the chance that each row, were it a fraud, would be known as one."""
        log = self.log
        if log.time is None:
            return np.ones(len(rows))
        if self.arrival:
            as_of = self.as_of if moment is None else min(moment, self.as_of)
            return self.arrival.share_by(as_of - log.time[rows])
        if moment is not None:
            return np.asarray(log.time[rows] + log.delay <= moment, np.float64)
        if len(self.young) == 0:
            return np.ones(len(rows))
        # Without label times, the young payments' fraud rate shows how many disputes have come.
        earlier = self.rows[self.rows < self.young[0]]
        share = log.is_fraud[self.young].mean() / log.is_fraud[earlier].mean()
        return np.where(rows >= self.young[0], min(share, 1), 1)
