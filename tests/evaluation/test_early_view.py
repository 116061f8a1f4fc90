import numpy as np
import polars as pl
import pytest

from fraudsieve.decisions.policy import Policy
from fraudsieve.durations import DAY, NEVER
from fraudsieve.evaluation.early_view import early_view
from fraudsieve.io.times import show
from fraudsieve.payments.arrival import Arrival
from fraudsieve.payments.labels import LabelSource
from fraudsieve.payments.log import Log
from fraudsieve.report import early
from fraudsieve.schema.schema import Column, Schema

ROWS = 20_000
YOUNG = np.arange(ROWS // 2, ROWS)
TIME = np.linspace(0, 60 * DAY, ROWS).astype(np.int64)
ARRIVAL = Arrival.assumed(30 * DAY)
SCORE = 0.004
IDS = ("card", "shop")


def payments(seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({
        "card": rng.integers(8000, size=ROWS),
        "shop": rng.integers(200, size=ROWS),
        "country": rng.choice(["de", "fr", "us"], ROWS),
        "age": rng.normal(40, 10, ROWS),
        "bin": rng.integers(400_000, 400_300, ROWS).astype(str),
        "price": rng.lognormal(3, 1, ROWS),
    })  # fmt: skip


def disputed(frame, seed=0, error=1.0, attack=()):
    """Dispute frauds as they come at `error` times their scores, and each row of the attack."""
    rng = np.random.default_rng(seed + 100)
    fraud = rng.random(ROWS) < error * SCORE * ARRIVAL.share_by(TIME[-1] - TIME)
    fraud[list(attack)] = True
    columns = dict.fromkeys(IDS, Column("identifier"))
    columns |= {"country": Column("category"), "age": Column("number"), "price": Column("number")}
    entities = [(name,) for name in IDS]
    return Log(
        schema=Schema(columns=columns, entities=entities, payer=("card",), amount="price"),
        time=TIME,
        amount=frame["price"].to_numpy(),
        label=fraud.astype(np.int8),
        label_time=np.full(ROWS, NEVER),
        label_source=np.full(ROWS, LabelSource.DISPUTE, np.int8),
        failed=np.zeros(ROWS, bool),
        served=None,
        frame=frame.drop("bin"),
    )


def view(frame, seed=0, error=1.0, attack=()):
    log = disputed(frame, seed, error, attack)
    decisions = Policy(goal="", threshold=0.5).decide(np.full(len(YOUNG), SCORE), log.amount[YOUNG])
    return early_view(log, YOUNG, decisions, ARRIVAL, [frame["bin"].gather(YOUNG)])


def attacked(frame, rows, **values):
    return frame.with_columns(frame[name].clone().scatter(rows, v) for name, v in values.items())


def test_an_unchanged_month_raises_no_alarm_though_the_scores_are_a_little_off():
    views = [view(payments(seed), seed, error=1.5) for seed in range(20)]
    assert not any(month.alarm for month in views)
    assert views[0].disputes.expected == pytest.approx(len(YOUNG) * SCORE * 0.45, rel=0.01)


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("bin", "499999", "where bin is 499999"),
        ("country", "xx", "where country is xx"),
        ("shop", 7777, "for one value of shop"),
        ("bin", "fs1_0123456789", "for one value of bin"),
    ],
)
def test_a_new_attack_is_named(column, value, words):
    rows = YOUNG[:800:100]
    result = view(attacked(payments(0), rows, **{column: value}), error=1.3, attack=rows)
    assert result.alarm
    assert f"run high {words}: 8 of 8" in early.verdict(result)


def test_an_attack_that_began_lately_is_not_drowned_by_older_payments():
    frame = payments(0)
    rows = YOUNG[6000:][frame["country"].gather(YOUNG[6000:]) == "fr"][::60]
    (segment,) = view(frame, attack=rows).disputes.segments
    assert (segment.column, segment.value) == ("country", "fr")
    assert segment.since > show(TIME[YOUNG[5000]])


def test_an_attack_at_one_price_is_named():
    rows = YOUNG[:6000:400]
    (segment,) = view(attacked(payments(0), rows, price=30), attack=rows).disputes.segments
    low, high = map(float, segment.value.split(" to "))
    assert segment.column == "price"
    assert 27 < low <= 30 < high < 33


def test_disputes_on_one_card_are_one_attack():
    rows = YOUNG[:6000:100]
    assert not view(attacked(payments(0), rows, card=9999, country="xx"), attack=rows).alarm


def test_a_shop_is_no_news_where_shops_were_attacked_before():
    before = np.arange(0, 1000, 100)
    now = YOUNG[:800:100]
    frame = attacked(attacked(payments(0), before, shop=8888), now, shop=7777)
    assert not view(frame, error=1.3, attack=[*before, *now]).alarm


def test_a_rise_everywhere_names_no_segment():
    result = view(payments(0), error=5)
    assert (result.alarm, result.disputes.segments) == (True, [])
    assert "in no one segment" in early.verdict(result)
