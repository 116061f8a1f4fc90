"""Whether the payments at hand are enough history for a model's features."""

import msgspec
import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.durations import DAY, HOUR, spell
from fraudsieve.errors import InputError
from fraudsieve.io.times import show
from fraudsieve.payments.log import Log

_COLD = "or pass --cold-start to score without, less well."


class Coverage(msgspec.Struct, frozen=True):
    """What a model expects of history, learnt from its training log."""

    look_back: int
    uses_labels: bool
    start: int
    """The first time in the training log: no history is asked for from before it."""
    longest_gap: int
    longest_label_gap: int

    @classmethod
    def of(cls, log: Log, look_back: int, *, uses_labels: bool) -> "Coverage":
        assert log.time is not None
        gaps = (int(np.diff(time).max(initial=0)) for time in (log.time, log.time[log.label >= 0]))
        return cls(look_back, uses_labels, int(log.time[0]), *gaps)

    @property
    def allowed_gap(self) -> int:
        return max(2 * self.longest_gap, 6 * HOUR)

    def check(self, time: Ints, asked: Ints) -> None:
        """Refuse to score at the `asked` times if their look-back has a hole. All times rise."""
        if gap := self._first_gap(time, asked, self.allowed_gap, until=0):
            raise InputError(
                f"The model looks back {spell(self.look_back)}, but there are no payments from "
                f"{show(gap[0])} to {show(gap[1])}. Give them with --history, {_COLD}"
            )

    def check_labels(self, labelled: Ints, asked: Ints, delay: int) -> None:
        if gap := self.label_gap(labelled, asked, delay):
            raise InputError(
                f"The model looks back {spell(self.look_back)} at known frauds, but the payments "
                f"from {show(gap[0])} to {show(gap[1])} have no labels. "
                f"Add the label column or --labels, {_COLD}"
            )

    def label_gap(self, labelled: Ints, asked: Ints, delay: int) -> tuple[int, int] | None:
        allowed = max(2 * self.longest_label_gap, DAY + self.allowed_gap)  # labels come by the day
        return self._first_gap(labelled, asked, allowed, delay) if self.uses_labels else None

    def _first_gap(
        self, have: Ints, asked: Ints, allowed: int, until: int
    ) -> tuple[int, int] | None:
        """The first hole longer than `allowed` between a look-back and `until` before a payment."""
        since = asked - self.look_back
        if asked[-1] >= self.start:
            since = np.maximum(since, self.start)
        edges = np.concatenate([[min(since[0], asked[0]) - 1], have, [asked[-1] + 1]])
        for i in np.flatnonzero(np.diff(edges) > allowed):
            starts, ends = np.maximum(edges[i], since), np.minimum(edges[i + 1], asked - until)
            worst = np.argmax(ends - starts)
            if ends[worst] - starts[worst] > allowed:
                return int(starts[worst]), int(ends[worst])
        return None
