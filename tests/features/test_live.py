"""The live indexes against the files' timelines, on small logs full of ties and edges."""

import numpy as np
import pytest
from features.test_plan import PLAN, build, delays, logs, schema_with
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from fraudsieve.durations import DAY, NEVER
from fraudsieve.features.history.live import LiveBatch, LiveHistory
from fraudsieve.features.history.live_index import frauds_in_reach
from fraudsieve.features.history.timeline import LABEL_CAP


def entries_of(history, log, rows, *, labelled=True):
    payments = [log[row] for row in rows]
    known_at = []
    for payment in payments:
        if not (payment.label and labelled):
            known_at.append(NEVER)
        elif payment.reported is None:
            known_at.append(payment.time + history.schema.delay)
        else:
            known_at.append(payment.reported)
    batch = batch_of(history, payments)
    return history.entries(np.array(rows), batch.time, np.array(known_at), batch.columns)


def batch_of(history, payments):
    columns = {
        name: [getattr(payment, name) for payment in payments] for name in history.schema.columns
    }
    failed = np.array([payment.status == "failed" for payment in payments])
    times = np.array([payment.time for payment in payments])
    return LiveBatch(times, columns, history.schema, failed)


def add(history, log, rows, *, labelled=True):
    batch = batch_of(history, [log[row] for row in rows])
    history.add(entries_of(history, log, rows, labelled=labelled), batch)


def features(history, log, rows):
    batch = batch_of(history, [log[row] for row in rows])
    return PLAN.compute(batch, history.past_of(entries_of(history, log, rows)))


@given(logs, delays, st.randoms())
def test_any_order_of_payments_labels_and_failures_gives_the_files_features(log, delay, random):
    history = LiveHistory(PLAN, schema_with(delay), lambda: -NEVER)
    rows = random.sample(range(len(log)), len(log))
    for row in rows:
        add(history, log, [row], labelled=False)
        if random.random() < 0.3:
            history.remove(entries_of(history, log, [row]))
            add(history, log, [row])
        if random.random() < 0.1:
            history.compact(-NEVER)
    history.relabel(entries_of(history, log, rows))
    expected = build(log, delay)
    np.testing.assert_array_equal(features(history, log, rows), expected[rows])
    np.testing.assert_array_equal(features(history, log, rows[:1]), expected[rows[:1]])


@settings(max_examples=8, phases=[Phase.generate])
@given(logs)
def test_a_merchant_past_the_caps_gives_the_files_features(log):
    log = [
        p._replace(time=p.time + n, shop="a") for n in range(3 * LABEL_CAP // len(log)) for p in log
    ]
    log = [p._replace(reported=None if p.reported is None else p.reported + DAY) for p in log]
    history = LiveHistory(PLAN, schema_with(DAY), lambda: -NEVER)
    add(history, log, sorted(range(len(log)), key=lambda row: log[row].time))
    np.testing.assert_array_equal(features(history, log, range(9)), build(log, DAY, slice(9)))


@pytest.mark.parametrize("cards", [5, 10**9])
def test_memory_holds_only_the_look_back(cards):
    now = 0
    sizes = []
    history = LiveHistory(PLAN, schema_with(DAY), lambda: now - 20 * DAY)
    for day in range(400):
        now = day * DAY
        rows = np.arange(200) + 200 * day
        batch = LiveBatch(
            np.full(200, now), dict.fromkeys(history.schema.columns, rows % cards), history.schema
        )
        history.add(history.entries(rows, batch.time, np.full(200, NEVER), batch.columns), batch)
        sizes.append(sum(array.nbytes for index in history.indexes.values() for array in index))
    assert max(sizes[200:]) < 1.2 * max(sizes[:200])
    assert history.complete_from > 300 * DAY


def test_a_merchant_with_100_000_payments_has_no_more_frauds_to_look_at():
    """Of all that a query does, only this walk could grow with the merchant."""
    history = LiveHistory(PLAN, schema_with(DAY), lambda: -NEVER)
    rows = np.arange(100_000)
    columns = dict.fromkeys(history.schema.columns, rows % 5000) | {"shop": ["a"] * len(rows)}
    time = rows * (3 * DAY // len(rows))
    entries = history.entries(rows, time, time, columns)
    history.add(entries, LiveBatch(time, columns, history.schema))
    index = history.indexes["shop",]
    timeline = index.timeline(entries.keys["shop",][-1:], entries.arrivals.row[-1:], time[-1:])
    assert len(frauds_in_reach(timeline, index.before, DAY, 2 * DAY)) == 2 * LABEL_CAP
