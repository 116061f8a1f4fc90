"""The walk forward: fresh models under any goal, young labels, and blocked fraud."""

import copy
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, precision_score, recall_score

import fraudsieve

DAYS = 400


def shop(attack_from=DAYS, rows=12_000, seed=0):
    """Frauds have a high `risk`. From some day on, gift cards are fraud too."""
    rng = np.random.default_rng(seed)
    day = np.sort(rng.uniform(0, DAYS, rows))
    risk = rng.random(rows)
    is_gift = (rng.random(rows) < 0.04) & (day >= attack_from)
    fraud = ((risk > 0.95) & (rng.random(rows) < 0.9)) | is_gift
    start = np.datetime64("2025-01-01", "us")
    time = start + (day * 86_400).astype("timedelta64[s]")
    lag = rng.integers(20, 80, rows).astype("timedelta64[D]")
    frame = pl.DataFrame({
        "time": time,
        "amount": rng.lognormal(3, 1, rows).round(2),
        "risk": risk,
        "gift_share": np.where(is_gift, 1, rng.random(rows) / 2),
        "is_fraud": fraud,
        "label_time": time + lag,
    })  # fmt: skip
    return frame.with_columns(pl.when("is_fraud").then("label_time"))


def as_of(log, day):
    """Take the payments before a day, with the disputes that had come by then."""
    moment = log["time"][0] + timedelta(days=day)
    has_come = (pl.col("label_time") < moment).fill_null(False)
    known = log.with_columns(pl.when(has_come).then("label_time"), is_fraud=has_come)
    return known.filter(pl.col("time") < moment)


def words(result):
    return " ".join(str(result).split())


@pytest.fixture(scope="module")
def attacked():
    return shop(attack_from=250)


@pytest.fixture(scope="module")
def old(attacked):
    return fraudsieve.Detector().fit(as_of(attacked, 240))


def test_a_goal_changes_the_thresholds_alone(attacked, old):
    promised = fraudsieve.Detector(recall=0.8, block_precision=0.6).fit(as_of(attacked, 240))
    assert promised.score(attacked)["score"].equals(old.score(attacked)["score"])
    moved = copy.copy(old).set_goal(recall=0.8, block_precision=0.6)
    assert promised.summary_.policy.promised
    assert moved.summary_.policy == promised.summary_.policy
    assert moved.summary_.stretches == promised.summary_.stretches


def test_an_attack_is_learnt_from_young_labels(attacked):
    detector = fraudsieve.Detector().fit(as_of(attacked, 310))
    summary = detector.summary_
    assert summary.parts[-1].end < str(attacked["time"][0] + timedelta(days=250))
    assert summary.young_payments > 0
    assert "still await" in words(summary)
    gifts = attacked.filter(pl.col("gift_share") == 1)
    assert (detector.score(gifts)["decision"] != "allow").mean() > 0.9


def test_each_stretch_is_measured_as_scikit_learn_would(old):
    stretches = old.summary_.stretches
    assert [len(stretch.average_precision) for stretch in stretches] == [1, 2, 3]
    assert stretches[-1].part == old.summary_.parts[-1]
    held_out = (old.record_.validation, old.record_.test.held_out)
    score = np.concatenate([part.score for part in held_out])
    fraud = np.concatenate([part.outcomes.fraud for part in held_out])
    start = 0
    for stretch in stretches:
        rows = slice(start, start + stretch.part.payments)
        start = rows.stop
        alert = score[rows] >= old.summary_.policy.threshold
        assert stretch.part.frauds == fraud[rows].sum()
        assert stretch.recall[0] == pytest.approx(recall_score(fraud[rows], alert))
        assert stretch.precision[0] == pytest.approx(precision_score(fraud[rows], alert))
        expected = average_precision_score(fraud[rows], score[rows])
        assert stretch.average_precision[-1] == pytest.approx((expected, expected))
    assert "Walk forward" in str(old.summary_)
    assert "Walk forward" in old.summary_.to_html()


def test_a_detector_like_an_old_one_is_compared_on_payments_that_neither_saw(attacked, old):
    summary = fraudsieve.Detector.like(old).fit(as_of(attacked, DAYS)).summary_
    comparison = summary.against
    assert comparison.part.start > old.summary_.saved.end
    assert comparison.is_early
    assert comparison.promote
    assert comparison.gain_interval[0] > 0
    assert "which the old model never saw" in words(summary)


def test_the_comparison_leaves_out_the_payments_that_tuned_the_new_recipe():
    log = shop(rows=4000)
    old = fraudsieve.Detector().fit(as_of(log, 200))
    summary = fraudsieve.Detector.like(old).fit(as_of(log, DAYS)).summary_
    _, validation, _ = summary.parts
    assert old.summary_.saved.end < validation.end < summary.against.part.start


def test_a_worse_recipe_is_not_promoted(attacked, old):
    spoilt = as_of(attacked, DAYS).with_columns(
        pl.when(pl.col("time") < pl.datetime(2025, 11, 15))
        .then(pl.col("risk", "gift_share").shuffle(seed=0))
        .otherwise(pl.col("risk", "gift_share"))
        .name.keep()
    )
    spoilt = spoilt.filter(attacked["gift_share"].head(len(spoilt)) < 1)
    assert not fraudsieve.Detector.like(old).fit(spoilt).summary_.against.promote


@pytest.mark.parametrize(
    ("day", "settings", "cause"),
    [(250, {}, "have 0 known frauds"), (DAYS, {"ignore": "risk"}, "'risk'")],
)
def test_a_note_says_why_there_is_no_comparison(attacked, old, day, settings, cause):
    summary = fraudsieve.Detector.like(old, **settings).fit(as_of(attacked, day)).summary_
    assert summary.against is None
    assert cause in words(summary)


@pytest.mark.parametrize("share", [0, 0.1])
def test_blocked_fraud_is_not_forgotten(share):
    log = shop()
    is_live = np.arange(len(log)) > len(log) // 10
    would_block = is_live & (log["risk"] > 0.95).to_numpy()
    is_blocked = pl.Series(would_block & (np.random.default_rng(1).random(len(log)) >= share))
    export = log.with_columns(
        pl.when(~is_blocked).then(pl.col("is_fraud", "label_time")),
        fraudsieve_score=np.where(would_block, 0.9, 0.001),
        fraudsieve_decision=pl.when(is_blocked).then(pl.lit("block")).otherwise(pl.lit("allow")),
        fraudsieve_chance=np.where(would_block, share, 1.0),
    )
    # Some fraud gets past the blocks, or there would be none to judge.
    is_missed = pl.col("gift_share") < 0.01
    export = export.with_columns(
        is_fraud=pl.when(~is_blocked).then(pl.col("is_fraud") | is_missed),
        label_time=pl.when(is_missed & ~is_blocked)
        .then(pl.col("time") + timedelta(days=30))
        .otherwise("label_time"),
    )
    detector = fraudsieve.Detector().fit(export)
    metrics = detector.summary_.metrics
    assert (metrics.let_through if share else metrics.ranges).blocks > 0
    assert f"without a label ({is_blocked.sum():,}) are learnt" in words(detector.summary_)
    assert max(map(len, str(detector.summary_).splitlines())) <= 96
    risky = log.filter(pl.col("risk") > 0.96)
    assert detector.score(risky)["score"].median() > 0.6
