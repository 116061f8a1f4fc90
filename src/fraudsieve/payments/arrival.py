"""How disputes arrive as payments age, estimated from a log's label times."""

import math

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.durations import DAY, HOUR, NEVER
from fraudsieve.payments.log import BaseLog

_SHARES = np.linspace(0, 1, 21)
_WITHIN_DELAY = 0.9  # of the disputes
_LEAST_AT_RISK = 10  # frauds: fewer would let one slow dispute stand for very many

_PROMPT = 2 * DAY
_SLOW = 10 * DAY
_LEAST_SLOW = 5  # frauds

_LEAST_TO_FIND_STRAYS = 20  # label times
_LEAST_SUSPECTS = 3  # the latest label times, or a hundredth of all if that is more
_STRAY_SILENCE = 3  # times the longest between earlier label times


class Arrival(msgspec.Struct, frozen=True):
    """The share of disputes that have come by each age of their payments."""

    days: tuple[float, ...]
    """The ages by which 0%, 5%, ... 100% have come."""

    @classmethod
    def assumed(cls, delay: int) -> "Arrival":
        """Make a curve on which disputes come evenly, nine in ten of them within the delay."""
        return cls(tuple((_SHARES / _WITHIN_DELAY * delay / DAY).tolist()))

    def share_by(self, age: Ints) -> Floats:
        """Give the chance that a fraud of each age has been disputed."""
        return np.interp(age / DAY, self.days, _SHARES, left=0)

    @property
    def delay(self) -> int:
        """The time within which nine in ten disputes come, in whole days or hours."""
        lag = round(float(np.interp(_WITHIN_DELAY, _SHARES, self.days)) * DAY)
        unit = DAY if lag > DAY else HOUR
        return math.ceil(lag / unit) * unit


def labels_as_of(log: BaseLog) -> int:
    """Find when the labels were taken. An export is as new as its newest label or payment."""
    assert log.time is not None
    last_payment = int(log.time[-1])
    is_dated = log.is_labelled & (log.label_time != NEVER)
    if log.label_time.max(where=is_dated, initial=last_payment) == last_payment:
        return last_payment
    return _latest_but_for_strays(np.sort(log.label_time[is_dated]), last_payment)


def _latest_but_for_strays(label_times: Ints, last_payment: int) -> int:
    """Take the last of these sorted times, unless it is one of a few after a long silence.

    Otherwise a single mistyped year would make every label look final.
    """
    if len(label_times) < _LEAST_TO_FIND_STRAYS:
        return int(label_times[-1])
    suspects = max(len(label_times) // 100, _LEAST_SUSPECTS)
    usual_silence = max(np.diff(label_times[:-suspects]).max(), DAY)
    latest = label_times[-suspects - 1 :].clip(last_payment)
    before_silence = np.flatnonzero(np.diff(latest) > _STRAY_SILENCE * usual_silence)
    return int(latest[before_silence[0] if len(before_silence) else -1])


def estimate_arrival(log: BaseLog) -> Arrival | None:
    """Estimate the curve from the frauds that have label times, apart from reviewers' verdicts."""
    if log.time is None:
        return None
    is_dated = log.is_fraud & (log.label_time != NEVER)
    frauds = np.flatnonzero(is_dated & ~log.has_review)
    lag = log.label_time[frauds] - log.time[frauds]
    age = labels_as_of(log) - log.time[frauds]
    is_stray = lag > age
    is_dispute = ~_look_like_reviews(lag) & ~is_stray
    if not is_dispute.any():
        return None
    lags, shares = truncated_distribution(lag[is_dispute], age[is_dispute])
    quantiles = lags[np.searchsorted(shares, _SHARES - 1e-9)]
    return Arrival(tuple((quantiles / DAY).tolist()))


def truncated_distribution(lag: Ints, age: Ints) -> tuple[Ints, Floats]:
    """Estimate the share of all disputes that come within each of the lags that were seen.

    A dispute is seen only if its lag is within its payment's age, so slow ones are too rare among
    those seen. Lynden-Bell's estimator allows for that: it is Kaplan and Meier's, run backwards.
    """
    lags, at_lag = np.unique(lag, return_counts=True)
    too_young = np.searchsorted(np.sort(age), lags, side="left")
    within_lag = np.cumsum(at_lag)
    at_risk = np.maximum(within_lag - too_young, np.minimum(within_lag, _LEAST_AT_RISK))
    came_earlier = 1 - at_lag / at_risk
    before_lag = np.cumprod(came_earlier[::-1])[::-1]
    return lags, np.append(before_lag[1:], 1.0)


def _look_like_reviews(lag: Ints) -> Flags:
    """Mark the prompt labels, where the others take weeks. A log need not say its sources."""
    is_prompt = lag <= _PROMPT
    others = lag[~is_prompt]
    others_are_slow = len(others) >= _LEAST_SLOW and np.median(others) >= _SLOW
    return np.asarray(is_prompt & others_are_slow)
