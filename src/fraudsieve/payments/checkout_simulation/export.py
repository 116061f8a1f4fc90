"""What becomes of the shop's payments, and the tables in which a processor reports it."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from fraudsieve.errors import check_range
from fraudsieve.messages import Option
from fraudsieve.payments.checkout_simulation import spelling
from fraudsieve.payments.checkout_simulation.attacks import attacks_and_lookalikes
from fraudsieve.payments.checkout_simulation.shop import COUNTRIES, Shop
from fraudsieve.payments.checkout_simulation.spelling import pick, tokens

_START = datetime(2025, 1, 1)
_CURRENCIES = {"US": "USD", "GB": "GBP", "JP": "JPY", "CA": "CAD", "KR": "KRW"}  # the rest use EUR
_MINOR_UNITS_PER_DOLLAR = {"USD": 100, "GBP": 78, "EUR": 92, "JPY": 150, "CAD": 138, "KRW": 1400}
_BRANDS = ["visa"] * 7 + ["mastercard"] * 5 + ["amex"]
_DECLINE_CODES = ["do_not_honor", "insufficient_funds", "incorrect_cvc", "expired_card"]
_FRAUD_REASONS = {"visa": "10.4", "mastercard": "4837", "amex": "F29"}
_DELIVERY_REASONS = {"visa": "13.1", "mastercard": "4855", "amex": "C08"}
_QUALITY_REASONS = {"visa": "13.3", "mastercard": "4853", "amex": "C31"}


class CheckoutExport(NamedTuple):
    """An online shop's three exported tables, and the truth that they do not show.

    Attributes
    ----------
    payments
        The payments in order of time, with no label. `amount` is in minor units, and guests have
        the `customer_id` "guest". `status`, `decline_code` and `amount_refunded` are written after
        the decision.
    disputes
        The disputes opened by the log's end. `charge` holds the payment's id. The reason codes
        10.4, 4837 and F29 mean fraud.
    customers
        A row for each tier that a customer has had, from `valid_from` on. `account` holds their id.
    truth
        A row for each payment, in the same order: `payment_id`, `is_attack`, `attack` (its name),
        `failed`, `fraud_disputed` and `fraud_disputed_on`, which may lie after the log's end.
    """

    payments: pl.DataFrame
    disputes: pl.DataFrame
    customers: pl.DataFrame
    truth: pl.DataFrame


def simulate_checkout(rows: int = 100_000, *, seed: int = 0, days: int = 365) -> CheckoutExport:
    """Make up an online shop's raw export, in which about 1% of the payments are fraud.

    Seven attacks go on through the whole period, and some honest customers resemble each. Disputes
    take five weeks at the median. Some frauds are never disputed, and a few honest payments are
    disputed as fraud.

    Parameters
    ----------
    rows
        The number of payments, from 3,000 to 10 million.
    seed
        The same seed gives the same tables.
    days
        The length of the log, from 30 to 3,650 days. It starts on 1 January 2025.

    Returns
    -------
    CheckoutExport
        The payments, disputes and customers, and the truth about each payment.

    Examples
    --------
    >>> export = simulate_checkout(5_000, seed=1)
    >>> export.payments.height
    5000
    >>> export.disputes.columns
    ['dispute_id', 'charge', 'opened_on', 'reason_code', 'status']
    """
    check_range(Option("rows"), rows, 3_000, 10_000_000)
    check_range(Option("days"), days, 30, 3_650)
    check_range(Option("seed"), seed, 0)
    rng = np.random.default_rng(seed)
    shop = Shop(rng, days, regulars=rows // 5)
    unusual = attacks_and_lookalikes(shop, rows)
    log = pl.concat([unusual, shop.everyday(rows - len(unusual))], how="diagonal")
    log = log.sort("day", maintain_order=True)
    log = log.with_columns(
        payment_id="pay_" + tokens(rng, pl.int_range(rows, eager=True)),
        customer_id="cus_" + tokens(rng, log["customer"]),
        brand=pick(_BRANDS, log["card"]),
        is_attack=pl.col("attack").is_not_null(),
    )
    log = _with_outcomes(rng, log)
    truth = log.select(
        "payment_id", "is_attack", "attack", "failed", "fraud_disputed",
        fraud_disputed_on=pl.when("fraud_disputed").then("opened_on"),
    )  # fmt: skip
    return CheckoutExport(
        _payments(rng, log), _disputes(rng, log, days), _customers(rng, log, days), truth
    )


def _time(day: pl.Expr) -> pl.Expr:
    return _START + pl.duration(seconds=(day * 86_400).floor().cast(pl.Int64))


def _with_outcomes(rng: np.random.Generator, log: pl.DataFrame) -> pl.DataFrame:
    """Decide refunds and disputes. Neither a failed payment nor a refunded one is disputed."""
    count = len(log)
    refunded = ~log["failed"] & pl.Series(rng.random(count) < 0.04)
    disputable = ~log["failed"] & ~refunded
    fraud_chance = np.where(log["is_attack"], 0.85, 0.0003)
    fraud_disputed = disputable & pl.Series(rng.random(count) < fraud_chance)
    otherwise_disputed = disputable & pl.Series(rng.random(count) < 0.0038)
    delay = pl.Series(rng.lognormal(np.log(35), 0.5, count).clip(3, 120))
    return log.with_columns(
        refunded_share=refunded.cast(pl.Float64) * pl.Series(rng.choice([0.5, 1, 1], count)),
        fraud_disputed=fraud_disputed,
        opened_on=pl.when(fraud_disputed | otherwise_disputed).then(
            _time(pl.col("day") + delay).dt.date()
        ),
    )


def _payments(rng: np.random.Generator, log: pl.DataFrame) -> pl.DataFrame:
    country = pick(COUNTRIES, log["billing"])
    currency = country.replace_strict(_CURRENCIES, default="EUR")
    amount = (log["dollars"] * currency.replace_strict(_MINOR_UNITS_PER_DOLLAR)).ceil()
    decline_code = pick(_DECLINE_CODES, pl.Series(rng.permutation(len(log))))
    status = (
        pl.when("failed").then(pl.lit("failed"))
        .when(refunded_share=1).then(pl.lit("refunded"))
        .when(refunded_share=0).then(pl.lit("succeeded"))
        .otherwise(pl.lit("partially_refunded"))
    )  # fmt: skip
    return log.select(
        "payment_id",
        created=_time(pl.col("day")),
        amount=amount.cast(pl.Int64),
        currency=currency,
        status=status,
        decline_code=pl.when("failed").then(decline_code),
        amount_refunded=(amount * log["refunded_share"]).cast(pl.Int64),
        customer_id=pl.col("customer_id").fill_null("guest"),
        email=spelling.emails(rng, log),
        ip_address=spelling.ip_addresses(log),
        ip_country=pick(COUNTRIES, log["network"]),
        device_id="dev_" + tokens(rng, log["device"]),
        card_fingerprint=tokens(rng, log["card"], 16),
        card_country=pick(COUNTRIES, log["card"]),
        card_brand="brand",
        billing_address=spelling.street_addresses(rng, log["billing"]),
        billing_postcode=spelling.postcodes(log["billing"]),
        billing_country=country,
        shipping_address=spelling.street_addresses(rng, log["shipping"]),
        shipping_postcode=spelling.postcodes(log["shipping"]),
    )


def _disputes(rng: np.random.Generator, log: pl.DataFrame, days: int) -> pl.DataFrame:
    end = _START.date() + timedelta(days)
    disputed = log.filter(pl.col("opened_on") < end).sort("opened_on", maintain_order=True)
    count = len(disputed)
    brand = pl.col("brand")
    reason = (
        pl.when("fraud_disputed").then(brand.replace(_FRAUD_REASONS))
        .when(pl.Series(rng.random(count) < 0.6)).then(brand.replace(_DELIVERY_REASONS))
        .otherwise(brand.replace(_QUALITY_REASONS))
    )  # fmt: skip
    won = pl.Series(rng.random(count) < np.where(disputed["is_attack"], 0.1, 0.45))
    status = (
        pl.when(pl.col("opened_on") >= end - timedelta(30)).then(pl.lit("open"))
        .when(won).then(pl.lit("won"))
        .otherwise(pl.lit("lost"))
    )  # fmt: skip
    return disputed.select(
        dispute_id="dis_" + tokens(rng, pl.int_range(count, eager=True)),
        charge="payment_id",
        opened_on="opened_on",
        reason_code=reason,
        status=status,
    )


def _customers(rng: np.random.Generator, log: pl.DataFrame, days: int) -> pl.DataFrame:
    accounts = log.group_by(account="customer_id").agg(pl.min("signed_up"))
    accounts = accounts.drop_nulls().sort("account")
    versions = []
    since = accounts["signed_up"]
    for tier in ["basic", "silver", "gold"]:
        versions.append(accounts.with_columns(tier=pl.lit(tier), since=since))
        since = since + pl.Series(rng.uniform(14, 1500, len(accounts)))
    history = pl.concat(versions).filter(pl.col("since") < days).sort("account", "since")
    return history.select(
        "account",
        signed_up_at=_time(pl.col("signed_up")),
        tier="tier",
        valid_from=_time(pl.col("since")),
    )
