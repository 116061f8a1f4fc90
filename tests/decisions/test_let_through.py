"""The draw that lets blocks through, on arrays and then through files and the service."""

import copy
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import fraudsieve
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.decisions.let_through import LetThrough
from fraudsieve.durations import DAY
from fraudsieve.features.history.live import LiveBatch
from fraudsieve.io.read import read_tables
from fraudsieve.io.times import TimeColumn
from fraudsieve.payments.loading import load_log
from fraudsieve.payments.reading import read_log
from fraudsieve.payments.tokens import Key
from fraudsieve.schema.schema import Column, Schema
from fraudsieve.settings import Hints

SCHEMA = Schema(
    time=TimeColumn(("time",)),
    payer=("card",),
    columns={"card": Column("identifier"), "amount": Column("number"), "kind": Column("category")},
)
ROWS = 4000
CARDS = [f"card {number}" for number in range(ROWS)]
AMOUNTS = np.arange(ROWS) / 100


def decided(batch, action=2, key="a key", schema=SCHEMA):
    actions = np.resize(action, len(batch)).astype(np.int8)
    decisions = Decisions(np.ones(len(batch)), np.ones(len(batch)), actions)
    return LetThrough.of(0.25, Key(key), schema).apply(decisions, batch)


def batch_of(cards=CARDS, amounts=AMOUNTS, time=0):
    columns = {"card": cards, "amount": amounts, "kind": ["web", None] * (ROWS // 2)}
    return LiveBatch(np.full(ROWS, time), columns, SCHEMA)


def allowed(batch, **settings):
    return ~decided(batch, **settings).is_alert


def test_only_blocks_have_a_draw_and_each_records_its_chance():
    decisions = decided(batch_of(), action=[0, 1, 2, 2])
    assert decisions.chance.tolist() == [1, 1, 0.25, 0.25] * (ROWS // 4)
    assert decisions.action.reshape(-1, 4)[:, :2].tolist() == [[0, 1]] * (ROWS // 4)
    assert set(decisions.action[decisions.chance < 1]) == {0, 2}


@pytest.mark.parametrize("cards", [CARDS, [None] * ROWS])
def test_the_chance_is_the_true_one_and_is_drawn_anew_for_each_day_and_key(cards):
    first = allowed(batch_of(cards))
    assert first.mean() == pytest.approx(0.25, abs=0.025)
    for again in (allowed(batch_of(cards, time=DAY)), allowed(batch_of(cards), key="another")):
        assert again[first].mean() == pytest.approx(0.25, abs=0.05)


def test_a_retry_on_the_same_day_cannot_draw_again_and_order_does_not_matter():
    first = allowed(batch_of())
    assert_array_equal(allowed(batch_of(amounts=AMOUNTS + 1, time=DAY - 1)), first)
    assert_array_equal(allowed(batch_of(CARDS[::-1])), first[::-1])
    nobody = [None] * ROWS
    assert_array_equal(allowed(batch_of(nobody, time=DAY - 1)), allowed(batch_of(nobody)))


@pytest.mark.parametrize("has_time", [True, False])
def test_a_log_and_a_request_draw_alike_with_or_without_a_payer(has_time):
    schema = SCHEMA if has_time else msgspec.structs.replace(SCHEMA, time=None)
    time = 20_000 * DAY
    amounts = [None, *AMOUNTS[1:].tolist()]
    live = batch_of([None] * (ROWS // 2) + CARDS[: ROWS // 2], amounts, time)
    frame = pl.DataFrame(live.columns).with_columns(time=pl.lit(time, pl.Datetime("us")))
    log, places = read_log(read_tables(frame), schema)
    assert_array_equal(allowed(log, schema=schema)[places], allowed(live, schema=schema))


@pytest.fixture(scope="module")
def blocker(detector):
    """The session's detector, blocking all that it would review."""
    model = detector.model_
    policy = model.pipeline.policy
    policy = msgspec.structs.replace(policy, block_threshold=policy.threshold)
    blocker = copy.copy(detector)
    blocker.model_ = replace(model, pipeline=replace(model.pipeline, policy=policy))
    return blocker


def test_files_and_the_service_agree_and_both_records_read_back_alike(
    blocker, past, later, tmp_path, monkeypatch
):
    monkeypatch.setenv("FRAUDSIEVE_KEY", "a key for this test alone")
    new = later[:1000].drop("is_fraud")
    scores = blocker.score(new, history=past, let_through=0.5)
    was_drawn = scores.filter(pl.col("fraudsieve_chance") < 1)
    assert set(was_drawn["decision"]) == {"allow", "block"}
    assert was_drawn.filter(decision="allow")["reasons"].count() == 0

    with fraudsieve.Service(blocker, tmp_path, history=past, let_through=0.5) as service:
        answers = service.score(new[:500].to_dicts())
        service.swap(blocker)
        answers += service.score(new[500:].to_dicts())
    assert [answer["decision"] for answer in answers] == scores["decision"].to_list()
    assert list(answers[0]) == ["id", "score", "decision", "reasons", "model"]

    joined = later[:1000].join(scores, on="payment_id")
    from_scores = load_log(joined, Hints()).log
    from_export = load_log(fraudsieve.export(tmp_path)[-1000:], Hints()).log
    assert from_scores.schema.columns.keys() <= set(later.columns)
    for ours, theirs in zip(from_scores.served, from_export.served, strict=True):
        assert ours.astype(float) == pytest.approx(theirs.astype(float), abs=1e-9)


def test_without_a_key_every_run_draws_alike(blocker, later, monkeypatch):
    monkeypatch.delenv("FRAUDSIEVE_KEY", raising=False)
    first = blocker.score(later, cold_start=True, let_through=0.5)
    assert blocker.score(later.reverse(), cold_start=True, let_through=0.5).reverse().equals(first)


@pytest.mark.parametrize("share", [0, 1, 5, -0.1, float("nan")])
def test_a_share_out_of_range_is_refused_before_a_state_is_made(detector, later, tmp_path, share):
    with pytest.raises(fraudsieve.InputError, match="above 0 and below 1"):
        detector.score(later, let_through=share)
    with pytest.raises(fraudsieve.InputError, match="above 0 and below 1"):
        fraudsieve.Service(detector, tmp_path / "state", let_through=share)
    assert not (tmp_path / "state").exists()


def test_the_command_says_so_when_the_model_blocks_nothing(command, detector, later):
    detector.save("model")
    later[:5].write_csv("new.csv")
    status, rows, error = command(
        "score", "model", "new.csv", "--cold-start", "--let-through", 0.05
    )
    assert status == 0
    assert rows.startswith("payment_id,score,decision,reasons,fraudsieve_chance\n")
    assert "--let-through lets nothing through, since the model blocks nothing" in error
