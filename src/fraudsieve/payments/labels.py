"""Which of a payment's verdicts stands, and from when a fraud is known.

A verdict is one statement that a payment was fraud or genuine. A payment may have several: from a
column in each of two files, from a file of chargebacks, or posted to the service. The one that
stands is its label.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Ints
from fraudsieve.durations import NEVER
from fraudsieve.schema.schema import Schema

FRAUD = 1
GENUINE = 0
UNKNOWN = -1


class LabelSource(IntEnum):
    """Where a verdict came from. The numbers are stored.

    A report is a row in a file of labels, or a label that was posted. It ranks above the same
    verdict in a log's own label column, which is why that has numbers of its own.
    """

    ASSUMED = 0
    """Genuine only because no report came."""
    LOGGED_DISPUTE = 1
    """A log's own label, which says whether the payment was disputed."""
    DISPUTE = 2
    """A report of a chargeback, or of anything else that names no source."""
    REVIEW = 3
    """A report of what a reviewer found."""
    LOGGED_REVIEW = 4
    """A log's own label, where the log says that a reviewer gave it."""


Sources = NDArray[np.int8]
"""The numbers of `LabelSource`."""

_AS_REPORTED = {
    LabelSource.LOGGED_DISPUTE: LabelSource.DISPUTE,
    LabelSource.LOGGED_REVIEW: LabelSource.REVIEW,
}
_PLAIN_SOURCE = np.array([_AS_REPORTED.get(source, source) for source in LabelSource], np.int8)

_BY_RISING_RANK = (
    LabelSource.ASSUMED,
    LabelSource.LOGGED_DISPUTE,
    LabelSource.LOGGED_REVIEW,
    LabelSource.REVIEW,
    LabelSource.DISPUTE,
)
_RANK_OF_SOURCE = np.argsort(_BY_RISING_RANK).astype(np.int8)


def plain_sources(source: Sources) -> Sources:
    """Forget whether verdicts stood in a log, which leaves ASSUMED, DISPUTE and REVIEW."""
    return _PLAIN_SOURCE[source]


class Verdicts(NamedTuple):
    """Verdicts on payments, in any order."""

    payment: Ints
    """Which payment each is about, by any numbering."""
    fraud: Flags
    source: Sources
    given_at: Ints
    """When it was given, or NEVER if that is not known."""
    label_time: Ints
    """From when features may use it, or NEVER if the label delay applies."""
    recency: Ints
    """Of two verdicts that are otherwise level, the one with the greater number stands."""

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def take(self, places: Ints | Flags) -> "Verdicts":
        return Verdicts._make(array[places] for array in self)

    @property
    def is_report(self) -> Flags:
        """Which came in a file of labels or were posted, as against a log's own."""
        return np.asarray(
            (self.source == LabelSource.DISPUTE) | (self.source == LabelSource.REVIEW)
        )

    @property
    def is_review(self) -> Flags:
        return np.asarray(plain_sources(self.source) == LabelSource.REVIEW)

    @property
    def is_dispute(self) -> Flags:
        """Which tell of a dispute. A log's "genuine" says only that there was none."""
        is_logged_fraud = (self.source == LabelSource.LOGGED_DISPUTE) & self.fraud
        return np.asarray((self.source == LabelSource.DISPUTE) | is_logged_fraud)

    def share_payment_with(self, others: Flags) -> Flags:
        """Mark the verdicts on each payment that one of the marked verdicts is about."""
        return np.isin(self.payment, self.payment[others])


def standing(verdicts: Verdicts) -> Verdicts:
    """Choose the verdict that stands for each payment, in rising order of payment.

    1. Any verdict beats an assumed one.
    2. The verdict that was given last stands. One without a date counts as the oldest, except
       that a report without a date overrides the log, as long as no report has a date.
    3. A review overrides a dispute only if both have a date, and the review's is later.
    4. Between level ones, a report beats the log, then the more recent one wins, then fraud.

    A verdict that was repeated keeps the label time and the source with which it first came. So a
    fraud that a reviewer found stays a review when its dispute follows, and tells nothing of how
    long disputes take.
    """
    if len(verdicts.payment) == 0:
        return verdicts
    time, rank = _time_and_rank(verdicts)
    by_rising_importance = (
        verdicts.fraud,
        verdicts.recency,
        rank,
        time,
        verdicts.source != LabelSource.ASSUMED,
        verdicts.payment,
    )
    ranked = verdicts.take(np.lexsort(by_rising_importance))
    starts_payment = np.append(True, ranked.payment[1:] != ranked.payment[:-1])
    starts_run = starts_payment | np.append(True, ranked.fraud[1:] != ranked.fraud[:-1])
    is_last = np.append(starts_payment[1:], True)
    first = _first_of_run(ranked.label_time, starts_run)[is_last]
    stands = ranked.take(is_last)
    return stands._replace(label_time=ranked.label_time[first], source=ranked.source[first])


def _time_and_rank(verdicts: Verdicts) -> tuple[Ints, NDArray[np.int8]]:
    """Give each verdict the time by which it is ranked, and its rank among level ones."""
    is_dated = verdicts.given_at != NEVER
    time = np.where(is_dated, verdicts.given_at, -NEVER)
    rank = _RANK_OF_SOURCE[verdicts.source]
    for source in (LabelSource.DISPUTE, LabelSource.REVIEW):
        is_report = verdicts.source == source.value
        if (is_report & ~is_dated).any():
            time[is_report & ~verdicts.share_payment_with(is_report & is_dated)] = NEVER

    is_review = verdicts.is_review
    if is_review.any():
        is_dispute = verdicts.is_dispute
        gives_way = is_review & verdicts.share_payment_with(is_dispute)
        has_oldest_dispute = verdicts.share_payment_with(is_dispute & (time == -NEVER))
        time[gives_way & (~is_dated | has_oldest_dispute)] = -NEVER
        rank[gives_way] -= len(LabelSource)
    return time, rank


def _first_of_run(label_time: Ints, starts_run: Flags) -> Ints:
    """Find for each verdict the one in its run with the earliest time, or the last such one."""
    starts = np.flatnonzero(starts_run)
    run = np.cumsum(starts_run) - 1
    is_earliest = label_time == np.minimum.reduceat(label_time, starts)[run]
    places = np.where(is_earliest, np.arange(len(run)), 0)
    return np.asarray(np.maximum.reduceat(places, starts)[run])


def by_payment(stands: Verdicts, payments: Ints) -> tuple[NDArray[np.int8], Ints]:
    """Give the label and the label time of each of these payments, from what `standing` chose."""
    label = np.full(len(payments), UNKNOWN, np.int8)
    label_time = np.full(len(payments), NEVER)
    has_verdict = np.isin(payments, stands.payment)
    places = np.searchsorted(stands.payment, payments[has_verdict])
    label[has_verdict] = stands.fraud[places]
    label_time[has_verdict] = stands.label_time[places]
    return label, label_time


def changed_by_history(earlier: Verdicts, later: Verdicts) -> Verdicts:
    """Find the labels that change when a service is given history again.

    Each side has at most one verdict for a payment, and its `recency` is how far in time its
    history reached. The later history replaces the earlier one's labels, unless it reaches less
    far: then they compete as two files do. An assumed verdict only fills a blank.
    """
    if len(earlier.payment) == 0:
        return later
    earlier = earlier.take(np.argsort(earlier.payment))
    places = np.searchsorted(earlier.payment, later.payment).clip(max=len(earlier.payment) - 1)
    earlier = earlier.take(places)  # side by side with the later ones
    has_earlier = earlier.payment == later.payment
    is_stated = later.source != LabelSource.ASSUMED
    reaches_less_far = (earlier.source != LabelSource.ASSUMED) & (later.recency < earlier.recency)

    replaces = has_earlier & is_stated & ~reaches_less_far & _differ(earlier, later)
    rivals = np.flatnonzero(has_earlier & is_stated & reaches_less_far)
    rivals = rivals[np.argsort(later.payment[rivals])]
    winners = standing(Verdicts.concat([earlier.take(rivals), later.take(rivals)]))
    winners = winners._replace(recency=earlier.recency[rivals])
    changed_winners = winners.take(_differ(earlier.take(rivals), winners))
    return Verdicts.concat([later.take(~has_earlier | replaces), changed_winners])


def unreplaced(verdicts: Verdicts) -> Ints:
    """Find the reports, and of the labels that histories gave a payment only the most recent."""
    is_report = verdicts.is_report
    logged = np.flatnonzero(~is_report)
    logged = logged[np.lexsort((verdicts.recency[logged], verdicts.payment[logged]))]
    is_last = np.diff(verdicts.payment[logged], append=NEVER) != 0
    return np.concatenate([logged[is_last], np.flatnonzero(is_report)])


def _differ(left: Verdicts, right: Verdicts) -> Flags:
    differences = [one != other for one, other in zip(left, right, strict=True)]
    return np.asarray(np.any(differences, axis=0))


def verdict_times(time: Ints, label_time: Ints, delay: int) -> Ints:
    """Work out when each label became known: at its label time, else after the label delay."""
    return np.where(label_time == NEVER, time + delay, label_time)


def known_at(time: Ints, label: NDArray[np.int8], label_time: Ints, delay: int) -> Ints:
    """Work out when each fraud became known. Every other payment gets NEVER."""
    return np.where(label == FRAUD, verdict_times(time, label_time, delay), NEVER)


def plausible_times(label_time: Ints, payment_time: Ints) -> Ints:
    """Replace by NEVER each label time from before its payment, which is a placeholder."""
    return np.where(label_time >= payment_time, label_time, NEVER)


def posted_label_time(given_at: int, payment_time: int, schema: Schema) -> int:
    """Work out from when features may use a verdict that was posted to the service.

    A model that was trained without label times never saw a fraud sooner than the label delay.
    """
    earliest = payment_time if schema.has_label_times else payment_time + schema.delay
    return max(given_at, earliest)


def dated_on_arrival(undated: Verdicts, earlier: Verdicts) -> Verdicts:
    """Settle the times of verdicts that were posted without one, at most one for each payment.

    Each is the newest word on its payment, even beside a verdict that was dated ahead, except that
    a review gives way to any dispute. One that repeats the standing verdict keeps its label time.
    A dispute comes with the time of its arrival, and a review with its payment's.
    """
    last_given = _last_given(earlier)
    last_undisputed = _last_given(earlier.take(~earlier.is_dispute))
    stands = standing(earlier)
    is_dated_review = stands.is_review & (stands.label_time != NEVER)
    is_review = undated.is_review
    place_of = {payment: place for place, payment in enumerate(stands.payment.tolist())}

    given_at = undated.given_at.copy()
    label_time = undated.label_time.copy()
    for row, payment in enumerate(undated.payment.tolist()):
        to_follow = last_undisputed if is_review[row] else last_given
        given_at[row] = max(given_at[row], to_follow.get(payment, -NEVER))
        place = place_of.get(payment)
        if place is None or stands.fraud[place] != undated.fraud[row]:
            continue
        if is_review[row] or not is_dated_review[place]:  # no dispute came as soon as a review
            label_time[row] = stands.label_time[place]
    return undated._replace(given_at=given_at, label_time=label_time)


def _last_given(verdicts: Verdicts) -> dict[int, int]:
    """Find the latest date among each payment's verdicts."""
    dated = verdicts.take(verdicts.given_at != NEVER)
    dated = dated.take(np.argsort(dated.given_at))
    return dict(zip(dated.payment.tolist(), dated.given_at.tolist(), strict=True))
