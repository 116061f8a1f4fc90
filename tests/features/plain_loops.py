"""Each behaviour feature written the slow and obvious way, to hold the kernels against.

Each family is a method of `View` that gives its values by name. So these loops also hold a
kernel's columns to the order of its family's `features`.
"""

import math
from statistics import fmean, pvariance
from typing import NamedTuple

from fraudsieve.durations import DAY, HOUR, MINUTE, abbreviate
from fraudsieve.features.families import FAMILIES
from fraudsieve.features.history.timeline import LABEL_CAP, SCAN_CAP

NAN = math.nan
UNUSUAL = 2.5
EARTH_RADIUS_KM = 6371


class Payment(NamedTuple):
    time: int
    card: str | None
    shop: str | None
    amount: float | None
    label: int | None
    reported: int | None
    latitude: float | None
    longitude: float
    status: str = "succeeded"
    customer: str | None = None


def features(log, payment, groups, delay):
    """List one payment's features in the order of a plan's columns."""
    row = []
    for group in groups:
        view = View(log, payment, group.entity, delay)
        values = getattr(view, group.family)(group.windows)
        names = [feature.name for feature in FAMILIES[group.family].features("", group.windows)]
        assert set(values) == set(names)
        row += [NAN if view.is_blank else values[name] for name in names]
    return row


class View:
    """What one payment may see of one entity. Without `caps`, that is the whole of each window."""

    def __init__(self, log, payment, entity, delay, *, caps=True):
        self.log = log
        self.payment = payment
        self.now = payment.time
        self.delay = delay
        self.caps = caps
        key = [getattr(payment, name) for name in entity]
        self.is_blank = None in key
        self.earlier = [
            other
            for other in log
            if other.time < self.now and [getattr(other, name) for name in entity] == key
        ]

    def within(self, window):
        return [other for other in self.earlier if other.time >= self.now - window]

    def newest(self, payments, cap):
        """Keep at most `cap` of the payments, in whole timestamps."""
        if not self.caps or len(payments) <= cap:
            return payments
        times = sorted((payment.time for payment in payments), reverse=True)
        return [payment for payment in payments if payment.time > times[cap]]

    def is_labelled(self, payment):
        return payment.time + self.delay <= self.now

    def is_known_fraud(self, payment):
        known_at = payment.time + self.delay if payment.reported is None else payment.reported
        return payment.label == 1 and known_at <= self.now

    def labelled(self, window):
        payments = list(filter(self.is_labelled, self.within(self.delay + window)))
        return self.newest(payments, LABEL_CAP)

    def genuine(self, window):
        return [other for other in self.labelled(window) if not self.is_known_fraud(other)]

    def days_since(self, payments, pick=max):
        return (self.now - pick(payment.time for payment in payments)) / DAY if payments else NAN

    def velocity(self, windows):
        values = {}
        for window in windows:
            payments = self.within(window)
            amounts = [other.amount for other in payments if other.amount is not None]
            average = fmean(amounts) if amounts else NAN
            values[f"count_{abbreviate(window)}"] = len(payments)
            values[f"average_amount_{abbreviate(window)}"] = average
        return values | {
            "days_since_previous": self.days_since(payments),
            "amount_to_average": ratio(self.payment.amount, round(average, 9)),
        }

    def usual_amount(self, windows):
        recent_window, usual_window = windows
        genuine = self.genuine(usual_window)
        sizes = [abs(other.amount) for other in genuine if other.amount is not None]
        has_usual = sum(sizes) > 0
        usual = fmean(sizes) if has_usual else NAN
        logs = [math.log1p(size) for size in sizes] if has_usual else [NAN]
        deviation = math.sqrt(pvariance(logs) + 0.01) if has_usual else NAN
        size = NAN if self.payment.amount is None else abs(self.payment.amount)

        latest = self.newest(self.within(recent_window), SCAN_CAP)
        unusual = [other for other in latest if abs(other.amount or 0) > UNUSUAL * usual]
        unusual_count = len(unusual) if has_usual else NAN
        largest = max((abs(other.amount or 0) for other in latest), default=NAN)
        return {
            "amount_to_usual": size / usual,
            "amount_z_score": (math.log1p(size) - fmean(logs)) / deviation,
            "usual_amount": usual,
            "unusual_count": unusual_count,
            "unusual_share": ratio(unusual_count, len(latest)),
            "largest_to_usual": largest / usual,
            "days_since_unusual": self.days_since(unusual),
            "days_since_first_unusual": self.days_since(unusual, min),
        }

    def known_fraud(self, windows, counts=lambda fraud: True):
        newer = [other for other in self.earlier if not self.is_labelled(other)]
        newer = self.newest(newer, LABEL_CAP)
        values = {}
        for window in windows:
            genuine = self.genuine(window)
            payments = self.labelled(window) + newer
            frauds = [other for other in payments if self.is_known_fraud(other) and counts(other)]
            labelled_count = len(frauds) + len(genuine)
            values[f"fraud_rate_{abbreviate(window)}"] = ratio(len(frauds), labelled_count)
            values[f"labelled_count_{abbreviate(window)}"] = labelled_count
        genuine_time = max((other.time for other in genuine), default=-math.inf)
        run = [fraud for fraud in frauds if fraud.time > genuine_time]
        return values | {
            "fraud_count": len(frauds),
            "days_since_fraud": self.days_since(frauds),
            "days_since_genuine": self.days_since(genuine),
            "fraud_run": len(run),
            "fraud_run_days": self.days_since(run, min),
        }

    def compromise_risk(self, windows):
        def is_ordinary(fraud):
            card = View(self.log, fraud, ["card"], self.delay, caps=self.caps)
            amount_to_usual = card.usual_amount((0, windows[-1]))["amount_to_usual"]
            return card.is_blank or not amount_to_usual > UNUSUAL

        values = self.known_fraud(windows, is_ordinary)
        return {f"ordinary_{name}": value for name, value in values.items()}

    def other_payers(self, windows):
        cards = {other.card for other in self.newest(self.within(windows[0]), SCAN_CAP)}
        return {"other_payers": len(cards - {None, self.payment.card})}

    def other_customers(self, windows):
        customers = {other.customer for other in self.newest(self.within(windows[0]), SCAN_CAP)}
        return {"other_customers": len(customers - {None, self.payment.customer})}

    def declines(self, windows):
        values = {}
        for window in windows:
            statuses = [other.status for other in self.within(window)]
            values[f"declines_{abbreviate(window)}"] = statuses.count("failed")
            values[f"decline_rate_{abbreviate(window)}"] = ratio(
                statuses.count("failed"), len(statuses)
            )
        return values

    def time_of_day(self, windows):
        radians = angle(on_clock(self.payment), map(on_clock, self.within(windows[0])))
        return {"hours_from_usual": radians * 12 / math.pi}

    def travel(self, windows):
        placed = [other for other in self.within(windows[0]) if other.latitude is not None]
        if not placed or self.payment.latitude is None:
            return dict.fromkeys(["km_from_usual", "km_from_previous", "km_per_hour"], NAN)
        previous_time = max(other.time for other in placed)
        previous = [other for other in placed if other.time == previous_time]
        here = on_globe(self.payment)
        km_from_previous = EARTH_RADIUS_KM * angle(here, map(on_globe, previous))
        return {
            "km_from_usual": EARTH_RADIUS_KM * angle(here, map(on_globe, placed)),
            "km_from_previous": km_from_previous,
            "km_per_hour": km_from_previous / (max(self.now - previous_time, MINUTE) / HOUR),
        }


def ratio(part, whole):
    return NAN if part is None or not whole else part / whole


def on_clock(payment):
    radians = 2 * math.pi * (payment.time % DAY) / DAY
    return math.cos(radians), math.sin(radians)


def on_globe(payment):
    north = math.radians(payment.latitude)
    east = math.radians(payment.longitude)
    return math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)


def angle(point, others):
    """Compute the radians between a unit vector and the mean of others."""
    centre = [sum(axis) for axis in zip(*others, strict=True)]
    length = math.hypot(*centre)
    if length < 1e-9:
        return NAN
    cosine = sum(left * right for left, right in zip(point, centre, strict=True)) / length
    return math.acos(max(-1, min(1, cosine)))
