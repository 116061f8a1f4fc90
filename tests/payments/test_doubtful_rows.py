"""Rows that count as payments, although they may be something else, are pointed out."""

import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints

ROWS = range(600)
LOG = pl.DataFrame({
    "payment_id": [f"pay_{row}" for row in ROWS],
    "time": [f"2024-03-01 {row // 60:02}:{row % 60:02}" for row in ROWS],
    "amount": [5.5 + row % 7 for row in ROWS],
    "status": ["Negada" if row % 10 == 1 else "Aprovada" for row in ROWS],
    "is_fraud": [row % 30 == 0 for row in ROWS],
})  # fmt: skip
ROW = pl.int_range(pl.len())
STEPS = LOG.with_columns(
    payment_id=pl.format("pay_{}", ROW // 2), action_id=pl.format("act_{}", ROW)
)


def notes_on(frame, **hints):
    return " ".join(map(str, load_log(frame, Hints(**hints)).notes))


def with_status(word, every):
    return LOG.with_columns(status=pl.when(ROW % every == 2).then(pl.lit(word)).otherwise("status"))


def test_a_plain_log_has_no_note():
    assert notes_on(LOG) == ""


def test_an_unknown_status_is_named_until_the_user_has_named_failures():
    frame = with_status("Desfeita", every=10)
    assert "'Desfeita'" in notes_on(frame)
    assert notes_on(frame, failed_value="Desfeita") == ""


def test_a_rare_status_is_not_quoted():
    notes = notes_on(with_status("call Ann Lee", every=600))
    assert "not a known word" in notes
    assert "Ann" not in notes


def test_refunds_in_rows_of_their_own():
    amount = pl.when(ROW % 20 == 3).then(-pl.col("amount")).otherwise("amount")
    assert "negative" in notes_on(LOG.with_columns(amount=amount))
    assert notes_on(LOG.with_columns(-pl.col("amount"))) == ""


def test_a_row_for_each_step_of_a_payment():
    assert "payment_id repeats" in notes_on(STEPS)
    disputes = pl.DataFrame({"payment_id": ["pay_7"]})
    with pytest.raises(InputError, match="'payment_id', which repeats"):
        load_log(STEPS, Hints(), disputes)
