"""`evaluate` on logs that record what a detector did: blocks, history, reviews and young labels."""

import copy
import json

import numpy as np
import polars as pl
import pytest

from fraudsieve.evaluation.results import Entry, Leaderboard
from fraudsieve.report import leaderboard

DECISION = pl.col("fraudsieve_decision")
IS_BLOCKED = DECISION == "block"


@pytest.fixture(scope="module")
def blocker(detector, scores):
    """Blocks about half of its alerts."""
    of_alerts = scores.filter(pl.col("decision") != "allow")["score"]
    return copy.copy(detector).set_goal(block_score=of_alerts.median())


@pytest.fixture(scope="module")
def served(blocker, past, later):
    """The later payments with every label, as if a service had decided them."""
    decided = blocker.score(later, history=past)
    return later.with_columns(
        fraudsieve_score=decided["score"],
        fraudsieve_decision=decided["decision"],
        fraudsieve_model=pl.lit(blocker.model_.pipeline.name),
    )


@pytest.fixture(scope="module")
def truth(blocker, past, later):
    return blocker.evaluate(later, history=past, labels_complete=True).metrics


def labelled_unless(is_blank, log):
    return log.with_columns(pl.when(~is_blank).then("is_fraud"))


def words(result):
    return " ".join(str(result).split())


def test_a_leaderboard_says_why_it_has_no_single_figures(blocker, past, served):
    result = blocker.evaluate(labelled_unless(IS_BLOCKED, served), history=past)
    entry = Entry("boosted", None, result.metrics, seconds=1)
    board = Leaderboard(entries=[entry], parts=result.parts, layout=result.layout, notes=[])
    assert "there are no single figures" in " ".join(leaderboard.notes(board))


def test_blocks_without_labels_are_counted_and_give_ranges(blocker, past, served, truth):
    result = blocker.evaluate(labelled_unless(IS_BLOCKED, served), history=past)
    metrics = result.metrics
    blocks = len(served.filter(IS_BLOCKED))
    assert (metrics.blocked, metrics.ranges.blocks) == (blocks, blocks)
    assert (metrics.payments, metrics.alerts) == (truth.payments, truth.alerts)
    written = json.loads(result.to_json())["metrics"]
    for name in ("precision", "recall", "money_caught", "average_precision"):
        low, high = written["ranges"][name]
        assert low - 1e-9 <= getattr(truth, name) <= high + 1e-9
        assert written[name] is None
    low, high = metrics.ranges.recall
    for text in (words(result), result.to_html()):
        assert f"served payments the detector caught {low:.0%} to {high:.0%} of" in text


def test_payments_that_were_let_through_stand_for_the_blocks(blocker, past, served, truth):
    is_lucky = IS_BLOCKED & (pl.int_range(pl.len()) % 3 == 0)
    export = served.with_columns(
        fraudsieve_chance=pl.when(IS_BLOCKED).then(1 / 3).otherwise(1),
        fraudsieve_decision=pl.when(is_lucky).then(pl.lit("allow")).otherwise(DECISION),
    )
    result = blocker.evaluate(labelled_unless(IS_BLOCKED, export), history=past)
    metrics = result.metrics
    sample = served.filter(is_lucky)
    frauds = sample.filter(is_fraud=1)
    assert (metrics.payments, metrics.blocked) == (truth.payments, truth.blocked)
    assert (metrics.let_through.payments, metrics.let_through.frauds) == (len(sample), len(frauds))
    assert metrics.let_through.money == pytest.approx(frauds["amount"].sum())
    assert metrics.recall_interval[0] < truth.recall < metrics.recall_interval[1]
    assert "let through at random" in words(result)
    assert "Let through" in result.to_html()


def test_no_letting_through_is_advised_once_it_has_begun(blocker, past, served):
    is_young = pl.int_range(pl.len()) >= 3000
    export = served.with_columns(
        fraudsieve_chance=pl.when(IS_BLOCKED).then(0.5).otherwise(1),
        fraudsieve_decision=pl.when(IS_BLOCKED & is_young)
        .then(pl.lit("allow"))
        .otherwise(DECISION),
    )
    result = blocker.evaluate(labelled_unless(IS_BLOCKED | is_young, export), history=past)
    assert "let through are still too young" in words(result)


def test_history_and_early_verdicts_are_never_judged(blocker, past, served):
    history = served[:2000].drop("^fraudsieve_.*$")
    is_reviewed = DECISION == "review"
    live = labelled_unless(~is_reviewed, served[2000:]).with_columns(
        fraudsieve_label_source=pl.when(is_reviewed).then(pl.lit("review"))
    )
    result = blocker.evaluate(pl.concat([past, history, live], how="diagonal"))
    assert result.metrics is None
    assert "2,000 payments are history and were not served" in words(result)

    early = result.early
    reviewed = live.filter(is_reviewed)
    assert (early.payments, early.as_served, early.alarm) == (len(live), True, False)
    assert early.reviews.frauds == reviewed["is_fraud"].sum()
    assert early.reviews.frauds + early.reviews.genuine == len(reviewed)
    assert early.estimate.frauds == pytest.approx(live["fraudsieve_score"].sum())
    by_day = live.group_by(pl.col("time").dt.to_string("%F"), maintain_order=True).agg(
        pl.len(), IS_BLOCKED.sum()
    )
    assert [(day.day, day.payments, day.blocked) for day in early.days] == by_day.rows()
    assert "Decisions by day" in result.to_html()


def test_mature_figures_end_where_the_blanks_begin(blocker, past, served):
    is_awaited = (pl.int_range(pl.len()) >= 3000) & (pl.col("is_fraud") == 0)
    export = labelled_unless(is_awaited, served)
    result = blocker.evaluate(export, history=past)
    assert 3000 <= result.metrics.payments < 3005
    assert result.early.payments == len(served) - result.metrics.payments
    complete = blocker.evaluate(export, history=past, labels_complete=True)
    assert (complete.metrics.payments, complete.early) == (len(served), None)


def test_what_another_model_served_is_a_replay(blocker, past, served):
    name = pl.when(pl.int_range(pl.len()) < 1000).then(pl.lit("old")).otherwise("fraudsieve_model")
    result = blocker.evaluate(served.with_columns(fraudsieve_model=name), history=past)
    assert result.parts[-1].name == "replayed"
    assert "1,000 of the" in words(result)
    assert "would have caught" in words(result)


def test_a_new_attack_shows_in_a_file_of_labels(detector, past, later, scores, command):
    week = later[:900].drop("is_fraud")
    rows = np.flatnonzero(scores["decision"][:600] == "allow")[::20]
    attacked = week.with_columns(week["category"].clone().scatter(rows, "gift cards"))
    opened = pl.col("time") + pl.duration(days=1)
    attacked[rows].select("payment_id", disputed_at=opened).write_parquet("disputes.parquet")
    attacked.write_parquet("week.parquet")
    past.write_parquet("past.parquet")
    detector.save("model")
    files = ["week.parquet", "--history", "past.parquet", "--labels", "disputes.parquet"]
    status, out, _ = command("evaluate", "model", *files, "--fail-on-drift", "--json")
    segment = json.loads(out)["early"]["disputes"]["segments"][0]
    assert (status, segment["column"], segment["value"]) == (3, "category", "gift cards")
