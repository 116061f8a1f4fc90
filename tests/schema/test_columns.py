"""What a column is taken for, by its values and its name."""

import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.io.tables import Table
from fraudsieve.payments.loading import load_log
from fraudsieve.schema.inference import infer_schema
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.normal_forms import is_digest
from fraudsieve.settings import Hints

ROW = pl.int_range(pl.len())
CARD = pl.col("card_id").rank("dense")
DIGITS = CARD.cast(str).str.zfill(4)
LETTERS = DIGITS.str.replace_many(list("0123456789"), list("abcdefghij"))


def cycle(*values):
    return (ROW % len(values)).replace_strict(dict(enumerate(values)))


def inferred(frame, joined=(), **hints):
    return infer_schema([Table("log", frame)], Hints(**hints), None, joined)[0]


@pytest.mark.parametrize(
    ("name", "values", "kind", "meaning"),
    [
        ("x", LETTERS + "@example.org", "identifier", Meaning.EMAIL),
        ("x", ROW.cast(str) + "@example.org", "identifier", Meaning.EMAIL),
        ("address", "192.0.2." + (CARD % 250).cast(str), "identifier", Meaning.IP_ADDRESS),
        ("x", "2001:db8::" + DIGITS, "identifier", Meaning.IP_ADDRESS),
        ("x", cycle("4111111111111111", "5555555555554444"), "identifier", Meaning.CARD_NUMBER),
        ("x", "411111******" + DIGITS, "identifier", Meaning.CARD),
        ("x", "+44 7700 90" + DIGITS, "identifier", Meaning.PHONE),
        ("Telefon", "0301234" + DIGITS, "identifier", Meaning.PHONE),
        (
            "x",
            "123.456.7" + DIGITS.str.head(2) + "-" + DIGITS.str.tail(2),
            "identifier",
            Meaning.TAX_NUMBER,
        ),
        ("x", "Calle Mayor " + DIGITS, "identifier", Meaning.STREET_ADDRESS),
        ("x", "Hauptstraße " + DIGITS, "identifier", Meaning.STREET_ADDRESS),
        ("PLZ", 10_000 + CARD, "identifier", Meaning.POSTCODE),
        ("card_last4", CARD, "identifier", Meaning.LAST_DIGITS),
        ("x", 411_111 + CARD % 2 * 100_000 + CARD % 50, "identifier", Meaning.BIN),
        ("x", cycle("DE", "FR", "BR"), "category", Meaning.COUNTRY),
        ("x", cycle("DEU", "FRA", "BRA"), "category", Meaning.COUNTRY),
        ("x", cycle("eur", "usd"), "category", Meaning.CURRENCY),
        ("fs", cycle("CA", "TX", "NY", "DE"), "category", None),
        ("phone", ROW % 2, "number", None),
        ("addr1", CARD, "number", None),
        (
            "x",
            pl.when(ROW == 77).then(pl.lit("U")).otherwise((ROW % 7).cast(str)),
            "category",
            None,
        ),
    ],
)
def test_kinds_and_meanings(past, name, values, kind, meaning):
    column = inferred(past.with_columns(values.alias(name))).columns[name]
    assert (column.kind, column.meaning) == (kind, meaning)


def test_tokens_get_their_meaning_from_the_name(past):
    column = inferred(past.with_columns(correo="fs1_abcdefgh" + LETTERS)).columns["correo"]
    assert (column.meaning, column.format) == (Meaning.EMAIL, "email")


def test_a_constant_currency_is_still_read(past):
    schema = inferred(past.with_columns(Währung=pl.lit("EUR")))
    assert schema.columns["Währung"].meaning is Meaning.CURRENCY
    assert schema.left_out["Währung"] is LeftOut.CONSTANT


def test_text_among_measurements_is_named(past):
    basket = pl.when(ROW % 40 == 39).then(pl.lit("see note")).otherwise(pl.col("amount").cast(str))
    with pytest.raises(InputError, match="'basket', row 40"):
        load_log(past.with_columns(basket=basket), Hints())


def test_none_and_namibia_are_values(past):
    frame = past.with_columns(
        secure=cycle("None", None, "Passed"),
        plan=cycle("None", "Gold", "Basic"),
        x=cycle("NA", "ZA", "BW", "DE"),
    )
    columns = inferred(frame).columns
    assert [columns[n].not_blank for n in ("secure", "plan", "x")] == [("none",), (), ("na",)]


@pytest.mark.parametrize(
    ("value", "every", "placeholders"),
    [("0", 3, ("0",)), ("0", 500, ()), ("Guest", 50, ("Guest",)), ("big_company", 3, ())],
)
def test_placeholders(past, value, every, placeholders):
    ids = pl.when(ROW % every == 0).then(pl.lit(value)).otherwise("card_id")
    assert inferred(past.with_columns(card_id=ids)).columns["card_id"].placeholders == placeholders


@pytest.mark.parametrize(
    ("name", "values"),
    [("enteredCVV", 100 + CARD % 900), ("código de segurança", DIGITS), ("password", LETTERS)],
)
def test_secrets_are_never_read(past, name, values):
    frame = past.with_columns(values.alias(name))
    schema = inferred(frame)
    assert schema.left_out[name] is LeftOut.SECRET
    assert name not in schema.columns
    for option in ("use", "entity"):
        with pytest.raises(InputError, match="never read"):
            inferred(frame, **{option: name})


def test_the_result_of_a_check_is_no_secret(past):
    frame = past.with_columns(cvv=cycle("M", "N"), cvc_response_code=cycle(100, 200))
    assert {"cvv", "cvc_response_code"} <= set(inferred(frame).inputs("category"))


@pytest.mark.parametrize(
    "text", ["From " + LETTERS + "@example.org", "Ann X" + LETTERS, LETTERS + "son"]
)
def test_personal_text_is_read_as_digests(past, text):
    frame = past.with_columns(x=pl.when(CARD < 40).then(text).otherwise(pl.lit("other")))
    log = load_log(frame, Hints()).log
    assert all(map(is_digest, log.frame["x"].unique()))
    assert (
        log.frame["x"].n_unique() == frame.select(pl.col("x").str.replace(r"\S+@", "")).n_unique()
    )
    assert not any(map(is_digest, log.frame["category"].unique()))


def test_a_joined_table_gives_no_role_but_the_label(past):
    frame = past.select("card_id", "is_fraud", "time", "amount", "payment_id")
    frame = frame.rename(lambda name: name if name == "card_id" else f"orders.{name}")
    schema = inferred(frame, joined=frame.columns[1:])
    assert schema.label == "orders.is_fraud"
    assert schema.time is schema.amount is schema.id is None


def test_every_column_is_accounted_for(past):
    frame = past.with_columns(status=cycle("paid", "failed"), empty=None, name=LETTERS, fee=ROW % 3)
    assert set(inferred(frame).names) == set(frame.columns)
