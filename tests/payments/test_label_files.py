from datetime import timedelta

import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.durations import DAY
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints

DAYS = ["2025-01-01", "2025-01-02", "2025-01-03"]
LOG = pl.DataFrame({"id": [1, 2, 3], "time": DAYS, "amount": [5, 6, 7]})


def labels_of(data, labels, **hints):
    if isinstance(labels, dict):
        labels = pl.DataFrame(labels)
    return load_log(data, Hints(**hints), labels).log.label.tolist()


def test_a_list_of_ids_marks_the_frauds():
    assert labels_of(LOG, pl.DataFrame({"id": ["2"]})) == [0, 1, 0]


def test_the_latest_verdict_stands():
    listed = pl.DataFrame({
        "id": [1, 1, 2],
        "verdict": ["legit", "fraud", "fraud"],
        "date": ["2025-01-20", "2025-01-10", "2025-01-12"],
    })  # fmt: skip
    assert labels_of(LOG, listed) == [0, 1, 0]


def test_a_bare_date_is_known_only_once_it_is_over():
    log = load_log(LOG, Hints(), pl.DataFrame({"id": [1], "date": ["2025-01-30"]})).log
    assert log.known_at[0] - log.time[0] == 30 * DAY - 1


def test_ids_that_match_nothing_are_refused_or_counted():
    with pytest.raises(InputError, match="No id in `labels`"):
        labels_of(LOG, pl.DataFrame({"id": [8]}))
    notes = load_log(LOG, Hints(), pl.DataFrame({"id": [1, 8]})).notes
    assert "1 of the ids in `labels` match no payment." in notes


def test_they_give_the_log_that_columns_give(past):
    dated = past.with_columns(
        reported_at=pl.when(is_fraud=1).then(pl.col("time") + timedelta(days=3))
    )
    listed = dated.filter(is_fraud=1).select("payment_id", "reported_at")
    apart, together = load_log(past.drop("is_fraud"), Hints(), listed), load_log(dated, Hints())
    assert apart.log.known_at.tolist() == together.log.known_at.tolist()
    assert (apart.log.schema.delay, apart.log.schema.delay_source) == (3 * DAY, "estimated")


@pytest.mark.parametrize("copied", [pl.col("time"), pl.col("time").dt.date().alias("date")])
def test_the_payments_own_time_is_not_a_label_time(past, copied):
    listed = past.filter(is_fraud=1).select("payment_id", copied)
    loaded = load_log(past.drop("is_fraud"), Hints(), listed)
    assert loaded.log.known_at.tolist() == load_log(past, Hints()).log.known_at.tolist()
    assert "the payments' own" in loaded.notes[1]


def test_the_id_column_is_the_one_that_matches():
    assert labels_of(LOG, pl.DataFrame({"id": ["dp_1"], "charge": [3]})) == [0, 0, 1]


def test_a_column_that_may_be_the_verdict_is_not_passed_over():
    with pytest.raises(InputError, match="whether 'upheld' says"):
        labels_of(LOG, pl.DataFrame({"id": [1, 2], "upheld": ["yes", "no"]}))


def test_scoring_refuses_ids_that_match_nothing(detector, past, later):
    listed = past.filter(is_fraud=1).select(pl.col("payment_id").str.to_lowercase())
    with pytest.raises(InputError, match="No id in `labels`"):
        detector.score(later, history=past.drop("is_fraud"), labels=listed)


@pytest.mark.parametrize(
    ("name", "fraud", "other"),
    [
        ("reason", "fraudulent", "product_not_received"),
        ("Reason Code", "10.4", "13.1"),
        ("reason_code", 4837, 4853),
        ("Reason", "10.4 Other Fraud - Card Absent", "11.3 No Authorization"),
        ("reason", "No Cardholder Authorization", "Counterfeit merchandise"),
        ("dispute_reason", "UNAUTHORISED", "MERCHANDISE_OR_SERVICE_NOT_RECEIVED"),
        ("code", "F29", "C08"),
        ("motivo", "Compra não reconhecida", "Produto não entregue"),
        ("motivo", "Tarjeta robada", "Cargo duplicado"),
        ("motif", "Paiement non autorisé", "Produit non reçu"),
        ("Rückbuchungsgrund", "Kartenmissbrauch", "Ware nicht erhalten"),
        ("x", "stolen card", "duplicate"),
    ],
)
def test_only_disputes_about_fraud_count_in_any_part_of_a_file(name, fraud, other):
    disputes = pl.DataFrame({"charge": [1, 3], name: [fraud, other], "status": ["won", "lost"]})
    assert labels_of(LOG, disputes) == labels_of(LOG, disputes[:1]) == [1, 0, 0]
    assert labels_of(LOG, disputes[1:]) == [0, 0, 0]
    assert "1 of 2 disputes are set aside" in load_log(LOG, Hints(), disputes).notes[1]


def test_an_unknown_reason_counts_once_it_is_named():
    disputes = {"id": [1, 2, 3], "reason": ["K7", "K9", None]}
    assert labels_of(LOG, disputes) == [0, 0, 1]
    assert labels_of(LOG, disputes, fraud_value="k7") == [1, 0, 1]


def test_won_lost_and_open_are_no_verdicts_but_legit_is():
    assert labels_of(LOG, {"id": [1, 2, 3], "status": ["won", "lost", "open"]}) == [1, 1, 1]
    assert labels_of(LOG, {"id": [1, 2], "status": ["legit", "fraud"]}) == [0, 1, 0]
    with pytest.raises(InputError, match="fraud_value"):
        labels_of(LOG, {"id": [1], "status": ["banana"]})


def test_a_dispute_about_goods_overrules_a_chargeback_in_the_status():
    log = LOG.with_columns(status=pl.Series(["Chargeback", "Chargeback", "Settled"]))
    disputes = {"id": [1, 1, 2], "reason": ["10.4", "13.1", "13.1"], "status": ["lost"] * 3}
    assert labels_of(log, disputes) == [1, 0, 0]


def test_the_ids_may_stand_under_any_name():
    log = LOG.with_columns(id="tx" + pl.col("id").cast(str))
    assert labels_of(log, {"case_id": ["c1"], "Ursprung": ["tx2"]}) == [0, 1, 0]


def test_an_amount_that_equals_an_id_is_not_the_id():
    assert labels_of(LOG, {"amount": [1, 2], "original": [3, 9]}) == [0, 0, 1]


@pytest.mark.parametrize(
    "names",
    [
        ("Charge Created (UTC)", "Dispute Created (UTC)", "Evidence Due By"),
        ("fecha_compra", "fecha_apertura", "fecha_cierre"),
        ("a", "b", "c"),
    ],
)
def test_of_several_dates_the_opening_counts(names):
    dates = dict(zip(names, ([DAYS[0]], ["2025-01-10"], ["2025-02-10"]), strict=True))
    log = load_log(LOG, Hints(), pl.DataFrame({"id": [1], **dates})).log
    assert log.known_at[0] - log.time[0] == 10 * DAY - 1


def test_labels_for_customers_name_the_join():
    log = LOG.with_columns(customer_id=pl.Series([3, 3, 1]))
    with pytest.raises(InputError, match="`join`"):
        labels_of(log, {"customer_id": [1, 3], "is_fraud": [1, 0]})


def test_labels_by_another_reference_name_it():
    log = LOG.with_columns(invoice_no=pl.Series(["i1", "i2", "i3"]))
    with pytest.raises(InputError, match="id='invoice_no'"):
        labels_of(log, {"invoice": ["i2"]})
