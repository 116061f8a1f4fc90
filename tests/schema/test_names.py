import pytest

from fraudsieve.schema import names, vocabulary


@pytest.mark.parametrize(
    ("entry", "fitting", "others"),
    [
        (
            "label",
            "isFradulent es_fraude Betrug customers.is_fraud",
            "daily_chargeback_avg isFlaggedFraud",
        ),
        (
            "time",
            "creationdate fecha_de_compra Zahlungsdatum créé_le",
            "bookingdate customers.created",
        ),
        ("amount", "TransactionAmt Betrag valor_da_compra montant", "amount_refunded amount_fee"),
        ("payment_id", "txid id_transacao Bestellnummer pspReference", "customers.id card_id"),
        ("card", "cc_num Cartão número_de_tarjeta Kartennummer", "card_type card1 discard"),
        ("person", "Karteninhaber nombre_completo billing_details.name", "merchant_name nameOrig"),
        ("street_address", "shipping_address Straße endereço", "ip_address email_address"),
        ("security_code", "enteredCVV código_de_segurança cryptogramme", "shipping spinner"),
        ("label_time", "reported_at fecha_contracargo", "last_chargeback_date email_confirmed_at"),
    ],
)
def test_names_in_five_languages(entry, fitting, others):
    assert names.matching(f"{fitting} {others}".split(), entry) == fitting.split()


def test_the_nouns_in_reasons():
    columns = ["cc_num", "nameOrig", "nameDest", "merchant", "ip", "to_account", "card_type"]
    nouns = ["card", "customer", "recipient", "merchant", "IP address", "recipient", None]
    assert list(map(names.entity_noun, columns)) == nouns


def test_coordinates_pair_by_their_other_words():
    columns = ["lat", "merch_lat", "long", "merch_long", "home_lat"]
    assert names.places(columns) == [("lat", "long"), ("merch_lat", "merch_long")]


@pytest.mark.parametrize("file", ["names.toml", "cells.toml"])
def test_no_pattern_fits_nonsense(file):
    entries = [name for name, entry in vocabulary.load(file).items() if "like" in entry]
    assert [entry for entry in entries if vocabulary.fits(["zzzz"], file, entry)] == []


@pytest.mark.parametrize(
    ("name", "entry", "fits"),
    [
        ("NSU/DOC", "payment_id", True),
        ("Sub Entity ID", "merchant", True),
        ("Sub Entity ID", "customer", False),
        ("Número da máquina", "terminal", True),
        ("merchants.mcc", "code", True),
        ("merchants.owner", "person", True),
        ("home_owner", "person", False),
        ("Anrede", "protected_trait", True),
    ],
)
def test_names_in_processors_exports(name, entry, fits):
    assert names.matches(name, entry) == fits
