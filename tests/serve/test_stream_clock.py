"""Wrongly dated payments, in a live stream and in a replay."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from serve.helpers import assert_same

import fraudsieve
from fraudsieve import Detector, InputError, Service
from fraudsieve.durations import DAY
from fraudsieve.serve import stream_clock

NOW = datetime.now(UTC).replace(tzinfo=None, microsecond=0)


@pytest.fixture(scope="module")
def live(small):
    """The small log, moved so that its past ends now."""
    log = small.with_columns(pl.col("time") + (NOW - small["time"][2499]))
    return log, Detector(label_delay="2d").fit(log[:2500])


def post_wrongly_dated(service, like, first, step=timedelta(0)):
    """Enough of them to fill the clock and to make every index drop what seems old."""
    payments = [
        like | {"payment_id": f"w{n}", "card_id": f"w{n}", "time": first + n * step}
        for n in range(6000)
    ]
    strangers = {"terminal_id": "wrong", "device_id": "wrong"}
    for start in range(0, len(payments), 1000):
        service.score([payment | strangers for payment in payments[start : start + 1000]])


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("kind", ["live", "a year on", "today", "spread"])
def test_no_wrong_dates_lock_out_right_ones(
    small, small_detector, live, state, caplog, kind, restart
):
    log, detector = live if kind == "live" else (small, small_detector)
    past, new = log[:2500], log[2500:2700].drop("is_fraud")
    end = past["time"][-1]
    wrong_dates = {
        "live": [NOW + timedelta(days=30)],
        "a year on": [end + timedelta(days=365)],
        "today": [NOW],
        "spread": [end, timedelta(minutes=30)],
    }
    service = Service(detector, state, history=past)
    post_wrongly_dated(service, new.row(0, named=True), *wrong_dates[kind])
    if restart:
        service.close()
        service = Service(detector, state)
    with service:
        answers = [service.score(payment) for payment in new.to_dicts()]
    assert_same(answers, detector.score(new, history=past))
    assert caplog.text.count("Loading the look-back") == 1


def test_the_newest_payment_is_never_one_dated_after_tomorrow(live, state):
    log, detector = live
    payment = log.row(2499, named=True) | {"payment_id": "right"}
    with Service(detector, state, history=log[:2500]) as service:
        service.score(payment)
        post_wrongly_dated(service, payment, NOW + timedelta(days=30))
        service.label({"id": "w0", "fraud": False})
        service.label({"id": log.filter(is_fraud=0)["payment_id"][0], "fraud": True})
    export = fraudsieve.export(state)
    assert export["fraudsieve_label_time"].min() == NOW
    assert export.filter(payment_id="right")["is_fraud"][0] is None


def test_a_replay_may_run_past_the_machines_clock(live, state):
    log, detector = live
    with Service(detector, state, history=log[:2500]) as service:
        for copy in range(3):
            payments = log[2500:].with_columns(pl.col("payment_id") + f"-{copy}")
            service.score(payments.to_dicts())
    assert fraudsieve.export(state)["fraudsieve_assumed"].sum() > 1000


def test_a_payment_that_is_late_by_the_machines_clock_or_the_history_is_refused(
    live, state, monkeypatch
):
    log, detector = live
    payment = log.row(2499, named=True)
    Service(detector, state, history=log[:2500]).close()
    in_100_days = stream_clock.wall_clock() + 100 * DAY
    monkeypatch.setattr(stream_clock, "wall_clock", lambda: in_100_days)
    with Service(detector, state) as service:
        post_wrongly_dated(service, payment, NOW + timedelta(days=100))
        with pytest.raises(InputError, match="too late"):
            service.score(payment | {"time": NOW + timedelta(days=2), "payment_id": "late"})
        with pytest.raises(InputError, match="The field 'time' is before"):
            service.score(payment | {"time": log["time"][0], "payment_id": "late"})
        assert service.score(payment | {"time": NOW + timedelta(days=87), "payment_id": "late"})
