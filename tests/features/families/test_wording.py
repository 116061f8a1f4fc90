"""A reason is true as written, also of a terminal far past the caps, and reads well."""

import math
import re

import pytest
from features.plain_loops import Payment, View
from features.test_plan import GROUPS, build

from fraudsieve.durations import DAY, HOUR, SECOND
from fraudsieve.features.families import FAMILIES, FeatureGroup
from fraudsieve.features.feature import share
from fraudsieve.features.history.timeline import LABEL_CAP
from fraudsieve.features.plan import Plan

DELAY = DAY
WINDOWS = {
    "velocity": (DAY,),
    "known_fraud": (2 * DAY,),
    "compromise_risk": (2 * DAY,),
    "usual_amount": (DAY, 2 * DAY),
    "other_payers": (DAY,),
}
PER_DAY = 8640
assert PER_DAY > 2 * LABEL_CAP


def busy_terminal(card, amount, is_fraud):
    """Make three days of a payment every ten seconds, from functions of its number."""
    log = []
    for number in range(3 * PER_DAY):
        time = number * 10 * SECOND
        label = int(is_fraud(number))
        log.append(Payment(time, card(number), "a", amount(number), label, time + HOUR, 50.0, 1.0))
    return log


def reasons_and_truths(log, family):
    """Give the last payment's reason, value and uncapped value for each feature, by name."""
    windows = WINDOWS[family]
    plan = Plan([], [FeatureGroup(family, ("shop",), windows)])
    values = build(log, DELAY, slice(-1, None), plan)[0].tolist()
    truths = getattr(View(log, log[-1], ["shop"], DELAY, caps=False), family)(windows)
    features = FAMILIES[family].features("terminal", windows)
    return {
        feature.name: (feature.say(value), value, truths[feature.name])
        for feature, value in zip(features, values, strict=True)
    }


def cut_short(log, *families):
    """Give the reasons whose values a cap has changed, having checked each "at least"."""
    reasons = {}
    for family in families:
        for name, (reason, value, truth) in reasons_and_truths(log, family).items():
            if value != pytest.approx(truth, rel=1e-3, abs=1e-5, nan_ok=True):
                assert value < truth or "at least" not in reason
                reasons[name] = reason
    return reasons


def test_counts_past_the_caps_are_given_as_lower_bounds():
    log = busy_terminal(
        card=lambda number: str(number % 500),
        amount=lambda number: 100.0 if number % 32 == 0 else 10.0,
        is_fraud=lambda number: number % 1000 == 1,
    )
    aside = ", unusually large frauds aside"
    rests_on = "this terminal's fraud rate rests on 4,100 labelled payments (up to 2 days)"
    rate = "0.2% of this terminal's recent labelled payments (up to 2 days) were fraud"
    run = "this terminal had at least 4 known frauds and no known genuine payment since"
    run_days = "this terminal's run of frauds was already under way 11 hours earlier"
    assert cut_short(log, *WINDOWS) == {
        "other_payers": "this terminal was seen with at least 64 other payers in the last day",
        "unusual_count": "at least 2 unusually large payments for this terminal in the last day",
        "days_since_first_unusual": (
            "this terminal already had an unusually large payment 11 minutes earlier"
        ),
        "fraud_rate_2d": rate,
        "labelled_count_2d": rests_on,
        "fraud_count": "this terminal has had at least 8 known frauds",
        "fraud_run": run,
        "fraud_run_days": run_days,
        "ordinary_fraud_rate_2d": rate + aside,
        "ordinary_labelled_count_2d": rests_on + aside,
        "ordinary_fraud_count": "this terminal has had at least 8 known frauds" + aside,
        "ordinary_fraud_run": run + aside,
        "ordinary_fraud_run_days": run_days + aside,
    }


def test_what_lies_past_the_caps_is_not_denied():
    """The other payer, the large payment and the fraud are in the windows, but beyond the caps."""
    odd_one = 2 * PER_DAY + 100
    log = busy_terminal(
        card=lambda number: "other" if number == odd_one else "usual",
        amount=lambda number: 100.0 if number == odd_one else 10.0,
        is_fraud=lambda number: number == odd_one,
    )
    reasons = cut_short(log, "known_fraud", "usual_amount", "other_payers")
    assert set(reasons.values()) == {
        "no other payer found in this terminal's latest payments",
        "no unusually large payment found in this terminal's latest payments",
        "this terminal had a payment of 1.0x its usual in the last day",
        "no fraud found in this terminal's recent labelled payments (up to 2 days)",
        "no known fraud found in this terminal's recent payments",
        "no current run of frauds found for this terminal",
        "this terminal's fraud rate rests on 4,096 labelled payments (up to 2 days)",
    }


def test_a_terminal_with_only_frauds_is_not_called_new():
    log = busy_terminal(card=str, amount=lambda number: 10.0, is_fraud=lambda number: True)
    reason, value, truth = reasons_and_truths(log, "known_fraud")["days_since_genuine"]
    assert math.isnan(value)
    assert math.isnan(truth)
    assert reason == "no recent payment known to be genuine found for this terminal"


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.family)
def test_zero_one_and_blank_read_as_an_analyst_would_say_them(group):
    for feature in group.features():
        assert feature.blank
        assert not re.search(r"\b1 (other |earlier |known |labelled )?\w+s\b", feature.say(1))
        if not re.search(r"days|amount", feature.name):  # a count, share or distance
            assert not re.search(r"\b0\b", feature.say(0))


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0%"), (1 / LABEL_CAP, "under 0.1%"), (0.05, "5.0%"), (0.999, "over 99%"), (1, "100%")],
)
def test_a_share_is_none_or_all_only_when_it_is(value, text):
    assert share(value) == text
