import polars as pl
import pytest

from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints

ROW = pl.int_range(pl.len())
CARD = pl.col("card_id").rank("dense")
DIGITS = CARD.cast(str).str.zfill(4)
EMAIL = (
    pl.when(ROW % 2 == 0)
    .then("Ann" + DIGITS + "+a@example.org")
    .otherwise("ann" + DIGITS + "@example.org")
)


def schema_of(frame):
    return load_log(frame, Hints()).log.schema


@pytest.mark.parametrize(
    ("name", "values"), [("x", EMAIL), ("ssn", "000-00-" + DIGITS), ("celular", "1198765" + DIGITS)]
)
def test_without_a_card_a_contact_pays(past, name, values):
    frame = past.with_columns(
        values.alias(name), seller_email=pl.col("terminal_id") + "@example.org"
    )
    schema = schema_of(frame.drop("card_id"))
    assert schema.payer == (name,)
    assert (name,) in schema.entities


def test_a_card_pays_before_its_customer(past):
    schema = schema_of(past.with_columns(id_cliente=CARD // 2))
    assert (schema.payer, schema.customer) == (("card_id",), "id_cliente")


def test_a_mirror_of_another_entity_is_none_itself(past):
    frame = past.with_columns(email=EMAIL, address=(CARD // 2).cast(str) + " High St")
    entities = schema_of(frame).entities
    assert ("address",) in entities
    assert ("email",) not in entities


def test_a_bin_and_the_last_digits_stand_for_the_card(past):
    frame = past.with_columns(bin=411_111 + CARD % 30, last4=DIGITS).drop("card_id")
    assert schema_of(frame).payer == ("last4", "bin")


def test_a_bin_is_an_entity_and_no_payer(past):
    schema = schema_of(past.with_columns(bin=411_111 + CARD % 30))
    assert ("bin",) in schema.entities
    assert schema.payer == ("card_id",)
