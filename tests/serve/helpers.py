import pytest

from fraudsieve.store import folder


def assert_same(answers, scores):
    assert [answer["score"] for answer in answers] == pytest.approx(
        scores["score"].to_list(), abs=1e-9
    )
    decisions = [(answer["decision"], answer["reasons"]) for answer in answers]
    assert decisions == scores["decision", "reasons"].rows()


def events_of(state):
    with folder.reading(state) as store:
        return list(store.events_after(0).values())
