"""Whether the payments at hand are enough history for a model's features."""

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.durations import DAY, HOUR, spell
from fraudsieve.errors import InputError
from fraudsieve.io.times import show
from fraudsieve.messages import Message, Option
from fraudsieve.payments.log import BaseLog

OR_COLD_START = Message(", or pass ", Option("cold_start", True), " to score without, less well.")

Gap = tuple[int, int]
"""From one time to another."""


class Coverage(msgspec.Struct, frozen=True):
    """What a model expects of history, learnt from its training log.

    In every method, the times rise, and `scored` holds those of the payments to score.
    """

    look_back: int
    uses_labels: bool
    start: int
    """The first time in the training log: no history is asked for from before it."""
    longest_gap: int
    longest_label_gap: int

    @classmethod
    def of(cls, log: BaseLog, look_back: int, *, uses_labels: bool) -> "Coverage":
        assert log.time is not None
        return cls(
            look_back=look_back,
            uses_labels=uses_labels,
            start=int(log.time[0]),
            longest_gap=int(np.diff(log.time).max(initial=0)),
            longest_label_gap=int(np.diff(log.time[log.is_labelled]).max(initial=0)),
        )

    @classmethod
    def without_demands(cls, look_back: int) -> "Coverage":
        """Take any gap in the look-back for normal, where training did not measure the gaps."""
        return cls(look_back, False, 0, longest_gap=look_back, longest_label_gap=look_back)

    @property
    def allowed_gap(self) -> int:
        return max(2 * self.longest_gap, 6 * HOUR)

    def check_payments(self, time: Ints, scored: Ints) -> None:
        """Refuse to score if the payments at these times leave a hole in the look-back."""
        if gap := self._first_gap(time, scored, self.allowed_gap, until=0):
            raise InputError(
                f"The model looks back {spell(self.look_back)}, but there are no payments from "
                f"{show(gap[0])} to {show(gap[1])}. Give them with ",
                Option("history"),
                OR_COLD_START,
            )

    def check_labels(self, labelled: Ints, scored: Ints, delay: int) -> None:
        """Refuse to score if the labelled payments at these times leave a hole in the look-back."""
        if gap := self._label_gap(labelled, scored, delay):
            raise InputError(
                f"The model looks back {spell(self.look_back)} at known frauds, but the payments "
                f"from {show(gap[0])} to {show(gap[1])} have no labels. Add the label column or ",
                Option("labels"),
                OR_COLD_START,
            )

    def has_labels_for(self, labelled: Ints, scored: Ints, delay: int) -> Flags:
        """Mark the scored payments that come before any hole in the labels counts."""
        if gap := self._label_gap(labelled, scored, delay):
            return np.asarray(scored <= gap[0] + delay)
        return np.ones(len(scored), np.bool_)

    def _label_gap(self, labelled: Ints, scored: Ints, delay: int) -> Gap | None:
        if not self.uses_labels:
            return None
        allowed = max(2 * self.longest_label_gap, DAY + self.allowed_gap)  # labels come by the day
        return self._first_gap(labelled, scored, allowed, until=delay)

    def _first_gap(self, time: Ints, scored: Ints, allowed: int, until: int) -> Gap | None:
        """Find a hole longer than `allowed`, between a look-back and `until` before its payment."""
        since = scored - self.look_back
        if scored[-1] >= self.start:
            since = np.maximum(since, self.start)
        edges = np.concatenate([[min(since[0], scored[0]) - 1], time, [scored[-1] + 1]])
        for hole in np.flatnonzero(np.diff(edges) > allowed):
            starts = np.maximum(edges[hole], since)
            ends = np.minimum(edges[hole + 1], scored - until)
            worst = np.argmax(ends - starts)
            if ends[worst] - starts[worst] > allowed:
                return int(starts[worst]), int(ends[worst])
        return None
