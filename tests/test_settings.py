import pytest

from fraudsieve import durations
from fraudsieve.errors import InputError
from fraudsieve.messages import Interface, Option
from fraudsieve.settings import Goal, Recipe


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, Goal(recall=0.8, block_precision=0.9)),
        ({"precision": None, "block_precision": None}, Goal(recall=0.8, block_precision=0.9)),
        ({"review_cost": 5}, Goal(review_cost=5, block_precision=0.9)),
        ({"block_precision": 0.5}, Goal(recall=0.8, block_precision=0.5)),
        ({"block_precision": 0}, Goal(recall=0.8)),
    ],
)
def test_reviews_and_blocking_change_apart(changes, expected):
    assert Goal(recall=0.8, block_precision=0.9).with_changes(**changes) == expected


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        (Goal(recall=80), "--recall takes a share"),
        (Goal(precision=0), "--precision takes a share"),
        (Goal(min_score=float("nan")), "--min-score takes a share"),
        (Goal(block_precision=1), "--block-precision takes a share"),
        (Goal(alerts_per_day=float("inf")), "--alerts-per-day takes a number above 0"),
        (Goal(review_cost=-1), "--review-cost takes a number above 0"),
        (Goal(recall=0.8, review_cost=5), "--recall and --review-cost each set the threshold"),
        (Goal(alerts_per_day=5), "Name it with --time."),
        (Goal(review_cost=5), "Name it with --amount."),
    ],
)
def test_a_bad_goal_is_named_in_each_users_spelling(goal, cause):
    with pytest.raises(InputError) as raised:
        goal.check(has_time=False, has_amount=False)
    assert cause in raised.value.message.spelled(Interface.COMMAND)
    assert "--" not in str(raised.value)


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        (Recipe(method="svm"), "`method` takes one of boosted; got 'svm'"),
        (Recipe(balance="adasyn"), "`balance` takes one of none, smote"),
        (Recipe(reading="pseudocode"), "`reading` goes with method='recall-rule'"),
    ],
)
def test_a_bad_recipe_is_named(recipe, cause):
    with pytest.raises(InputError, match=cause):
        recipe.check_choices(["boosted"])


@pytest.mark.parametrize(("text", "hours"), [("0", 0), ("1.5d", 36), (" 2 H", 2), ("90m", 1.5)])
def test_a_duration_is_read(text, hours):
    assert durations.parse(text, Option("label_delay")) == hours * durations.HOUR


@pytest.mark.parametrize(
    "text", ["7", "-1d", "1w", "4000d", pytest.param("9" * 400 + "d", id="inf")]
)
def test_a_bad_duration_is_refused(text):
    with pytest.raises(InputError, match="`label_delay` takes a duration"):
        durations.parse(text, Option("label_delay"))
