from datetime import timedelta

import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.payments.loading import load_log
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Schema
from fraudsieve.schema.statuses import read_failed, read_labels
from fraudsieve.settings import Hints

FRAUD = pl.col("is_fraud") == 1
ROW = pl.int_range(pl.len())
FAILED = (ROW % 10 == 0) & ~FRAUD


def either(condition, yes, no):
    return pl.when(condition).then(pl.lit(yes)).otherwise(pl.lit(no) if isinstance(no, str) else no)


def loaded(frame, **hints):
    return load_log(frame, Hints(**hints)).log


@pytest.mark.parametrize(
    "words",
    [
        ("Chargeback", "Settled", "pending"),
        ("chargeback", "approved", "in review"),
        ("Sim", "Não", "pendente"),
        ("oui", "non", "en attente"),
        ("Ja", "Nein", "offen"),
        ("confirmed_fraud", "Not Fraud", "suspected fraud under review"),
        ("Betrug", "kein Betrug", None),
        ("1.0", "declined", "N/A"),
    ],
)
def test_labels_in_the_owners_words(words):
    assert read_labels(pl.Series(words), Schema()).to_list() == [1, 0, None]


def test_an_exports_words_hold_beside_the_users():
    schema = Schema(label="x", status="x", fraud_values=("F7",), failed_values=("51",))
    words = pl.Series(["f7", "B2", "51", "fraud", "genuine", "1", "0", "failed", "succeeded"])
    assert read_labels(words, schema).to_list() == [1, 0, 0, 1, 0, 1, 0, 0, 0]
    assert read_failed(words, schema).arg_true().to_list() == [2, 7]


def test_an_unknown_label_names_the_option(past):
    frame = past.with_columns(is_fraud=either(FRAUD, "bad", "good"))
    with pytest.raises(InputError, match="`fraud_value`"):
        loaded(frame)
    for name in ("is_fraud", "x"):
        log = loaded(frame.rename({"is_fraud": name}), fraud_value="bad")
        assert log.is_fraud.sum() == past["is_fraud"].sum()


def test_one_for_genuine_is_refused(past):
    with pytest.raises(InputError, match="every value"):
        loaded(past.with_columns(pl.col("is_fraud") + 1), fraud_value="2")


def test_a_rate_of_chargebacks_is_not_the_label(past):
    frame = past.with_columns(isFradulent=either(FRAUD, "Y", "N"), daily_chargeback_avg=ROW % 2)
    assert loaded(frame.drop("is_fraud")).schema.label == "isFradulent"


@pytest.mark.parametrize(
    ("name", "failed", "succeeded"),
    [
        ("status", "Failed", "Paid"),
        ("Status", "processor_declined", "submitted_for_settlement"),
        ("x", "Não autorizada", "Aprovada"),
        ("Ergebnis", "abgelehnt", "erfolgreich"),
        ("failure_code", "fraudulent", None),
        ("código_respuesta", "05", "00"),
        ("Response Code", "20051", "10000"),
        ("approved", "false", "true"),
    ],
)
def test_the_status_is_found(past, name, failed, succeeded):
    log = loaded(past.with_columns(either(FAILED, failed, succeeded).alias(name)))
    assert log.schema.status == name
    assert name not in log.schema.columns
    assert log.failed.sum() == past.select(FAILED.sum()).item()
    assert not log.schema.failed_are_labelled


def test_a_check_is_not_the_status(past):
    schema = loaded(past.with_columns(three_ds_status=either(FAILED, "failed", "succeeded"))).schema
    assert schema.status is None
    assert "three_ds_status" in schema.inputs("category")


def test_labels_may_judge_failed_payments_too(past):
    frame = past.with_columns(status=either(ROW % 3 == 0, "declined", "approved"))
    assert loaded(frame).schema.failed_are_labelled


def test_a_journal_gives_the_label_the_status_and_the_label_time(past):
    frame = past.with_columns(
        journal=either(FRAUD, "Chargeback", either(FAILED, "Refused", "Settled")),
        bookingdate=pl.col("time") + either(FRAUD, timedelta(days=9), pl.lit(timedelta(hours=5))),
    )
    schema = loaded(frame.drop("is_fraud")).schema
    assert schema.label == schema.status == "journal"
    assert schema.label_time.name == "bookingdate"


def test_a_disputes_reason_in_the_log_may_be_the_label(past):
    reason = either(FRAUD, "fraudulent", either(ROW % 90 == 0, "duplicate", None))
    frame = past.with_columns(reason.alias("Dispute Reason"))
    log = loaded(frame.drop("is_fraud"))
    assert log.label.tolist() == loaded(past).label.tolist()
    assert loaded(frame).schema.left_out["Dispute Reason"] is LeftOut.AFTERWARDS
