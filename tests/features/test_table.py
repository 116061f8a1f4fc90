"""A large log is worked on in parts and pieces, which must change nothing."""

import pytest

import fraudsieve
from fraudsieve.features import table
from fraudsieve.features.history import batch
from fraudsieve.payments import examining, typed_frame


@pytest.fixture
def _cramped(monkeypatch):
    monkeypatch.setattr(table, "CELLS", 200_000)
    monkeypatch.setattr(batch, "_PIECE", 3000)
    monkeypatch.setattr(typed_frame, "PART_ROWS", 5000)


def test_training_scoring_and_evaluating_in_parts(request, detector, past, later, scores):
    evaluated = detector.evaluate(later, history=past)
    request.getfixturevalue("_cramped")
    again = fraudsieve.Detector(label_delay="7d").fit(past)
    assert again.summary_ == detector.summary_
    assert again.score(later, history=past).equals(scores)
    assert again.evaluate(later, history=past) == evaluated


def test_roles_come_from_a_sample_and_cells_from_every_row(past, monkeypatch):
    whole = fraudsieve.inspect(past)
    monkeypatch.setattr(examining, "PART_ROWS", 5000)
    assert fraudsieve.inspect(past) == whole
    with pytest.raises(fraudsieve.InputError, match="row 10,002"):
        fraudsieve.inspect(past.with_columns(past["amount"].cast(str).scatter(10_001, "ten")))
