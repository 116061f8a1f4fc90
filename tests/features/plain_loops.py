"""Each behaviour feature written the slow and obvious way, to hold the kernels against."""

import math
from statistics import fmean, pvariance
from typing import NamedTuple

from fraudsieve.durations import DAY, HOUR, MINUTE
from fraudsieve.features.history.timeline import LABEL_CAP, SCAN_CAP

NAN = math.nan


class Payment(NamedTuple):
    time: int
    card: str | None
    shop: str | None
    amount: float | None
    label: int | None
    reported: int | None
    latitude: float | None
    longitude: float


def newest(payments, cap):
    """At most `cap` of them, in whole timestamps."""
    times = sorted((p.time for p in payments), reverse=True)
    return payments if len(times) <= cap else [p for p in payments if p.time > times[cap]]


def ratio(a, b):
    return NAN if a is None or not b else a / b


def average(values):
    values = [value for value in values if value is not None]
    return fmean(values) if values else NAN


class View:
    """What one payment may see of one entity."""

    def __init__(self, log, payment, entity, delay):
        self.log, self.payment, self.now, self.delay = log, payment, payment.time, delay
        key = [getattr(payment, name) for name in entity]
        self.is_blank = None in key
        same = (p for p in log if [getattr(p, name) for name in entity] == key)
        self.earlier = [p for p in same if p.time < payment.time and not self.is_blank]

    def within(self, window):
        return [p for p in self.earlier if p.time >= self.now - window]

    def is_known_fraud(self, p):
        return (
            p.label == 1 and (p.time + self.delay if p.reported is None else p.reported) <= self.now
        )

    def settled(self, window):
        return newest(
            [p for p in self.within(self.delay + window) if p.time + self.delay <= self.now],
            LABEL_CAP,
        )

    def days_since(self, payments, pick=max):
        return (self.now - pick(p.time for p in payments)) / DAY if payments else NAN

    def velocity(self, windows):
        means = [average(p.amount for p in self.within(w)) for w in windows]
        pairs = [
            x for w, mean in zip(windows, means, strict=True) for x in (len(self.within(w)), mean)
        ]
        last = round(means[-1], 9)
        return [*pairs, self.days_since(self.within(windows[-1])), ratio(self.payment.amount, last)]

    def usual_amount(self, windows):
        genuine = [p for p in self.settled(windows[1]) if not self.is_known_fraud(p)]
        sizes = [abs(p.amount) for p in genuine if p.amount is not None]
        if not sum(sizes):
            return [NAN] * 8
        usual, logs = fmean(sizes), [math.log1p(size) for size in sizes]
        size = NAN if self.payment.amount is None else abs(self.payment.amount)
        recent = newest(self.within(windows[0]), SCAN_CAP)
        unusual = [p for p in recent if abs(p.amount or 0) > 2.5 * usual]
        return [
            size / usual,
            (math.log1p(size) - fmean(logs)) / math.sqrt(pvariance(logs) + 0.01),
            usual,
            len(unusual),
            ratio(len(unusual), len(recent)),
            max((abs(p.amount or 0) / usual for p in recent), default=NAN),
            self.days_since(unusual),
            self.days_since(unusual, min),
        ]

    def known_fraud(self, windows, counts=lambda _: True):
        unsettled = newest([p for p in self.earlier if p.time + self.delay > self.now], LABEL_CAP)
        out = []
        for window in windows:
            settled = self.settled(window)
            genuine = [p for p in settled if not self.is_known_fraud(p)]
            frauds = [p for p in settled + unsettled if self.is_known_fraud(p) and counts(p)]
            out += [ratio(len(frauds), len(frauds) + len(genuine)), len(frauds) + len(genuine)]
        genuine_at = max((p.time for p in genuine), default=-math.inf)
        run = [p for p in frauds if p.time > genuine_at]
        since = self.days_since
        return [*out, len(frauds), since(frauds), since(genuine), len(run), since(run, min)]

    def compromise_risk(self, windows):
        def is_ordinary(fraud):
            return (
                not View(self.log, fraud, ["card"], self.delay).usual_amount((0, windows[-1]))[0]
                > 2.5
            )

        return self.known_fraud(windows, is_ordinary)

    def other_payers(self, windows):
        cards = {p.card for p in newest(self.within(windows[0]), SCAN_CAP)}
        return [len(cards - {None, self.payment.card})]

    def time_of_day(self, windows):
        def point(p):
            return [f(2 * math.pi * (p.time % DAY) / DAY) for f in (math.cos, math.sin)]

        return [angle(point(self.payment), map(point, self.within(windows[0]))) * 12 / math.pi]

    def travel(self, windows):
        def point(p):
            north, east = math.radians(p.latitude), math.radians(p.longitude)
            return (
                math.cos(north) * math.cos(east),
                math.cos(north) * math.sin(east),
                math.sin(north),
            )

        placed = [p for p in self.within(windows[0]) if p.latitude is not None]
        if not placed or self.payment.latitude is None:
            return [NAN] * 3
        then = max(p.time for p in placed)
        previous = [p for p in placed if p.time == then]
        usual, step = (
            6371 * angle(point(self.payment), map(point, ps)) for ps in (placed, previous)
        )
        return [usual, step, step / (max(self.now - then, MINUTE) / HOUR)]


def angle(point, others):
    centre = [sum(axis) for axis in zip(*others, strict=True)]
    if math.hypot(*centre) < 1e-9:
        return NAN
    cosine = sum(a * b for a, b in zip(point, centre, strict=True)) / math.hypot(*centre)
    return math.acos(max(-1, min(1, cosine)))


def features(log, payment, groups, delay):
    out = []
    for group in groups:
        view = View(log, payment, group.entity, delay)
        values = getattr(view, group.family)(group.windows)
        out += [NAN] * len(values) if view.is_blank else values
    return out
