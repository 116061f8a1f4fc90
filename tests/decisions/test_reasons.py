import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fraudsieve.decisions.decisions import Decisions
from fraudsieve.decisions.policy import Policy
from fraudsieve.decisions.reasons import Explainer
from fraudsieve.features.feature import Feature

TOPICS = "abacdbe"
FEATURES = [Feature(f"f{n}", "", f"f{n} is {{}}", topic=topic) for n, topic in enumerate(TOPICS)]
USED = np.array([0, 1, 2, 3, 4, 5])


def reasons_by_loop(contributions):
    members = {topic: [n for n in USED if TOPICS[n] == topic] for topic in "abcd"}
    weight = {topic: sum(contributions[n] for n in members[topic]) for topic in members}
    first, *others = sorted(weight, key=lambda topic: -weight[topic])[:3]
    topics = [first, *(t for t in others if weight[t] > max(0.1 * weight[first], 0))]
    return "; ".join(f"f{max(members[t], key=contributions.__getitem__)} is 1" for t in topics)


@given(arrays(np.float64, (4, 7), elements=st.integers(-3, 30)))
def test_reasons_agree_with_a_plain_loop(contributions):
    explainer = Explainer(FEATURES, USED)
    reasons = explainer.reasons(np.arange(4) * 2, np.ones((4, 7), np.float32), contributions)
    expected = {2 * row: reasons_by_loop(contributions[row]) for row in range(4)}
    assert explainer.sentences(reasons) == expected


def test_reasons_stay_with_their_payments_when_decisions_are_joined_and_picked():
    explainer = Explainer(FEATURES, USED)
    decided = Policy(goal="", threshold=0.5).decide(np.array([0.1, 0.9]), np.ones(2))
    parts = []
    for value in (3, 4):
        reasons = explainer.reasons(np.array([1]), np.full((1, 7), value), np.eye(1, 7))
        parts.append(decided._replace(reasons=reasons))
    picked = Decisions.concat(parts).among(np.array([0, 2, 3]))
    assert explainer.sentences(picked.reasons) == {2: "f0 is 4"}
