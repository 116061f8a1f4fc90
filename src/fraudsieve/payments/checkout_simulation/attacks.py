"""The attacks on the shop, and the honest payments that resemble each of them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import polars as pl

from fraudsieve.arrays import Floats, Ints
from fraudsieve.payments.checkout_simulation.shop import COUNTRIES, Shop

_MINUTE = 1 / 1440


def _sharing(column: str, shop: Shop, day: Floats, leader: Ints) -> pl.DataFrame:
    """Make payments by newcomers who have one thing in common with the rest of their group."""
    payments = shop.by_newcomers(day, shop.compatriots(leader))
    return payments.with_columns(pl.Series(column, leader))


def _small_declines(shop: Shop, day: Floats, leader: Ints) -> pl.DataFrame:
    return _sharing("network", shop, day, leader).with_columns(
        dollars=shop.rng.lognormal(0.8, 0.7, len(day)), failed=shop.rng.random(len(day)) < 0.75
    )


def _fresh_account_abroad(shop: Shop, day: Floats, leader: Ints) -> pl.DataFrame:
    return shop.by_newcomers(day, leader).with_columns(
        customer=leader,
        signed_up=day - shop.rng.uniform(1, 12, len(day)) * _MINUTE,
        network=leader + len(COUNTRIES) // 2,  # no country takes half of the list
    )


def _aliases(shop: Shop, day: Floats, leader: Ints) -> pl.DataFrame:
    return _sharing("mailbox", shop, day, leader).with_columns(alias=shop.strangers(len(day)))


def _new_device(shop: Shop, day: Floats, leader: Ints) -> pl.DataFrame:
    """Make each group's payments from a regular's account, with a new device and address."""
    payments = shop.by_regulars(day)
    account = pl.col("customer", "signed_up", "mailbox", "alias", "card", "billing")
    payments = payments.with_columns(device=leader)
    payments = payments.with_columns(account.sort_by("day").first().over("device"))
    country = pl.col("billing") % len(COUNTRIES)
    nearby = pl.col("device") - pl.col("device") % len(COUNTRIES) + country
    return payments.with_columns(network=nearby, shipping=nearby)


def _throwaway_mailbox(shop: Shop, day: Floats, leader: Ints) -> pl.DataFrame:
    return shop.by_newcomers(day, leader).with_columns(disposable=True)


class Attack(NamedTuple):
    """A pattern of payments that fraudsters follow, and honest people too in smaller groups."""

    pattern: Callable[[Shop, Floats, Ints], pl.DataFrame]
    share: float  # of all payments
    size: float  # payments in a group
    span: float  # days that a group takes
    markup: float  # amounts, as a multiple of honest ones


ATTACKS = {
    # Each comment names the honest look-alike.
    "card_testing": Attack(_small_declines, 0.0022, 12, 20 * _MINUTE, 1),  # an office's bad day
    "new_account": Attack(_fresh_account_abroad, 0.0013, 1.5, 10 * _MINUTE, 2.5),  # a tourist
    "email_aliases": Attack(_aliases, 0.0014, 7, 6, 1.5),  # a hunter of welcome discounts
    "drop_address": Attack(partial(_sharing, "shipping"), 0.0014, 7, 7, 2),  # wedding presents
    "shared_card": Attack(partial(_sharing, "card"), 0.0014, 6, 2, 1.5),  # a family
    "account_takeover": Attack(_new_device, 0.0013, 3, 0.5, 3),  # a move, and a new phone
    "throwaway_email": Attack(_throwaway_mailbox, 0.001, 1.5, 1, 2.5),  # a dislike of newsletters
}


def attacks_and_lookalikes(shop: Shop, rows: int) -> pl.DataFrame:
    """Make the frauds in a log of `rows` payments, and as many honest payments like them."""
    frames = []
    for name, attack in ATTACKS.items():
        count = attack.share * rows
        frauds = attack.pattern(shop, *shop.episodes(count, attack.size, attack.span))
        frauds = frauds.with_columns(pl.col("dollars") * attack.markup, attack=pl.lit(name))
        honest_size = max(attack.size / 3, 1)
        lookalikes = attack.pattern(shop, *shop.episodes(count, honest_size, attack.span))
        frames += [frauds, lookalikes]
    return pl.concat(frames, how="diagonal")
