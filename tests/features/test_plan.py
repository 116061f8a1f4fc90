"""The kernels against plain loops, and the rules of time, on small logs full of ties and edges."""

import numpy as np
import polars as pl
import pytest
from features import plain_loops
from features.plain_loops import Payment
from hypothesis import given
from hypothesis import strategies as st

from fraudsieve.durations import DAY, HOUR
from fraudsieve.features.families import FAMILIES, FeatureGroup
from fraudsieve.features.history.timeline import LABEL_CAP
from fraudsieve.features.plan import Plan
from fraudsieve.io.tables import Table
from fraudsieve.io.times import TimeColumn
from fraudsieve.payments.reading import read_log
from fraudsieve.schema.schema import Column, Schema

GROUPS = [
    FeatureGroup("velocity", ("card",), (HOUR, DAY, 3 * DAY)),
    FeatureGroup("velocity", ("card", "shop"), (2 * DAY,)),
    FeatureGroup("usual_amount", ("card",), (DAY, 4 * DAY)),
    FeatureGroup("time_of_day", ("card",), (3 * DAY,)),
    FeatureGroup("travel", ("card",), (3 * DAY,)),
    FeatureGroup("known_fraud", ("shop",), (DAY, 4 * DAY)),
    FeatureGroup("compromise_risk", ("shop",), (2 * DAY,)),
    FeatureGroup("other_payers", ("shop",), (2 * DAY,)),
    FeatureGroup("declines", ("card",), (HOUR, 2 * DAY)),
    FeatureGroup("other_customers", ("shop",), (3 * DAY,)),
]
PLAN = Plan([], GROUPS)
SCHEMA = {"time": int, "card": str, "shop": str, "amount": float, "label": int, "reported": int}
SCHEMA |= {"latitude": float, "longitude": float, "status": str, "customer": str}


@st.composite
def payments(draw):
    time = draw(st.integers(0, 12)) * DAY + draw(st.sampled_from([0, 1, HOUR, 7 * HOUR]))
    lag = draw(st.sampled_from([None, None, 0, HOUR, DAY, 5 * DAY]))
    return Payment(
        time,
        card=draw(st.sampled_from(["7", "7", "007", None])),
        shop=draw(st.sampled_from(["a", "a", "b", None])),
        amount=draw(st.sampled_from([10.01, 13.7, 97.3, 0.0, -13.7, 1234.56, None])),
        label=draw(st.sampled_from([0, 0, 1, 1, None])),
        reported=None if lag is None else time + lag,
        latitude=draw(st.sampled_from([51.5, 48.9, None])),
        longitude=draw(st.sampled_from([-0.1, 13.4])),
        status=draw(st.sampled_from(["succeeded", "failed"])),
        customer=draw(st.sampled_from(["x", "y", "z", None])),
    )


logs = st.lists(payments(), min_size=15, max_size=40)
delays = st.sampled_from([0, DAY, 2 * DAY])


def schema_with(delay):
    return Schema(
        label="label",
        time=TimeColumn(("time",), "us"),
        label_time=TimeColumn(("reported",), "us"),
        amount="amount",
        status="status",
        customer="customer",
        delay=delay,
        payer=("card",),
        place=("latitude", "longitude"),
        columns=dict.fromkeys(["card", "shop", "customer"], Column("identifier"))
        | dict.fromkeys(["amount", "latitude", "longitude"], Column("number")),
    )


def build(log, delay, rows=slice(None), plan=PLAN):
    schema = schema_with(delay)
    typed, places = read_log([Table("log", pl.DataFrame(log, SCHEMA, orient="row"))], schema)
    return plan.compute_in_log(typed, places[rows])


def assert_agrees_with_loops(log, delay, rows, groups):
    fast = build(log, delay, rows, Plan([], groups))
    slow = [plain_loops.features(log, payment, groups, delay) for payment in log[rows]]
    # The angle between nearly equal points is good to a few decimetres, or km/h over a minute.
    slack = [0.05 if "km_" in feature.name else 2e-4 for feature in Plan([], groups).features()]
    assert np.isclose(fast, slow, rtol=1e-4, atol=slack, equal_nan=True).all()


def test_every_family_is_held_to_these_properties():
    assert {group.family for group in GROUPS} == set(FAMILIES)


@given(logs, delays)
def test_kernels_agree_with_plain_loops(log, delay):
    assert_agrees_with_loops(log, delay, slice(None), GROUPS)


def test_kernels_agree_with_plain_loops_past_their_caps():
    rng = np.random.default_rng(0)
    log = [
        Payment(
            time,
            str(rng.integers(40) // 39),
            "a",
            float(rng.integers(1, 9) ** 3),
            int(rng.random() < 0.1),
            time + HOUR,
            50.0,
            1.0,
        )
        for time in sorted((rng.integers(300, size=4 * LABEL_CAP) * (DAY // 100)).tolist())
    ]
    assert_agrees_with_loops(
        log, DAY, slice(-600, None, 150), [b for b in GROUPS if b.family != "compromise_risk"]
    )


@given(logs, delays, st.randoms())
def test_the_order_of_rows_never_matters(log, delay, random):
    order = random.sample(range(len(log)), len(log))
    np.testing.assert_array_equal(build([log[i] for i in order], delay), build(log, delay)[order])


@given(logs, logs, delays)
def test_later_and_simultaneous_rows_never_change_a_feature(log, others, delay):
    now = log[0].time
    changed = [log[0], *(p for p in log if p.time < now), *(p for p in others if p.time >= now)]
    np.testing.assert_array_equal(build(changed, delay)[0], build(log, delay)[0])


@given(logs, delays, st.sampled_from([0, 1, None]))
def test_unknown_labels_never_change_a_feature(log, delay, other):
    now = log[0].time

    def relabelled(p):
        known_at = p.time + delay if p.reported is None else p.reported
        return p._replace(label=other) if known_at > now or p.time >= now else p

    np.testing.assert_array_equal(build(list(map(relabelled, log)), delay)[0], build(log, delay)[0])


@given(logs, delays)
def test_a_payment_never_sees_its_own_outcome(log, delay):
    other_outcome = "failed" if log[0].status == "succeeded" else "succeeded"
    changed = [log[0]._replace(status=other_outcome), *log[1:]]
    np.testing.assert_array_equal(build(changed, delay)[0], build(log, delay)[0])


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.family)
@given(logs, delays)
def test_history_past_the_look_back_never_changes_a_feature(group, log, delay):
    log, plan = sorted(log, key=lambda p: -p.time), Plan([], [group])
    cut = [p for p in log if p.time >= log[0].time - plan.look_back(delay)]
    np.testing.assert_array_equal(build(cut, delay, plan=plan)[0], build(log, delay, plan=plan)[0])


@given(logs, delays)
def test_one_payment_asked_alone_gets_the_batchs_features(log, delay):
    batch = build(log, delay)
    for row in range(0, len(log), 7):
        np.testing.assert_array_equal(build(log, delay, slice(row, row + 1))[0], batch[row])


def test_a_label_that_arrives_on_day_30_is_unknown_on_day_10():
    fraud = Payment(DAY, "c", "s", 5.0, 1, 30 * DAY, None, 0.0)
    log = [fraud, *(fraud._replace(time=day * DAY, label=0, reported=None) for day in (10, 30))]
    plan = Plan([], [FeatureGroup("known_fraud", ("shop",), (90 * DAY,))])
    assert build(log, 7 * DAY, plan=plan)[1:, 0].tolist() == [0, 0.5]


def test_sums_do_not_depend_on_a_huge_earlier_amount():
    small = [Payment(9 * DAY + i, "c", "s", 0.1, 0, None, None, 0.0) for i in range(5)]
    huge = [small[0]._replace(time=i, amount=9.9e11) for i in range(2000)]
    np.testing.assert_array_equal(build(small + huge, DAY)[:5], build(small, DAY))
