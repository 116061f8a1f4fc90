import ipaddress
from datetime import date, datetime, timedelta

import polars as pl
import pytest

from fraudsieve.errors import InputError
from fraudsieve.payments.checkout_simulation import simulate_checkout
from fraudsieve.payments.checkout_simulation.attacks import ATTACKS

FRAUD_REASONS = ["10.4", "4837", "F29"]


@pytest.fixture(scope="module")
def export():
    return simulate_checkout()


@pytest.fixture(scope="module")
def log(export):
    """The payments with their truth, and the columns that an expert would derive."""
    sign_ups = export.customers.select("signed_up_at", customer_id="account").unique()
    email = pl.col("email").str.strip_chars().str.to_lowercase()
    street = pl.col("shipping_address").str.to_lowercase().str.extract_all(r"\w+").list.head(2)
    return (
        export.payments.join(export.truth, on="payment_id")
        .join(sign_ups, on="customer_id", how="left")
        .with_columns(
            age=pl.col("created") - pl.col("signed_up_at"),
            mailbox=email.str.replace(r"\+\w+", ""),
            network=pl.col("ip_address").str.replace(r"\.\d+$", ""),
            destination=street.list.join(" ") + pl.col("shipping_postcode"),
        )
    )


def test_the_seed_decides_every_table():
    first = simulate_checkout(5_000, seed=3)
    for table, again in zip(first, simulate_checkout(5_000, seed=3), strict=True):
        assert table.equals(again)
    for table, other in zip(first, simulate_checkout(5_000, seed=4), strict=True):
        assert not table.equals(other)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("rows", "days"), [(3_000, 30), (3_001, 3_650), (20_000, 365)])
def test_the_tables_agree_with_each_other(rows, days, seed):
    payments, disputes, customers, truth = simulate_checkout(rows, seed=seed, days=days)
    start = datetime(2025, 1, 1)
    end = start + timedelta(days)
    assert len(payments) == payments["payment_id"].n_unique() == rows
    assert payments["payment_id"].equals(truth["payment_id"])
    assert payments["created"].is_sorted()
    assert payments["created"].is_between(start, end, closed="left").all()
    assert payments.drop("decline_code").null_count().sum_horizontal().item() == 0
    assert set(truth["attack"].drop_nulls()) == set(ATTACKS)

    disputed = disputes.join(payments, left_on="charge", right_on="payment_id", suffix="_paid")
    assert len(disputed) == disputes["dispute_id"].n_unique() == len(disputes)
    assert (disputed["status_paid"] == "succeeded").all()
    assert (disputed["opened_on"] > disputed["created"].dt.date()).all()
    assert (disputes["opened_on"] < end.date()).all()
    frauds = disputes.filter(pl.col("reason_code").is_in(FRAUD_REASONS))
    due = truth.filter(pl.col("fraud_disputed_on") < end.date())
    assert set(frauds["charge", "opened_on"].rows()) == set(
        due["payment_id", "fraud_disputed_on"].rows()
    )

    assert set(payments["customer_id"]) == {"guest", *customers["account"]}
    versions = payments.join(customers, left_on="customer_id", right_on="account")
    assert (versions["signed_up_at"] <= versions["created"]).all()
    assert (customers["valid_from"] < end).all()
    assert not customers["account", "valid_from"].is_duplicated().any()


def test_outcomes_follow_the_status(log):
    assert (log["failed"] == (log["status"] == "failed")).all()
    assert (log["failed"] == log["decline_code"].is_not_null()).all()
    assert ((log["amount_refunded"] == log["amount"]) == (log["status"] == "refunded")).all()
    assert ((log["amount_refunded"] > 0) == log["status"].str.ends_with("refunded")).all()
    assert not (log["failed"] & log["fraud_disputed"]).any()


def test_disputes_are_late_incomplete_and_not_all_about_fraud(export, log):
    assert 0.25 < 1 - export.disputes["reason_code"].is_in(FRAUD_REASONS).mean() < 0.42
    assert set(export.disputes["status"]) == {"won", "lost", "open"}
    assert 0.7 < log.filter("is_attack", failed=False)["fraud_disputed"].mean() < 0.9
    delay = log["fraud_disputed_on"] - log["created"].dt.date()
    assert timedelta(28) < delay.median() < timedelta(42)
    assert log["fraud_disputed_on"].max() > date(2026, 1, 1)


def test_amounts_are_in_minor_units(log):
    median = dict(log.group_by("currency").agg(pl.median("amount")).rows())
    assert 2_000 < median["USD"] < 8_000
    assert median["JPY"] / median["USD"] == pytest.approx(1.5, rel=0.1)


def test_some_customers_change_tier(export):
    versions = export.customers.group_by("account").agg(
        pl.len(), starts_at_sign_up=pl.min("valid_from") == pl.first("signed_up_at")
    )
    assert set(versions["len"]) == {1, 2, 3}
    assert versions["starts_at_sign_up"].all()


def test_addresses_are_private_and_untidy(log):
    assert all(ipaddress.ip_address(address).is_private for address in log["ip_address"][:2_000])
    assert log.select(pl.col("ip_country").n_unique().over("network").max()).item() == 1
    domains = r"[@.](example\.(com|org|net)|(mailinator|guerrillamail|yopmail)\.com)$"
    assert log["mailbox"].str.contains(domains).all()
    assert log["email"].n_unique() > 1.2 * log["mailbox"].n_unique()
    assert log["shipping_address"].n_unique() > 1.2 * log["destination"].n_unique()


def test_attacks_go_on_through_the_whole_period(log):
    assert 0.008 < log["is_attack"].mean() < 0.012
    quarters = log.filter("is_attack").select("attack", pl.col("created").dt.quarter())
    assert quarters.n_unique() == 4 * len(ATTACKS)


CUSTOMERS = pl.col("customer_id").n_unique()
SIGNS = {
    "card_testing": pl.sum("failed").over("network", pl.col("created").dt.date()) >= 3,
    "new_account": (pl.col("age") < timedelta(minutes=30))
    & (pl.col("card_country") != pl.col("ip_country")),
    "email_aliases": CUSTOMERS.over("mailbox") >= 3,
    "drop_address": CUSTOMERS.over("destination") >= 3,
    "shared_card": CUSTOMERS.over("card_fingerprint") >= 3,
    "account_takeover": (pl.min("created").over("device_id") > pl.min("created").over("mailbox"))
    & (pl.col("shipping_postcode") != pl.col("billing_postcode")),
    "throwaway_email": ~pl.col("mailbox").str.contains("example"),
}


@pytest.mark.parametrize("attack", ATTACKS)
def test_each_attack_has_a_sign_that_some_honest_payments_share(log, attack):
    marked = log.with_columns(sign=SIGNS[attack].fill_null(False))
    assert marked.filter(attack=attack)["sign"].mean() > 0.5
    assert marked.filter(is_attack=False)["sign"].mean() < 0.02
    assert marked.filter("sign")["is_attack"].mean() < 0.85


@pytest.mark.parametrize(
    ("name", "value"),
    [("rows", 2_999), ("rows", 10_000_001), ("days", 29), ("days", 3_651), ("seed", -1)],
)
def test_a_setting_outside_its_limits_is_named(name, value):
    with pytest.raises(InputError, match=f"`{name}` takes a number .*; got {value}"):
        simulate_checkout(**{name: value})
