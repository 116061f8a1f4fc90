"""Drift, the comparison of two models, and moving the threshold."""

import copy
import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

import fraudsieve
from fraudsieve import Detector, InputError
from fraudsieve.evaluation import drift
from fraudsieve.evaluation.histograms import shares_in
from fraudsieve.evaluation.model_comparison import paired_gain
from fraudsieve.evaluation.outcomes import Outcomes


@pytest.mark.parametrize("dropped", [[], ["is_fraud"]])
def test_the_unchanged_next_month_has_not_drifted(detector, past, later, dropped):
    result = detector.evaluate(later.drop(dropped), history=past)
    assert not result.drift.found
    assert (result.metrics is None) == bool(dropped)
    assert "No drift" in str(result)
    assert "No drift" in result.to_html()


@pytest.mark.parametrize(
    ("change", "kind", "subject"),
    [
        (pl.col("amount") * 100, "values", "amount"),
        (pl.lit(None, pl.Float64).alias("amount"), "blanks", "amount"),
        (pl.lit(None, pl.String).alias("card_id"), "blanks", "card_id"),
        (pl.lit(None, pl.Float64).alias("latitude"), "blanks", "latitude/longitude"),
        (pl.col("category") + "-new", "unseen", "category"),
    ],
)
def test_a_broken_feed_is_named(detector, past, later, change, kind, subject):
    found = detector.evaluate(later[:900].drop("is_fraud").with_columns(change), history=past).drift
    assert found.found
    assert (kind, subject) in [(s.kind, s.subject) for s in found.shifts if s.size >= 1]


@pytest.mark.parametrize("rows", [50, 5000, 500_000])
def test_the_verdict_on_a_shift_does_not_depend_on_the_rows(rows):
    rng, edges = np.random.default_rng(0), np.linspace(-1.6, 1.6, 19)
    before = shares_in(edges, rng.normal(size=20_000))
    tiny, large = (
        drift.of_spread(
            before, shares_in(edges, rng.normal(shift, size=rows)), drift.SampleSizes(20_000, rows)
        )
        for shift in (0.1, 2)
    )
    assert tiny < 1 < large


def test_the_paired_interval_holds_the_gain_and_is_nil_for_one_model():
    rng, covered = np.random.default_rng(0), 0

    def draw(rows):
        fraud, noise = rng.random(rows) < 0.05, rng.normal(size=rows)
        return 2.2 * fraud + noise, 2 * fraud + noise + 0.3 * rng.normal(size=rows), fraud

    new, old, fraud = draw(1_000_000)
    gain = average_precision_score(fraud, new) - average_precision_score(fraud, old)
    for _ in range(40):
        new, old, fraud = draw(3000)
        outcomes = Outcomes.of(fraud, np.ones(3000), None, [])
        low, high = paired_gain(new, old, outcomes)
        covered += low < gain < high
    assert covered >= 34
    assert paired_gain(new, new, outcomes) == (0, 0)


def test_retraining_is_two_commands_and_drift_has_an_exit_status(command, past, later):
    past.with_columns(note=pl.col("amount") % 3).write_parquet("past.parquet")
    later[:1500].with_columns(note=1.0).write_parquet("week.parquet")
    later[1500:].drop("is_fraud").with_columns(pl.col("amount") * 100).write_parquet(
        "cents.parquet"
    )
    later.write_parquet("later.parquet")
    options = ["--entity", "card_id+category", "--ignore", "note", "--alerts-per-day", 3]
    old = json.loads(command("train", "past.parquet", "-o", "old", *options, "--json")[1])
    new = json.loads(
        command("train", "past.parquet", "week.parquet", "-o", "new", "--like", "old", "--json")[1]
    )
    assert all(
        new["layout"][key] == old["layout"][key] for key in ("roles", "entities", "left_out")
    )
    assert new["policy"]["goal"] == "3 alerts a day"

    Detector().fit(past.select("time", "category", "is_fraud")).save("poor")
    data = ["later.parquet", "--history", "past.parquet"]
    status, out, _ = command("evaluate", "new", *data, "--against", "poor", "--json")
    assert (status, json.loads(out)["metrics"]["payments"]) == (0, len(later) - 1500)
    assert json.loads(out)["against"]["gain_interval"][0] > 0
    status, out, _ = command("evaluate", "poor", *data, "--against", "new")
    assert (status, "Keep the old model" in out) == (1, True)

    data = ["cents.parquet", "--history", "past.parquet", "--history", "week.parquet"]
    assert [command("evaluate", "new", *data, *o)[0] for o in ([], ["--fail-on-drift"])] == [0, 3]


def test_a_moved_threshold_is_the_one_that_training_would_have_set(past, tmp_path):
    trained = Detector(recall=0.6).fit(past)
    Detector(recall=0.3).fit(past).save(tmp_path)
    moved = fraudsieve.load(tmp_path).set_goal(recall=0.6)
    for part in ("policy", "metrics", "sweep", "misses", "breakdowns"):
        assert getattr(moved.summary_, part) == getattr(trained.summary_, part)
    assert moved.model_.pipeline.name == trained.model_.pipeline.name


def test_a_new_goal_is_promised_and_blocking_stays(detector):
    moved = copy.copy(detector).set_goal(block_precision=0.3).set_goal(recall=0.3)
    assert moved.summary_.policy.promised
    assert "This is promised" in " ".join(str(moved.summary_).split())
    assert moved.summary_.policy.block_threshold
    assert moved.set_goal(best_f1=True, block_precision=0).summary_ == detector.summary_
    for goal in ({}, {"recall": 0.5, "precision": 0.5}, {"best_f1": True, "recall": 0.5}):
        with pytest.raises(InputError, match=r"goal|only one"):
            moved.set_goal(**goal)


def test_the_costliest_misses_and_the_breakdowns_add_up(detector, past, later, scores):
    summary = detector.evaluate(later, history=past)
    missed = later.filter(scores["decision"] == "allow", is_fraud=1)["amount"]
    assert [miss.amount for miss in summary.misses] == missed.top_k(8).sort(
        descending=True
    ).to_list()
    assert list(summary.breakdowns) == ["week", "category"]
    for slices in summary.breakdowns.values():
        assert sum(s.caught for s in slices) == summary.metrics.confusion.true_positives
        assert sum(s.payments for s in slices) == len(later)


def test_part_of_a_day_shows_only_gross_drift(detector, past, later):
    night = later[:12].drop("is_fraud")
    assert not detector.evaluate(night, history=past).drift.found
    assert detector.evaluate(
        later[:100].with_columns(pl.col("amount") * 100), history=past
    ).drift.found


def test_like_changes_only_what_is_given(command, past):
    past[:8000].write_parquet("past.parquet")
    command(
        "train", "past.parquet", "-o", "old", "--method", "lda", "--balance", "smote", "--seed", 7
    )
    command("train", "past.parquet", "-o", "new", "--like", "old", "--balance", "none")
    new = fraudsieve.load("new")
    assert (new.method, new.balance, new.seed) == ("lda", "none", 7)


def test_retraining_keeps_an_insisted_entity_and_an_ignored_column_for_good(past):
    log = past[:9000].select(
        "time", "amount", "is_fraud", shipping_address="terminal_id", hint="category"
    )
    first = fraudsieve.Detector(entity="shipping_address", ignore="hint").fit(log)
    second = fraudsieve.Detector.like(first).fit(log.drop("hint"))
    third = fraudsieve.Detector.like(second).fit(log).summary_.layout
    assert (third.entities, third.inputs) == (first.summary_.layout.entities, ["amount"])
    assert "shipping_address" in third.entities
    assert "hint" in fraudsieve.Detector.like(second, use="hint").fit(log).summary_.layout.inputs
