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
        "marital_status": either(SOMETIMES, "single", "married"),
        "screen_resolution": either(SOMETIMES, "small", "large"),
        "avs_result": either(FAILED, "N", "Y"),
        "3DS status": either(SOMETIMES, "failed", "succeeded"),
    }
    assert set(known) <= set(fraudsieve.inspect(with_status.with_columns(**known)).inputs)
