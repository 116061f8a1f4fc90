"""Models and a state that earlier versions saved, with the scores that they gave then."""

import shutil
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


def test_a_state_of_format_1_goes_on(tmp_path, monkeypatch):
    """It holds the history and the first 100 new payments."""
    monkeypatch.setenv("FRAUDSIEVE_KEY", "a key for this test alone")
    state = shutil.copytree(STORED / "state-1", tmp_path / "state")
    with fraudsieve.Service(STORED / "model-1-boosted", state) as service:
        scores = [answer["score"] for answer in service.score(NEW.to_dicts())]
    assert scores == pytest.approx(SCORES["boosted"].to_list(), rel=1e-6)
    assert fraudsieve.export(state)["fraudsieve_score"].count() == len(NEW)
