import numpy as np
import polars as pl
import pytest

import fraudsieve
from fraudsieve.durations import DAY, NEVER
from fraudsieve.payments import repeats
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints

ROWS = 6_000
CARDS = 400


def cards_gone_bad(share, latest_day, lasts_days=200):
    """A share of the cards turns bad on a random day. Nothing but the label shows it."""
    rng = np.random.default_rng(0)
    day = np.sort(rng.integers(0, 200, ROWS))
    card = rng.integers(0, CARDS, ROWS)
    bad_from = np.where(rng.random(CARDS) < share, rng.uniform(-1, latest_day, CARDS), np.inf)[card]
    return pl.DataFrame(
        {
            "time": np.datetime64("2025-01-01") + day,
            "card_id": [f"C{number:04d}" for number in card],
            "amount": rng.lognormal(3, 1, ROWS).round(2),
            "is_fraud": (day >= bad_from) & (day < bad_from + lasts_days),
        }
    )


def load(frame):
    return load_log(frame, Hints(label_delay="7d"))


@pytest.mark.parametrize("delay", ["0", "7d"])
def test_repeats_are_those_of_a_plain_loop(monkeypatch, delay):
    monkeypatch.setattr(repeats, "PART_ROWS", 700)
    frame = cards_gone_bad(0.3, 200, lasts_days=20).with_columns(
        card_id=pl.when(pl.col("amount") > 5).then("card_id"),
        reported_at=pl.when("is_fraud", pl.col("amount") > 20).then(
            pl.col("time").dt.offset_by("30d")
        ),
    )
    log = load_log(frame, Hints(label_delay=delay, label_time="reported_at")).log
    card = log.keys("card_id")
    known_at = np.where(log.label_time == NEVER, log.time + log.delay, log.label_time)
    rows = np.arange(1_000, ROWS, 3)
    expected = [
        card[row] >= 0
        and any(
            log.time[other] < log.time[row] and known_at[other] <= log.time[row]
            for other in np.flatnonzero(log.is_fraud & (card == card[row]))
        )
        for row in rows
    ]
    assert (known_at - log.time)[log.is_fraud].max() > 30 * DAY
    assert any(expected)
    assert repeats.find_repeats(log, rows).tolist() == expected


@pytest.mark.parametrize("lasts_days", [5, 40])
def test_cards_that_recover_keep_their_labels_by_payment(lasts_days):
    schema = load(cards_gone_bad(0.5, 200, lasts_days)).log.schema
    assert (schema.labels_follow_payer, schema.labelled_entity) == (False, None)


def test_without_late_first_frauds_the_split_is_by_payer():
    loaded = load(cards_gone_bad(0.1, 0))
    assert loaded.log.schema.labelled_entity == "card_id"
    assert "The label belongs to the card_id" in loaded.notes[0]


def test_a_split_by_payer_counts_the_alerts_of_whole_days_and_claims_no_later_rows():
    detector = fraudsieve.Detector(alerts_per_day=3).fit(cards_gone_bad(0.1, 0))
    summary = detector.summary_
    assert summary.metrics.payments / summary.metrics.days == pytest.approx(ROWS / 200, rel=0.05)
    validation = detector.record_.validation
    share = (validation.score >= summary.policy.threshold).mean()
    assert share * ROWS / 200 == pytest.approx(3, rel=0.2)
    for page in (str(summary), summary.to_html()):
        assert "unseen payments" in page
        assert "Walk forward" not in page


def test_the_headline_leaves_out_repeats_where_the_label_is_the_payers(tmp_path):
    detector = fraudsieve.Detector(label_delay="7d").fit(cards_gone_bad(0.5, 200))
    summary = detector.summary_
    assert summary.metrics.average_precision < 0.3
    assert summary.all_payments.average_precision > 0.8
    for text in (" ".join(str(summary).split()), summary.to_html()):
        assert "payments of payers with no known fraud the detector caught" in text
        assert "the label belongs to the payer" in text
        assert f"{summary.all_payments.average_precision:.3f}" in text
    detector.save(tmp_path)
    moved = fraudsieve.load(tmp_path).set_goal(min_score=0.5).summary_
    assert moved.metrics.frauds == summary.metrics.frauds
    assert moved.all_payments.card_precision == summary.all_payments.card_precision


def test_an_ordinary_log_has_first_frauds_beside_its_headline(detector, shop_detector):
    for summary in (detector.summary_, shop_detector.summary_):
        assert summary.all_payments is None
        assert summary.metrics.payments == summary.parts[-1].payments
        assert 0 < summary.first_frauds.frauds <= summary.metrics.frauds
        assert f"{summary.first_frauds.average_precision:.3f}" in str(summary)
