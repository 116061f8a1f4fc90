"""A seeded card log with four kinds of attack, each of which some honest customers resemble."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from fraudsieve.arrays import Floats, Ints
from fraudsieve.durations import DAY, SECOND
from fraudsieve.errors import InputError
from fraudsieve.io.forks import check_not_broken_by_fork

MAX_ROWS = 100_000_000
_START = datetime(2025, 1, 1)
_LEAD_DAYS = 30  # attacks begin before the log does, so its first weeks are like the rest
_CITIES = np.array([(51.5, -0.1), (48.9, 2.4), (52.5, 13.4), (40.4, -3.7), (41.9, 12.5)])
# Each category's prices, as multiples of a card's usual amount.
_SHOP_PRICES = {"grocery": 1, "fuel": 1.2, "dining": 0.8, "transport": 0.4, "clothing": 1.6}
_ONLINE_PRICES = {"electronics": 2.6, "digital": 0.5, "travel": 3}
_PRICES = _SHOP_PRICES | _ONLINE_PRICES
_FIRST_ONLINE_CATEGORY = len(_SHOP_PRICES)
_FAVOURITES = 12  # terminals for each card
_COMPROMISE_DAYS = 21


def simulate(rows: int = 200_000, *, seed: int = 0, days: int = 150) -> pl.DataFrame:
    """Make up a log of card payments, of which about 1.5% are fraud.

    The frauds come from compromised terminals, stolen cards, card testing and account takeover.

    Parameters
    ----------
    rows
        The number of payments, from 100 to 100,000,000.
    seed
        A number of 0 or more. The same seed gives the same log.
    days
        The number of days that the log spans, from 1 to 3,650. It starts on 1 January 2025.

    Returns
    -------
    polars.DataFrame
        The payments, in order of time. Online payments have a `device_id`, and the others have a
        `latitude` and a `longitude`.

    Examples
    --------
    >>> log = simulate(1000, days=30)
    >>> len(log)
    1000
    >>> log.columns  # doctest: +NORMALIZE_WHITESPACE
    ['payment_id', 'time', 'card_id', 'terminal_id', 'device_id', 'category', 'amount',
     'latitude', 'longitude', 'is_fraud']
    """
    check_not_broken_by_fork()
    if not (100 <= rows <= MAX_ROWS and 1 <= days <= 3650 and seed >= 0):
        limits = f"100 to {MAX_ROWS:,} rows, 1 to 3,650 days and a seed of 0 or more"
        raise InputError(f"A simulation takes {limits}; got {rows:,}, {days:,} and {seed}.")
    world = _make_world(np.random.default_rng(seed), days, cards=max(rows // days, 20))
    attacks = _attacks_on_cards(world, rows)
    lookalikes = _honest_lookalikes(world, rows)
    unusual = pl.concat([attacks, lookalikes])
    unusual = unusual.filter(pl.col("day").is_between(0, days, closed="left"))
    everyday = world.everyday_payments(rows - len(unusual))
    everyday = world.with_compromised_terminals(everyday, share=0.003)
    return _as_log(world, pl.concat([everyday, unusual]).sort("day"))


@dataclass
class _World:
    """Cards and terminals, and the payments that they can make.

    Terminal `t` stands in city `t % len(_CITIES)`. Every method draws from the one generator, so
    a change in the order of the draws changes each seed's log.
    """

    rng: np.random.Generator
    days: int
    card_activity: Floats
    """Each card's share of the payments."""
    usual_amount: Floats
    usual_hour: Floats
    favourite_terminals: Ints
    """One row for each card."""
    terminal_category: Ints
    """Positions in `_PRICES`."""

    def draw_cards(self, count: int) -> Ints:
        return self.rng.choice(len(self.card_activity), count, p=self.card_activity)

    def draw_terminals(self, count: int, *, only_online: bool = False) -> Ints:
        first_category = _FIRST_ONLINE_CATEGORY if only_online else 0
        return self.rng.choice(np.flatnonzero(self.terminal_category >= first_category), count)

    def usual_payments(self, card: Ints, day: Floats) -> pl.DataFrame:
        """Make payments as the cards' owners do, on the given days."""
        count = len(card)
        favourite = self.favourite_terminals[card, self.rng.integers(_FAVOURITES, size=count)]
        is_elsewhere = self.rng.random(count) < 0.06
        terminal = np.where(is_elsewhere, self.draw_terminals(count), favourite)
        hour = self.rng.normal(self.usual_hour[card], 3.2) % 24
        is_second_device = self.rng.random(count) < 0.15
        price = np.array(list(_PRICES.values()))[self.terminal_category[terminal]]
        amount = self.usual_amount[card] * price * self.rng.lognormal(0, 0.5, count)
        return pl.DataFrame(
            {
                "day": np.floor(day) + hour / 24,
                "card": card,
                "terminal": terminal,
                "device": card * 2 + is_second_device,
                "amount": amount,
                "is_fraud": np.zeros(count, np.int8),
            }
        )

    def everyday_payments(self, count: int) -> pl.DataFrame:
        card = self.draw_cards(count)
        day = self.rng.uniform(0, self.days, count)
        return self.usual_payments(card, day)

    def bursts(self, rows: float, mean_size: float, hours: float) -> tuple[pl.DataFrame, Ints]:
        """Make about `rows` payments in bursts on one card each, and give their bursts' numbers."""
        count = round(rows / mean_size * (1 + _LEAD_DAYS / self.days))
        sizes = 1 + self.rng.poisson(mean_size - 1, count)
        burst = np.repeat(np.arange(count), sizes)
        start = self.rng.uniform(-_LEAD_DAYS, self.days, count)
        day = start[burst] + self.rng.uniform(0, hours / 24, len(burst))
        card = self.draw_cards(count)[burst]
        return self.usual_payments(card, day).with_columns(day=day), burst

    def sprees(self, rows: float, markup: float) -> pl.DataFrame:
        """Make bursts of shopping in one city each: a stolen card, or a day out."""
        payments, burst = self.bursts(rows, mean_size=4, hours=10)
        cities = len(_CITIES)
        city = self.rng.integers(cities, size=len(burst))[burst]
        place_in_city = self.draw_terminals(len(burst)) // cities
        terminal = place_in_city * cities + city
        return payments.with_columns(terminal=terminal, amount=pl.col("amount") * markup)

    def from_new_devices(
        self, rows: float, mean_size: float, hours: float, bursts_per_device: int
    ) -> pl.DataFrame:
        """Make bursts of online payments from devices that the cards have not used.

        Bursts that follow each other in time share a device.
        """
        payments, burst = self.bursts(rows, mean_size, hours)
        devices = self.rng.integers(2**32, 2**40, size=len(burst) + 1)
        first_row_of_burst = np.searchsorted(burst, burst)
        burst_day = payments["day"].to_numpy()[first_row_of_burst]
        _, rank_in_time = np.unique(burst_day, return_inverse=True)
        device = devices[rank_in_time // bursts_per_device]
        terminal = self.draw_terminals(len(burst), only_online=True)
        return payments.with_columns(terminal=terminal, device=device)

    def with_compromised_terminals(self, payments: pl.DataFrame, share: float) -> pl.DataFrame:
        """Turn most payments at some terminals into fraud, for three weeks each.

        About `share` of the terminals are compromised at any time.
        """
        terminals = len(self.terminal_category)
        count = round(share * terminals * (self.days + _LEAD_DAYS) / _COMPROMISE_DAYS)
        count = min(count, terminals)
        compromised = self.rng.choice(terminals, count, replace=False)
        start = np.full(terminals, np.inf)
        start[compromised] = self.rng.uniform(-_LEAD_DAYS, self.days, count)
        days_since = payments["day"].to_numpy() - start[payments["terminal"].to_numpy()]
        is_exposed = (days_since >= 0) & (days_since < _COMPROMISE_DAYS)
        is_fraud = is_exposed & (self.rng.random(len(payments)) < 0.9)
        amount = payments["amount"] * np.where(is_fraud, 1.5, 1)
        return payments.with_columns(amount=amount, is_fraud=is_fraud.astype(np.int8))


def _make_world(rng: np.random.Generator, days: int, cards: int) -> _World:
    cities = len(_CITIES)
    terminals_per_city = max(cards // cities, 10)
    activity = rng.gamma(3, size=cards)
    home_city = rng.integers(cities, size=(cards, 1))
    usual_amount = rng.lognormal(3.2, 0.6, cards)
    usual_hour = rng.normal(14.5, 2, cards)
    places_in_city = rng.integers(terminals_per_city, size=(cards, _FAVOURITES))
    return _World(
        rng,
        days,
        card_activity=activity / activity.sum(),
        usual_amount=usual_amount,
        usual_hour=usual_hour,
        favourite_terminals=places_in_city * cities + home_city,
        terminal_category=rng.permutation(terminals_per_city * cities) % len(_PRICES),
    )


def _attacks_on_cards(world: _World, rows: int) -> pl.DataFrame:
    """Make the frauds of card testing, account takeover and stolen cards, for a log of `rows`."""
    card_tests = world.from_new_devices(0.003 * rows, mean_size=5, hours=0.3, bursts_per_device=4)
    takeovers = world.from_new_devices(0.004 * rows, mean_size=3, hours=60, bursts_per_device=2)
    stolen_cards = world.sprees(0.005 * rows, markup=3.5)
    card_tests = card_tests.with_columns(amount=world.rng.lognormal(0.6, 0.8, len(card_tests)))
    takeovers = takeovers.with_columns(amount=pl.col("amount") * 4)
    attacks = pl.concat([stolen_cards, card_tests, takeovers])
    return attacks.with_columns(is_fraud=pl.lit(1, pl.Int8))


def _honest_lookalikes(world: _World, rows: int) -> pl.DataFrame:
    """Make the genuine payments that resemble attacks, for a log of `rows`."""
    days_out = world.sprees(0.02 * rows, markup=1.2)
    new_phones = world.from_new_devices(0.01 * rows, mean_size=2, hours=30, bursts_per_device=1)
    return pl.concat([days_out, new_phones])


def _as_log(world: _World, payments: pl.DataFrame) -> pl.DataFrame:
    """Write the payments with ids, times and places, as a bank's export would have them."""
    terminal = payments["terminal"].to_numpy()
    category = world.terminal_category[terminal]
    is_online = pl.Series(category >= _FIRST_ONLINE_CATEGORY)
    centres = _CITIES[np.arange(len(world.terminal_category)) % len(_CITIES)]
    terminal_places = (centres + world.rng.normal(0, 0.08, centres.shape)).round(4)
    latitude, longitude = terminal_places[terminal].T
    log_code = world.rng.integers(16**4)  # keeps the ids of two seeds' logs apart
    seconds = (pl.col("day") * (DAY // SECOND)).cast(pl.Int64)
    return payments.select(
        payment_id=_as_id(f"P{log_code:04X}-", pl.int_range(pl.len())),
        time=_START + pl.duration(seconds=seconds),
        card_id=_as_id("C", pl.col("card")),
        terminal_id=_as_id("T", pl.col("terminal")),
        device_id=pl.when(is_online).then(_as_id("D", pl.col("device").rank("dense"))),
        category=pl.Series(list(_PRICES)).gather(category),
        amount=pl.col("amount").round(2),
        latitude=pl.when(~is_online).then(pl.Series(latitude)),
        longitude=pl.when(~is_online).then(pl.Series(longitude)),
        is_fraud=pl.col("is_fraud"),
    )


def _as_id(prefix: str, numbers: pl.Expr) -> pl.Expr:
    return prefix + numbers.cast(pl.String).str.zfill(6)
