"""The service on a processor's raw export, against the scores from files."""

import json

import polars as pl
import pytest
from serve.helpers import assert_same

import fraudsieve
from fraudsieve import InputError

WRITTEN_AFTERWARDS = ["status", "decline_code", "amount_refunded"]


@pytest.fixture
def shop_service(shop, shop_detector, state):
    options = {"history": shop.past, "labels": shop.disputes, "join": shop.join}
    with fraudsieve.Service(shop_detector, state, **options) as service:
        yield service


def as_requests(payments):
    return json.loads(payments.drop(WRITTEN_AFTERWARDS).write_json())


def replay(service, payments):
    """Send each payment, and then its outcome if it failed."""
    answers = []
    for request, status in zip(as_requests(payments), payments["status"], strict=True):
        answers.append(service.score(request))
        if status == "failed":
            service.label({"id": request["payment_id"], "failed": True})
    return answers


def test_the_model_joins_converts_derives_and_counts_declines(shop_detector):
    model = shop_detector.fitted_model()
    assert "customers.signed_up_at" in model.schema.columns
    assert len(model.schema.money.factors) > 1
    assert any(column.derivation for column in model.schema.columns.values())
    assert "declines" in {group.family for group in model.pipeline.plan.groups}


def test_scores_are_those_from_files_across_a_restart(
    shop, shop_detector, shop_scores, shop_service, state
):
    assert "failed" in shop.later["status"][:300]
    answers = replay(shop_service, shop.later[:300])
    shop_service.close()
    with fraudsieve.Service(shop_detector, state, join=shop.join) as restarted:
        answers += replay(restarted, shop.later[300:])
    assert_same(answers, shop_scores)


def test_a_request_may_carry_the_joined_columns(shop, shop_detector, shop_service, state):
    shop_service.close()
    request = as_requests(shop.later[:1])[0]
    customer = {"signed_up_at": request["created"], "tier": "basic"}
    joined = shop.later[:1].with_columns(
        pl.lit(value).alias(f"customers.{name}") for name, value in customer.items()
    )
    expected = shop_detector.score(joined, history=shop.past, labels=shop.disputes, join=shop.join)
    with fraudsieve.Service(shop_detector, state) as without_tables:
        with pytest.raises(InputError, match="has no table customers"):
            without_tables.score(request)
        assert_same([without_tables.score(request | {"customers": customer})], expected)


def test_a_repeat_gets_its_answer_although_the_table_changed(
    shop, shop_detector, shop_service, state
):
    request = as_requests(shop.later[:1])[0]
    answer = shop_service.score(request)
    shop_service.close()
    changed = shop.join["customers"].with_columns(signed_up_at=pl.datetime(2020, 1, 1))
    with fraudsieve.Service(shop_detector, state, join={"customers": changed}) as restarted:
        assert restarted.score(request) == answer


def test_a_payment_without_its_key_is_refused(shop, shop_service):
    request = as_requests(shop.later[:1].drop("customer_id"))[0]
    with pytest.raises(InputError, match="'customer_id' is missing"):
        shop_service.score(request)


def test_the_last_outcome_stands(shop, shop_service, state):
    first, second = as_requests(shop.later[:2])
    shop_service.score([first, second])
    shop_service.label(
        [{"id": request["payment_id"], "failed": True} for request in (first, second)]
    )
    shop_service.label({"id": first["payment_id"], "failed": False})
    assert fraudsieve.export(state)["status"].tail(2).to_list() == ["succeeded", "failed"]


def test_an_export_scores_as_the_raw_files_and_trains_a_successor(
    shop, shop_detector, shop_scores, shop_service, state
):
    replay(shop_service, shop.later[:400])
    export = fraudsieve.export(state)
    from_export = shop_detector.score(shop.later[400:], history=export, join=shop.join)
    assert from_export.equals(shop_scores[400:].select(from_export.columns))

    successor = fraudsieve.Detector().fit(export)
    shop_service.swap(successor)
    assert len(replay(shop_service, shop.later[400:])) == 200


def test_no_email_or_address_is_stored(shop, shop_service, state):
    replay(shop_service, shop.later[:20])
    shop_service.close()
    stored = b"".join(file.read_bytes() for file in state.iterdir()).lower()
    for column in ("email", "ip_address", "billing_address"):
        for value in pl.concat([shop.past[:20], shop.later[:20]])[column].drop_nulls():
            assert value.strip().lower().encode() not in stored


def test_a_failed_payment_never_becomes_genuine(small, small_detector, state):
    requests = small[2500:].drop("is_fraud").to_dicts()
    id_column = small_detector.fitted_model().schema.id
    with fraudsieve.Service(small_detector, state, history=small[:2500]) as service:
        service.score(requests)
        service.label({"id": requests[0][id_column], "failed": True})
    export = fraudsieve.export(state)
    assert export.row(2500, named=True)["outcome_status"] == "failed"
    assert export["is_fraud"][2500] is None
    assert export["is_fraud"][2501:2600].count() > 50


def test_an_export_says_that_its_labels_are_cards(small, state):
    cards = small.group_by("card_id").agg(pl.max("is_fraud"))
    log = small.drop("is_fraud")
    detector = fraudsieve.Detector().fit(log, join={"cards": cards})
    fraudsieve.Service(detector, state, history=log, join={"cards": cards}).close()
    successor = fraudsieve.Detector().fit(fraudsieve.export(state)).fitted_model()
    assert successor.schema.labelled_entity == "card_id"
    assert not successor.pipeline.plan.uses_labels


def test_an_unread_id_is_stored_in_its_normal_form(shop_service):
    state_schema = shop_service.state_schema
    assert "billing_postcode" not in state_schema.schema.columns
    assert state_schema.forms["billing_postcode"].format == "letters_and_digits"


def test_currency_signs_count_beside_a_longer_export(small, state):
    sign = pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.lit("£")).otherwise(pl.lit("$"))
    log = small.with_columns(amount=sign + pl.col("amount").cast(str))
    detector = fraudsieve.Detector(label_delay="2d").fit(log)
    fraudsieve.Service(detector, state, history=log).close()
    assert fraudsieve.inspect([log[:500], fraudsieve.export(state)]).currency == "USD"
