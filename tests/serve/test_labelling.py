"""Verdicts that are posted, or come with a history, against the same verdicts in files."""

import shutil
from datetime import timedelta
from itertools import product

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from serve.helpers import assert_same, events_of

import fraudsieve
from fraudsieve import Detector, Service
from fraudsieve.payments.labels import LabelSource
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints
from fraudsieve.store.events import Label

HOUR = timedelta(hours=1)
SOURCES = ["dispute", "review"]


@pytest.fixture(scope="module")
def dated(small, tmp_path_factory):
    """A log with label times, its detector, and a state that holds its past."""
    log = small.with_columns(reported_at=pl.when(is_fraud=1).then(pl.col("time") + 30 * HOUR))
    detector = Detector().fit(log[:2500])
    state = tmp_path_factory.mktemp("dated") / "state"
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("FRAUDSIEVE_KEY", raising=False)
        Service(detector, state, history=log[:2500]).close()
    return log, detector, state


def label_of(state, payment):
    row = fraudsieve.export(state).filter(payment_id=payment["payment_id"])
    return row.select("is_fraud", "^(reported_at|fraudsieve_label_time)$").row(0)


verdict = st.tuples(st.integers(0, 4), st.booleans(), st.integers(1, 200), st.sampled_from(SOURCES))


@settings(max_examples=25)
@given(st.lists(verdict, min_size=1, max_size=12, unique_by=lambda v: (v[0], v[2])), st.data())
def test_posted_verdicts_in_any_order_give_what_files_give(dated, tmp_path_factory, verdicts, data):
    log, detector, original = dated
    past, new = log[:2500], log[2500:2800].drop("is_fraud", "reported_at")
    judged = pl.concat([past.filter(is_fraud=1)[-2:], past.filter(is_fraud=0)[-3:]])
    labels = [
        {
            "id": judged["payment_id"][n],
            "fraud": fraud,
            "time": judged["time"][n] + hours * HOUR,
            "source": source,
        }
        for n, fraud, hours, source in verdicts
    ]
    arrivals = data.draw(st.permutations(labels + labels[:2]))  # two are sent twice
    restart = data.draw(st.integers(0, len(arrivals)))
    state = shutil.copytree(original, tmp_path_factory.mktemp("copy") / "state")
    with Service(detector, state) as service:
        service.label(arrivals[:restart])
    with Service(detector, state) as service:
        for label in arrivals[restart:]:
            service.label(label)
        answers = service.score(new.to_dicts())

    file = pl.DataFrame(labels).rename(
        {"id": "payment_id", "fraud": "is_fraud", "time": "reported_at"}
    )
    assert_same(answers, detector.score(new, history=past, labels=file))
    own = judged.select("payment_id", pl.col("is_fraud") == 1, "reported_at")
    reviews, disputes = file.filter(source="review"), file.filter(source="dispute")
    latest = pl.concat([reviews, own, disputes], how="diagonal")
    latest = latest.sort("reported_at", maintain_order=True)
    expected = latest.unique("payment_id", keep="last").select("payment_id", "is_fraud")
    export = fraudsieve.export(state).select("payment_id", "is_fraud")
    assert set(expected.rows()) <= set(export.rows())


def test_a_label_without_a_time_corrects_any_and_a_repeat_moves_none(dated, state):
    log, detector, original = dated
    payment = log.row(2499, named=True)
    ahead = payment["time"] + 50 * HOUR
    fraud = {"id": payment["payment_id"], "fraud": True}
    with Service(detector, shutil.copytree(original, state)) as service:
        service.label([fraud | {"time": ahead}, fraud])
        assert label_of(state, payment) == (1, ahead)
        service.label(fraud | {"fraud": False})
        assert label_of(state, payment)[0] == 0


def test_a_dispute_overrides_a_review_in_either_order_and_the_export_keeps_sources(dated, state):
    log, detector, original = dated
    payments = iter(log[:2400].filter(is_fraud=0).to_dicts())
    expected = {}
    with Service(detector, shutil.copytree(original, state)) as service:
        for review_hours, dispute_hours, is_review_first in product(
            [None, 1], [None, 1, 5], [0, 1]
        ):
            payment = next(payments)
            review = {"fraud": False, "source": "review", "time": after(payment, review_hours)}
            dispute = {"fraud": True, "time": after(payment, dispute_hours)}
            for label in [review, dispute] if is_review_first else [dispute, review]:
                service.label(label | {"id": payment["payment_id"]})
            expected[payment["payment_id"]] = (1, "dispute")

        confirmed, corrected = next(payments), next(payments)
        service.label(
            [
                {
                    "id": confirmed["payment_id"],
                    "fraud": True,
                    "source": "review",
                    "time": after(confirmed, 1),
                },
                {"id": confirmed["payment_id"], "fraud": True},
                {
                    "id": corrected["payment_id"],
                    "fraud": False,
                    "source": "review",
                    "time": after(corrected, 9),
                },
                {"id": corrected["payment_id"], "fraud": True, "time": after(corrected, 5)},
            ]
        )
        expected[confirmed["payment_id"]] = (1, "review")
        expected[corrected["payment_id"]] = (0, "review")
        for source in ("assumed", ["review"]):
            with pytest.raises(fraudsieve.InputError, match="must be dispute or review"):
                service.label({"id": confirmed["payment_id"], "fraud": True, "source": source})

    export = fraudsieve.export(state)
    labels = export.select("payment_id", "is_fraud", "fraudsieve_label_source")
    assert expected.items() <= labels.rows_by_key("payment_id", unique=True).items()
    assert label_of(state, confirmed) == (1, after(confirmed, 1))
    sources = load_log(export, Hints()).log.label_source
    assert (sources == LabelSource.REVIEW).sum() == 2


def after(payment, hours):
    return None if hours is None else payment["time"] + hours * HOUR


def test_a_repeat_of_the_historys_fraud_keeps_the_label_delay(small, small_detector, state):
    payment = small.filter(is_fraud=1).row(0, named=True)
    with Service(small_detector, state, history=small[:2500]) as service:
        service.label({"id": payment["payment_id"], "fraud": True})
    assert label_of(state, payment) == (1, None)


def test_a_later_history_replaces_the_labels_of_an_earlier_one(dated, state):
    log, detector, original = dated
    past, new = log[:2500], log[2500:2700].drop("is_fraud", "reported_at")
    corrected = past.with_columns(is_fraud=0, reported_at=pl.lit(None, pl.Datetime("us")))
    shutil.copytree(original, state)
    with Service(detector, state, history=corrected) as service:
        assert_same(service.score(new.to_dicts()), detector.score(new, history=corrected))
    Service(detector, state, history=past).close()
    assert fraudsieve.export(state)["is_fraud"].sum() == past["is_fraud"].sum()


def test_a_history_that_reaches_less_far_competes_as_a_file_does(dated, state):
    log, detector, original = dated
    past = log[:2500]
    genuine = past.filter(is_fraud=0).row(0, named=True)
    is_disputed = pl.col("payment_id") == genuine["payment_id"]
    shorter = past[:2000].with_columns(
        is_fraud=is_disputed.cast(pl.Int8),
        reported_at=pl.when(is_disputed).then(pl.col("time") + HOUR),
    )
    blank = past.with_columns(is_fraud=None)
    shutil.copytree(original, state)
    counts = []
    for history in (shorter, shorter, blank):
        Service(detector, state, history=history).close()
        counts.append(len(events_of(state)))
        assert fraudsieve.export(state)["is_fraud"].sum() == past["is_fraud"].sum() + 1
    assert len(set(counts)) == 1


def test_reports_accumulate_and_outlast_a_history(small, small_detector, state):
    past = small[:2500]
    ids = past.filter(is_fraud=0)["payment_id"]
    for reported in (ids[:2], ids[1:3], ids[1:3]):
        with Service(small_detector, state, history=past, labels=reported.to_frame()) as service:
            service.label([{"id": ids[3], "fraud": True}] if reported[0] == ids[0] else [])
    before = events_of(state)
    Service(small_detector, state, history=past).close()
    assert events_of(state) == before
    labels = [event for event in before if isinstance(event, Label)]
    assert sum(label.run for label in labels if label.source == LabelSource.DISPUTE) == 4
    assert fraudsieve.export(state)["is_fraud"].sum() == past["is_fraud"].sum() + 4
