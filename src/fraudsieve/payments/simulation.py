"""A seeded card log with four kinds of attack, each of which some honest customers resemble."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from fraudsieve.arrays import Floats, Ints
from fraudsieve.errors import InputError

MAX_ROWS = 100_000_000
_START = datetime(2025, 1, 1)
_LEAD_DAYS = 30  # attacks begin before the log does, so its first weeks are like the rest
_CITIES = np.array([(51.5, -0.1), (48.9, 2.4), (52.5, 13.4), (40.4, -3.7), (41.9, 12.5)])
_PRICES = {"grocery": 1, "fuel": 1.2, "dining": 0.8, "transport": 0.4, "clothing": 1.6}
_PRICES |= {"electronics": 2.6, "digital": 0.5, "travel": 3}
_FIRST_ONLINE = 5  # the categories from this one on sell online
_FAVOURITES = 12


@dataclass
class _World:
    """Cards and terminals. Terminal `t` stands in city `t % len(_CITIES)`."""

    rng: np.random.Generator
    days: int
    activity: Floats
    usual_amount: Floats
    usual_hour: Floats
    favourites: Ints
    category: Ints

    def habitual(self, card: Ints, day: Floats) -> pl.DataFrame:
        """Payments as the cards' owners make them, on the given days."""
        rng, count = self.rng, len(card)
        terminal = self.favourites[card, rng.integers(_FAVOURITES, size=count)]
        terminal = np.where(rng.random(count) < 0.06, self.any_terminal(count), terminal)
        price = np.array(list(_PRICES.values()))[self.category[terminal]]
        hour = rng.normal(self.usual_hour[card], 3.2) % 24
        return pl.DataFrame({
            "day": np.floor(day) + hour / 24,
            "card": card,
            "terminal": terminal,
            "device": card * 2 + (rng.random(count) < 0.15),
            "amount": self.usual_amount[card] * price * rng.lognormal(0, 0.5, count),
            "is_fraud": np.zeros(count, np.int8),
        })  # fmt: skip

    def any_card(self, count: int) -> Ints:
        return self.rng.choice(len(self.activity), count, p=self.activity)

    def any_terminal(self, count: int, *, online: bool = False) -> Ints:
        allowed = np.flatnonzero(self.category >= (_FIRST_ONLINE if online else 0))
        return self.rng.choice(allowed, count)

    def bursts(self, rows: float, size: float, hours: float) -> tuple[pl.DataFrame, Ints]:
        """About `rows` payments in bursts on one card each, and each payment's burst number."""
        count = round(rows / size * (1 + _LEAD_DAYS / self.days))
        burst = np.repeat(np.arange(count), 1 + self.rng.poisson(size - 1, count))
        start = self.rng.uniform(-_LEAD_DAYS, self.days, count)
        day = start[burst] + self.rng.uniform(0, hours / 24, len(burst))
        return self.habitual(self.any_card(count)[burst], day).with_columns(day=day), burst

    def spree(self, rows: float, markup: float) -> pl.DataFrame:
        """Hours of shopping in one city: a stolen card, or a day out."""
        payments, burst = self.bursts(rows, size=4, hours=10)
        city = self.rng.integers(len(_CITIES), size=len(burst))[burst]
        terminal = self.any_terminal(len(burst)) // len(_CITIES) * len(_CITIES) + city
        return payments.with_columns(terminal=terminal, amount=pl.col("amount") * markup)

    def from_new_device(self, rows: float, size: float, hours: float, reuse: int) -> pl.DataFrame:
        """Online payments from a device that the card has not used, shared by `reuse` bursts."""
        payments, burst = self.bursts(rows, size, hours)
        devices = self.rng.integers(2**32, 2**40, size=len(burst) + 1)
        by_start = payments["day"].to_numpy()[np.searchsorted(burst, burst)]
        turn = np.unique(by_start, return_inverse=True)[1] // reuse
        terminal = self.any_terminal(len(burst), online=True)
        return payments.with_columns(terminal=terminal, device=devices[turn])

    def compromised(self, payments: pl.DataFrame, share: float) -> pl.DataFrame:
        """Some terminals are in criminal hands for three weeks, when most sales are fake."""
        terminals, length = len(self.category), 21
        count = min(round(share * terminals * (self.days + _LEAD_DAYS) / length), terminals)
        start = np.full(terminals, np.inf)
        hit = self.rng.choice(terminals, count, replace=False)
        start[hit] = self.rng.uniform(-_LEAD_DAYS, self.days, count)
        age = payments["day"].to_numpy() - start[payments["terminal"].to_numpy()]
        fake = (age >= 0) & (age < length) & (self.rng.random(len(age)) < 0.9)
        amount = payments["amount"] * np.where(fake, 1.5, 1)
        return payments.with_columns(amount, is_fraud=fake.astype(np.int8))


def simulate(rows: int = 200_000, *, seed: int = 0, days: int = 150) -> pl.DataFrame:
    """A log of `rows` card payments over `days` days, of which about 1.5% are fraud.

    The frauds come from compromised terminals, stolen cards, card testing and account takeover.
    The same seed gives the same log.
    """
    if not (100 <= rows <= MAX_ROWS and 1 <= days <= 3650 and seed >= 0):
        limits = f"100 to {MAX_ROWS:,} rows, 1 to 3,650 days and a seed of 0 or more"
        raise InputError(f"A simulation takes {limits}; got {rows:,}, {days:,} and {seed}.")
    rng = np.random.default_rng(seed)
    world = _make_world(rng, days, cards=max(rows // days, 20))
    tests = world.from_new_device(0.003 * rows, size=5, hours=0.3, reuse=4)
    takeovers = world.from_new_device(0.004 * rows, size=3, hours=60, reuse=2)
    attacks = [
        world.spree(0.005 * rows, markup=3.5),
        tests.with_columns(amount=rng.lognormal(0.6, 0.8, len(tests))),
        takeovers.with_columns(pl.col("amount") * 4),
    ]
    lookalikes = [
        world.spree(0.02 * rows, markup=1.2),
        world.from_new_device(0.01 * rows, size=2, hours=30, reuse=1),
    ]
    episodes = pl.concat(
        [pl.concat(attacks).with_columns(is_fraud=pl.lit(1, pl.Int8)), *lookalikes]
    )
    episodes = episodes.filter(pl.col("day").is_between(0, days, closed="left"))
    count = rows - len(episodes)
    everyday = world.habitual(world.any_card(count), rng.uniform(0, days, count))
    return _as_log(world, pl.concat([world.compromised(everyday, 0.003), episodes]).sort("day"))


def _make_world(rng: np.random.Generator, days: int, cards: int) -> _World:
    cities = len(_CITIES)
    terminals = max(cards // cities, 10) * cities
    activity = rng.gamma(3, size=cards)
    home = rng.integers(cities, size=(cards, 1))
    return _World(
        rng,
        days,
        activity=activity / activity.sum(),
        usual_amount=rng.lognormal(3.2, 0.6, cards),
        usual_hour=rng.normal(14.5, 2, cards),
        favourites=rng.integers(terminals // cities, size=(cards, _FAVOURITES)) * cities + home,
        category=rng.permutation(terminals) % len(_PRICES),
    )


def _as_log(world: _World, payments: pl.DataFrame) -> pl.DataFrame:
    rng, terminal = world.rng, payments["terminal"].to_numpy()
    category = world.category[terminal]
    online = pl.Series(category >= _FIRST_ONLINE)
    places = _CITIES[np.arange(len(world.category)) % len(_CITIES)]
    places = (places + rng.normal(0, 0.08, places.shape)).round(4)[terminal]

    def tagged(prefix: str, numbers: pl.Expr) -> pl.Expr:
        return prefix + numbers.cast(pl.String).str.zfill(6)

    return payments.select(
        payment_id=tagged(f"P{rng.integers(16**4):04X}-", pl.int_range(pl.len())),
        time=_START + pl.duration(seconds=(pl.col("day") * 86_400).cast(pl.Int64)),
        card_id=tagged("C", pl.col("card")),
        terminal_id=tagged("T", pl.col("terminal")),
        device_id=pl.when(online).then(tagged("D", pl.col("device").rank("dense"))),
        category=pl.Series(list(_PRICES)).gather(category),
        amount=pl.col("amount").round(2),
        latitude=pl.when(~online).then(pl.Series(places[:, 0])),
        longitude=pl.when(~online).then(pl.Series(places[:, 1])),
        is_fraud="is_fraud",
    )
