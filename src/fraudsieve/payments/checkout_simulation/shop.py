"""The shop's honest customers, and how they pay.

A person is a random number, which also stands for their usual mailbox, network, device, card and
address. Lasting traits are its remainders. Their divisors share no factor, which keeps the traits
independent.
"""

import math

import numpy as np
import polars as pl

from fraudsieve.arrays import Floats, Ints

_MARKET_SHARES = {"US": 7, "GB": 3, "DE": 3, "FR": 2, "JP": 2, "CA": 2, "KR": 1}
COUNTRIES = [country for country, share in _MARKET_SHARES.items() for _ in range(share)]
"""The country of a person, card or network, by its remainder."""
_LOYAL_DAYS = 730  # how long after signing up a regular still buys


class Shop:
    """A source of payments, with times in days from the log's start and amounts in dollars."""

    def __init__(self, rng: np.random.Generator, days: int, regulars: int) -> None:
        self.rng = rng
        self.days = days
        self._regulars = self.strangers(regulars)
        self._sign_ups = np.sort(rng.uniform(-_LOYAL_DAYS, days, regulars))

    def strangers(self, count: int) -> Ints:
        """Draw people who have not been seen before."""
        return self.rng.integers(2**56, size=count)

    def compatriots(self, people: Ints) -> Ints:
        """Draw a stranger from each person's country."""
        strangers = self.strangers(len(people))
        return strangers - strangers % len(COUNTRIES) + people % len(COUNTRIES)

    def episodes(self, rows: float, size: float, span: float) -> tuple[Floats, Ints]:
        """Spread about `rows` payments over the log, in groups of about `size` within `span` days.

        Returns each payment's day, and the stranger behind its group.
        """
        count = math.ceil(rows / size)
        start = (np.arange(count) + self.rng.random(count)) / count * (self.days - span)
        episode = np.repeat(np.arange(count), 1 + self.rng.poisson(size - 1, count))
        day = start[episode] + self.rng.uniform(0, span, len(episode))
        return day, self.strangers(count)[episode]

    def everyday(self, rows: int) -> pl.DataFrame:
        """Make ordinary payments, most of them by regulars and in the afternoon."""
        day = self.rng.integers(self.days, size=rows) + self.rng.normal(15, 5, rows) % 24 / 24
        first_time, returning = np.split(day, [rows // 4])
        newcomers = self.by_newcomers(first_time, self.strangers(len(first_time)))
        return pl.concat([newcomers, self.by_regulars(returning)])

    def by_regulars(self, day: Floats) -> pl.DataFrame:
        """Make payments by customers who signed up earlier."""
        signed_up_by = day - self.rng.uniform(0, _LOYAL_DAYS, len(day))
        regular = (np.searchsorted(self._sign_ups, signed_up_by) - 1).clip(0)
        return self._payments(day, self._regulars[regular], self._sign_ups[regular])

    def by_newcomers(self, day: Floats, people: Ints) -> pl.DataFrame:
        """Make payments by guests, and from accounts that are minutes to months old."""
        age = self.rng.lognormal(0, 3, len(day)) % _LOYAL_DAYS
        payments = self._payments(day, people, day - age)
        has_account = pl.col("customer") % 7 > 0
        return payments.with_columns(customer=pl.when(has_account).then("customer"))

    def _payments(self, day: Floats, people: Ints, signed_up: Floats) -> pl.DataFrame:
        count = len(day)
        spare = people + len(COUNTRIES)  # a second card or device, from the same country

        def sometimes(share: float, unusual: Ints, usual: Ints) -> Ints:
            return np.where(self.rng.random(count) < share, unusual, usual)

        domestic_network = sometimes(0.15, self.compatriots(people), people)
        return pl.DataFrame({
            "day": day,
            "customer": people,
            "signed_up": signed_up,
            "mailbox": people,
            "alias": pl.Series(people).set(pl.Series(people % 31 > 0), None),
            "disposable": np.zeros(count, bool),
            "network": sometimes(0.03, self.strangers(count), domestic_network),
            "device": sometimes(0.2, spare, people),
            "card": sometimes(0.02, self.strangers(count), sometimes(0.1, spare, people)),
            "billing": people,
            "shipping": sometimes(0.08, self.compatriots(people), people),
            "dollars": self.rng.lognormal(3.2 + people % 11 / 10, 0.8),
            "failed": self.rng.random(count) < 0.06,
        })  # fmt: skip
