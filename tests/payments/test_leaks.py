import polars as pl
import pytest

import fraudsieve
from fraudsieve.schema.left_out import LeftOut

ROW = pl.int_range(pl.len())
FAILED = (ROW % 10 == 0) & (pl.col("is_fraud") == 0)
SOMETIMES = ROW % 37 == 0


def either(condition, yes, no=None):
    return pl.when(condition).then(pl.lit(yes)).otherwise(pl.lit(no))


@pytest.fixture
def with_status(past):
    return past.with_columns(status=either(FAILED, "failed", "succeeded"))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("card_status", either(SOMETIMES, "blocked", "active")),
        ("Amount Refunded", ROW % 3),
        ("newbalanceOrig", ROW % 97),
        ("saldo_posterior", ROW % 97),
        ("motivo_rechazo", either(SOMETIMES, "fondos")),
        ("Erstattungsbetrag", ROW % 3),
        ("Taxes On Fee", ROW % 97),
        ("Valor da taxa", ROW % 97),
        ("interchange_fee", ROW % 97),
        ("Total Captured", ROW % 97),
        ("Outstanding Balance", ROW % 3),
        ("Offener Betrag", ROW % 3),
        ("Mahnstufe", ROW % 3),
        ("Tags", either(SOMETIMES, "vip, chargeback", "vip")),
        ("analyst_note", either(SOMETIMES, "called")),
        ("x", either(SOMETIMES, "refunded", "captured")),
        ("x", either(SOMETIMES, "won")),
        ("x", either(FAILED & (ROW % 20 == 0), "51")),
        ("x", pl.when(~FAILED).then(ROW % 97)),
    ],
)
def test_what_is_written_afterwards_is_left_out_unless_asked_for(with_status, name, values):
    frame = with_status.with_columns(values.alias(name))
    assert fraudsieve.inspect(frame).left_out[name] is LeftOut.AFTERWARDS
    assert name in fraudsieve.inspect(frame, use=name).inputs


def test_what_is_known_at_the_decision_stays(with_status):
    known = {
        "prior_chargebacks": ROW % 3,
        "declines_24h": ROW % 4,
        "failed_login_attempts": ROW % 4,
        "oldbalanceOrg": ROW % 97,
        "shipping_fee": ROW % 5,
        "Sales Tax": ROW % 5,
        "tags": either(SOMETIMES, "vip, prior chargeback", "vip"),
        "marital_status": either(SOMETIMES, "single", "married"),
        "screen_resolution": either(SOMETIMES, "small", "large"),
        "avs_result": either(FAILED, "N", "Y"),
        "3DS status": either(SOMETIMES, "failed", "succeeded"),
    }
    assert set(known) <= set(fraudsieve.inspect(with_status.with_columns(**known)).inputs)


TOTALS = ("lifetime_chargebacks", "total_spend", "order_count", "num_transactions", "is_blocked")
FIXED = ("credit_limit", "num_children", "expected_spend_total")


def cards_of(past):
    cards = past.select("card_id").unique().sort("card_id")
    return cards.with_columns(**dict.fromkeys(TOTALS + FIXED, ROW % 4))


def test_running_totals_of_an_undated_table_are_left_out_unless_asked_for(past):
    inspection = fraudsieve.inspect(past, join={"cards": cards_of(past)}, use="cards.order_count")
    reasons = inspection.left_out
    totals = {name for name, reason in reasons.items() if reason is LeftOut.RUNNING_TOTAL}
    assert totals == {f"cards.{name}" for name in TOTALS if name != "order_count"}
    assert {f"cards.{name}" for name in (*FIXED, "order_count")} <= set(inspection.inputs)


def test_running_totals_of_a_dated_table_stay(past):
    cards = cards_of(past).with_columns(valid_from=pl.lit("2001-01-01"))
    inputs = fraudsieve.inspect(past, join={"cards": cards}).inputs
    assert {f"cards.{name}" for name in TOTALS} <= set(inputs)


def test_a_date_minutes_before_the_payment_is_an_age_but_its_own_time_is_not(past):
    seconds = pl.int_range(pl.len()) * 7919 % 3500
    log = past.with_columns(
        signed_up=pl.col("time") - pl.duration(seconds=seconds),
        seen_at=pl.col("time") - pl.duration(hours=5),
    )
    inputs = fraudsieve.inspect(log, time="time").inputs
    assert "signed_up" in inputs
    assert "seen_at" not in inputs


def test_a_value_that_means_failed_does_not_change_another_columns_labels(past):
    log = past.with_columns(pl.col("is_fraud").cast(str), status=pl.int_range(pl.len()) % 9)
    inspection = fraudsieve.inspect(log, status="status", failed_value="1")
    assert inspection.log.frauds == past["is_fraud"].sum()
