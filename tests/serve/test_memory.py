"""Memory is a function of the log, whoever wrote it and whatever became of a commit."""

from contextlib import contextmanager

import polars as pl
import pytest
from serve.helpers import assert_same, events_of

from fraudsieve import InputError, Service
from fraudsieve.serve.deciding import Decider
from fraudsieve.serve.memory import Memory
from fraudsieve.store.events import Decision, Payment
from fraudsieve.store.interface import StoreError


@pytest.fixture
def running(small, small_detector, state):
    with Service(small_detector, state, history=small[:2500]) as service:
        yield service


@pytest.fixture(scope="module")
def new(small):
    return small[2500:2800].drop("is_fraud")


@pytest.fixture(scope="module")
def expected(small, small_detector, new):
    return small_detector.score(new, history=small[:2500], cold_start=True)


def test_a_commit_that_is_reported_as_failed_counts_once(running, new, expected, monkeypatch):
    writing = running._store.writing

    @contextmanager
    def losing_the_reply():
        with writing():
            yield
        raise StoreError("the state", "the connection was lost")

    with monkeypatch.context() as patch:
        patch.setattr(running._store, "writing", losing_the_reply)
        with pytest.raises(InputError) as error:
            running.score(new[:100].to_dicts())
    assert error.value.status == 503
    assert_same(running.score(new.to_dicts()), expected)


def test_two_memories_on_one_log_answer_as_one(running, new, expected):
    first = running._decider
    store = running._store.another_connection()
    with store.reading():
        memory = Memory(store, first.model.pipeline.plan, first.state_schema, 0, first.memory.lists)
    second = Decider(first.model, first.state_schema, first.reader, memory)
    answers = []
    for place, payment in enumerate(new.to_dicts()):
        answers += second.reply_to(store, [payment]) if place % 3 else [running.score(payment)]
    store.close()
    assert_same(answers, expected)


def test_a_decision_keeps_its_reasons_as_data(running, small_detector, new, state):
    running.score(new.with_columns(pl.col("amount") * 20).to_dicts())
    events = events_of(state)
    alerts = [event for event in events if isinstance(event, Decision) and event.action]
    assert alerts
    for alert in alerts:
        assert isinstance(events[alert.payment - 1], Payment)
        assert alert.reasons_text
        weights = [reason.weight for reason in alert.reasons]
        assert weights == sorted(weights, reverse=True)
        names = {reason.feature for reason in alert.reasons}
        assert names
        assert names <= set(small_detector.model_.pipeline.plan.names)
