"""The service's shelves against the files' timelines, on small logs full of ties and edges."""

import numpy as np
import pytest
from features.test_plan import PLAN, build, delays, logs, schema_with
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from fraudsieve.durations import DAY, NEVER
from fraudsieve.features.history.live import LiveBatch, LiveHistory
from fraudsieve.features.history.live_index import frauds_in_reach
from fraudsieve.features.history.timeline import LABEL_CAP


def keyed(memory, log, rows, *, labelled=True):
    some, delay = [log[row] for row in rows], memory.schema.delay
    known = [
        NEVER
        if not (p.label and labelled)
        else p.time + delay
        if p.reported is None
        else p.reported
        for p in some
    ]
    cells = {name: [getattr(p, name) for p in some] for name in memory.schema.columns}
    return memory.keyed(
        LiveBatch(*np.array([rows, [p.time for p in some], known]), None, cells, cells)
    )


def features(keyed):
    return PLAN.compute(keyed.batch, keyed.history)


@given(logs, delays, st.randoms())
def test_any_order_of_payments_labels_and_failures_gives_the_files_features(log, delay, random):
    memory = LiveHistory(PLAN, schema_with(delay), lambda: 0)
    rows = random.sample(range(len(log)), len(log))
    for row in rows:
        keyed(memory, log, [row], labelled=False).add()
        if random.random() < 0.3:
            keyed(memory, log, [row]).remove()
            keyed(memory, log, [row]).add()
        if random.random() < 0.1:
            memory.indexes = {e: s.repacked(-NEVER, 0)[0] for e, s in memory.indexes.items()}
    keyed(memory, log, rows).relabel()
    expected = build(log, delay)
    np.testing.assert_array_equal(features(keyed(memory, log, rows)), expected[rows])
    np.testing.assert_array_equal(features(keyed(memory, log, rows[:1])), expected[rows[:1]])


@settings(max_examples=8, phases=[Phase.generate])
@given(logs)
def test_a_merchant_past_the_caps_gives_the_files_features(log):
    log = [
        p._replace(time=p.time + n, shop="a") for n in range(3 * LABEL_CAP // len(log)) for p in log
    ]
    log = [p._replace(reported=None if p.reported is None else p.reported + DAY) for p in log]
    memory = LiveHistory(PLAN, schema_with(DAY), lambda: 0)
    keyed(memory, log, sorted(range(len(log)), key=lambda row: log[row].time)).add()
    np.testing.assert_array_equal(features(keyed(memory, log, range(9))), build(log, DAY, slice(9)))


@pytest.mark.parametrize("cards", [5, 10**9])
def test_memory_holds_only_the_look_back(cards):
    now, sizes = 0, []
    memory = LiveHistory(PLAN, schema_with(DAY), lambda: now)
    for day in range(400):
        now, rows = day * DAY, np.arange(200) + 200 * day
        cells = dict.fromkeys(memory.schema.columns, rows % cards)
        memory.keyed(
            LiveBatch(rows, np.full(200, now), np.full(200, NEVER), None, cells, cells)
        ).add()
        sizes.append(sum(array.nbytes for own in memory.indexes.values() for array in own))
    assert max(sizes[200:]) < 1.2 * max(sizes[:200])
    assert memory.complete_from > 300 * DAY


def test_a_merchant_with_100_000_payments_has_no_more_frauds_to_look_at():
    """Of all that a query does, only this walk could grow with the merchant."""
    memory, rows = LiveHistory(PLAN, schema_with(DAY), lambda: 0), np.arange(100_000)
    cells = dict.fromkeys(memory.schema.columns, rows % 5000) | {"shop": ["a"] * len(rows)}
    time = rows * (3 * DAY // len(rows))
    added = memory.keyed(LiveBatch(rows, time, time, None, cells, cells))
    added.add()
    own = memory.indexes["shop",]
    timeline = own.timeline(added.keys["shop",][-1:], added.arrivals.row[-1:], time[-1:])
    assert len(frauds_in_reach(timeline, own.before, DAY, 2 * DAY)) == 2 * LABEL_CAP
