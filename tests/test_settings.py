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
        ({"block_score": 0}, Goal(recall=0.8)),
        ({"block_score": 0.5, "best_f1": False}, Goal(recall=0.8, block_score=0.5)),
        ({"lowest_cost": True, "review_cost": 5}, Goal(lowest_cost=True, review_cost=5)),
    ],
)
def test_reviews_and_blocking_change_apart(changes, expected):
    assert Goal(recall=0.8, block_precision=0.9).with_changes(**changes) == expected


@pytest.mark.parametrize(
    ("goal", "changes", "loss_to_review"),
    [
        (Goal(), {"review_cost": 5}, 5),
        (Goal(recall=0.8), {"review_cost": 5}, 5),
        (Goal(review_cost=5), {"dispute_cost": 15}, 5),
        (Goal(review_cost=5), {"min_expected_loss": 0.03}, 0.03),
        (Goal(review_cost=5), {"recall": 0.8}, None),
        (Goal(review_cost=5), {"best_f1": True}, None),
        (Goal(), {"review_cost": 5, "dispute_cost": 15}, None),
        (Goal(recall=0.8), {"review_cost": 5, "dispute_cost": 15}, None),
        (Goal(lowest_cost=True, review_cost=2), {"review_cost": 5}, None),
    ],
)
def test_a_review_cost_is_a_fact_and_on_its_own_a_goal(goal, changes, loss_to_review):
    changed = goal.with_changes(**changes)
    assert (changed.review_cost, changed.loss_to_review) == (5, loss_to_review)


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        (Goal(recall=80), "--recall takes a share"),
        (Goal(precision=0), "--precision takes a share"),
        (Goal(min_score=float("nan")), "--min-score takes a share"),
        (Goal(block_precision=1), "--block-precision takes a share"),
        (Goal(alerts_per_day=float("inf")), "--alerts-per-day takes a number above 0"),
        (Goal(review_cost=-1), "--review-cost takes a number above 0"),
        (Goal(recall=0.8, min_score=0.5), "--recall and --min-score each set the threshold"),
        (Goal(dispute_cost=-1), "--dispute-cost takes a number from 0 up"),
        (Goal(block_cost=float("nan")), "--block-cost takes a number from 0 up"),
        (Goal(lost_margin=30), "--lost-margin takes a share"),
        (Goal(lost_margin=0.3), "--lost-margin needs an amount column"),
        (Goal(block_score=0.9, block_precision=0.9), "each choose what to block"),
        (Goal(lowest_cost=True, block_score=0.9), "Beside --block-score, give another goal"),
        (Goal(lowest_cost=True), "Give --review-cost or --max-reviews-per-day."),
        (Goal(lowest_cost=True, review_cost=5), "--lowest-cost needs an amount column"),
        (Goal(lowest_cost=True, max_reviews_per_day=0), "--max-reviews-per-day needs a time"),
        (Goal(max_reviews_per_day=5), "goes with --lowest-cost"),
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
