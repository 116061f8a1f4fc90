"""The service on one small log that has every column in its owner's form."""

import json
import signal

import numpy as np
import polars as pl
import pytest
from serve.conftest import Server
from serve.helpers import assert_same

import fraudsieve
from fraudsieve import Detector, InputError, Service

PAST = 2900


@pytest.fixture(scope="module")
def log(small):
    """Its status is its label, its amounts have signs, a memo is personal, and None is a value."""
    random = np.random.default_rng(0)
    rows = len(small)
    status = np.where(random.random(rows) < 0.1, "Refused", "Settled")
    signs = pl.Series(random.choice(["€", "£"], rows))
    return small.drop("is_fraud").with_columns(
        status=pl.Series(np.where(small["is_fraud"], "Chargeback", status)),
        amount=pl.concat_str(signs, "amount"),
        memo=pl.Series([f"Gift for Ann Lee {number}" for number in random.integers(40, size=rows)]),
        check=pl.Series(random.choice(["None", "pass", ""], rows)).replace("", None),
    )


@pytest.fixture(scope="module")
def cards(small):
    ids = small["card_id"].unique().sort()
    places = np.arange(len(ids))
    return pl.DataFrame({"card_id": ids, "tier": places % 3, "limit": places % 7 * 100})


@pytest.fixture(scope="module")
def model(log, cards):
    return Detector(label_delay="2d", use="memo").fit(log[:PAST], join={"cards": cards})


@pytest.fixture(scope="module")
def new(log):
    return json.loads(log[PAST:].drop("status").write_json())


@pytest.fixture
def service(model, log, cards, state):
    with Service(model, state, history=log[:PAST], join={"cards": cards}) as running:
        yield running


def test_scores_and_the_export_are_those_from_files(model, log, cards, new, service, state):
    schema = model.fitted_model().schema
    assert schema.label == schema.status
    assert schema.money.column == "amount.currency"
    assert schema.columns["memo"].format == "digest"
    assert schema.columns["check"].not_blank == ("none",)

    later = log[PAST:].with_columns(status=None)
    expected = model.score(later, history=log[:PAST], join={"cards": cards})
    assert_same(service.score(new), expected)
    export = fraudsieve.export(state)
    assert model.score(export[PAST:], history=export[:PAST]).equals(expected)
    words = {"Chargeback": "chargeback", "Refused": "failed", "Settled": "succeeded"}
    assert export["status"][:PAST].equals(log["status"][:PAST].replace(words))


def test_rows_of_a_history_without_a_time_are_set_aside(model, log, cards, state):
    history = pl.concat([log[:PAST], pl.DataFrame({"amount": ["€9"]})], how="diagonal")
    Service(model, state, history=history, join={"cards": cards}).close()
    assert len(fraudsieve.export(state)) == PAST


def test_a_missing_source_of_a_derived_column_is_named(new, service):
    request = {name: value for name, value in new[0].items() if name != "amount"}
    with pytest.raises(InputError, match="'amount' is missing"):
        service.score(request)


def test_a_currency_without_a_rate_is_logged_once(new, service, caplog):
    for request in new[:5]:
        service.score(request | {"amount": "12.50 KES"})
    assert caplog.text.count("has no rate") == 1


def test_a_column_that_the_table_lacks_is_named(model, cards, new, service, state):
    service.close()
    with Service(model, state, join={"cards": cards.drop("tier")}) as restarted:
        with pytest.raises(InputError, match=r"'cards\.tier' is missing, .* table cards lacks it"):
            restarted.score(new[0])
        assert restarted.score(new[0] | {"cards.tier": 1})["id"] == new[0]["payment_id"]


def test_joined_columns_of_an_earlier_model_are_still_stored(
    model, log, cards, new, service, state
):
    without_tier = Detector.like(model).fit(log[:PAST], join={"cards": cards.drop("tier")})
    service.swap(without_tier)
    service.score(new)
    assert not fraudsieve.export(state)["cards.tier"].has_nulls()


def test_a_table_joins_a_log_beside_a_longer_export(model, log, cards, new, service, state):
    service.score(new)
    data = [log[:PAST], fraudsieve.export(state)]
    successor = Detector(label_delay="2d").fit(data, join={"cards": cards})
    assert successor.fitted_model().schema.joins == model.fitted_model().schema.joins


def test_an_id_that_the_state_holds_as_it_was_spelt_is_pointed_out(small, state, caplog):
    past = small.with_columns(billing_postcode=pl.format("SW{} 1AA", pl.row_index() % 90))
    first = Detector(label_delay="2d").fit(past)
    first.fitted_model().schema.unread_ids.clear()  # as in a model of format 1
    with Service(first, state, history=past) as service:
        assert "spellings" not in caplog.text
        service.swap(Detector.like(first, entity="billing_postcode").fit(past))
    assert "spellings of 'billing_postcode'" in caplog.text


def test_sighup_reads_the_table_again_unless_it_lost_a_column(model, log, cards, new, tmp_path):
    state = tmp_path / "state"
    table = tmp_path / "cards.csv"
    model.save(tmp_path / "model")
    log[:PAST].write_csv(tmp_path / "past.csv")
    cards.write_csv(table)
    options = ["--state", state, "--history", tmp_path / "past.csv", "--join", table]
    server = Server(tmp_path / "model", *options)
    try:
        cards.with_columns(tier=9).write_csv(table)
        server.process.send_signal(signal.SIGHUP)
        assert server.wait_for("has taken over|stays")[0] == "has taken over"
        assert server.call("/v1/score", new[0])[0] == 200

        cards.drop("tier").write_csv(table)
        server.process.send_signal(signal.SIGHUP)
        assert "'cards.tier'" in server.wait_for("has taken over|stays.*")[0]
        assert server.call("/v1/score", new[1])[0] == 200
    finally:
        server.kill()
    assert fraudsieve.export(state)["cards.tier"].tail(2).to_list() == [9, 9]
