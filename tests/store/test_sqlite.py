"""The log's own promises, on any events."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fraudsieve.decisions.decisions import Action
from fraudsieve.durations import NEVER
from fraudsieve.payments.labels import LabelSource, Verdicts
from fraudsieve.payments.typed_frame import ID, TIME
from fraudsieve.schema.schema import Column
from fraudsieve.store import folder, sqlite
from fraudsieve.store.events import Decision, HistoryImport, Label, Payment, Reason, Supplement
from fraudsieve.store.interface import SEQUENCE, IdTakenError, StoreError
from fraudsieve.store.queries import as_labels, verdicts_on

EVENTS = [
    Payment(1, 'a "b"\n', 5, {"amount": 0.1 + 0.2, "note": '"zip": é\n'}),
    Payment(2, "c", 3, {"amount": None, "zip": None}),
    Decision(1, 1 / 3, Action.BLOCK, "model", "text", (Reason("amount", None, 0.5),)),
    Label(2, True, LabelSource.DISPUTE, given_at=7, label_time=9),
    HistoryImport([3, 5]),
]


@pytest.fixture
def store(tmp_path):
    with folder.starting(tmp_path) as store:
        store.append(EVENTS)
    yield store
    store.close()


def test_events_come_back_as_they_were_appended(store):
    with store.reading():
        assert store.events_after(0) == dict(enumerate(EVENTS, 1))
        assert store.payments_by_id(['a "b"\n', "nobody"]) == {'a "b"\n': EVENTS[0]}
        assert store.about(Label, 1, 2) == {4: EVENTS[3]}
        assert store.latest(HistoryImport) == {5: EVENTS[4]}
        assert store.latest_served(10) == [EVENTS[0]]


def test_a_failed_write_leaves_no_gap(store):
    with pytest.raises(IdTakenError), store.writing():
        store.append([Payment(6, "d", 1, {})] + [EVENTS[3]] * 300 + [Payment(307, "c", 1, {})])
    with store.writing():
        store.append([Payment(6, "d", 1, {})])
        assert [*store.events_after(4)] == [5, 6]


def test_a_reader_sees_one_moment_and_only_one_writer_holds_the_head(store):
    other = store.another_connection()
    other.connection.execute("pragma busy_timeout = 0")
    with other.reading():
        head = other.head()
        with store.writing():
            store.append([HistoryImport([])])
        assert other.head() == head
    with store.writing(), pytest.raises(StoreError, match="locked"), other.writing():
        pass
    other.close()


def test_a_supplement_adds_a_column_and_changes_no_event(store):
    with store.writing():
        assert store.lacking(["amount", "zip"], 0, 9) == [1]
        store.append([Supplement(1, EVENTS[0].cells | {"zip": "N1"})])
        assert store.lacking(["amount", "zip"], 0, 9) == []
        (frame,) = store.payment_frames({"zip": Column("text"), "amount": Column("number")}, 0, 9)
        assert frame.rows() == [(2, 3, None, None), (1, 5, "N1", 0.1 + 0.2)]
        assert store.latest_served(1) == [EVENTS[0]]


def test_frames_that_cut_through_a_timestamp_hold_each_payment_once(store, monkeypatch):
    monkeypatch.setattr(sqlite, "_PAYMENTS_IN_FRAME", 4)
    with store.writing():
        store.append([Payment(6 + n, f"p{n}", 10 + n % 3, {}) for n in range(20)])
        frame = pl.concat(store.payment_frames({}, 10, NEVER, with_ids=True))
    expected = sorted((10 + n % 3, 6 + n, f"p{n}") for n in range(20))
    assert frame.select(TIME, SEQUENCE, ID).rows() == expected


@given(st.sets(st.integers(1, 900), max_size=5), st.sets(st.integers(1, 1000), min_size=1))
def test_runs_of_labels_give_each_payment_its_own(tmp_path_factory, frauds, wanted):
    payment = np.arange(1, 901)
    never = np.full(900, NEVER)
    source = np.full(900, LabelSource.LOGGED_DISPUTE, np.int8)
    labels = as_labels(Verdicts(payment, np.isin(payment, [*frauds]), source, never, never, never))
    with folder.starting(tmp_path_factory.mktemp("state")) as store:
        store.append(labels)
        verdicts = verdicts_on(store, np.array([*wanted]))
    store.close()
    assert len(labels) < 20
    expected = [(payment, payment in frauds) for payment in sorted(wanted) if payment <= 900]
    assert sorted(zip(verdicts.payment, verdicts.fraud, strict=True)) == expected
