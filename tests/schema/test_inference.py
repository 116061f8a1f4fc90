import numpy as np
import polars as pl
import pytest

import fraudsieve
from fraudsieve import InputError

FRAUD = pl.col("is_fraud") == 1
ROW = pl.int_range(pl.len())


def test_the_simulated_log_needs_no_options(past):
    layout = fraudsieve.inspect(past)
    assert layout.roles == {
        "label": "is_fraud",
        "time": "time",
        "amount": "amount",
        "id": "payment_id",
        "label_time": None,
    }
    assert layout.entities == ["card_id", "terminal_id", "device_id"]
    assert layout.inputs == ["amount", "category"]
    assert (layout.label_delay_days, layout.label_delay_source) == (30, "assumed")


@pytest.mark.parametrize(
    ("label", "time", "amount", "others", "hours"),
    [
        ("Class", "Time", "Amount", ["V1", "V28"], 1 / 3600),
        ("isFraud", "TransactionDT", "TransactionAmt", ["card1"], 1 / 3600),
        ("isFraud", "step", "amount", ["nameOrig", "oldbalanceOrg", "isFlaggedFraud"], 1),
        ("TX_FRAUD", "TX_TIME_DAYS", "TX_AMOUNT", ["TX_FRAUD_SCENARIO"], 24),
    ],
)
def test_public_layouts_need_no_options(label, time, amount, others, hours):
    columns = {label: [0, 1, 0], time: [0, 1, 24 / hours], amount: [1.5, 2, 3]}
    layout = fraudsieve.inspect(
        pl.DataFrame(columns | dict.fromkeys(others, (0, 0, 1)), strict=False)
    )
    assert [layout.roles[role] for role in ("label", "time", "amount")] == [label, time, amount]
    assert layout.log.end == "day 1 00:00"


def test_two_possible_labels_name_the_option(past):
    both = past.with_columns(chargeback=FRAUD & (ROW % 2 == 0))
    with pytest.raises(InputError, match=r"'is_fraud' or 'chargeback'.*`label`"):
        fraudsieve.inspect(both)
    assert fraudsieve.inspect(both, label="chargeback").roles["label"] == "chargeback"


def test_a_misspelt_column_gets_a_suggestion(past):
    with pytest.raises(InputError, match="Did you mean 'card_id'"):
        fraudsieve.inspect(past, entity="CardId")


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", FRAUD, "a copy of the label"),
        ("fraud_copy", FRAUD, "a copy of the label"),
        ("x", pl.when(FRAUD).then(pl.lit("lost")).otherwise((ROW % 2).cast(str)), "a copy"),
        ("x", pl.col("amount") * pl.col("is_fraud"), "a copy of the label"),
        ("x", pl.when(FRAUD & (ROW % 3 == 0)).then("amount"), "filled in only for frauds"),
        ("x", pl.when(~FRAUD).then("amount"), "blank only for frauds"),
        ("x", pl.col("is_fraud").rank("ordinal") * 3 + 70_000, "like an id"),
        ("x", ROW, "a row index"),
        ("Unnamed: 0", ROW % 5000, "a row index"),
        ("x", pl.col("time").dt.epoch("d"), "absolute time"),
        ("x", pl.col("time").dt.month(), "absolute time"),
        ("x", pl.col("time") + pl.duration(days=30 * FRAUD.cast(int)), "a date after the payment"),
        ("fraud_txn_date", pl.when(FRAUD).then("time"), "the payment's own time"),
        ("Kundennummer", 73_000_001 + ROW % 500 * 17, "an identifier"),
        ("x", "Ann " + (ROW % 120).cast(str), "an identifier"),
        ("Card Name", "Ann " + (ROW % 12).cast(str), "a name or street"),
        ("first_name", "n" + (ROW % 9).cast(str), "a name or street"),
        ("BillingAddress", (ROW % 9).cast(str) + " High St", "an identifier"),
        ("Karteninhaber", "Ann " + (ROW % 12).cast(str), "a name or street"),
        ("Gender", ROW % 2, "sex"),
        ("x", 4_000_000_000_000_000 + ROW % 7, "an identifier"),
        ("x", "U" + (ROW % 40).cast(str), "an identifier"),
    ],
)
def test_what_would_leak_or_be_memorised_is_left_out(past, name, values, reason):
    layout = fraudsieve.inspect(past.with_columns(values.alias(name)))
    assert reason in layout.left_out[name].description
    assert name not in layout.inputs


def test_a_column_that_is_merely_strong_stays_and_is_pointed_out(past):
    signal = past["is_fraud"] * 10 + np.random.default_rng(0).normal(size=len(past))
    layout = fraudsieve.inspect(past.with_columns(signal=signal, cvc_check=ROW % 3))
    assert {"signal", "cvc_check"} <= set(layout.inputs)
    assert "at authorisation" in layout.notes[0]
    assert "ignore='cvc_check'" in layout.notes[0]
    assert "ignore='signal'" in layout.notes[1]


def test_a_recent_earlier_date_stays(past):
    frame = past.with_columns(last_login=pl.col("time") - pl.duration(days=ROW % 14))
    frame = frame.with_columns(opened_at=pl.col("last_login").dt.epoch("ms").cast(str))
    assert {"last_login.days_ago", "opened_at.days_ago"} <= set(
        fraudsieve.build_features(frame).columns
    )


def test_use_and_ignore_override(past):
    frame = past.with_columns(gender=ROW % 2)
    layout = fraudsieve.inspect(
        frame, use=["gender", "terminal_id"], ignore=["category", "device_id"]
    )
    assert layout.inputs == ["amount", "gender", "terminal_id"]
    assert layout.entities == ["card_id", "terminal_id"]


def test_card_numbers_cannot_be_forced_into_the_model_or_the_output(past):
    frame = past.with_columns(pan=pl.lit("4111111111111111"))
    for hints in ({"use": "pan"}, {"id": "pan"}):
        with pytest.raises(InputError, match="card numbers"):
            fraudsieve.inspect(frame, **hints)


def test_a_leak_cannot_be_part_of_an_entity(past):
    with pytest.raises(InputError, match="a copy of the label"):
        fraudsieve.inspect(past.with_columns(x=FRAUD), entity="card_id+x")


def test_a_processors_id_and_gross_amount_come_first(past):
    frame = past.rename({"amount": "Valor bruto", "payment_id": "Payment ID"})
    frame = frame.with_columns(
        (pl.col("Valor bruto") * 0.97).alias("Valor líquido"), Reference="o" + ROW.cast(str)
    )
    roles = fraudsieve.inspect(frame).roles
    assert (roles["id"], roles["amount"]) == ("Payment ID", "Valor bruto")
