"""Models that earlier versions saved, with the scores that they gave then."""

from pathlib import Path

import polars as pl
import pytest

import fraudsieve

STORED = Path(__file__).parent / "stored"
LOG, SCORES = (pl.read_parquet(STORED / f"{name}.parquet") for name in ("payments", "scores"))
PAST, NEW = LOG[:2300], LOG[2300:]


@pytest.mark.parametrize("method", SCORES.columns)
def test_a_model_of_format_1_does_all_that_a_new_one_does(method, tmp_path):
    detector = fraudsieve.load(STORED / f"model-1-{method}")
    scores = detector.score(NEW, history=PAST)["score"]
    assert scores.to_list() == pytest.approx(SCORES[method].to_list(), rel=1e-6)
    assert detector.evaluate(NEW.drop("is_fraud"), history=PAST).drift.shifts
    detector.set_goal(min_score=0.01).save(tmp_path)
    assert fraudsieve.load(tmp_path).summary_.policy.threshold == 0.01
    assert fraudsieve.Detector.like(detector).fit(LOG).method == method


@pytest.mark.parametrize(
    ("folder", "name"), [("model-1-tree", "8f811adac1bc"), ("model-2-boosted", "881aefd6531e")]
)
def test_a_model_keeps_its_name_whatever_costs_are_stated(folder, name):
    detector = fraudsieve.load(STORED / folder)
    assert detector.model_.pipeline.name == name
    assert "good customers blocked" not in detector.summary_.to_html()  # it recorded none
    assert detector.set_goal(block_cost=5, dispute_cost=15).model_.pipeline.name == name


def test_a_model_without_a_walk_forward_gives_an_estimate_and_no_promise():
    summary = fraudsieve.load(STORED / "model-2-boosted").set_goal(recall=0.2).summary_
    assert summary.policy.promised is False
    assert "This is an estimate" in " ".join(str(summary).split())


def test_a_model_of_format_2_scores_as_it_did():
    scores = fraudsieve.load(STORED / "model-2-boosted").score(NEW, history=PAST)["score"]
    expected = pl.read_parquet(STORED / "scores-2.parquet")["score"]
    assert scores.to_list() == pytest.approx(expected.to_list(), rel=1e-6)
